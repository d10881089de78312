#include "json/repertoire.h"

enum { MOST_SIZE = 512 * KIB, MOST_BRANCHES = 16 };

/* With fewer bytes than this to a piece, only runs of lines are matched faster than scanned. */
enum { DENSE_PIECE = 12 };

/* After a round of misses the shapes are learned anew, since a stream may change. One that has too
 * many for them to pay is left alone first, for longer each time. */
enum { MISSES_A_ROUND = 1024, LEAST_REST = 8 * MISSES_A_ROUND, MOST_REST = 512 * MISSES_A_ROUND };

void json_repertoire_free(struct json_repertoire *repertoire)
{
    for (struct json_shape *shape = repertoire->newest, *older; shape; shape = older) {
        older = shape->older;
        json_shape_free(shape);
    }
    /* What callers keep by id then takes the same few places again. */
    *repertoire =
        (struct json_repertoire){.last_id = repertoire->last_id | (REPERTOIRE_MOST_SHAPES - 1)};
}

/* Where the new shape belongs in the tree. nullptr if it is there already, or would have too many
 * others tried before it. */
static struct json_shape **find_branch(struct json_repertoire *repertoire,
                                       const struct json_shape *shape)
{
    const struct shape_piece *pieces = (const void *)shape->pieces.data;
    struct json_shape **branch = &repertoire->root;

    for (size_t number = 0, at = 0, tried = 0; *branch;) {
        struct shape_piece *known = (struct shape_piece *)(*branch)->pieces.data + number;

        if (bytes_equal(bytes_at((*branch)->fixed.data + at, known->size),
                        bytes_at(shape->fixed.data + at, pieces[number].size))) {
            at += pieces[number++].size;
            tried = 0;
        } else {
            branch = &known->branch;
            tried++;
        }
        if (at == shape->fixed.size || tried == MOST_BRANCHES)
            return nullptr;
    }
    return branch;
}

static void learn(struct json_repertoire *repertoire, const struct json_index *index)
{
    struct json_shape *shape = json_shape_new(index);

    if (!shape)
        return;
    /* One that is of no use has cost as much, so it counts towards the limits. */
    repertoire->count++;
    repertoire->size += shape->fixed.size + shape->pieces.size + 2 * shape->offsets.size;

    struct json_shape **branch = find_branch(repertoire, shape);
    if (!branch || (repertoire->root && shape->bytes_a_piece < DENSE_PIECE)) {
        json_shape_free(shape);
        return;
    }
    shape->id = ++repertoire->last_id;
    shape->older = repertoire->newest;
    *branch = repertoire->newest = shape;
}

static void end_round(struct json_repertoire *repertoire)
{
    const uint32_t longer = MIN(2 * repertoire->last_rest + LEAST_REST, MOST_REST);
    const uint32_t rest = repertoire->hits >= MISSES_A_ROUND ? 0 : longer;

    json_repertoire_free(repertoire);
    repertoire->rest = repertoire->last_rest = rest;
}

void json_repertoire_miss(struct json_repertoire *repertoire, const struct json_index *index)
{
    if (repertoire->rest)
        repertoire->rest--;
    else if (++repertoire->misses == MISSES_A_ROUND)
        end_round(repertoire);
    else if (index && repertoire->count < REPERTOIRE_MOST_SHAPES && repertoire->size < MOST_SIZE)
        learn(repertoire, index);
}
