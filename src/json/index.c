#include "json/index.h"

#include "json/simd/kernel.h"

#include <stdlib.h>

/* The lines of a run, and their marks, are still in the first-level cache when they are used. */
enum { MARKS_A_RUN = 1536 };

/* A try that finds fewer lines has cost more than it saved. */
enum { GOOD_RUN = 3, MOST_BACKOFF = 255 };

void json_index_init(struct json_index *index)
{
    *index = (struct json_index){.kernel = kernel_best()};
}

void json_index_free(struct json_index *index)
{
    free(index->room);
    free(index->closer_room);
    json_repertoire_free(&index->repertoire);
    json_skeleton_free(&index->skeleton);
    *index = (struct json_index){.kernel = index->kernel, .repertoire = index->repertoire};
}

void json_index_reset(struct json_index *index, size_t keep)
{
    if (index->capacity > keep / (sizeof *index->offsets + sizeof *index->closers))
        json_index_free(index);
}

void json_index_grow(struct json_index *index, size_t needed)
{
    index->room = memory_grow(index->room, &index->capacity, needed, sizeof *index->room);
    index->closer_room = memory_resize(index->closer_room, index->capacity, sizeof *index->closers);
}

[[gnu::noinline]]
static struct json_scan scan_afresh(struct json_index *index, struct bytes text)
{
    const struct json_scan scan = index->kernel->scan(text, index);

    index->offsets = index->room;
    index->closers = index->closer_room;
    index->shape_id = 0;
    index->repeats = false;
    json_repertoire_miss(&index->repertoire,
                         scan.status == JSON_VALID && json_node_nests(json_root(index)) ? index
                                                                                        : nullptr);
    return scan;
}

struct json_scan json_index_scan(struct json_index *index, struct bytes text)
{
    struct json_shape *root = index->repertoire.root;
    const struct shape_match match =
        root ? index->kernel->match(text, root, index->room) : (struct shape_match){};

    if (!match.size)
        return scan_afresh(index, text);
    index->repertoire.hits++;
    index->text = text.data;
    index->offsets = index->room;
    index->closers = (const void *)match.shape->closers.data;
    index->spaced = match.shape->spaced;
    index->escaped_keys = match.shape->escaped_keys;
    index->repeats = index->shape_id == match.shape->id;
    index->shape_id = match.shape->id;
    index->shape = match.shape;
    return (struct json_scan){JSON_VALID, match.size};
}

static size_t match_lines(struct json_index *index, struct bytes text)
{
    static const uint8_t crlf[BYTES_PADDING] = "\r\n";
    const struct bytes line_end = bytes_after(bytes_at(crlf, 2), text.data[-2] != '\r');

    if (index->skeleton_id != index->shape_id || index->skeleton.line_end.size != line_end.size)
        json_skeleton_build(&index->skeleton, index->shape, line_end);
    index->skeleton_id = index->shape_id;
    if (!index->skeleton.hole_period)
        return 0;

    const size_t marks = json_shape_marks(index->shape), most = MARKS_A_RUN / marks + GOOD_RUN;
    const size_t needed = most * marks + 2 * (size_t)BLOCK_SIZE;
    if (index->capacity < needed)
        json_index_grow(index, needed);
    index->text = text.data;
    index->offsets = index->room;
    return index->kernel->match_lines(text, index->shape, &index->skeleton, most, index->room);
}

size_t json_index_scan_lines(struct json_index *index, struct bytes text)
{
    if (index->pause) {
        index->pause--;
        return 0;
    }
    if (!index->repeats || !text.size)
        return 0;

    const size_t count = match_lines(index, text);
    index->repertoire.hits += count;
    index->backoff = count >= GOOD_RUN ? 0 : MIN(2 * index->backoff + 1, MOST_BACKOFF);
    index->pause = index->backoff / 2;
    return count;
}

void json_node_write(struct json_node node, struct buffer *out)
{
    const struct bytes text = json_node_text(node);

    if (node.index->spaced && json_node_nests(node))
        out->size += node.index->kernel->compact(text, buffer_reserve(out, text.size));
    else
        buffer_add(out, text);
}
