#include "json/shape.h"

#include "json/index.h"

#include <stdlib.h>

enum { MOST_MARKS = 4096, MOST_TEXT = 64 * KIB };

#define ROW_OF(byte) {[0 ... sizeof shape_rows[0] - 1] = (byte)}

alignas(sizeof shape_rows[0]) const uint8_t shape_rows[][BYTES_PADDING / 2] = {
    [ROW_QUOTE] = ROW_OF('"'), [ROW_BACKSLASH] = ROW_OF('\\'), [ROW_SPACE] = ROW_OF(' '),
    [ROW_DOT] = ROW_OF('.'),   [ROW_SLASH] = ROW_OF('/'),      [ROW_ZERO] = ROW_OF('0'),
    [ROW_COLON] = ROW_OF(':'),
};

static void add_piece(struct json_shape *shape, struct bytes fixed, uint32_t mark_count)
{
    const struct shape_piece piece = {(uint32_t)fixed.size, mark_count, .hole_size = 1,
                                      .mask = (UINT64_C(1) << MIN(fixed.size, 63)) - 1};

    buffer_add(&shape->fixed, fixed);
    buffer_add(&shape->pieces, bytes_at(&piece, sizeof piece));
}

static bool is_hole(struct json_node node)
{
    const uint8_t first = *json_node_start(node);

    if (json_opens(first) || first == '}' || first == ']')
        return false;

    /* A key is followed by a colon. */
    const struct bytes after =
        bytes_between(bytes_end(json_node_text(node)), json_node_start(json_node_enter(node)));
    return !bytes_start_with(json_skip_space(after), BYTES(":"));
}

struct json_shape *json_shape_new(const struct json_index *index)
{
    const struct json_node root = json_root(index);
    const struct bytes text = json_node_text(root);
    const uint32_t count = json_node_closer(root) + 1;
    const uint8_t *start = text.data;
    uint32_t first_mark = 0;

    if (count > MOST_MARKS || text.size > MOST_TEXT)
        return nullptr;

    struct json_shape *shape = memory_new(1, sizeof *shape);
    for (struct json_node node = root; node.mark < count; node.mark++) {
        const uint32_t offset = (uint32_t)(json_node_start(node) - start);

        buffer_add(&shape->offsets, bytes_at(&offset, sizeof offset));
        if (is_hole(node)) {
            add_piece(shape, bytes_at(start, offset), node.mark + 1 - first_mark);
            start = bytes_end(json_node_text(node));
            first_mark = node.mark + 1;
        }
    }
    add_piece(shape, bytes_between(start, bytes_end(text)), count - first_mark);
    buffer_add(&shape->closers, bytes_at(index->closers, count * sizeof *index->closers));
    shape->bytes_a_piece = text.size / (shape->pieces.size / sizeof(struct shape_piece));
    shape->spaced = index->spaced;
    shape->escaped_keys = index->escaped_keys;
    return shape;
}

void json_shape_free(struct json_shape *shape)
{
    buffer_free(&shape->fixed);
    buffer_free(&shape->pieces);
    buffer_free(&shape->offsets);
    buffer_free(&shape->closers);
    free(shape);
}
