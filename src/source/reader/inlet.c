#include "source/reader/inlet.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* A slab fits the second-level cache of the core that filled it. */
enum { SLAB_SIZE = 256 * KIB, LEAST_ROOM = 16 * KIB };

/* Slabs that grew for large messages are used again too, up to this much in all: fresh pages cost
 * more than reading into them. */
enum { MOST_KEPT_GROWTH = 10 * MIB };

struct slab {
    struct buffer bytes;
    atomic_size_t holders;
    size_t kept_growth;
    struct slab_pool *pool;
    struct slab *next_spare;
};

struct slab_pool {
    pthread_mutex_t lock;
    struct slab *spare;
    size_t kept_growth;
};

struct slab_pool *slab_pool_new(void)
{
    struct slab_pool *pool = memory_new(1, sizeof *pool);

    pthread_mutex_init(&pool->lock, nullptr);
    return pool;
}

static void slab_free(struct slab *slab)
{
    buffer_free(&slab->bytes);
    free(slab);
}

void slab_pool_free(struct slab_pool *pool)
{
    while (pool->spare) {
        struct slab *slab = pool->spare;

        pool->spare = slab->next_spare;
        slab_free(slab);
    }
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

static struct slab *slab_take(struct slab_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    struct slab *slab = pool->spare;
    if (slab)
        pool->spare = slab->next_spare;
    pthread_mutex_unlock(&pool->lock);

    if (!slab) {
        slab = memory_new(1, sizeof *slab);
        slab->pool = pool;
        buffer_reserve(&slab->bytes, SLAB_SIZE);
    }
    slab->bytes.size = 0;
    atomic_store(&slab->holders, 1);
    return slab;
}

static void slab_release(void *thing)
{
    struct slab *slab = thing;

    if (atomic_fetch_sub(&slab->holders, 1) > 1)
        return;

    struct slab_pool *pool = slab->pool;
    const size_t growth = slab->bytes.capacity > SLAB_SIZE ? slab->bytes.capacity : 0;

    pthread_mutex_lock(&pool->lock);
    pool->kept_growth -= slab->kept_growth;

    const bool keeps = pool->kept_growth + growth <= MOST_KEPT_GROWTH;
    if (keeps) {
        pool->kept_growth += slab->kept_growth = growth;
        slab->next_spare = pool->spare;
        pool->spare = slab;
    }
    pthread_mutex_unlock(&pool->lock);
    if (!keeps)
        slab_free(slab);
}

void inlet_free(struct inlet *inlet)
{
    if (inlet->slab)
        slab_release(inlet->slab);
    *inlet = (struct inlet){.pool = inlet->pool};
}

struct bytes inlet_pending(const struct inlet *inlet)
{
    return inlet->slab ? bytes_after(buffer_view(&inlet->slab->bytes), inlet->start) : NO_BYTES;
}

void inlet_drop(struct inlet *inlet, size_t size)
{
    inlet->start += size;
}

void inlet_lend(struct inlet *inlet, size_t size, struct batch *batch)
{
    const size_t end = inlet->start + size;

    atomic_fetch_add(&inlet->slab->holders, 1);
    batch_hold(batch, inlet->slab, end - inlet->lent_end, slab_release);
    inlet->lent_end = end;
}

static void change_slab(struct inlet *inlet)
{
    struct slab *slab = slab_take(inlet->pool);

    buffer_add(&slab->bytes, inlet_pending(inlet));
    inlet_free(inlet);
    inlet->slab = slab;
}

/* Workers read the padding of what they were lent, so nothing more may be written there. */
static void step_over_padding(struct inlet *inlet)
{
    struct buffer *bytes = &inlet->slab->bytes;
    const struct bytes pending = inlet_pending(inlet);

    if (inlet->lent_end && bytes->size < inlet->lent_end + BYTES_PADDING) {
        inlet->start = bytes->size = inlet->lent_end + BYTES_PADDING;
        buffer_add(bytes, pending);
    }
}

static size_t room_of(const struct slab *slab)
{
    return slab->bytes.capacity - slab->bytes.size;
}

struct buffer *inlet_room(struct inlet *inlet, size_t *room)
{
    if (!inlet->slab || (inlet->start && room_of(inlet->slab) < LEAST_ROOM))
        change_slab(inlet);
    /* Now a slab that is short of room has nothing before the pending bytes, and so is not lent. */
    if (room_of(inlet->slab) < LEAST_ROOM)
        buffer_reserve(&inlet->slab->bytes, LEAST_ROOM);
    step_over_padding(inlet);
    *room = MIN(room_of(inlet->slab), SLAB_SIZE);
    return &inlet->slab->bytes;
}
