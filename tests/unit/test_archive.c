#include "base/table.h"
#include "source/reader/account.h"
#include "suite.h"

#include <stdio.h>

enum { ID_COUNT = 4000 };

struct expected {
    int64_t id;
    int step;
    bool marked;
};

/* A table, which also keeps its order, says what is right. */
struct model {
    struct table by_name;
    const struct expected *owners[ID_COUNT];
};

static struct bytes note_of(const int *step)
{
    return bytes_at(step, (size_t)*step % (sizeof *step + 1));
}

static void model_remove(struct model *model, struct bytes name)
{
    const struct expected *old = table_find(&model->by_name, name);

    if (old && model->owners[old->id] == old)
        model->owners[old->id] = nullptr;
    table_remove(&model->by_name, name);
}

static void model_put(struct model *model, struct bytes name, struct expected entry,
                      enum id_claim claim)
{
    model_remove(model, name);

    struct expected *kept = table_put(&model->by_name, name, nullptr);
    *kept = entry;
    if (entry.id && (claim == ID_TAKEN_OVER || !model->owners[entry.id]))
        model->owners[entry.id] = kept;
}

static bool agree(struct archive *archive, const struct model *model)
{
    struct buffer name = {};
    bool same = archive->count == model->by_name.count;
    size_t number = 0;

    for (struct table_entry *entry = model->by_name.first; entry && same; entry = entry->next) {
        const struct expected *expected = table_value(entry);

        number = archive_next(archive, number);
        same = number && number == archive_find(archive, entry->key) &&
               bytes_equal(archive_name(archive, number, &name), entry->key) &&
               archive_id(archive, number) == expected->id &&
               bytes_equal(archive_note(archive, number), note_of(&expected->step)) &&
               archive_mark(archive, number, expected->marked) == expected->marked;
    }
    for (int64_t id = 0; id < ID_COUNT && same; id++)
        same = archive_find_id(archive, id) ==
               (model->owners[id] ? archive_find(archive, table_key(model->owners[id])) : 0);
    buffer_free(&name);
    return same && !archive_next(archive, number);
}

static void compare_with_model(unsigned seed, int name_count, int id_count)
{
    static const char *const starts[] = {"", "/data/hub/0/2027/01/", "/data/hub/1/", "other/"};
    struct model model = {.by_name = TABLE_OF(struct expected)};
    struct archive archive = {};

    for (int step = 0; step < 60000; step++) {
        const int number = rand_r(&seed) % name_count;
        char text[64];
        const struct bytes name =
            bytes_at(text, (size_t)sprintf(text, "%s%.0d", starts[number % 4], number / 4));
        const struct expected entry = {rand_r(&seed) % id_count, step, rand_r(&seed) % 2};
        const enum id_claim claim = rand_r(&seed) % 2 ? ID_TAKEN_OVER : ID_IF_FREE;

        if (rand_r(&seed) % 4 == 0) {
            archive_remove(&archive, archive_find(&archive, name));
            model_remove(&model, name);
        } else {
            archive_mark(&archive, archive_put(&archive, name, entry.id, claim, note_of(&step)),
                         entry.marked);
            model_put(&model, name, entry, claim);
        }
        archive_tidy(&archive);
        if (step % 499 == 0 && !agree(&archive, &model))
            ck_abort_msg("they differ at step %d", step);
    }
    ck_assert_uint_le(archive.entries.size, 100 * archive.count + 70 * KIB);
    archive_free(&archive);
    table_free(&model.by_name);
}

START_TEST(an_archive_finds_what_was_put_and_stays_small)
{
    compare_with_model(1, 6, 3);
    compare_with_model(2, 3000, 50);
    compare_with_model(3, 3000, ID_COUNT);
    compare_with_model(4, 20000, ID_COUNT);
}

START_TEST(names_may_share_more_than_can_be_borrowed)
{
    enum { SIZE = 70000 };
    uint8_t *text = memory_new(SIZE, 1);
    struct archive archive = {};
    struct buffer name = {};

    for (uint8_t last = 1; last < 4; last++) {
        text[SIZE - 1] = last;
        archive_put(&archive, bytes_at(text, SIZE), last, ID_TAKEN_OVER, NO_BYTES);
    }
    ck_assert_uint_eq(archive.count, 3);
    ck_assert(bytes_equal(archive_name(&archive, archive_find_id(&archive, 3), &name),
                          bytes_at(text, SIZE)));
    archive_free(&archive);
    buffer_free(&name);
    free(text);
}

START_TEST(an_account_keeps_numbers_of_every_size)
{
    struct archive archive = {};

    for (unsigned shift = 0; shift < 64; shift++) {
        const int64_t bit = (int64_t)(UINT64_C(1) << shift);
        const struct account stored = {
            .place = {.byte = bit, .wanted = ~bit, .edition = {bit, 0, bit}, .finished = true},
            .reported = true};
        const struct account loaded =
            account_load(&archive, account_store(&stored, &archive, BYTES("a"), ID_TAKEN_OVER));

        ck_assert(loaded.place.byte == bit && loaded.place.offset == 0 &&
                  loaded.place.wanted == ~bit && loaded.place.edition.id == bit &&
                  loaded.place.edition.version == bit && loaded.place.finished && loaded.reported &&
                  !loaded.given_up);
    }
    archive_free(&archive);
}

SUITE(an_archive_finds_what_was_put_and_stays_small, names_may_share_more_than_can_be_borrowed,
      an_account_keeps_numbers_of_every_size)
