/* The one owner of the order: write, sync, checkpoint, acknowledge.
 *
 * One thread at a time calls these, except `delivery_hurry`. They block. A reader of the output
 * that has gone, or that stalls after `delivery_hurry`, is ERROR_CANCELLED. */
#ifndef DELIVERY_DELIVERY_H
#define DELIVERY_DELIVERY_H

#include "base/notes.h"
#include "delivery/checkpoint.h"
#include "delivery/group.h"

/* All of it outlives the delivery. */
struct delivery_options {
    const char *output;            /* a path, or nullptr for stdout */
    const char *command;           /* --exec */
    const char *rejects;           /* a path, or nullptr for stderr */
    bool rejects_lazily;           /* do not create the file before there is one */
    struct checkpoint *checkpoint; /* open, or nullptr */
    bool consume;
    struct bytes header;
    struct bytes eraser; /* see struct sink */
    struct notes *notes;
};

/* The way back to the source. */
struct receipts {
    void *context;
    /* The first `parcels` may be acknowledged. */
    void (*committed)(void *context, uint64_t parcels);
    /* Adds the ids that the broker has confirmed; see `state_apply`. */
    void (*take_confirmed)(void *context, struct buffer *ids);
};

struct delivery;

/* Opens the sinks, and finishes the append that a crash interrupted, if there is one. */
struct delivery *delivery_new(const struct delivery_options *options, struct error *error);
void delivery_free(struct delivery *delivery);

void delivery_set_receipts(struct delivery *delivery, struct receipts receipts);

/* What suits the sink: sets the two sizes, `splits` and `keeps_places`. */
void delivery_shape_groups(const struct delivery *delivery, struct gather_rules *rules);

/* How long after one group the next should wait to grow, unless it is ripe or urgent. */
int64_t delivery_pace_ms(const struct delivery *delivery);

/* True if commits wait for a pipe's reader or a command. */
bool delivery_is_slow(const struct delivery *delivery);

/* The pipe whose POLLERR says that the output's reader has gone, or -1. */
int delivery_pipe_fd(const struct delivery *delivery);

/* Writes the group and commits it, now or in a later call. It may leave the group empty. */
int delivery_write(struct delivery *delivery, struct group *group, struct error *error);

/* When no group is ready: finishes the one that was left to overlap with the next. */
int delivery_settle(struct delivery *delivery, struct error *error);

/* Does what has become due, and sets the time on the steady clock for the next call. */
int delivery_tick(struct delivery *delivery, int64_t *again_at, struct error *error);

/* Lets go of rotated files. */
int delivery_reopen(struct delivery *delivery, struct error *error);

/* From any thread: wait only a little longer for a pipe's reader. */
void delivery_hurry(struct delivery *delivery);

/* After the last group: waits until all is committed. `whole` says that the run has not failed, so
 * that even an empty output gets its header. */
int delivery_drain(struct delivery *delivery, bool whole, struct error *error);

/* After the source has ended: leaves the checkpoint tidy. Not after a failure of the above. */
int delivery_close(struct delivery *delivery, bool whole, struct error *error);

#endif
