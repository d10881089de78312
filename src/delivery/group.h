/* Whole messages, in order, that are written and committed together. */
#ifndef DELIVERY_GROUP_H
#define DELIVERY_GROUP_H

#include "base/bookmark.h"
#include "base/outcome.h"

enum lane { LANE_REJECTS, LANE_OUTPUT, LANE_COUNT };

struct group {
    struct buffer lines[LANE_COUNT];
    struct bookmark change; /* what the checkpoint learns from it */
    uint64_t parcels;       /* how many of the run's are whole once it is delivered */
    bool used;
    bool urgent; /* the source is waiting for its commit */
};

void group_init(struct group *group);
void group_clear(struct group *group);
void group_free(struct group *group);
size_t group_size(const struct group *group);

/* `to` is cleared, and `from` is afterwards. It keeps its count of parcels. */
void group_move(struct group *to, struct group *from);

struct gather_rules {
    size_t group_size; /* a group this large is full */
    size_t ripe_size;  /* and one this large is not kept waiting for more */
    bool splits;       /* a group may end within a batch, to stay near `group_size` */
    bool keeps_places; /* there is a checkpoint */
    bool stops_at_reject;
    bool rejects_among_records;
    int64_t count; /* of messages with output, after which to stop */
};

/* The run's progress through its messages. */
struct gatherer {
    struct gather_rules rules;
    uint64_t parcels;
    int64_t messages, written, rejected;

    /* Within the batch. */
    size_t parcel;
    size_t done; /* messages of that parcel */

    /* Within the outcome. */
    size_t mark;
    size_t taken[LANE_COUNT];
};

enum gathered {
    GATHERED_ALL,
    GATHERED_FULL,   /* call again with another group */
    GATHERED_COUNT,  /* the rest lies past the count */
    GATHERED_REJECT, /* the next message is a reject, and the rules stop at it */
};

/* Moves messages from `outcome`, which continues `batch`, into `group`, which is smaller than the
 * rules' size. After GATHERED_ALL the outcome is empty. */
enum gathered group_gather(struct group *group, struct gatherer *gatherer,
                           const struct batch *batch, struct outcome *outcome);

void gatherer_end_batch(struct gatherer *gatherer);

#endif
