#include "source/reader/account.h"

#include <endian.h>

/* Most numbers in an account are small, so each word is kept as a size and its low bytes. */
enum { WORD = sizeof(uint64_t), WORD_COUNT = sizeof(struct account) / WORD };

union words {
    struct account account;
    uint64_t words[WORD_COUNT];
};

_Static_assert(sizeof(struct account) % WORD == 0, "an account is whole words");
_Static_assert(WORD_COUNT *(1 + WORD) <= LONGEST_NOTE, "an account fits a note");

size_t account_store(const struct account *account, struct archive *archive, struct bytes name,
                     enum id_claim claim)
{
    union words plain = {*account};
    uint8_t note[LONGEST_NOTE], *at = note;

    plain.account.place.edition.id = 0;
    for (size_t i = 0; i < WORD_COUNT; i++) {
        const uint64_t word = plain.words[i], low_first = htole64(word);

        *at = word ? (uint8_t)(WORD - __builtin_clzll(word) / 8) : 0;
        memcpy(at + 1, &low_first, WORD);
        at += 1 + *at;
    }
    return archive_put(archive, name, account->place.edition.id, claim, bytes_between(note, at));
}

struct account account_load(const struct archive *archive, size_t entry)
{
    const uint8_t *at = archive_note(archive, entry).data;
    union words plain;

    for (size_t i = 0; i < WORD_COUNT; i++) {
        uint64_t low_first;

        memcpy(&low_first, at + 1, WORD);
        plain.words[i] = *at ? le64toh(low_first) & UINT64_MAX >> 8 * (WORD - *at) : 0;
        at += 1 + *at;
    }
    plain.account.place.edition.id = archive_id(archive, entry);
    return plain.account;
}
