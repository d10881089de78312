#include "base/io.h"
#include "delivery/pending.h"

#include <assert.h>
#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct document new_document(void)
{
    return (struct document){"checkpoint", "file", memfd_create("checkpoint", 0)};
}

/* The successor must read back as the document with the state's changes. */
static void assert_round_trip(const struct document *document, const struct state *state,
                              struct bookmark *expected)
{
    struct document next = new_document();
    struct state again = {};
    struct bookmark found;
    struct error error;

    bookmark_init_change(&again.bookmark);
    bookmark_init(&found);
    bookmark_merge(expected, &state->bookmark);
    assert(document_write(document, state, next.fd, &error) == 0);
    assert(document_read(&next, &again, bookmark_taker(&found), &error) == 0);
    assert(again.commits == state->commits);
    assert(again.bookmark.unconfirmed.count == expected->unconfirmed.count);
    assert(found.positions.count == expected->positions.count);
    for (struct table_entry *entry = found.positions.first; entry; entry = entry->next) {
        const struct position *is = table_value(entry), *was = bookmark_find(expected, entry->key);

        assert(was && is->offset == was->offset && bytes_equal(is->stamp, was->stamp));
    }
    bookmark_free(&again.bookmark);
    bookmark_free(&found);
    io_close(&next.fd);
}

/* The input as each of a checkpoint's three files. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct document document = new_document();
    struct buffer text = {};
    struct state state = {};
    struct bookmark known, change;
    struct pending pending = {.change = &change};
    struct error error;

    buffer_add(&text, bytes_at(data, size));
    io_write(document.fd, buffer_view(&text));
    bookmark_init_change(&state.bookmark);
    bookmark_init_change(&change);
    bookmark_init(&known);
    if (document_read(&document, &state, bookmark_taker(&known), &error) == 0)
        assert_round_trip(&document, &state, &known);
    io_close(&document.fd);
    bookmark_free(&known);
    bookmark_free(&state.bookmark);

    state = (struct state){.bookmark = state.bookmark};
    if (state_replay(&state, buffer_view(&text)))
        assert_round_trip(&document, &state, &known);
    pending_parse(buffer_view(&text), &pending);
    bookmark_free(&known);
    bookmark_free(&change);
    bookmark_free(&state.bookmark);
    buffer_free(&text);
    return 0;
}
