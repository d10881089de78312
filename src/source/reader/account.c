#include "source/reader/account.h"

#include <endian.h>

/* Most numbers in an account are small, so only the low bytes of each word are kept. A first word
 * tells how many, in four bits for each. */
enum { WORD = sizeof(uint64_t), WORD_COUNT = sizeof(struct account) / WORD };

union words {
    struct account account;
    uint64_t words[WORD_COUNT];
};

static_assert(sizeof(struct account) % WORD == 0, "an account is whole words");
static_assert(WORD_COUNT <= 2 * WORD, "one word tells the sizes of all");

size_t account_store(const struct account *account, struct archive *archive, struct bytes name,
                     enum id_claim claim)
{
    union words plain = {*account};
    uint8_t note[LONGEST_NOTE], *at = note + WORD;
    uint64_t sizes = 0;

    plain.account.place.edition.id = 0;
    for (size_t i = 0; i < WORD_COUNT; i++) {
        const uint64_t word = plain.words[i], low_first = htole64(word);
        const uint64_t size = word ? WORD - (unsigned)__builtin_clzll(word) / 8 : 0;

        memcpy(at, &low_first, WORD);
        at += size;
        sizes |= size << 4 * i;
    }
    memcpy(note, &sizes, WORD);
    return archive_put(archive, name, account->place.edition.id, claim, bytes_between(note, at));
}

struct account account_load(const struct archive *archive, size_t entry)
{
    const uint8_t *at = archive_note(archive, entry).data;
    union words plain;
    uint64_t sizes, low_first;

    memcpy(&sizes, at, WORD);
    at += WORD;
    for (size_t i = 0; i < WORD_COUNT; i++, sizes >>= 4) {
        const uint64_t size = sizes & 15;

        memcpy(&low_first, at, WORD);
        plain.words[i] = size ? le64toh(low_first) & UINT64_MAX >> 8 * (WORD - size) : 0;
        at += size;
    }
    plain.account.place.edition.id = archive_id(archive, entry);
    return plain.account;
}
