#include "base/slots.h"

#include "base/memory.h"

#include <stdlib.h>

enum { FEWEST_SLOTS = 512 };

void slots_free(struct slots *slots)
{
    free(slots->items);
    *slots = (struct slots){};
}

void slots_clear(struct slots *slots, size_t count, size_t largest)
{
    slots_free(slots);
    slots->count = FEWEST_SLOTS;
    while (slots->count < count)
        slots->count *= 2;
    while (slots->number_mask < MIN(largest, UINT32_MAX))
        slots->number_mask = slots->number_mask * 2 + 1;
    /* Fresh pages that are read before they are written would each fault twice. */
    slots->items = memory_resize(nullptr, slots->count, sizeof *slots->items);
    memset(slots->items, 0, slots->count * sizeof *slots->items);
}

void slots_add(struct slots *slots, struct bytes key, size_t number)
{
    struct probe probe = slots_probe(slots, key);

    while (slots_next(slots, &probe))
        continue;
    slots_fill(slots, &probe, number);
}
