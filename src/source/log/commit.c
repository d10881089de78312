#include "source/log/commit.h"

#include <stdlib.h>

enum { COMMIT_EVERY_MS = 500, HAND_OVER_WAIT_MS = 3000 };

/* There is one for each parcel that is not yet delivered, in order. */
struct pending {
    struct track *track; /* nullptr if the commit was dropped */
    int64_t offset;
};

void commit_init(struct log *log)
{
    log->pending = FIFO_OF(struct pending);
}

void commit_expect(struct log *log, struct track *track, int64_t offset)
{
    *(struct pending *)fifo_push(&log->pending) = (struct pending){track, offset};
}

static void collect_deliveries(struct log *log)
{
    const size_t count = (size_t)(feed_delivered(log->feed) - log->settled);

    for (size_t i = 0; i < count; i++) {
        const struct pending *pending = fifo_at(&log->pending, i);

        if (pending->track)
            pending->track->partition.delivered = pending->offset;
    }
    fifo_pop(&log->pending, count);
    log->settled += count;
    log->commit_due |= count > 0;
}

/* A cursor that was never set stands at the oldest message. */
static bool is_ahead_of_cursor(const struct track *track)
{
    const struct log_partition *partition = &track->partition;

    return track->phase != PHASE_AWAY && partition->delivered > MAX(partition->cursor, 0);
}

/* While the partition was away, another reader may have moved its cursor past ours. */
static bool needs_cursor(const struct track *track)
{
    return is_ahead_of_cursor(track) && !track->cursor_known;
}

static int store_cursors(struct log *log, struct deadline deadline, struct error *error)
{
    const struct log_set set = tracks_select(log, is_ahead_of_cursor);
    const int result = set.count ? log->protocol->commit(log->client, set, deadline, error) : 0;

    for (size_t i = 0; i < set.count && result == 0; i++)
        set.items[i]->cursor = set.items[i]->delivered;
    free(set.items);
    return result;
}

static int commit_now(struct log *log, struct error *error)
{
    /* Stopping the run must not cut a commit short. */
    const struct deadline deadline = {clock_after(COMMIT_WAIT_MS), -1};

    collect_deliveries(log);

    const struct log_set unknown = tracks_select(log, needs_cursor);
    int result = tracks_fetch_cursors(log, unknown, deadline, error);
    free(unknown.items);
    if (result == 0)
        result = store_cursors(log, deadline, error);
    if (result < 0)
        return error_prefix(error, "cannot commit the position in %.*s", BYTES_SHOWN(log->name));
    log->commit_due = result > 0;
    log->commit_at_ms = clock_after(COMMIT_EVERY_MS);
    return 0;
}

int commit_when_due(struct log *log, int64_t *wake_at_ms, struct error *error)
{
    if (!log->request->consume)
        return 0;
    collect_deliveries(log);
    if (!log->commit_due)
        return 0;
    if (clock_ms() >= log->commit_at_ms && commit_now(log, error) < 0)
        return -1;
    if (log->commit_due)
        *wake_at_ms = MIN(*wake_at_ms, log->commit_at_ms);
    return 0;
}

bool commit_is_complete(const struct log *log)
{
    /* A partition that was revoked may yet come back. */
    for (struct table_entry *entry = log->tracks.first; entry; entry = entry->next) {
        const struct track *track = table_value(entry);

        if (track->partition.delivered > MAX(track->partition.cursor, 0) &&
            (track->phase != PHASE_AWAY || !log->balanced))
            return false;
    }
    return true;
}

void log_cursor_moved(struct log *log, struct log_partition *partition)
{
    struct track *track = track_of(partition);
    const bool checkpointed = log->request->checkpointed;

    if (track->phase != PHASE_READING || track->census)
        return;
    for (size_t i = 0; i < log->pending.count; i++) {
        struct pending *pending = fifo_at(&log->pending, i);

        if (pending->track == track)
            pending->track = nullptr;
    }
    partition->delivered = NO_OFFSET;
    track->cursor_known = false;
    track->cursor_moved = !checkpointed;
    track_enter(log, track, PHASE_UNCHECKED);
    notes_warn(log->request->notes, "a seek moved the cursor of %.*s, partition %s; %s",
               BYTES_SHOWN(log->name), track->stream,
               checkpointed ? "the checkpoint wins, and reading goes on where it was"
                            : "reading goes on from the server's cursor");
}

void log_assign(struct log *log, int64_t id)
{
    log_found(log, id);

    struct track *track = track_of(log_partition(log, id));
    if (!track || track->phase != PHASE_AWAY)
        return;
    track->cursor_known = false;
    log->commit_due = true;
    track_enter(log, track, PHASE_UNCHECKED);
}

void log_rebalanced(struct log *log)
{
    log->balanced = true;
}

static void await_deliveries(struct log *log)
{
    const int64_t give_up_at = clock_after(HAND_OVER_WAIT_MS);

    feed_hurry(log->feed);
    while (feed_delivered(log->feed) < feed_added(log->feed) &&
           feed_state(log->feed) != FEED_DONE && clock_ms() < give_up_at)
        feed_wait(log->feed, give_up_at);
}

int log_revoke(struct log *log, struct log_set set, struct error *error)
{
    int result = 0;

    log->balanced = false;
    if (log->request->consume) {
        await_deliveries(log);
        result = commit_now(log, error);
    }
    for (size_t i = 0; i < set.count; i++)
        track_enter(log, track_of(set.items[i]), PHASE_AWAY);
    tracks_stop(log);
    return result;
}
