#include "source/outlet.h"

#include "base/fifo.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* A full batch stays in a core's cache and outweighs the cost of handing it on. Small ones are
 * bounded by their number, since each keeps a block of memory. */
enum { FULL_BATCH = 192 * KIB, MOST_BATCHES = 64, MOST_SPARE = 24 };

/* Well-compressed blocks would fill one batch with enough work for all the workers. */
enum { FULL_COUNT = 2048 };

struct feed {
    /* The source's thread alone. */
    struct batch *filling;
    size_t messages; /* in it, before its last parcel */
    uint64_t added, hurried;
    struct buffer confirming;

    /* Written under the lock, read without it. */
    _Atomic enum feed_state state;
    atomic_bool full;
    _Atomic uint64_t delivered;
    _Atomic int64_t done, total;

    pthread_mutex_t lock;
    pthread_cond_t ready;
    struct fifo waiting; /* of struct batch * */
    struct batch *spare[MOST_SPARE];
    size_t spare_count;
    size_t bytes, most_bytes, batches;
    uint64_t flushed, taken;
    int64_t quiet_since;
    bool listening, ended, closed, rung;
    struct buffer confirmed;
    struct bell wake, cancel;
};

struct feed *feed_new(size_t most_bytes, struct error *error)
{
    struct feed *feed = memory_new(1, sizeof *feed);

    pthread_mutex_init(&feed->lock, nullptr);
    pthread_cond_init(&feed->ready, nullptr);
    feed->waiting = FIFO_OF(struct batch *);
    feed->filling = memory_new(1, sizeof *feed->filling);
    feed->most_bytes = most_bytes;
    feed->quiet_since = MS_NEVER;
    feed->cancel.fd = -1;
    if (bell_open(&feed->wake, error) == 0 && bell_open(&feed->cancel, error) == 0)
        return feed;
    feed_free(feed);
    return nullptr;
}

static struct batch *pop(struct fifo *batches)
{
    struct batch *batch = *(struct batch **)fifo_at(batches, 0);

    fifo_pop(batches, 1);
    return batch;
}

static void discard(struct batch *batch)
{
    batch_free(batch);
    free(batch);
}

void feed_free(struct feed *feed)
{
    if (!feed)
        return;
    discard(feed->filling);
    while (feed->waiting.count)
        discard(pop(&feed->waiting));
    while (feed->spare_count)
        discard(feed->spare[--feed->spare_count]);
    fifo_free(&feed->waiting);
    buffer_free(&feed->confirming);
    buffer_free(&feed->confirmed);
    bell_close(&feed->wake);
    bell_close(&feed->cancel);
    pthread_cond_destroy(&feed->ready);
    pthread_mutex_destroy(&feed->lock);
    free(feed);
}

/* Under the lock. */
static void wake_source(struct feed *feed)
{
    if (!feed->rung)
        bell_ring(&feed->wake);
    feed->rung = true;
}

enum feed_state feed_state(struct feed *feed)
{
    return feed->state;
}

bool feed_has_room(struct feed *feed)
{
    return !feed->full;
}

struct parcel *feed_add(struct feed *feed)
{
    const struct batch *batch = feed->filling;

    feed->messages = batch->count ? feed->messages + batch->parcels[batch->count - 1].count : 0;
    if (batch_size(batch) >= FULL_BATCH || feed->messages >= FULL_COUNT) {
        feed->messages = 0;
        feed_flush(feed);
    }
    feed->added++;
    return batch_add(feed->filling);
}

struct batch *feed_batch(struct feed *feed)
{
    return feed->filling;
}

void feed_flush(struct feed *feed)
{
    struct batch *batch = feed->filling;
    const bool has_batch = batch->count || batch->urgent;

    if (!has_batch && !feed->confirming.size)
        return;
    pthread_mutex_lock(&feed->lock);
    buffer_add(&feed->confirmed, buffer_view(&feed->confirming));
    feed->confirming.size = 0;
    if (has_batch) {
        *(struct batch **)fifo_push(&feed->waiting) = batch;
        feed->flushed = feed->added;
        feed->bytes += batch_size(batch);
        if (++feed->batches >= MOST_BATCHES || feed->bytes >= feed->most_bytes)
            feed->full = true;
        feed->filling =
            feed->spare_count ? feed->spare[--feed->spare_count] : memory_new(1, sizeof *batch);
    }
    pthread_mutex_unlock(&feed->lock);
    if (has_batch)
        pthread_cond_signal(&feed->ready);
}

void feed_hurry(struct feed *feed)
{
    feed->filling->urgent |= feed->hurried < feed->added;
    feed->hurried = feed->added;
    feed_flush(feed);
}

void feed_end(struct feed *feed)
{
    feed_flush(feed);
    pthread_mutex_lock(&feed->lock);
    feed->ended = true;
    pthread_mutex_unlock(&feed->lock);
    pthread_cond_broadcast(&feed->ready);
}

uint64_t feed_added(const struct feed *feed)
{
    return feed->added;
}

uint64_t feed_delivered(struct feed *feed)
{
    return feed->delivered;
}

void feed_confirm(struct feed *feed, struct bytes stable_id)
{
    buffer_add(&feed->confirming, bytes_at(&stable_id.size, sizeof stable_id.size));
    buffer_add(&feed->confirming, stable_id);
}

void feed_listen(struct feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    if (feed->quiet_since == MS_NEVER)
        feed->quiet_since = clock_ms();
    feed->listening = true;
    pthread_mutex_unlock(&feed->lock);
}

static void stop_listening(struct feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    feed->listening = false;
    pthread_mutex_unlock(&feed->lock);
}

void feed_set_progress(struct feed *feed, int64_t done, int64_t total)
{
    atomic_store_explicit(&feed->done, done, memory_order_relaxed);
    atomic_store_explicit(&feed->total, total, memory_order_relaxed);
}

int feed_wake_fd(const struct feed *feed)
{
    return feed->wake.fd;
}

void feed_clear_wake(struct feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    if (feed->rung)
        bell_clear(&feed->wake);
    feed->rung = false;
    pthread_mutex_unlock(&feed->lock);
}

void feed_wait(struct feed *feed, int64_t at_ms)
{
    feed_flush(feed);
    deadline_sleep((struct deadline){at_ms, feed->wake.fd});
    feed_clear_wake(feed);
}

struct deadline feed_deadline(const struct feed *feed, int64_t at_ms)
{
    return (struct deadline){at_ms, feed->cancel.fd};
}

int feed_await_news(struct feed *feed, int fd, int64_t at_ms, struct error *error)
{
    feed_flush(feed);
    feed_listen(feed);

    const int result = deadline_wait(feed_deadline(feed, at_ms), fd, POLLIN, error);
    stop_listening(feed);
    return result == 0 ? 1 : error->kind == ERROR_TRANSIENT ? 0 : -1;
}

struct batch *feed_take(struct feed *feed, uint64_t *turn)
{
    pthread_mutex_lock(&feed->lock);
    while (!feed->waiting.count && !feed->ended && !feed->closed)
        pthread_cond_wait(&feed->ready, &feed->lock);

    struct batch *batch = feed->waiting.count && !feed->closed ? pop(&feed->waiting) : nullptr;
    if (batch)
        *turn = feed->taken++;
    pthread_mutex_unlock(&feed->lock);
    return batch;
}

void feed_release(struct feed *feed, struct batch *batch)
{
    const size_t size = batch_size(batch);

    batch_reset(batch);
    pthread_mutex_lock(&feed->lock);
    if (feed->spare_count < MOST_SPARE)
        feed->spare[feed->spare_count++] = batch;
    else
        discard(batch);
    feed->bytes -= size;
    feed->batches--;
    /* Waking the source at half, not at the first free byte, saves most of the switches. */
    if (feed->full && feed->batches <= MOST_BATCHES / 2 && feed->bytes <= feed->most_bytes / 2) {
        feed->full = false;
        wake_source(feed);
    }
    pthread_mutex_unlock(&feed->lock);
}

static void advance(struct feed *feed, enum feed_state state, bool close)
{
    pthread_mutex_lock(&feed->lock);
    feed->closed |= close;
    if (feed->state < state) {
        feed->state = state;
        bell_ring(&feed->cancel);
        wake_source(feed);
    }
    pthread_mutex_unlock(&feed->lock);
    pthread_cond_broadcast(&feed->ready);
}

void feed_stop(struct feed *feed)
{
    advance(feed, FEED_STOPPING, false);
}

void feed_close(struct feed *feed)
{
    advance(feed, FEED_STOPPING, true);
}

void feed_finish(struct feed *feed)
{
    advance(feed, FEED_DONE, true);
}

void feed_set_delivered(struct feed *feed, uint64_t parcels, bool wake)
{
    pthread_mutex_lock(&feed->lock);
    if (feed->delivered < parcels) {
        feed->delivered = parcels;
        feed->quiet_since = clock_ms();
        if (wake)
            wake_source(feed);
    }
    pthread_mutex_unlock(&feed->lock);
}

void feed_take_confirmed(struct feed *feed, struct buffer *ids)
{
    pthread_mutex_lock(&feed->lock);
    buffer_add(ids, buffer_view(&feed->confirmed));
    feed->confirmed.size = 0;
    pthread_mutex_unlock(&feed->lock);
}

int64_t feed_quiet_since(struct feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    const int64_t since =
        feed->listening && feed->delivered >= feed->flushed ? feed->quiet_since : MS_NEVER;
    pthread_mutex_unlock(&feed->lock);
    return since;
}

double feed_progress(struct feed *feed)
{
    const double done = (double)feed->done, total = (double)feed->total;

    return total > 0 ? MIN(done / total, 1) : -1;
}
