#include "base/message.h"

#include <stdlib.h>

struct batch_hold {
    struct batch_hold *next;
    void *thing;
    void (*release)(void *thing);
};

struct parcel *batch_add(struct batch *batch)
{
    static const struct parcel blank = {
        .message = {.partition = NO_PARTITION,
                    .offset = NO_OFFSET,
                    .time = NO_TIME,
                    .event_time = NO_TIME},
        .count = 1,
    };

    if (batch->count == batch->capacity)
        batch->parcels =
            memory_grow(batch->parcels, &batch->capacity, batch->count + 1, sizeof blank);
    batch->parcels[batch->count] = blank;
    return &batch->parcels[batch->count++];
}

void batch_hold(struct batch *batch, void *thing, size_t size, void (*release)(void *thing))
{
    struct batch_hold *hold = arena_alloc(&batch->arena, sizeof *hold);

    *hold = (struct batch_hold){batch->holds, thing, release};
    batch->holds = hold;
    batch->held_size += size;
}

size_t batch_size(const struct batch *batch)
{
    return batch->arena.used + batch->held_size + batch->count * sizeof(struct parcel);
}

void batch_reset(struct batch *batch)
{
    for (; batch->holds; batch->holds = batch->holds->next)
        batch->holds->release(batch->holds->thing);
    batch->count = batch->held_size = 0;
    batch->urgent = false;
    arena_reset(&batch->arena);
}

void batch_free(struct batch *batch)
{
    batch_reset(batch);
    arena_free(&batch->arena);
    free(batch->parcels);
    *batch = (struct batch){};
}

struct position parcel_position(const struct parcel *parcel, size_t done)
{
    const bool whole = done == parcel->count && done > parcel->skip;

    return (struct position){
        .offset = parcel->message.offset + (int64_t)done,
        .byte = whole ? parcel->end_byte : parcel->byte,
        .skip = whole ? 0 : (int64_t)done,
        .stamp = parcel->stamp,
    };
}
