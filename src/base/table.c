#include "base/table.h"

#include "base/memory.h"

#include <stdlib.h>

enum { FIRST_BUCKET_COUNT = 16 };

/* Seeded with the table's address, which is random, so that keys from outside cannot be prepared
 * to collide. */
static uint64_t hash_of(const struct table *table, struct bytes key)
{
    return bytes_hash((uintptr_t)table->buckets, key);
}

static struct table_entry **bucket_of(const struct table *table, uint64_t hash)
{
    return &table->buckets[hash & (table->bucket_count - 1)];
}

/* The link that points at the entry for `key`, or at nullptr. */
static struct table_entry **link_to(const struct table *table, struct bytes key)
{
    const uint64_t hash = hash_of(table, key);
    struct table_entry **link = bucket_of(table, hash);

    while (*link && ((*link)->hash != hash || !bytes_equal((*link)->key, key)))
        link = &(*link)->chained;
    return link;
}

static void chain(struct table *table, struct table_entry *entry)
{
    entry->hash = hash_of(table, entry->key);

    struct table_entry **bucket = bucket_of(table, entry->hash);
    entry->chained = *bucket;
    *bucket = entry;
}

static void grow(struct table *table)
{
    free(table->buckets);
    table->bucket_count = MAX(FIRST_BUCKET_COUNT, table->bucket_count * 4);
    table->buckets = memory_new(table->bucket_count, sizeof(struct table_entry *));
    for (struct table_entry *entry = table->first; entry; entry = entry->next)
        chain(table, entry);
}

void table_free(struct table *table)
{
    for (struct table_entry *entry = table->first, *next; entry; entry = next) {
        next = entry->next;
        free(entry);
    }
    free(table->buckets);
    *table = (struct table){.value_size = table->value_size};
}

void *table_find(const struct table *table, struct bytes key)
{
    struct table_entry *entry = table->count ? *link_to(table, key) : nullptr;

    return entry ? entry->value : nullptr;
}

void *table_put(struct table *table, struct bytes key, bool *added)
{
    void *value = table_find(table, key);

    if (added)
        *added = !value;
    if (value)
        return value;
    if (table->count == table->bucket_count)
        grow(table);

    struct table_entry *entry =
        memory_resize(nullptr, sizeof *entry + table->value_size + key.size + 1, 1);
    uint8_t *copy = entry->value + table->value_size;

    *entry = (struct table_entry){.previous = table->last, .key = {copy, key.size}};
    memset(entry->value, 0, table->value_size);
    if (key.size)
        memcpy(copy, key.data, key.size);
    copy[key.size] = '\0';
    *(table->last ? &table->last->next : &table->first) = entry;
    table->last = entry;
    table->count++;
    chain(table, entry);
    return entry->value;
}

bool table_remove(struct table *table, struct bytes key)
{
    if (!table->count)
        return false;

    struct table_entry **link = link_to(table, key), *entry = *link;
    if (!entry)
        return false;
    *link = entry->chained;
    *(entry->previous ? &entry->previous->next : &table->first) = entry->next;
    *(entry->next ? &entry->next->previous : &table->last) = entry->previous;
    table->count--;
    free(entry);
    return true;
}

struct bytes table_key(const void *value)
{
    const void *entry = (const uint8_t *)value - offsetof(struct table_entry, value);

    return ((const struct table_entry *)entry)->key;
}
