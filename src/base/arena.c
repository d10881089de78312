#include "base/arena.h"

#include "base/memory.h"

#include <stdlib.h>

enum { ALIGNMENT = 8, FIRST_BLOCK_SIZE = 4 * KIB, KEPT_BLOCK_SIZE = 512 * KIB };

struct arena_block {
    struct arena_block *previous;
    size_t used;
    size_t capacity;
    uint8_t data[];
};

static void add_block(struct arena *arena, size_t needed)
{
    const size_t doubled = arena->block ? arena->block->capacity * 2 : FIRST_BLOCK_SIZE;
    const size_t capacity = MAX(needed, MIN(doubled, KEPT_BLOCK_SIZE));
    struct arena_block *block = memory_resize(nullptr, sizeof *block + capacity + BYTES_PADDING, 1);

    *block = (struct arena_block){.previous = arena->block, .capacity = capacity};
    arena->block = block;
}

static void free_blocks(struct arena_block *block)
{
    while (block) {
        struct arena_block *previous = block->previous;

        free(block);
        block = previous;
    }
}

void *arena_alloc(struct arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->block || arena->block->capacity - arena->block->used < size)
        add_block(arena, size);

    void *room = arena->block->data + arena->block->used;
    arena->block->used += size;
    arena->used += size;
    return room;
}

struct bytes arena_copy(struct arena *arena, struct bytes view)
{
    if (view.data)
        view.data = memcpy(arena_alloc(arena, view.size), view.data, view.size);
    return view;
}

void arena_reset(struct arena *arena)
{
    struct arena_block *last = arena->block;

    if (!last || last->capacity > KEPT_BLOCK_SIZE) {
        arena_free(arena);
        return;
    }
    free_blocks(last->previous);
    last->previous = nullptr;
    last->used = arena->used = 0;
}

void arena_free(struct arena *arena)
{
    free_blocks(arena->block);
    *arena = (struct arena){};
}
