#include "source/log/intake.h"

#include "source/log/commit.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LEAST_PATIENCE_MS = 10000 };

static struct parcel *add_parcel(struct log *log, struct track *track, int64_t offset, size_t count)
{
    struct parcel *parcel = feed_add(log->feed);

    parcel->message.source = log->name;
    parcel->message.partition = track->partition.id;
    parcel->message.offset = offset;
    parcel->count = count;
    parcel->stream = bytes_of(track->stream);
    parcel->stamp = log->stamp;
    track->recorded = offset + (int64_t)count;
    if (log->request->consume)
        commit_expect(log, track, track->recorded);
    return parcel;
}

void intake_record_positions(struct log *log)
{
    log->advanced = false;
    for (struct table_entry *entry = log->tracks.first; entry; entry = entry->next) {
        struct track *track = table_value(entry);

        if (track->phase >= PHASE_READY && track->partition.next != track->recorded)
            add_parcel(log, track, track->partition.next, 0);
    }
    feed_flush(log->feed);
}

static void advance(struct log *log, struct track *track, int64_t next)
{
    log->passed += next - track->partition.next;
    track->partition.next = next;
    track->origin = ORIGIN_READING;
    if (next >= track->stop)
        track_enter(log, track, PHASE_FINISHED);
}

void log_reached(struct log *log, struct log_partition *partition, int64_t offset)
{
    struct track *track = track_of(partition);

    if (track->phase != PHASE_READING || offset <= partition->next)
        return;
    advance(log, track, MIN(offset, track->stop));
    log->advanced = true;
}

static void count_message(struct census *census, int64_t offset)
{
    *(int64_t *)fifo_push(&census->newest) = offset;
    if (census->newest.count > census->wanted)
        fifo_pop(&census->newest, 1);
}

/* Where times are out of order, older messages may follow one that is too new. Reading on for them
 * would take a position that is kept past a message which a later run wants. */
static bool ends_at_newer_message(const struct log *log, const struct track *track, int64_t offset,
                                  int64_t time)
{
    return (uint64_t)time - (uint64_t)log->until_time >= log->traits.disorder ||
           log_keeps_position(log) || offset >= track->partition.end;
}

/* Deals with a message that gives no parcel, and says whether this is one. */
static bool passes_over(struct log *log, struct track *track, int64_t offset, int64_t time)
{
    struct log_partition *partition = &track->partition;

    if (offset > partition->next && log->traits.skips_expired && !track->has_gaps &&
        !track->census) {
        track->gap_seen = true;
        track_enter(log, track, PHASE_UNCHECKED);
    } else if (offset >= track->stop) {
        log_reached(log, partition, offset);
    } else if (track->census) {
        count_message(track->census, offset);
        log_reached(log, partition, offset + 1);
    } else if (time >= log->until_time && ends_at_newer_message(log, track, offset, time)) {
        log_reached(log, partition, offset);
        track->stop = offset;
        track_enter(log, track, PHASE_FINISHED);
    } else if (time >= log->until_time || (time < log->from_time && time != NO_TIME)) {
        log_reached(log, partition, offset + 1);
    } else {
        return false;
    }
    return true;
}

struct parcel *log_add(struct log *log, struct log_partition *partition, int64_t offset,
                       int64_t time)
{
    struct track *track = track_of(partition);

    if (track->phase != PHASE_READING || offset < partition->next ||
        passes_over(log, track, offset, time))
        return nullptr;
    advance(log, track, offset + 1);

    struct parcel *parcel = add_parcel(log, track, offset, 1);
    parcel->message.time = time;
    return parcel;
}

struct batch *log_batch(struct log *log)
{
    return feed_batch(log->feed);
}

void log_flush(struct log *log)
{
    feed_flush(log->feed);
}

bool log_has_room(struct log *log)
{
    return !log->closed && feed_has_room(log->feed);
}

static bool owes_messages(const struct track *track)
{
    return track->phase == PHASE_READING && track->stop != NO_STOP;
}

/* The messages that we wait for may have expired, or the partition may end in a gap. */
static int examine_silent(struct log *log, struct track *track, struct error *error)
{
    struct log_partition *partition = &track->partition;
    const int64_t silent_ms = clock_ms() - log->heard_at_ms;
    bool drained = false;

    if (track->census && partition->next < partition->first) {
        log_reached(log, partition, partition->first);
    } else if (partition->next < partition->first || partition->next > partition->end) {
        track_enter(log, track, PHASE_UNCHECKED);
    } else if (log->protocol->is_drained &&
               log->protocol->is_drained(log->client, partition, track->stop, &drained,
                                         log_deadline(log), error) < 0) {
        return -1;
    } else if (drained) {
        log_reached(log, partition, track->stop);
    } else if (!log->request->follow &&
               silent_ms > MAX(log->request->timeout_ms, LEAST_PATIENCE_MS)) {
        return error_set(error, STATUS_UNREACHABLE,
                         "%.*s, partition %s: the server has not sent offset %" PRId64
                         " in %" PRId64 "s; --timeout waits longer",
                         BYTES_SHOWN(log->name), track->stream, partition->next,
                         silent_ms / MS_PER_SECOND);
    }
    return 0;
}

static int examine_silence(struct log *log, struct error *error)
{
    const struct log_set set = tracks_select(log, owes_messages);
    const int64_t passed = log->passed;
    int result = tracks_measure(log, set, error);

    /* Whatever came while we asked shows that more is on its way. */
    const bool still_silent = log->passed == passed;
    for (size_t i = 0; i < set.count && still_silent && result == 0; i++)
        if (owes_messages(track_of(set.items[i])))
            result = examine_silent(log, track_of(set.items[i]), error);
    free(set.items);
    return result;
}

int intake_poll(struct log *log, int64_t wake_at_ms, struct error *error)
{
    const int64_t passed = log->passed;
    const bool listening = log->reading > 0 && log_has_room(log);
    const struct deadline until = {listening ? MIN(wake_at_ms, log->silence.at_ms) : wake_at_ms,
                                   feed_wake_fd(log->feed)};

    if (log->protocol->poll(log->client, until, error) < 0)
        return -1;
    if (listening && log->passed == passed)
        return timer_fires(&log->silence) ? examine_silence(log, error) : 0;
    log->heard_at_ms = clock_ms();
    timer_restart(&log->silence);
    return 0;
}
