/* A hash table from bytes to values of one size. It copies its keys and keeps insertion order.
 * Keys and values never move, so pointers to them last until their entry is removed. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/bytes.h"

struct table_entry {
    struct table_entry *next, *previous; /* in insertion order */
    struct table_entry *chained;
    uint64_t hash;
    struct bytes key; /* followed by a NUL */
    alignas(8) uint8_t value[];
};

struct table {
    size_t value_size;
    size_t count;
    struct table_entry *first, *last;
    struct table_entry **buckets;
    size_t bucket_count;
};

#define TABLE_OF(type) ((struct table){.value_size = sizeof(type)})

/* Leaves the table empty and ready. */
void table_free(struct table *table);

/* The value for `key`, or nullptr. */
void *table_find(const struct table *table, struct bytes key);

/* The value for `key`, added and zeroed if need be. `added` may be nullptr. */
void *table_put(struct table *table, struct bytes key, bool *added);

/* False if there was no such key. */
bool table_remove(struct table *table, struct bytes key);

static inline void *table_value(struct table_entry *entry)
{
    return entry->value;
}

/* The key of a value that `table_find` or `table_put` returned. */
struct bytes table_key(const void *value);

#endif
