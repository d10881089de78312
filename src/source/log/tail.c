/* Compaction and transaction markers leave offsets without messages, so subtracting would find too
 * few. Instead the messages are counted, in ever wider stretches back from the end. */
#include "source/log/tail.h"

#include "source/log/intake.h"

#include <stdlib.h>

struct search {
    struct track *track;
    struct census census;
    int64_t low, width; /* of the stretch that was counted last */
    int64_t stop;       /* the track's own */
};

/* False if the search is over. */
static bool begin_stretch(struct log *log, struct search *search)
{
    struct log_partition *partition = &search->track->partition;
    const int64_t first = MAX(partition->first, 0);
    const int64_t left = search->low - first;

    if (partition->located == NO_OFFSET && left <= (int64_t)search->census.wanted)
        partition->located = first;
    if (partition->located != NO_OFFSET)
        return false;
    search->track->stop = search->low;
    search->width = search->width ? MIN(search->width, left / 2 + 1) * 2 : log->request->tail;
    search->low -= MIN(search->width, left);
    partition->next = search->low;
    track_enter(log, search->track, PHASE_READY);
    return true;
}

static void end_stretch(struct search *search)
{
    struct census *census = &search->census;

    census->wanted -= census->newest.count;
    if (census->newest.count && census->wanted == 0)
        search->track->partition.located = *(int64_t *)fifo_at(&census->newest, 0);
    fifo_free(&census->newest);
}

static int count_stretches(struct log *log, struct error *error)
{
    if (tracks_start(log, error) < 0)
        return -1;
    while (log->reading > 0) {
        feed_clear_wake(log->feed);
        if (feed_state(log->feed) != FEED_OPEN)
            return error_cancelled(error);
        if (intake_poll(log, MS_NEVER, error) < 0)
            return -1;
        tracks_stop(log);
    }
    return 0;
}

static int search_all(struct log *log, struct search *searches, size_t count, struct error *error)
{
    for (;;) {
        bool searching = false;

        for (size_t i = 0; i < count; i++)
            searching |= begin_stretch(log, &searches[i]);
        if (!searching)
            return 0;
        if (count_stretches(log, error) < 0)
            return -1;
        for (size_t i = 0; i < count; i++)
            end_stretch(&searches[i]);
    }
}

int tail_locate(struct log *log, struct log_set set, struct error *error)
{
    struct search *searches = memory_new(set.count, sizeof *searches);

    for (size_t i = 0; i < set.count; i++) {
        struct track *track = track_of(set.items[i]);
        const int64_t end = MIN(track->partition.end, track->stop);

        searches[i] = (struct search){.track = track,
                                      .census = {(size_t)log->request->tail, FIFO_OF(int64_t)},
                                      .low = end,
                                      .stop = track->stop};
        track->census = &searches[i].census;
        track->partition.located = log->request->tail == 0 ? end : NO_OFFSET;
    }

    const int result = search_all(log, searches, set.count, error);
    for (size_t i = 0; i < set.count; i++) {
        struct track *track = searches[i].track;

        fifo_free(&searches[i].census.newest);
        track->census = nullptr;
        track->stop = searches[i].stop;
        track->partition.next = NO_OFFSET;
        track_enter(log, track, PHASE_UNCHECKED);
    }
    free(searches);
    log->passed = 0;
    return result;
}
