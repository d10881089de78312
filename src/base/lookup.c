#include "base/lookup.h"

#include "base/memory.h"

#include <stdlib.h>

enum { FIRST_BUCKET_COUNT = 8, GROWTH = 4 };

void lookup_free(struct lookup *lookup)
{
    free(lookup->buckets);
    *lookup = (struct lookup){.key_of = lookup->key_of};
}

/* Seeded with an address, which is random, so that keys from outside cannot be prepared to collide.
 */
static struct lookup_link **bucket_of(const struct lookup *lookup, struct bytes key)
{
    return &lookup
                ->buckets[bytes_hash((uintptr_t)lookup->buckets, key) & (lookup->bucket_count - 1)];
}

/* The pointer to what has that key, or the NULL that ends its chain. */
static struct lookup_link **pointer_to(const struct lookup *lookup, struct bytes key)
{
    struct lookup_link **pointer = bucket_of(lookup, key);

    while (*pointer && !bytes_equal(lookup->key_of(*pointer), key))
        pointer = &(*pointer)->chained;
    return pointer;
}

struct lookup_link *lookup_find(const struct lookup *lookup, struct bytes key)
{
    return lookup->count ? *pointer_to(lookup, key) : NULL;
}

static void chain(struct lookup *lookup, struct lookup_link *link)
{
    struct lookup_link **bucket = bucket_of(lookup, lookup->key_of(link));

    link->chained = *bucket;
    *bucket = link;
}

static void grow(struct lookup *lookup)
{
    const struct lookup old = *lookup;

    lookup->bucket_count = MAX(FIRST_BUCKET_COUNT, old.bucket_count * GROWTH);
    lookup->buckets = memory_new(lookup->bucket_count, sizeof(struct lookup_link *));
    for (size_t i = 0; i < old.bucket_count; i++) {
        for (struct lookup_link *link = old.buckets[i], *next; link; link = next) {
            next = link->chained;
            chain(lookup, link);
        }
    }
    free(old.buckets);
}

void lookup_add(struct lookup *lookup, struct lookup_link *link)
{
    if (lookup->count++ == lookup->bucket_count)
        grow(lookup);
    chain(lookup, link);
}

struct lookup_link *lookup_remove(struct lookup *lookup, struct bytes key)
{
    if (!lookup->count)
        return NULL;

    struct lookup_link **pointer = pointer_to(lookup, key), *link = *pointer;
    if (link) {
        *pointer = link->chained;
        lookup->count--;
    }
    return link;
}
