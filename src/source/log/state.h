/* What the parts of a log share. */
#ifndef SOURCE_LOG_STATE_H
#define SOURCE_LOG_STATE_H

#include "base/fifo.h"
#include "source/log.h"
#include "source/retry.h"

constexpr int64_t NO_STOP = INT64_MAX;

enum phase {
    PHASE_AWAY,      /* not assigned to us */
    PHASE_UNCHECKED, /* its position is still to be chosen, or to be held against its extent */
    PHASE_READY,
    PHASE_READING,
    PHASE_FINISHED,
};

/* Where `next` came from, which decides what to do if it lies outside the partition. */
enum origin {
    ORIGIN_OLDEST, /* or any other start that promised no particular message */
    ORIGIN_OPTION,
    ORIGIN_CHECKPOINT,
    ORIGIN_CURSOR,
    ORIGIN_READING,
};

struct track {
    struct log_partition partition;
    char stream[24]; /* the name of its position */
    enum phase phase;
    enum origin origin;
    int64_t stop;     /* the offset at which reading ends */
    int64_t recorded; /* the position after its last parcel */
    bool started;     /* between `start` and `stop` */
    bool late;        /* it appeared during the run */
    bool cursor_known, cursor_moved;
    bool gap_seen, has_gaps;
    bool overshot;         /* `next` lay past the end at the last look */
    struct census *census; /* set while its messages are only being counted */
};

/* A timer whose interval doubles each time, up to a limit. */
struct slowing_timer {
    int64_t at_ms, interval_ms;
};

struct log {
    const struct request *request;
    const struct log_protocol *protocol;
    void *client;
    struct log_traits traits;
    struct feed *feed;
    struct retry retry;

    struct arena texts; /* parcels point into it */
    struct bytes name, stamp;
    struct table tracks; /* int64_t id: struct track */
    size_t reading;      /* how many are in PHASE_READING */

    bool resumed;    /* the checkpoint had positions */
    bool planned;    /* the partitions that were there at the start have their positions */
    bool open_ended; /* no end is fixed */
    bool balanced;   /* no rebalance is under way */
    bool changed;    /* a partition changed its phase */
    bool advanced;   /* a partition moved without a parcel */
    bool closed;     /* the run wants no more */
    int64_t from_time, until_time; /* messages outside them are not wanted */

    int64_t passed, to_pass; /* in offsets, for progress */
    int64_t heard_at_ms;     /* when `passed` last grew, or we last had no room */
    struct slowing_timer silence, listing;

    struct fifo pending; /* see commit.c */
    uint64_t settled;    /* how many parcels have left it */
    bool commit_due;
    int64_t commit_at_ms;
};

static inline struct track *track_of(struct log_partition *partition)
{
    return (struct track *)partition;
}

/* The partitions for which `test` holds, by id. The caller frees `items`. */
struct log_set tracks_select(const struct log *log, bool (*test)(const struct track *track));
bool track_any(const struct track *track);

void track_enter(struct log *log, struct track *track, enum phase phase);

/* Starts the partitions that are ready, and stops those that are no longer being read. */
int tracks_start(struct log *log, struct error *error);
void tracks_stop(struct log *log);

/* Call the operation of that name, unless the set is empty. */
int tracks_measure(struct log *log, struct log_set set, struct error *error);
int tracks_fetch_cursors(struct log *log, struct log_set set, struct deadline deadline,
                         struct error *error);

/* Lists the partitions, and holds them against -p and the checkpoint. */
int tracks_list(struct log *log, struct deadline deadline, struct error *error);

/* The checkpoint's position for the partition, or NO_OFFSET. */
int64_t track_checkpointed(const struct log *log, const struct track *track);

/* For one exchange with a server that has let us in. */
static inline struct deadline log_deadline(const struct log *log)
{
    return feed_deadline(log->feed, clock_after(log->request->timeout_ms));
}

static inline bool log_keeps_position(const struct log *log)
{
    return log->request->checkpointed || log->request->consume;
}

static inline bool log_uses_cursor(const struct log *log)
{
    return log->request->consume || log->traits.starts_at_cursor;
}

void timer_restart(struct slowing_timer *timer);

/* True if it was due, and then it is set again. */
bool timer_fires(struct slowing_timer *timer);

#endif
