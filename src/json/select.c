#include "json/select.h"

#include "json/writer.h"

#include <endian.h>
#include <stdlib.h>

enum { WORD_SIZE = sizeof(uint64_t), LEAST_BUCKETS = 64, BUCKETS_A_PLACE = 4 };

/* What a walk did at a place, to be done again for the next value of the same shape. */
enum deed { DEED_COMPACT, DEED_ADD, DEED_GAP, DEED_OPEN, DEED_CLOSE };

struct find {
    enum deed deed;
    uint32_t slot, mark;
};

/* Up to eight bytes of a padded name. Names are short, so this beats a call of memcmp. */
static inline uint64_t word_of(struct bytes name, size_t at)
{
    uint64_t word;

    memcpy(&word, name.data + at, sizeof word);
    return le64toh(word) << 8 * (WORD_SIZE - MIN(name.size - at, WORD_SIZE));
}

static inline bool names_equal(struct bytes a, struct bytes b)
{
    if (a.size != b.size)
        return false;
    for (size_t at = 0; at < a.size; at += WORD_SIZE)
        if (word_of(a, at) != word_of(b, at))
            return false;
    return true;
}

/* The bucket that holds the child of this name, or the empty one where it belongs. */
static inline uint32_t *find_bucket(const struct json_selector *selector, uint32_t parent,
                                    struct bytes name)
{
    uint64_t hash = parent;

    for (size_t at = 0; at < name.size; at += WORD_SIZE) {
        hash = (hash ^ word_of(name, at)) * UINT64_C(0x9e3779b97f4a7c15);
        hash = __builtin_bswap64(hash);
    }
    for (;; hash++) {
        uint32_t *bucket = &selector->buckets[hash & (selector->bucket_count - 1)];
        const struct json_place *place = &selector->places[*bucket];

        if (!*bucket || (place->parent == parent && names_equal(place->step.name, name)))
            return bucket;
    }
}

static void make_room(struct json_selector *selector)
{
    selector->places = memory_grow(selector->places, &selector->capacity, selector->count + 1,
                                   sizeof *selector->places);
    if (selector->count * BUCKETS_A_PLACE < selector->bucket_count)
        return;
    free(selector->buckets);
    selector->bucket_count = MAX(selector->bucket_count * 2, LEAST_BUCKETS);
    selector->buckets = memory_new(selector->bucket_count, sizeof *selector->buckets);
    for (uint32_t slot = 0; slot < selector->count; slot++) {
        const struct json_place *place = &selector->places[slot];

        if (place->step.kind == STEP_NAME)
            *find_bucket(selector, place->parent, place->step.name) = slot;
    }
}

static bool is_wildcard(struct json_step step)
{
    return step.kind == STEP_EVERY || step.kind == STEP_LEAVES;
}

/* Names aside. */
static bool steps_equal(struct json_step a, struct json_step b)
{
    return a.kind == b.kind && a.index == b.index && a.keeps_gaps == b.keeps_gaps;
}

static uint32_t find_child(const struct json_selector *selector, uint32_t from,
                           struct json_step step)
{
    const struct json_place *places = selector->places;

    if (step.kind == STEP_NAME)
        return *find_bucket(selector, from, step.name);

    uint32_t child = places[from].first_child;
    while (child && !steps_equal(places[child].step, step))
        child = places[child].next_sibling;
    return child;
}

uint32_t json_selector_add(struct json_selector *selector, uint32_t from, struct json_step step)
{
    const uint32_t slot = (uint32_t)selector->count;

    make_room(selector);
    step.name = arena_copy(&selector->names, step.name);
    if (step.kind == STEP_ROOT) {
        selector->places[selector->count++] = (struct json_place){.step = step};
        selector->root_count++;
        return slot;
    }

    const uint32_t known = find_child(selector, from, step);
    if (known)
        return known;

    struct json_place *parent = &selector->places[from];
    selector->places[selector->count++] = (struct json_place){
        .step = step,
        .parent = from,
        .next_sibling = parent->first_child,
        .keeps_gaps = parent->keeps_gaps || step.keeps_gaps,
        .many = parent->many || is_wildcard(step),
    };
    parent->first_child = slot;
    parent->has_indexes |= step.kind == STEP_INDEX;
    if (step.kind == STEP_NAME) {
        parent->name_sizes |= UINT64_C(1) << step.name.size % 64;
        *find_bucket(selector, from, step.name) = slot;
    }
    return slot;
}

void json_selector_free(struct json_selector *selector)
{
    free(selector->places);
    free(selector->buckets);
    arena_free(&selector->names);
}

static size_t memo_count(const struct json_selector *selector)
{
    return selector->root_count * REPERTOIRE_MOST_SHAPES;
}

void json_selection_init(struct json_selection *selection, const struct json_selector *selector)
{
    *selection = (struct json_selection){
        .selector = selector,
        .values = memory_new(selector->count, sizeof *selection->values),
        .found = memory_new(selector->count, sizeof *selection->found),
        .copies = memory_new(selector->count, sizeof *selection->copies),
        .memos = memory_new(memo_count(selector), sizeof *selection->memos),
    };
}

void json_selection_reset(struct json_selection *selection, size_t keep)
{
    for (size_t slot = 0; selection->copies && slot < selection->selector->count; slot++)
        buffer_reset(&selection->copies[slot], keep);
    buffer_reset(&selection->scratch, keep);
}

void json_selection_free(struct json_selection *selection)
{
    json_selection_reset(selection, 0);
    for (size_t i = 0; selection->memos && i < memo_count(selection->selector); i++) {
        buffer_free(&selection->memos[i].spans);
        buffer_free(&selection->memos[i].finds);
        buffer_free(&selection->memos[i].absent);
    }
    free(selection->memos);
    free(selection->values);
    free(selection->found);
    free(selection->copies);
}

static void forget(struct json_selection *selection, uint32_t slot)
{
    selection->values[slot] = NO_BYTES;
    if (selection->memo)
        buffer_add(&selection->memo->absent, bytes_at(&slot, sizeof slot));
    FOR_EACH_CHILD (child, selection->selector->places, slot)
        forget(selection, child);
}

static inline void perform(struct json_selection *selection, struct find find,
                           const struct json_index *index)
{
    const struct json_place *place = &selection->selector->places[find.slot];
    const struct json_node node = {index, find.mark};
    struct buffer *copy = &selection->copies[find.slot];

    switch (find.deed) {
    case DEED_COMPACT:
        copy->size = 0;
        json_node_write(node, copy);
        selection->values[find.slot] = buffer_view(copy);
        break;
    case DEED_ADD:
        if (place->keeps_gaps || place->step.kind != STEP_NAME || *json_node_start(node) != 'n') {
            json_write_comma(copy);
            json_node_write(node, copy);
        }
        break;
    case DEED_GAP:
        json_write_comma(copy);
        buffer_add(copy, json_null_text());
        break;
    case DEED_OPEN:
        copy->size = 0;
        buffer_add_byte(copy, '[');
        break;
    case DEED_CLOSE:
        buffer_add_byte(copy, ']');
        selection->values[find.slot] = buffer_view(copy);
        break;
    }
}

static inline void act(struct json_selection *selection, enum deed deed, uint32_t slot,
                       struct json_node node)
{
    const struct find find = {deed, slot, node.mark};

    perform(selection, find, node.index);
    if (selection->memo)
        buffer_add(&selection->memo->finds, bytes_at(&find, sizeof find));
}

static void remember_span(struct json_memo *memo, uint32_t slot, struct json_node node)
{
    const struct json_node last = {node.index,
                                   json_node_nests(node) ? json_node_closer(node) : node.mark + 1};
    const struct json_span span = {
        slot, node.mark, last.mark,
        (int32_t)(bytes_end(json_node_text(node)) - json_node_start(last))};

    buffer_add(&memo->spans, bytes_at(&span, sizeof span));
}

static inline void take(struct json_selection *selection, uint32_t slot, struct json_node node)
{
    if (selection->selector->places[slot].many) {
        act(selection, DEED_ADD, slot, node);
    } else if (UNLIKELY(json_node_nests(node)) && node.index->spaced) {
        act(selection, DEED_COMPACT, slot, node);
    } else {
        selection->values[slot] = json_node_text(node);
        if (selection->memo)
            remember_span(selection->memo, slot, node);
    }
}

/* On the array of each wanted place at or below `slot`. An array that is missing has no elements,
 * so a gap stops at a wildcard. */
static void act_below(struct json_selection *selection, enum deed deed, uint32_t slot)
{
    const struct json_place *places = selection->selector->places;

    if (deed == DEED_GAP && is_wildcard(places[slot].step))
        return;
    if (places[slot].wanted)
        act(selection, deed, slot, (struct json_node){});
    FOR_EACH_CHILD (child, places, slot)
        act_below(selection, deed, child);
}

/* A key that no path names is found as slot 0, which is nobody's child. */
static inline void find_members(struct json_selection *selection, uint32_t slot,
                                struct json_node object)
{
    const uint64_t name_sizes = selection->selector->places[slot].name_sizes;
    const struct json_index index = *object.index;

    object.index = &index; /* a copy stays in registers */
    JSON_FOR_EACH_KEY (key, object) {
        const struct bytes name = json_node_name(key, &selection->scratch);

        if (name_sizes >> name.size % 64 & 1)
            selection->found[*find_bucket(selection->selector, slot, name)] = key.mark + 1;
    }
}

static void find_elements(struct json_selection *selection, uint32_t slot, struct json_node array)
{
    const struct json_place *places = selection->selector->places;
    struct buffer *marks = &selection->scratch;

    marks->size = 0;
    JSON_FOR_EACH_ELEMENT (element, array)
        buffer_add(marks, bytes_at(&element.mark, sizeof element.mark));

    const int64_t count = (int64_t)(marks->size / sizeof array.mark);
    FOR_EACH_CHILD (child, places, slot) {
        const struct json_step *step = &places[child].step;
        const int64_t index = step->index < 0 ? step->index + count : step->index;

        if (step->kind == STEP_INDEX && index >= 0 && index < count)
            memcpy(&selection->found[child], marks->data + (size_t)index * sizeof array.mark,
                   sizeof array.mark);
    }
}

static void visit(struct json_selection *selection, uint32_t slot, struct json_node node);

static void visit_elements(struct json_selection *selection, uint32_t slot, struct json_node array)
{
    const bool leaves = selection->selector->places[slot].step.kind == STEP_LEAVES;

    JSON_FOR_EACH_ELEMENT (element, array) {
        if (leaves && *json_node_start(element) == '[')
            visit_elements(selection, slot, element);
        else
            visit(selection, slot, element);
    }
}

static void visit_wildcard(struct json_selection *selection, uint32_t slot, struct json_node array)
{
    const struct json_place *places = selection->selector->places;
    const bool outermost = !places[places[slot].parent].many;

    if (outermost)
        act_below(selection, DEED_OPEN, slot);
    visit_elements(selection, slot, array);
    if (outermost)
        act_below(selection, DEED_CLOSE, slot);
}

static void visit(struct json_selection *selection, uint32_t slot, struct json_node node)
{
    const struct json_place *places = selection->selector->places;
    const struct json_place *place = &places[slot];
    const uint8_t opener = *json_node_start(node);

    if (place->wanted)
        take(selection, slot, node);
    if (opener == '{' && place->name_sizes)
        find_members(selection, slot, node);
    else if (opener == '[' && place->has_indexes)
        find_elements(selection, slot, node);

    FOR_EACH_CHILD (child, places, slot) {
        const struct json_node match = {node.index, selection->found[child]};

        selection->found[child] = 0;
        if (match.mark && !places[child].first_child)
            take(selection, child, match);
        else if (match.mark)
            visit(selection, child, match);
        else if (opener == '[' && is_wildcard(places[child].step))
            visit_wildcard(selection, child, node);
        else if (!place->many)
            forget(selection, child);
        else if (place->keeps_gaps)
            act_below(selection, DEED_GAP, child);
    }
}

void json_select_afresh(struct json_selection *selection, uint32_t root, struct json_node node)
{
    const uint64_t shape_id = node.index->shape_id;
    struct json_memo *memo = shape_id ? json_memo_for(selection, root, shape_id) : nullptr;

    if (memo) {
        memo->root = node;
        memo->shape_id = shape_id;
        memo->spans.size = memo->finds.size = memo->absent.size = 0;
    }
    selection->memo = memo;
    visit(selection, root, node);
}

void json_select_again(struct json_selection *selection, const struct json_memo *memo)
{
    const struct find *find = (const void *)memo->finds.data;
    const uint32_t *absent = (const void *)memo->absent.data;

    for (size_t count = memo->absent.size / sizeof *absent; count; count--)
        selection->values[*absent++] = NO_BYTES;
    for (size_t count = memo->finds.size / sizeof *find; count; count--)
        perform(selection, *find++, memo->root.index);
}
