#include "query/count.h"

#include "base/slots.h"
#include "query/numeral.h"
#include "json/token.h"
#include "json/value.h"
#include "json/writer.h"

#include <stdlib.h>

/* Rows are looked up BATCH at a time, so that their cache misses overlap. */
enum { BATCH = 32 };

enum { GROWTH = 8 };

struct group {
    size_t end; /* of its row in `rows`, where the next one starts */
    int64_t count;
};

struct counter {
    struct slots slots; /* a group's plainest spelling: its index plus 1 */
    struct group *groups;
    size_t count, capacity;
    struct buffer rows;
    int64_t total;
    struct buffer plain, other, text;
    uint32_t *order; /* of the groups, or nullptr if they came in order */
    int64_t ranked_total;
};

struct counter *counter_new(void)
{
    struct counter *counter = memory_new(1, sizeof *counter);

    slots_clear(&counter->slots, 0, MOST_GROUPS);
    return counter;
}

void counter_free(struct counter *counter)
{
    if (!counter)
        return;
    slots_free(&counter->slots);
    free(counter->groups);
    buffer_free(&counter->rows);
    buffer_free(&counter->plain);
    buffer_free(&counter->other);
    buffer_free(&counter->text);
    free(counter->order);
    free(counter);
}

/* These two add the token that opens `rest`, and return its size. */
static size_t respell_string(struct bytes rest, struct buffer *scratch, struct buffer *out)
{
    size_t size = 1;

    while (rest.data[size] != '"')
        size += rest.data[size] == '\\' ? 2 : 1;
    json_write_utf8(out, json_text_of(bytes_at(rest.data, ++size), scratch));
    return size;
}

static size_t respell_number(struct bytes rest, struct buffer *out)
{
    size_t size = 1;

    while (size < rest.size && !token_is_border(rest.data[size]))
        size++;
    numeral_respell(bytes_at(rest.data, size), out);
    return size;
}

/* The plainest spelling of a row, which replaces what `out` held. */
static struct bytes respell(struct counter *counter, struct bytes row, struct buffer *out)
{
    out->size = 0;
    for (size_t size; row.size; row = bytes_after(row, size)) {
        const uint8_t first = row.data[0];

        size = 1;
        if (first == '"')
            size = respell_string(row, &counter->text, out);
        else if (first == '-' || (first >= '0' && first <= '9'))
            size = respell_number(row, out);
        else
            buffer_add_byte(out, first);
    }
    return buffer_view(out);
}

static struct bytes row_of(const struct counter *counter, size_t index)
{
    const size_t start = index ? counter->groups[index - 1].end : 0;

    return bytes_at(counter->rows.data + start, counter->groups[index].end - start);
}

/* The number of the group that is spelled `row`, or that `plain` stands for; else 0. */
static inline size_t find(struct counter *counter, struct probe *probe, struct bytes row,
                          struct bytes plain)
{
    for (size_t number; (number = slots_next(&counter->slots, probe));) {
        const struct bytes held = row_of(counter, number - 1);

        if (bytes_equal(held, row) ||
            (plain.data && bytes_equal(respell(counter, held, &counter->other), plain)))
            return number;
    }
    return 0;
}

static void grow(struct counter *counter)
{
    slots_clear(&counter->slots, counter->slots.count * GROWTH, MOST_GROUPS);
    for (size_t i = 0; i < counter->count; i++)
        slots_add(&counter->slots, respell(counter, row_of(counter, i), &counter->plain), i + 1);
}

/* For a row that is new or not plainly spelled. Returns its group's number, or 0 if there is no
 * room for one. */
static size_t place_row(struct counter *counter, struct bytes row)
{
    if (counter->count == counter->slots.count / 2)
        grow(counter);

    const struct bytes plain = respell(counter, row, &counter->plain);
    struct probe probe = slots_probe(&counter->slots, plain);
    const size_t number = find(counter, &probe, row, plain);

    if (number || counter->count == MOST_GROUPS)
        return number;
    buffer_add(&counter->rows, row);
    counter->groups = memory_grow(counter->groups, &counter->capacity, counter->count + 1,
                                  sizeof *counter->groups);
    counter->groups[counter->count++] = (struct group){counter->rows.size, 0};
    slots_fill(&counter->slots, &probe, counter->count);
    return counter->count;
}

/* False at the row that finds no room. */
static bool add_batch(struct counter *counter, struct bytes *lines)
{
    struct bytes rows[BATCH];
    struct probe probes[BATCH];
    size_t count = 0;

    for (; count < BATCH && lines->size; count++) {
        rows[count] = bytes_split(lines, '\n');
        probes[count] = slots_probe(&counter->slots, rows[count]);
        slots_expect(&counter->slots, probes[count]);
    }
    /* Growth makes the later probes miss, which only sends their rows the slow way. */
    for (size_t i = 0; i < count; i++) {
        size_t number = find(counter, &probes[i], rows[i], NO_BYTES);

        if (!number)
            number = place_row(counter, rows[i]);
        if (!number)
            return false;
        counter->groups[number - 1].count++;
        counter->total++;
    }
    return true;
}

int counter_add(struct counter *counter, struct bytes lines, struct error *error)
{
    while (lines.size)
        if (!add_batch(counter, &lines))
            return error_set(error, STATUS_BAD_DATA,
                             "--count-by stopped at its limit of 1,000,000 groups, so the totals "
                             "are partial; count by fewer fields, or narrow the input with -w");
    return 0;
}

static uint32_t index_at(const struct counter *counter, size_t place)
{
    return counter->order ? counter->order[place] : (uint32_t)place;
}

/* One pass of a radix sort, which keeps the order of equals. */
static void sort_by_byte(struct counter *counter, unsigned shift)
{
    const struct group *groups = counter->groups;
    uint32_t *sorted = memory_new(counter->count, sizeof *sorted);
    size_t starts[UINT8_MAX + 1] = {}, end = counter->count;

    for (size_t i = 0; i < counter->count; i++)
        starts[(uint8_t)(groups[i].count >> shift)]++;
    for (size_t byte = 0; byte <= UINT8_MAX; byte++)
        starts[byte] = end -= starts[byte];
    for (size_t i = 0; i < counter->count; i++) {
        const uint32_t index = index_at(counter, i);

        sorted[starts[(uint8_t)(groups[index].count >> shift)]++] = index;
    }
    free(counter->order);
    counter->order = sorted;
}

static void sort(struct counter *counter)
{
    const struct group *groups = counter->groups;
    int64_t bits = 0;
    bool in_order = true;

    free(counter->order);
    counter->order = nullptr;
    for (size_t i = 0; i < counter->count; i++) {
        bits |= groups[i].count;
        in_order &= i == 0 || groups[i - 1].count >= groups[i].count;
    }
    for (unsigned shift = 0; !in_order && bits > 0; shift += 8, bits >>= 8)
        sort_by_byte(counter, shift);
}

struct ranking counter_rank(struct counter *counter)
{
    if (counter->ranked_total != counter->total)
        sort(counter);
    counter->ranked_total = counter->total;
    return (struct ranking){counter, counter->count, counter->total};
}

struct tally ranking_at(const struct ranking *ranking, size_t place)
{
    const struct counter *counter = ranking->counter;
    const uint32_t index = index_at(counter, place);

    return (struct tally){row_of(counter, index), counter->groups[index].count};
}
