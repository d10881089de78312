#include "format/totals.h"

#include "query/count.h"
#include "json/writer.h"

#include <stdlib.h>

enum { PIECE_SIZE = 512 * KIB };

struct totals {
    struct view view;
    struct layout records;
    struct view *next; /* that the records pass through, or nullptr */
    struct counter *counter;
    struct ranking ranking;
    size_t written; /* of the ranking */
    int64_t every_ms, due_ms;
    struct buffer *keys; /* what precedes each value in an object */
    struct bytes *values;
    struct buffer count, time, lines;
};

static void write_object(const struct totals *totals, struct buffer *out)
{
    for (size_t i = 0; i < totals->records.count; i++) {
        const struct bytes key = buffer_view(&totals->keys[i]), value = totals->values[i];

        bytes_copy_padded(bytes_copy_padded(buffer_reserve(out, key.size + value.size), key),
                          value);
        out->size += key.size + value.size;
    }
    buffer_add(out, BYTES("}\n"));
}

static void write_group(struct totals *totals, struct tally group, struct buffer *out)
{
    struct bytes *value = totals->values;

    while (group.row.data)
        *value++ = bytes_split(&group.row, '\t');
    totals->count.size = 0;
    buffer_add_int64(&totals->count, group.count);
    *value++ = buffer_view(&totals->count);
    *value = buffer_view(&totals->time);
    if (layout_takes_json(&totals->records))
        write_object(totals, out);
    else
        layout_write_fields(&totals->records, totals->values, out);
}

static void write_groups(struct totals *totals, size_t size, struct buffer *out)
{
    while (totals->written < totals->ranking.count && out->size < size)
        write_group(totals, ranking_at(&totals->ranking, totals->written++), out);
}

static void go_on(struct view *view, struct buffer *out)
{
    write_groups((struct totals *)view, PIECE_SIZE, out);
}

static void begin_totals(struct view *view, struct buffer *out)
{
    struct totals *totals = (struct totals *)view;
    struct error unused; /* showing records cannot fail */

    totals->ranking = counter_rank(totals->counter);
    totals->written = totals->time.size = totals->lines.size = 0;
    json_write_time(&totals->time, time_now() / NS_PER_MS * NS_PER_MS);
    if (!totals->next) {
        go_on(view, out);
        return;
    }
    /* A table must see every row before it sets its widths. */
    write_groups(totals, SIZE_MAX, &totals->lines);
    totals->next->add(totals->next, buffer_view(&totals->lines), out, &unused);
}

static int add(struct view *view, struct bytes lines, struct buffer *, struct error *error)
{
    return counter_add(((struct totals *)view)->counter, lines, error);
}

static int64_t tick(struct view *view, struct buffer *out)
{
    struct totals *totals = (struct totals *)view;

    if (clock_ms() >= totals->due_ms) {
        begin_totals(view, out);
        totals->due_ms += totals->every_ms;
        if (totals->due_ms <= clock_ms()) /* fallen behind: skip what was missed */
            totals->due_ms = clock_after(totals->every_ms);
    }
    return totals->due_ms;
}

static void destroy(struct view *view)
{
    struct totals *totals = (struct totals *)view;

    if (totals->next)
        totals->next->free(totals->next);
    counter_free(totals->counter);
    for (size_t i = 0; i < totals->records.count; i++)
        buffer_free(&totals->keys[i]);
    free(totals->keys);
    free((void *)totals->records.names);
    free(totals->values);
    buffer_free(&totals->count);
    buffer_free(&totals->time);
    buffer_free(&totals->lines);
    free(totals);
}

struct view *totals_view(struct layout records, int64_t every_ms)
{
    struct totals *totals = memory_new(1, sizeof *totals);

    *totals = (struct totals){.view = {add, tick, begin_totals, destroy, go_on},
                              .records = records,
                              .next = layout_view(&records),
                              .counter = counter_new(),
                              .every_ms = every_ms,
                              .due_ms = clock_after(every_ms),
                              .keys = memory_new(records.count, sizeof *totals->keys),
                              .values = memory_new(records.count + 1, sizeof *totals->values)};
    for (size_t i = 0; i < records.count; i++) {
        buffer_add_byte(&totals->keys[i], i ? ',' : '{');
        json_write_string(&totals->keys[i], records.names[i]);
        buffer_add_byte(&totals->keys[i], ':');
    }
    return &totals->view;
}
