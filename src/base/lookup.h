/* Finds things by a key that they hold. Each has a link in it, and stays its owner's.
 * A lookup that is zeroed but for `key_of` is empty and ready. */
#ifndef BASE_LOOKUP_H
#define BASE_LOOKUP_H

#include "base/bytes.h"

struct lookup_link {
    struct lookup_link *chained;
};

struct lookup {
    struct bytes (*key_of)(const struct lookup_link *link); /* the same while it is in here */
    struct lookup_link **buckets;
    size_t count, bucket_count;
};

/* Leaves it empty and ready. */
void lookup_free(struct lookup *lookup);

/* NULL if there is none. */
struct lookup_link *lookup_find(const struct lookup *lookup, struct bytes key);

/* Its key must not be there yet. */
void lookup_add(struct lookup *lookup, struct lookup_link *link);

/* Returns what had that key, or NULL. */
struct lookup_link *lookup_remove(struct lookup *lookup, struct bytes key);

#endif
