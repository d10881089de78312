/* What a stream's messages have in common: all of a value's text but its strings, numbers, true,
 * false and null, which are holes. Text that has the same bytes around any valid scalars is valid
 * too, and has the same marks. Checking that costs far less than a scan. */
#ifndef JSON_SHAPE_H
#define JSON_SHAPE_H

#include "base/buffer.h"

/* Marks are copied this many at a time, so their arrays have as many to spare. */
enum { SHAPE_MARK_STEP = 4 };

enum { SHAPE_MOST_CHANGES = 16 };

/* Fixed bytes, which a hole follows unless they are the last. */
struct shape_piece {
    uint32_t size;
    uint32_t mark_count; /* the hole's is one of them */
    uint32_t hole_size;  /* 0 once it has changed too often to be worth a guess */
    uint32_t changes;
    uint64_t mask;             /* a bit for each of its first 63 bytes */
    struct json_shape *branch; /* has the same pieces before this one, and another here */
};

struct json_shape {
    struct buffer fixed;   /* the bytes of all the pieces */
    struct buffer pieces;  /* struct shape_piece */
    struct buffer offsets; /* uint32_t for each mark, from the start of its piece */
    struct buffer closers; /* as in the index */
    bool spaced, escaped_keys;
    size_t bytes_a_piece; /* in the value that it was taken from */

    /* These and the branches are a repertoire's to set. */
    uint64_t id;
    struct json_shape *older;
};

/* Rows of one byte to compare with. Where GCC can see such a constant, it builds it anew at each
 * use. */
enum shape_row { ROW_QUOTE, ROW_BACKSLASH, ROW_SPACE, ROW_DOT, ROW_SLASH, ROW_ZERO, ROW_COLON };
extern const uint8_t shape_rows[][BYTES_PADDING / 2];

struct json_index;

static inline size_t json_shape_marks(const struct json_shape *shape)
{
    return shape->offsets.size / sizeof(uint32_t);
}

/* The shape of the index's root, an array or object. nullptr if that is too large to pay. */
struct json_shape *json_shape_new(const struct json_index *index);
void json_shape_free(struct json_shape *shape);

#endif
