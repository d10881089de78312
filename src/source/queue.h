/* What sources without offsets share: numbering, messages in flight, duplicates, when to stop.
 *
 * Each message has a ticket, known by its parcel's number, which holds the token that acknowledges
 * it. A ticket is open until it is confirmed or voided, in any order. Add every parcel of the feed
 * through `queue_add`, and use the queue only on the source's thread. */
#ifndef SOURCE_QUEUE_H
#define SOURCE_QUEUE_H

#include "source/source.h"

struct queue_arrival {
    struct bytes name;      /* of the queue or subscription: each counts its messages */
    struct bytes stable_id; /* the same at every redelivery; absent if there is none */
    struct bytes token;     /* absent if there is nothing to acknowledge */
    int64_t time;           /* when it was published, or NO_TIME */
};

/* The tickets from `first` up to, but not including, `end`. */
struct tickets {
    uint64_t first, end;
};

struct queue;

/* Lives within `run`: no batch points into it. */
struct queue *queue_new(const struct request *request, struct feed *feed);
void queue_free(struct queue *queue);

/* A hint, for speed alone: a message with this id is a few places behind the next. */
void queue_expect(const struct queue *queue, struct bytes stable_id);

/* Copies the arrival, and returns a parcel with its source, offset, time and what the checkpoint
 * keeps; the caller adds the rest. nullptr for a duplicate of a message that is not yet confirmed,
 * from this run or an earlier one: that gives no output, but its ticket falls due in turn. */
struct parcel *queue_add(struct queue *queue, const struct queue_arrival *arrival);

/* The tickets that were delivered since the last call: acknowledge them. Call it at each wake. */
struct tickets queue_take_due(struct queue *queue);

/* The tickets that have not fallen due: keep their leases, and give them back at the end. */
struct tickets queue_held(const struct queue *queue);

/* Absent once the ticket is closed. Valid until the next add, confirm or void. */
struct bytes queue_token(const struct queue *queue, uint64_t ticket);

/* The broker took the acknowledgement and will not send the message again, so its id is forgotten,
 * here and in the checkpoint. Does nothing to a closed ticket. */
void queue_confirm(struct queue *queue, uint64_t ticket);

/* As `queue_confirm`, for a broker that may repeat a message even so: this run remembers the id as
 * after `queue_void`. */
void queue_retire(struct queue *queue, uint64_t ticket);

/* The token is of no more use, and the message may come again. Its id is remembered, up to a
 * bound, so that it is then a duplicate. */
void queue_void(struct queue *queue, uint64_t ticket);

/* Voids every ticket: for a broker whose tokens end with the connection. */
void queue_void_all(struct queue *queue);

/* The broker has shown that it holds no message, so no id can come again. */
void queue_confirm_all(struct queue *queue);

/* True if no ticket is open. */
bool queue_is_settled(const struct queue *queue);

/* The newest message has no time, but counts as published before the run began. */
void queue_note_backlog(struct queue *queue);

/* Starts the wait of `queue_ends_at` again. Call it on each connection. */
void queue_keep_waiting(struct queue *queue);

/* The steady time at which to call `feed_end`: 5 s (or --idle, if longer) after the last message
 * that was published before the run began. MS_NEVER under -F, and while it is we who hold the
 * broker up. Ask again at each wake. */
int64_t queue_ends_at(struct queue *queue);

#endif
