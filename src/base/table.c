#include "base/table.h"

#include "base/memory.h"

#include <stdlib.h>

static struct bytes key_of(const struct lookup_link *link)
{
    return ((const struct table_entry *)link)->key;
}

void table_free(struct table *table)
{
    for (struct table_entry *entry = table->first, *next; entry; entry = next) {
        next = entry->next;
        free(entry);
    }
    lookup_free(&table->lookup);
    *table = (struct table){.value_size = table->value_size};
}

void *table_find(const struct table *table, struct bytes key)
{
    struct table_entry *entry = (struct table_entry *)lookup_find(&table->lookup, key);

    return entry ? entry->value : NULL;
}

void *table_put(struct table *table, struct bytes key, bool *added)
{
    void *value = table_find(table, key);

    if (added)
        *added = !value;
    if (value)
        return value;

    struct table_entry *entry =
        memory_resize(NULL, sizeof *entry + table->value_size + key.size + 1, 1);
    uint8_t *copy = entry->value + table->value_size;

    *entry = (struct table_entry){.previous = table->last, .key = {copy, key.size}};
    memset(entry->value, 0, table->value_size);
    if (key.size)
        memcpy(copy, key.data, key.size);
    copy[key.size] = '\0';
    *(table->last ? &table->last->next : &table->first) = entry;
    table->last = entry;
    table->count++;
    table->lookup.key_of = key_of;
    lookup_add(&table->lookup, &entry->link);
    return entry->value;
}

bool table_remove(struct table *table, struct bytes key)
{
    struct table_entry *entry = (struct table_entry *)lookup_remove(&table->lookup, key);

    if (!entry)
        return false;
    *(entry->previous ? &entry->previous->next : &table->first) = entry->next;
    *(entry->next ? &entry->next->previous : &table->last) = entry->previous;
    table->count--;
    free(entry);
    return true;
}

static const struct table_entry *entry_of(const void *value)
{
    return (const void *)((const uint8_t *)value - offsetof(struct table_entry, value));
}

void *table_find_after(const struct table *table, const void *last, struct bytes key)
{
    struct table_entry *next = last ? entry_of(last)->next : table->first;

    return next && bytes_equal(next->key, key) ? next->value : table_find(table, key);
}

struct bytes table_key(const void *value)
{
    return entry_of(value)->key;
}
