/* A source's end of the pipeline: parcels go in, and word of their delivery comes back.
 *
 * Only the source's thread calls these, and only the waits block. A source loops:
 *
 *   while FEED_OPEN:      if there is room, read and add; flush before any wait;
 *                         poll its own descriptors and `feed_wake_fd`; acknowledge what
 *                         `feed_delivered` newly covers
 *   then:                 `feed_end`, when it has no more or is asked to stop
 *   until FEED_DONE:      keep the connection alive and go on acknowledging
 *   last:                 acknowledge the rest, wait a bounded time for the broker's word, return
 *
 * A source with nothing to acknowledge simply returns when it has no more or is asked to stop. */
#ifndef SOURCE_FEED_H
#define SOURCE_FEED_H

#include "base/message.h"
#include "base/wait.h"

enum feed_state {
    FEED_OPEN,
    FEED_STOPPING, /* add no more: it would not be delivered */
    FEED_DONE,     /* `feed_delivered` is final */
};

struct feed;

enum feed_state feed_state(struct feed *feed);

/* False while the bound on memory is reached. It is soft: what has been read may still be added. */
bool feed_has_room(struct feed *feed);

/* A new parcel to fill in before the next `feed_add`, `feed_flush` or `feed_end`. It first
 * flushes a batch that is full, so ask for `feed_batch` after this. */
struct parcel *feed_add(struct feed *feed);

/* The batch of the newest parcel: copy bytes into its arena, or have it hold them. */
struct batch *feed_batch(struct feed *feed);

/* Hands on what was added. Cheap when that is nothing. */
void feed_flush(struct feed *feed);

/* Flushes, and asks that the next commit not wait to gather more: half of the broker's window of
 * unacknowledged messages is used. */
void feed_hurry(struct feed *feed);

/* Flushes, and says that nothing more will be added. Returning from `run` does it too. */
void feed_end(struct feed *feed);

/* Parcels are numbered from 0 as they are added. These are how many have been added, and how many
 * of the first are wholly delivered and committed, so that they may be acknowledged. */
uint64_t feed_added(const struct feed *feed);
uint64_t feed_delivered(struct feed *feed);

/* The broker will not send the message with this `stable_id` again: the checkpoint forgets it. */
void feed_confirm(struct feed *feed, struct bytes stable_id);

/* --idle ends a run only while the source listens for news, not while it connects, or reads what
 * is stored. Its clock starts with the first `feed_listen`, and again with each delivery. */
void feed_listen(struct feed *feed);

/* How much has been read of how much, in any one unit, where the end is known. */
void feed_set_progress(struct feed *feed, int64_t done, int64_t total);

/* Readable once room, deliveries or the state may have changed. Clear it, then look. */
int feed_wake_fd(const struct feed *feed);
void feed_clear_wake(struct feed *feed);

/* For a source with no descriptors of its own: flushes, waits for a wake or `at_ms`, and clears. */
void feed_wait(struct feed *feed, int64_t at_ms);

/* A deadline that also ends when the feed leaves FEED_OPEN. */
struct deadline feed_deadline(const struct feed *feed, int64_t at_ms);

/* For a source of stored things: flushes, and listens until `fd`, unless it is -1, is readable.
 * Returns 1 if it is, 0 at `at_ms`, and fails with ERROR_CANCELLED if the feed leaves FEED_OPEN. */
int feed_await_news(struct feed *feed, int fd, int64_t at_ms, struct error *error);

/* A record of --status. Unknown numbers are NO_OFFSET or NO_PARTITION. */
struct status_row {
    struct bytes source;
    int64_t partition;
    int64_t first, end, position, lag;
};

void feed_add_status(struct feed *feed, const struct status_row *row);

#endif
