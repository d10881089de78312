/* The group that is about to be appended, kept whole beside the checkpoint.
 *
 * With it, the next run can finish what a crash interrupted. That needs no replay, which a queue
 * or an expiring log cannot promise, and no truncation, which could cut what is not ours.
 *
 * Two files take turns, so that a group can be staged while the one before it awaits its commit. */
#ifndef DELIVERY_PENDING_H
#define DELIVERY_PENDING_H

#include "delivery/checkpoint.h"
#include "delivery/group.h"
#include "delivery/salvage.h"

struct pending {
    int64_t commit; /* the number that it will have */
    struct append appends[LANE_COUNT];
    struct bookmark *change;
};

struct stage {
    struct checkpoint *checkpoint;
    int fds[2];

    /* Of the one that is being written. */
    struct buffer head;
    uint32_t crc;
};

struct stage stage_of(struct checkpoint *checkpoint);
void stage_close(struct stage *stage);

/* These three, in this order, overwrite the last but one, which must have been committed. Only the
 * second needs the marks. */
int pending_write_lines(struct stage *stage, const struct pending *pending, struct error *error);
int pending_write_head(struct stage *stage, const struct pending *pending, struct error *error);
int pending_sync(const struct stage *stage, const struct pending *pending, struct error *error);

/* For one that was read: it stands until this takes its place. */
int pending_replace(struct stage *stage, const struct pending *pending, struct error *error);

/* Before a run's first commit: removes what may be staged for the one after it. None of that has
 * been appended, and it follows a commit that this run may make otherwise. */
int pending_drop_ahead(const struct checkpoint *checkpoint, struct error *error);

/* False if it is torn: then none of it has been appended. The text is padded. */
bool pending_parse(struct bytes text, struct pending *pending);

/* Returns 1 if the checkpoint's next commit is pending, and 0 if not. Fills `pending->change`; the
 * lines lie in `room`. */
int pending_read(const struct checkpoint *checkpoint, struct pending *pending, struct buffer *room,
                 struct timespec *written, struct error *error);

/* The file of that commit. */
const char *pending_path(const struct checkpoint *checkpoint, int64_t commit);

#endif
