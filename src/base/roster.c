#include "base/roster.h"

struct entry {
    uint32_t size;
    bool removed;
    uint8_t id[];
};

/* An entry's number is its place in these units, plus 1. */
enum { UNIT = alignof(struct entry) };

void roster_free(struct roster *roster)
{
    buffer_free(&roster->entries);
    slots_free(&roster->slots);
    *roster = (struct roster){};
}

static struct entry *entry_at(const struct roster *roster, size_t place)
{
    return (struct entry *)(roster->entries.data + place);
}

static struct bytes id_of(const struct entry *entry)
{
    return bytes_at(entry->id, entry->size);
}

static size_t extent_of(size_t id_size)
{
    return (offsetof(struct entry, id) + id_size + UNIT - 1) / UNIT * UNIT;
}

static size_t number_at(size_t place)
{
    return place / UNIT + 1;
}

/* nullptr if the id is absent. The probe is left at the slot that it has, had or would get. */
static struct entry *find(const struct roster *roster, struct bytes id, struct probe *probe)
{
    *probe = slots_probe(&roster->slots, id);
    for (size_t number; (number = slots_next(&roster->slots, probe));) {
        struct entry *entry = entry_at(roster, (number - 1) * UNIT);

        if (bytes_equal(id_of(entry), id))
            return entry->removed ? nullptr : entry;
    }
    return nullptr;
}

/* Moves the entries that remain to the front, and gives them slots. */
static void rebuild(struct roster *roster)
{
    size_t kept = 0;

    slots_clear(&roster->slots, 2 * roster->count, 2 * number_at(roster->entries.size));
    for (size_t place = roster->oldest, extent; place < roster->entries.size; place += extent) {
        const struct entry *entry = entry_at(roster, place);

        extent = extent_of(entry->size);
        if (entry->removed)
            continue;
        slots_add(&roster->slots, id_of(entry), number_at(kept));
        memmove(entry_at(roster, kept), entry, extent);
        kept += extent;
    }
    roster->entries.size = kept;
    roster->oldest = 0;
}

void roster_expect(const struct roster *roster, struct bytes id)
{
    if (roster->slots.count)
        slots_expect(&roster->slots, slots_probe(&roster->slots, id));
}

bool roster_add(struct roster *roster, struct bytes id)
{
    struct probe probe;

    if (!slots_have_room(&roster->slots, number_at(roster->entries.size)))
        rebuild(roster);
    if (find(roster, id, &probe))
        return false;

    struct entry *entry = (struct entry *)buffer_reserve(&roster->entries, extent_of(id.size));
    entry->size = (uint32_t)id.size;
    entry->removed = false;
    memcpy(entry->id, id.data, id.size);
    slots_fill(&roster->slots, &probe, number_at(roster->entries.size));
    roster->entries.size += extent_of(id.size);
    roster->count++;
    return true;
}

void roster_remove(struct roster *roster, struct bytes id)
{
    struct probe probe;
    struct entry *entry = roster->count ? find(roster, id, &probe) : nullptr;

    if (!entry)
        return;
    entry->removed = true;
    roster->count--;
}

struct bytes roster_take_oldest(struct roster *roster)
{
    struct entry *entry;

    do {
        entry = entry_at(roster, roster->oldest);
        roster->oldest += extent_of(entry->size);
    } while (entry->removed);
    entry->removed = true;
    roster->count--;
    return id_of(entry);
}
