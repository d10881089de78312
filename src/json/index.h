/* Where the items of a scanned JSON value lie, so that it is walked without being read again. */
#ifndef JSON_INDEX_H
#define JSON_INDEX_H

#include "json/repertoire.h"
#include "json/scan.h"
#include "json/skeleton.h"
#include "json/value.h"

/* Offsets are 32 bits, and the scanner borrows one. */
constexpr size_t JSON_MAX_SIZE = 1024 * MIB;

/* There is a mark for each key, value and closing bracket. One more ends a lone scalar. */
struct json_index {
    const struct kernel *kernel;
    const uint8_t *text;
    const uint32_t *offsets; /* in `room` */
    const uint32_t *closers; /* for the mark of an opening bracket, that of its partner */
    uint32_t *room, *closer_room;
    size_t capacity;
    bool spaced;       /* there is white space between the items */
    bool escaped_keys; /* some key has a backslash */

    /* Values with the same `shape_id`, unless it is 0, have the same keys at the same marks. */
    uint64_t shape_id;
    struct json_shape *shape; /* that has that id */
    bool repeats;             /* the value before had it too */
    struct json_repertoire repertoire;

    struct json_skeleton skeleton;
    uint64_t skeleton_id; /* the `shape_id` that it was built for */
    uint32_t backoff;     /* doubles with each short run of lines in a row */
    uint32_t pause;       /* how many lines go by before the next try for a run */
};

/* A key or a value. It lasts until the index scans again. */
struct json_node {
    const struct json_index *index;
    uint32_t mark;
};

void json_index_init(struct json_index *index);
void json_index_free(struct json_index *index);

/* Gives the memory back if there is more than `keep` of it. */
void json_index_reset(struct json_index *index, size_t keep);
void json_index_grow(struct json_index *index, size_t needed);

/* Like `json_scan`. The value, if it is valid, is the index's root. */
struct json_scan json_index_scan(struct json_index *index, struct bytes text);

/* Scans at once some of the lines that open `text` and have the shape of the last two values, and
 * returns how many. `text` is padded. It follows a line that is not empty, whose last two bytes are
 * read to tell whether to expect LF or CRLF. */
size_t json_index_scan_lines(struct json_index *index, struct bytes text);

/* Makes one of those lines the root, and returns it without its line end. */
static inline struct bytes json_index_turn_to(struct json_index *index, size_t line)
{
    const size_t marks = json_shape_marks(index->shape);
    const uint32_t *offsets = index->offsets = index->room + line * marks;

    return bytes_at(index->text + offsets[0], offsets[marks - 1] + 1 - offsets[0]);
}

static inline struct json_node json_root(const struct json_index *index)
{
    return (struct json_node){index, 0};
}

/* True if the node lies where `earlier` did, in a value of the shape that had `shape_id`. What was
 * found from there then lies at the same marks. */
static inline bool json_node_recurs(struct json_node node, struct json_node earlier,
                                    uint64_t shape_id)
{
    return shape_id && shape_id == node.index->shape_id && earlier.index == node.index &&
           earlier.mark == node.mark;
}

static inline const uint8_t *json_node_start(struct json_node node)
{
    return node.index->text + node.index->offsets[node.mark];
}

static inline bool json_node_nests(struct json_node node)
{
    return json_opens(*json_node_start(node));
}

/* The first element or key in an array or object, or the value of a key. */
static inline struct json_node json_node_enter(struct json_node node)
{
    return (struct json_node){node.index, node.mark + 1};
}

/* The element or key that follows a value. */
static inline struct json_node json_node_next(struct json_node node)
{
    if (json_node_nests(node))
        node.mark = node.index->closers[node.mark];
    return json_node_enter(node);
}

/* The mark that ends a walk through an array or object. */
static inline uint32_t json_node_closer(struct json_node node)
{
    return node.index->closers[node.mark];
}

#define JSON_FOR_EACH_ELEMENT(element, array)                                                      \
    for (struct json_node element = json_node_enter(array);                                        \
         (element).mark != json_node_closer(array); (element) = json_node_next(element))

#define JSON_FOR_EACH_KEY(key, object)                                                             \
    for (struct json_node key = json_node_enter(object); (key).mark != json_node_closer(object);   \
         (key) = json_node_next(json_node_enter(key)))

/* The node's text as it stands. */
static inline struct bytes json_node_text(struct json_node node)
{
    const struct json_index *index = node.index;
    const uint8_t *start = json_node_start(node);

    if (json_opens(*start))
        return bytes_between(start, index->text + index->offsets[json_node_closer(node)] + 1);

    const uint8_t *end = json_node_start(json_node_enter(node));
    while (end[-1] <= ' ' || end[-1] == ',' || end[-1] == ':')
        end--;
    return bytes_between(start, end);
}

/* The name that a key stands for, padded; in `scratch` if it had to be unescaped. */
static inline struct bytes json_node_name(struct json_node key, struct buffer *scratch)
{
    const uint8_t *start = json_node_start(key);
    const uint8_t *quote = json_node_start(json_node_enter(key)) - 2;

    while (*quote != '"')
        quote--;
    if (UNLIKELY(key.index->escaped_keys))
        return json_text_of(bytes_between(start, quote + 1), scratch);
    return bytes_between(start + 1, quote);
}

/* Adds the node's text without the white space between its items. */
void json_node_write(struct json_node node, struct buffer *out);

#endif
