#include "source/log/state.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { FIRST_INTERVAL_MS = 1000, LONGEST_INTERVAL_MS = 30000 };

struct log *log_new(const struct request *request, const struct log_protocol *protocol,
                    void *client, struct log_traits traits)
{
    struct log *log = memory_new(1, sizeof *log);

    log->request = request;
    log->protocol = protocol;
    log->client = client;
    log->traits = traits;
    log->tracks = TABLE_OF(struct track);
    return log;
}

void log_free(struct log *log)
{
    if (!log)
        return;
    table_free(&log->tracks);
    fifo_free(&log->pending);
    arena_free(&log->texts);
    free(log);
}

static struct bytes keep_text(struct log *log, struct bytes kept, const char *text)
{
    return bytes_equal(kept, bytes_of(text)) ? kept : arena_copy(&log->texts, bytes_of(text));
}

void log_describe(struct log *log, const char *name, const char *stamp)
{
    log->name = keep_text(log, log->name, name);
    if (stamp)
        log->stamp = keep_text(log, log->stamp, stamp);
}

void log_found(struct log *log, int64_t id)
{
    if (!window_has_partition(&log->request->window, id) || log_partition(log, id))
        return;

    struct track *track = table_put(&log->tracks, bytes_at(&id, sizeof id), nullptr);
    *track = (struct track){
        .partition = {.id = id,
                      .next = NO_OFFSET,
                      .first = NO_OFFSET,
                      .end = NO_OFFSET,
                      .cursor = NO_OFFSET,
                      .delivered = NO_OFFSET},
        .stop = log->planned && !log->open_ended ? 0 : NO_STOP,
        .recorded = NO_OFFSET,
        .late = log->planned,
    };
    snprintf(track->stream, sizeof track->stream, "%" PRId64, id);
    track_enter(log, track, log->traits.assigned ? PHASE_AWAY : PHASE_UNCHECKED);
}

struct log_partition *log_partition(const struct log *log, int64_t id)
{
    return table_find(&log->tracks, bytes_at(&id, sizeof id));
}

size_t log_share(const struct log *log, size_t window)
{
    return MAX(window / MAX(log->reading, 1), 1);
}

static int compare_ids(const void *a, const void *b)
{
    const int64_t left = (*(struct log_partition *const *)a)->id;
    const int64_t right = (*(struct log_partition *const *)b)->id;

    return (left > right) - (left < right);
}

struct log_set tracks_select(const struct log *log, bool (*test)(const struct track *track))
{
    struct log_set set = {memory_new(log->tracks.count + 1, sizeof *set.items), 0};

    for (struct table_entry *entry = log->tracks.first; entry; entry = entry->next)
        if (test(table_value(entry)))
            set.items[set.count++] = table_value(entry);
    qsort(set.items, set.count, sizeof *set.items, compare_ids);
    return set;
}

bool track_any(const struct track *)
{
    return true;
}

void track_enter(struct log *log, struct track *track, enum phase phase)
{
    log->reading -= track->phase == PHASE_READING;
    log->reading += phase == PHASE_READING;
    log->changed = true;
    track->phase = phase;
}

static bool is_ready(const struct track *track)
{
    return track->phase == PHASE_READY;
}

int tracks_start(struct log *log, struct error *error)
{
    const struct log_set set = tracks_select(log, is_ready);
    int result = 0;

    /* All are counted first, so that `log_share` is right from the first `start` on. */
    for (size_t i = 0; i < set.count; i++)
        track_enter(log, track_of(set.items[i]), PHASE_READING);
    for (size_t i = 0; i < set.count && result == 0; i++) {
        track_of(set.items[i])->started = true;
        result = log->protocol->start(log->client, set.items[i], error);
    }
    if (set.count) {
        log->heard_at_ms = clock_ms();
        timer_restart(&log->silence);
    }
    free(set.items);
    return result;
}

void tracks_stop(struct log *log)
{
    for (struct table_entry *entry = log->tracks.first; entry; entry = entry->next) {
        struct track *track = table_value(entry);

        if (track->started && track->phase != PHASE_READING) {
            track->started = false;
            log->protocol->stop(log->client, &track->partition);
        }
    }
}

int tracks_measure(struct log *log, struct log_set set, struct error *error)
{
    if (set.count == 0)
        return 0;
    return log->protocol->measure(log->client, set, log_deadline(log), error);
}

int tracks_fetch_cursors(struct log *log, struct log_set set, struct deadline deadline,
                         struct error *error)
{
    if (set.count == 0)
        return 0;
    for (size_t i = 0; i < set.count; i++)
        set.items[i]->cursor = NO_OFFSET;
    if (log->protocol->fetch_cursors(log->client, set, deadline, error) < 0)
        return -1;
    for (size_t i = 0; i < set.count; i++)
        track_of(set.items[i])->cursor_known = true;
    return 0;
}

int64_t track_checkpointed(const struct log *log, const struct track *track)
{
    const struct position *position =
        log->resumed ? bookmark_find(&log->request->bookmark, bytes_of(track->stream)) : nullptr;

    return position ? position->offset : NO_OFFSET;
}

static int check_wanted_partitions(const struct log *log, struct error *error)
{
    const struct window *window = &log->request->window;

    for (size_t i = 0; i < window->range_count; i++)
        if (!log_partition(log, window->ranges[i].last))
            return error_set(error, STATUS_USAGE,
                             "%.*s has no partition %" PRId64 "; --status lists its partitions",
                             BYTES_SHOWN(log->name), window->ranges[i].last);

    const bool by_offset =
        window->until.kind == BOUND_OFFSET || (window->from.kind == BOUND_OFFSET && !log->resumed);
    if (by_offset && log->tracks.count > 1)
        return error_set(error, STATUS_USAGE,
                         "an offset belongs to one partition, and %zu of %.*s would be read; "
                         "choose one with -p",
                         log->tracks.count, BYTES_SHOWN(log->name));
    return 0;
}

static bool stamps_differ(struct bytes a, struct bytes b)
{
    return a.size && b.size && !bytes_equal(a, b);
}

static int check_checkpoint(const struct log *log, struct error *error)
{
    const struct request *request = log->request;

    for (struct table_entry *entry = request->bookmark.positions.first; entry;
         entry = entry->next) {
        const struct position *position = table_value(entry);
        int64_t id;

        if (!bytes_to_int64(entry->key, &id) || stamps_differ(position->stamp, log->stamp) ||
            (window_has_partition(&request->window, id) && !log_partition(log, id)))
            return error_set(error, STATUS_CHECKPOINT,
                             "the checkpoint is of another %.*s, or it was recreated since; %s",
                             BYTES_SHOWN(log->name),
                             request->consume ? "remove the checkpoint to start again"
                                              : "--reset starts again");
    }
    return 0;
}

int tracks_list(struct log *log, struct deadline deadline, struct error *error)
{
    const struct bytes stamp = log->stamp;

    if (log->protocol->list(log->client, deadline, error) < 0)
        return -1;
    if (stamps_differ(stamp, log->stamp))
        return error_set(error, STATUS_CHECKPOINT, "%.*s was recreated while it was being read",
                         BYTES_SHOWN(log->name));
    if (log->planned)
        return 0;
    if (log->resumed && check_checkpoint(log, error) < 0)
        return -1;
    return check_wanted_partitions(log, error);
}

void timer_restart(struct slowing_timer *timer)
{
    *timer = (struct slowing_timer){clock_after(FIRST_INTERVAL_MS), FIRST_INTERVAL_MS};
}

bool timer_fires(struct slowing_timer *timer)
{
    if (clock_ms() < timer->at_ms)
        return false;
    timer->interval_ms = MIN(2 * timer->interval_ms, LONGEST_INTERVAL_MS);
    timer->at_ms = clock_after(timer->interval_ms);
    return true;
}
