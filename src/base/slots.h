/* A small index from keys to numbers, whose owner knows which key each number stands for.
 *
 * Reaching a slot is the main cost, so each has only 32 bits: a number from 1, and as much of the
 * key's hash as fits beside it. Slots are never emptied one by one; the owner clears them and fills
 * them anew. A zeroed index has no room. */
#ifndef BASE_SLOTS_H
#define BASE_SLOTS_H

#include "base/bytes.h"

struct slots {
    uint32_t *items;
    size_t count;
    size_t fills; /* since they were cleared */
    uint32_t number_mask;
};

/* A search for one key. */
struct probe {
    size_t at;
    uint32_t hash_bits;
};

void slots_free(struct slots *slots);

/* Leaves at least `count` empty slots, for numbers up to at least `largest`. */
void slots_clear(struct slots *slots, size_t count, size_t largest);

/* False if they must be cleared before that number is entered. */
static inline bool slots_have_room(const struct slots *slots, size_t number)
{
    return slots->fills < slots->count / 4 * 3 && number <= slots->number_mask;
}

static inline uint32_t *slots_at(const struct slots *slots, const struct probe *probe)
{
    return &slots->items[probe->at & (slots->count - 1)];
}

/* The seed is a random address, so that keys from outside cannot be prepared to collide. */
static inline struct probe slots_probe(const struct slots *slots, struct bytes key)
{
    const uint64_t hash = bytes_hash((uintptr_t)slots->items, key);

    return (struct probe){(size_t)hash, (uint32_t)(hash >> 32) & ~slots->number_mask};
}

/* Moves on to the next number that may be the key's, or to an empty slot, which gives 0. */
static inline uint32_t slots_next(const struct slots *slots, struct probe *probe)
{
    uint32_t slot;

    do {
        probe->at++;
        slot = *slots_at(slots, probe);
    } while (slot && (slot ^ probe->hash_bits) > slots->number_mask);
    return slot & slots->number_mask;
}

/* A hint that the probe will soon be used, so that its cache line can be on its way. */
static inline void slots_expect(const struct slots *slots, struct probe probe)
{
    probe.at++;
    __builtin_prefetch(slots_at(slots, &probe));
}

/* Puts the number where `slots_next` left the probe. */
static inline void slots_fill(struct slots *slots, const struct probe *probe, size_t number)
{
    *slots_at(slots, probe) = probe->hash_bits | (uint32_t)number;
    slots->fills++;
}

/* For a key that is not there yet. */
void slots_add(struct slots *slots, struct bytes key, size_t number);

#endif
