#include "query/count.h"

#include "query/numeral.h"
#include "json/token.h"
#include "json/value.h"
#include "json/writer.h"

#include <stdlib.h>

/* Rows are looked up BATCH at a time, so that their cache misses overlap. */
enum { BATCH = 32 };

/* A slot holds its group's index plus 1, or 0 if it is free. Its other bits are from the hash of
 * the group's plainest spelling. */
enum { NUMBER_MASK = (1 << 20) - 1, FIRST_SLOT_COUNT = 512, GROWTH = 8 };
_Static_assert((int)MOST_GROUPS <= NUMBER_MASK, "a slot can name every group");

struct group {
    size_t end; /* of its row in `rows`, where the next one starts */
    int64_t count;
};

struct counter {
    uint32_t *slots; /* open addressing, at most half full */
    size_t slot_count;
    struct group *groups;
    size_t count, capacity;
    struct buffer rows;
    int64_t total;
    struct buffer plain, other, text;
    uint32_t *order; /* of the groups, or NULL if they came in order */
    int64_t ranked_total;
};

struct counter *counter_new(void)
{
    struct counter *counter = memory_new(1, sizeof *counter);

    counter->slot_count = FIRST_SLOT_COUNT;
    counter->slots = memory_new(counter->slot_count, sizeof *counter->slots);
    return counter;
}

void counter_free(struct counter *counter)
{
    if (!counter)
        return;
    free(counter->slots);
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

/* The counter's address is random, so rows cannot be prepared to collide. */
static uint64_t hash_of(const struct counter *counter, struct bytes row)
{
    return bytes_hash((uintptr_t)counter, row);
}

static uint32_t hash_bits(uint64_t hash)
{
    return (uint32_t)(hash >> 32) & ~(uint32_t)NUMBER_MASK;
}

static uint32_t *slot_at(const struct counter *counter, uint64_t place)
{
    return &counter->slots[place & (counter->slot_count - 1)];
}

static struct bytes row_of(const struct counter *counter, size_t index)
{
    const size_t start = index ? counter->groups[index - 1].end : 0;

    return bytes_at(counter->rows.data + start, counter->groups[index].end - start);
}

/* The slot of the group that is spelled `row`, or that `plain` stands for; else a free one. */
static inline uint32_t *find(struct counter *counter, uint64_t hash, struct bytes row,
                             struct bytes plain)
{
    for (uint64_t place = hash;; place++) {
        uint32_t *slot = slot_at(counter, place);

        if (!*slot)
            return slot;
        if ((*slot ^ hash_bits(hash)) > NUMBER_MASK)
            continue;

        const struct bytes held = row_of(counter, (*slot & NUMBER_MASK) - 1);
        if (bytes_equal(held, row) ||
            (plain.data && bytes_equal(respell(counter, held, &counter->other), plain)))
            return slot;
    }
}

static void grow(struct counter *counter)
{
    free(counter->slots);
    counter->slot_count *= GROWTH;
    /* Fresh pages that are read before they are written would each fault twice. */
    counter->slots = memory_resize(NULL, counter->slot_count, sizeof *counter->slots);
    memset(counter->slots, 0, counter->slot_count * sizeof *counter->slots);
    for (uint32_t i = 0; i < counter->count; i++) {
        const struct bytes row = row_of(counter, i);
        const uint64_t hash = hash_of(counter, respell(counter, row, &counter->plain));

        *find(counter, hash, row, NO_BYTES) = hash_bits(hash) | (i + 1);
    }
}

/* For a row that is new or not plainly spelled. Returns its slot's contents, or 0 if there is no
 * room for its group. */
static uint32_t place_row(struct counter *counter, struct bytes row)
{
    if (counter->count == counter->slot_count / 2)
        grow(counter);

    const struct bytes plain = respell(counter, row, &counter->plain);
    const uint64_t hash = hash_of(counter, plain);
    uint32_t *slot = find(counter, hash, row, plain);

    if (!*slot && counter->count < MOST_GROUPS) {
        buffer_add(&counter->rows, row);
        counter->groups = memory_grow(counter->groups, &counter->capacity, counter->count + 1,
                                      sizeof *counter->groups);
        counter->groups[counter->count++] = (struct group){counter->rows.size, 0};
        *slot = hash_bits(hash) | (uint32_t)counter->count;
    }
    return *slot;
}

/* False at the row that finds no room. */
static bool add_batch(struct counter *counter, struct bytes *lines)
{
    struct bytes rows[BATCH];
    uint64_t hashes[BATCH];
    size_t count = 0;

    for (; count < BATCH && lines->size; count++) {
        rows[count] = bytes_split(lines, '\n');
        hashes[count] = hash_of(counter, rows[count]);
        __builtin_prefetch(slot_at(counter, hashes[count]));
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t slot = *find(counter, hashes[i], rows[i], NO_BYTES);

        if (!slot)
            slot = place_row(counter, rows[i]);
        if (!slot)
            return false;
        counter->groups[(slot & NUMBER_MASK) - 1].count++;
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
    size_t starts[UINT8_MAX + 1] = {0}, end = counter->count;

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
    counter->order = NULL;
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
