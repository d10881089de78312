/* The shapes that a stream has shown, as a tree: each branches off another at the first piece in
 * which they differ, so that one pass over a value tries them all. A zeroed repertoire is empty. */
#ifndef JSON_REPERTOIRE_H
#define JSON_REPERTOIRE_H

#include "json/shape.h"

/* The ids of the shapes in a repertoire differ modulo this. */
enum { REPERTOIRE_MOST_SHAPES = 256 };

struct json_repertoire {
    struct json_shape *root, *newest;
    size_t count, size;
    uint64_t last_id;

    uint64_t hits; /* the caller counts the values that had one of the shapes */
    uint32_t misses;
    uint32_t rest; /* how many values go by before it learns again */
    uint32_t last_rest;
};

/* Takes note of a value that had none, and may learn its shape or forget all the others. `index`
 * has the value as its root, or is nullptr if that is no valid array or object. */
void json_repertoire_miss(struct json_repertoire *repertoire, const struct json_index *index);

/* Leaves it empty. Ids are not used again. */
void json_repertoire_free(struct json_repertoire *repertoire);

#endif
