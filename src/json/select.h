/* Any number of paths, merged into one tree and followed through a value in one walk. */
#ifndef JSON_SELECT_H
#define JSON_SELECT_H

#include "base/arena.h"
#include "json/index.h"

enum json_step_kind {
    STEP_ROOT,
    STEP_NAME,
    STEP_INDEX,  /* from the end if negative */
    STEP_EVERY,  /* each element */
    STEP_LEAVES, /* each element, and those of the arrays among them, at any depth */
};

struct json_step {
    enum json_step_kind kind;
    struct bytes name;
    int64_t index;
    bool keeps_gaps; /* an element in which the path finds nothing gives null */
};

/* Where some path leads. Its slot is its place in the selector; slot 0 is a root, so that 0 can
 * also stand for no child and no sibling. */
struct json_place {
    struct json_step step;
    uint32_t parent, first_child, next_sibling;
    uint64_t name_sizes; /* bit N: a child has a name of N bytes, modulo 64 */
    bool has_indexes;
    bool keeps_gaps;
    bool many;   /* at or below STEP_EVERY or STEP_LEAVES */
    bool wanted; /* a path ends here; the caller sets this */
};

#define FOR_EACH_CHILD(child, places, slot)                                                        \
    for (uint32_t child = (places)[slot].first_child; child; (child) = (places)[child].next_sibling)

/* A zeroed selector is ready. Threads may share it once it is complete. */
struct json_selector {
    struct json_place *places;
    size_t count, capacity, root_count;
    uint32_t *buckets; /* the slots of STEP_NAME, by parent and name */
    size_t bucket_count;
    struct arena names;
};

/* The slot that `step` leads to from the slot `from`, which a STEP_ROOT does not need. Roots are
 * added first. */
uint32_t json_selector_add(struct json_selector *selector, uint32_t from, struct json_step step);
void json_selector_free(struct json_selector *selector);

/* A value as it stands: from one mark to `past` bytes after another, which may be negative. */
struct json_span {
    uint32_t slot, first, last;
    int32_t past;
};

static inline struct bytes json_span_text(const struct json_span *span, const uint8_t *text,
                                          const uint32_t *offsets)
{
    return bytes_between(text + offsets[span->first], text + offsets[span->last] + span->past);
}

/* Where a walk from a root found its values, which holds for any value of that shape. */
struct json_memo {
    struct json_node root;
    uint64_t shape_id;
    struct buffer spans;
    struct buffer finds;  /* those that take more work */
    struct buffer absent; /* uint32_t: the slots where it found none */
};

/* One thread's results. A zeroed one can be reset and freed. */
struct json_selection {
    /* By slot: compact, padded JSON, or absent. A place of many has one array of its matches,
     * without members that are null unless it keeps gaps. They last as long as the scanned text, or
     * until the next run.
     */
    struct bytes *values;

    const struct json_selector *selector;
    uint32_t *found;       /* by slot: the mark of a match that is yet to be visited, or 0 */
    struct buffer *copies; /* by slot */
    struct buffer scratch;
    struct json_memo *memos; /* REPERTOIRE_MOST_SHAPES for each root */
    struct json_memo *memo;  /* the one being made, or nullptr */
};

void json_selection_init(struct json_selection *selection, const struct json_selector *selector);
void json_selection_free(struct json_selection *selection);

/* Gives back the memory of each value that took more than `keep`. */
void json_selection_reset(struct json_selection *selection, size_t keep);

static inline struct json_memo *json_memo_for(const struct json_selection *selection, uint32_t root,
                                              uint64_t shape_id)
{
    return &selection
                ->memos[(size_t)root * REPERTOIRE_MOST_SHAPES + shape_id % REPERTOIRE_MOST_SHAPES];
}

/* The slow parts of `json_select`. */
void json_select_afresh(struct json_selection *selection, uint32_t root, struct json_node node);
void json_select_again(struct json_selection *selection, const struct json_memo *memo);

/* Sets the values at and below the slot of a root. Of duplicate keys the last counts. */
static inline void json_select(struct json_selection *selection, uint32_t root,
                               struct json_node node)
{
    const struct json_memo *memo = json_memo_for(selection, root, node.index->shape_id);

    if (UNLIKELY(!json_node_recurs(node, memo->root, memo->shape_id))) {
        json_select_afresh(selection, root, node);
        return;
    }

    const struct json_span *span = (const void *)memo->spans.data;
    const uint32_t *const offsets = node.index->offsets;
    const uint8_t *const text = node.index->text;
    struct bytes *const values = selection->values;

    for (size_t left = memo->spans.size; left; left -= sizeof *span, span++)
        values[span->slot] = json_span_text(span, text, offsets);
    if (memo->finds.size | memo->absent.size)
        json_select_again(selection, memo);
}

#endif
