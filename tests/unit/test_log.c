/* The driver of partitioned logs, between a scripted log and a pipeline that only takes notes. */
#include "source/log.h"
#include "source/outlet.h"
#include "suite.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { PARTITIONS = 3, LONGEST = 60, NO_MESSAGE = -1, SHOWN = 8 * LONGEST };

struct shelf {
    int64_t first, end, cursor;
    int64_t times[LONGEST]; /* NO_MESSAGE in a gap */
    struct log_partition *reader;
    int64_t at;

    /* What the pipeline saw. */
    int64_t seen[SHOWN], stored;
    size_t seen_count;
    _Atomic int64_t delivered;
};

struct script {
    struct request request;
    struct log_traits traits;
    struct shelf shelves[PARTITIONS];
    unsigned seed, fail_one_in;
    bool tells_end; /* else it must be asked whether a partition is drained */
    void (*before_poll)(struct script *s); /* what happens to the log meanwhile */
    int polls, put_off;
    atomic_bool blocked; /* the pipeline delivers nothing */
    size_t most;         /* -n */

    struct log *log;
    struct feed *feed;
    struct error error;
    char notes[512];
};

static int draw(struct script *s, int count)
{
    return rand_r(&s->seed) / 16 % count;
}

static int maybe_fail(struct script *s, struct error *error)
{
    return s->fail_one_in && draw(s, (int)s->fail_one_in) == 0 ? error_transient(error, "dropped")
                                                               : 0;
}

static int script_connect(void *client, struct deadline, struct error *error)
{
    return maybe_fail(client, error);
}

static void script_disconnect(void *client)
{
    for (int i = 0; i < PARTITIONS; i++)
        ((struct script *)client)->shelves[i].reader = nullptr;
}

static int script_list(void *client, struct deadline, struct error *error)
{
    struct script *s = client;

    log_describe(s->log, "hub", "made today");
    for (int i = 0; i < PARTITIONS; i++)
        log_found(s->log, i);
    return maybe_fail(s, error);
}

static struct shelf *shelf_of(void *client, const struct log_partition *partition)
{
    return &((struct script *)client)->shelves[partition->id];
}

static int script_measure(void *client, struct log_set set, struct deadline, struct error *error)
{
    for (size_t i = 0; i < set.count; i++) {
        set.items[i]->first = shelf_of(client, set.items[i])->first;
        set.items[i]->end = shelf_of(client, set.items[i])->end;
    }
    return maybe_fail(client, error);
}

/* The first message from `offset` on that is no older than `time`, or the end. */
static int64_t find(const struct shelf *shelf, int64_t offset, int64_t time)
{
    offset = MAX(offset, shelf->first);
    while (offset < shelf->end && shelf->times[offset] < MAX(time, 0))
        offset++;
    return offset;
}

static int script_locate(void *client, struct log_set set, int64_t time, struct deadline,
                         struct error *error)
{
    for (size_t i = 0; i < set.count; i++) {
        const struct shelf *shelf = shelf_of(client, set.items[i]);
        const int64_t found = find(shelf, 0, time - draw(client, 2));

        ck_assert(!shelf->reader && shelf->first < shelf->end);
        set.items[i]->located = found < shelf->end ? found : NO_OFFSET;
    }
    return maybe_fail(client, error);
}

static int script_start(void *client, struct log_partition *partition, struct error *error)
{
    struct shelf *shelf = shelf_of(client, partition);

    ck_assert(!shelf->reader && partition->next <= shelf->end);
    shelf->reader = partition;
    shelf->at = partition->next;
    return maybe_fail(client, error);
}

static void script_stop(void *client, struct log_partition *partition)
{
    ck_assert(shelf_of(client, partition)->reader);
    shelf_of(client, partition)->reader = nullptr;
}

static int script_poll(void *client, struct deadline until, struct error *error)
{
    struct script *s = client;
    bool sent = false;

    s->polls++;
    if (s->before_poll)
        s->before_poll(s);
    for (struct shelf *shelf = s->shelves; shelf < s->shelves + PARTITIONS; shelf++) {
        for (int turn = 0; turn < 4 && shelf->reader && shelf->at < shelf->end; turn++) {
            shelf->at = find(shelf, shelf->at, 0);
            sent = true;
            if (shelf->at < shelf->end) {
                log_add(s->log, shelf->reader, shelf->at, shelf->times[shelf->at]);
                shelf->at++;
            } else if (s->tells_end) {
                log_reached(s->log, shelf->reader, shelf->end);
            }
        }
    }
    if (sent)
        return maybe_fail(s, error);
    log_flush(s->log);
    if (s->before_poll)
        until.at_ms = MIN(until.at_ms, clock_after(1));
    deadline_sleep(until);
    return 0;
}

static int script_fetch_cursors(void *client, struct log_set set, struct deadline, struct error *)
{
    for (size_t i = 0; i < set.count; i++)
        set.items[i]->cursor = shelf_of(client, set.items[i])->cursor;
    return 0;
}

static int script_commit(void *client, struct log_set set, struct deadline, struct error *)
{
    struct script *s = client;

    if (s->put_off > 0 && s->put_off--)
        return 1;
    for (size_t i = 0; i < set.count; i++) {
        struct shelf *shelf = shelf_of(s, set.items[i]);

        ck_assert_int_le(set.items[i]->delivered, shelf->delivered);
        ck_assert_int_gt(set.items[i]->delivered, shelf->cursor);
        shelf->cursor = set.items[i]->delivered;
    }
    return 0;
}

static int script_is_drained(void *client, struct log_partition *partition, int64_t end,
                             bool *drained, struct deadline, struct error *)
{
    *drained = find(shelf_of(client, partition), partition->next, 0) >= end;
    return 0;
}

static const struct log_protocol protocol = {
    script_connect,       script_disconnect, script_list,       script_measure,
    script_locate,        script_start,      script_stop,       script_poll,
    script_fetch_cursors, script_commit,     script_is_drained,
};

static void deliver(struct script *s, const struct parcel *parcel)
{
    struct shelf *shelf = &s->shelves[parcel->message.partition];

    if (parcel->count && shelf->seen_count < SHOWN)
        shelf->seen[shelf->seen_count++] = parcel->message.offset;
    shelf->stored = parcel_position(parcel, parcel->count).offset;
    shelf->delivered = MAX(shelf->delivered, shelf->stored);
    s->most -= parcel->count;
}

static void *run_pipeline(void *script)
{
    struct script *s = script;
    uint64_t parcels = 0, turn;

    for (struct batch *batch; s->most && (batch = feed_take(s->feed, &turn));) {
        while (s->blocked)
            deadline_sleep((struct deadline){clock_after(1), -1});
        for (size_t i = 0; i < batch->count && s->most; i++, parcels++)
            deliver(s, &batch->parcels[i]);
        feed_release(s->feed, batch);
        feed_set_delivered(s->feed, parcels, s->request.consume);
    }
    feed_finish(s->feed);
    return nullptr;
}

/* Every partition holds the offsets 0 to 19, and the time of each is its offset. */
static void begin(struct script *s)
{
    *s = (struct script){
        .request = {.tail = NO_TAIL, .timeout_ms = 60000}, .tells_end = true, .most = SIZE_MAX};
    bookmark_init(&s->request.bookmark);
    for (struct shelf *shelf = s->shelves; shelf < s->shelves + PARTITIONS; shelf++) {
        shelf->end = 20;
        shelf->cursor = shelf->stored = NO_OFFSET;
        for (int i = 0; i < LONGEST; i++)
            shelf->times[i] = i;
    }
}

static int run(struct script *s)
{
    struct buffer notes = {};
    pthread_t pipeline;

    s->request.notes = notes_new(false, &s->error);
    s->feed = feed_new(MIB, &s->error);
    s->log = log_new(&s->request, &protocol, s, s->traits);
    ck_assert_int_eq(pthread_create(&pipeline, nullptr, run_pipeline, s), 0);

    const int result = log_run(s->log, s->feed, &s->error);
    feed_end(s->feed);
    pthread_join(pipeline, nullptr);
    notes_take(s->request.notes, &notes);
    snprintf(s->notes, sizeof s->notes, "%s", buffer_string(&notes));
    buffer_free(&notes);
    feed_free(s->feed);
    log_free(s->log);
    notes_free(s->request.notes);
    bookmark_free(&s->request.bookmark);
    return result;
}

static void assert_noted(const struct script *s, const char *words)
{
    ck_assert_msg(strstr(s->notes, words), "noted: %s", s->notes);
}

static void assert_seen(const struct shelf *shelf, const int64_t *wanted, size_t count)
{
    ck_assert_uint_eq(shelf->seen_count, count);
    for (size_t i = 0; i < count; i++)
        ck_assert_int_eq(shelf->seen[i], wanted[i]);
}

/* Two runs of offsets, each without its end. */
static void assert_runs(const struct shelf *shelf, int64_t a, int64_t a_end, int64_t b,
                        int64_t b_end)
{
    int64_t wanted[SHOWN];
    size_t count = 0;

    while (a < a_end)
        wanted[count++] = a++;
    while (b < b_end)
        wanted[count++] = b++;
    assert_seen(shelf, wanted, count);
}

static void set_position(struct script *s, const char *partition, int64_t offset)
{
    s->request.checkpointed = true;
    bookmark_set(&s->request.bookmark, bytes_of(partition),
                 (struct position){.offset = offset, .stamp = BYTES("made today")});
}

static void scramble(struct script *s)
{
    static const uint64_t disorders[] = {0, 7, ANY_DISORDER};
    struct request *request = &s->request;

    s->traits.disorder = disorders[draw(s, COUNT_OF(disorders))];
    s->traits.skips_expired = draw(s, 2);
    s->fail_one_in = draw(s, 8) ? 0 : 25;
    for (struct shelf *shelf = s->shelves; shelf < s->shelves + PARTITIONS; shelf++) {
        const int gaps_in_ten = draw(s, 2) * draw(s, 10);

        shelf->end = draw(s, LONGEST + 1);
        shelf->first = draw(s, 2) * draw(s, (int)shelf->end + 1);
        for (int i = 0; i < LONGEST; i++)
            shelf->times[i] =
                draw(s, 10) < gaps_in_ten ? NO_MESSAGE : i + (s->traits.disorder ? draw(s, 9) : 0);
    }
    if (draw(s, 2))
        request->window.from = (struct bound){BOUND_TIME, draw(s, LONGEST)};
    else if (draw(s, 2))
        request->tail = draw(s, 20);
    else
        request->consume = draw(s, 2);
    if (request->tail == NO_TAIL && draw(s, 2))
        request->window.until = (struct bound){BOUND_TIME, draw(s, LONGEST)};
    request->checkpointed = draw(s, 3) == 0;
}

static void assert_like_a_plain_filter(const struct script *s, const struct shelf *shelf)
{
    const struct request *request = &s->request;
    const bool keeps = request->checkpointed || request->consume;
    const int64_t from = request->window.from.value;
    const int64_t until = request->window.until.kind ? request->window.until.value : INT64_MAX;
    int64_t wanted[LONGEST];
    size_t count = 0;
    int64_t offset = find(shelf, 0, from);

    for (; offset < shelf->end && !(keeps && shelf->times[offset] >= until); offset++)
        if (shelf->times[offset] >= from && shelf->times[offset] < until)
            wanted[count++] = offset;

    const size_t skipped = request->tail == NO_TAIL ? 0 : count - MIN(count, (size_t)request->tail);
    assert_seen(shelf, wanted + skipped, count - skipped);
    if (keeps && from < until)
        ck_assert_int_eq(shelf->stored, offset);
    if (request->consume)
        ck_assert_int_eq(MAX(shelf->cursor, 0), offset);
    else
        ck_assert_int_eq(shelf->cursor, NO_OFFSET);
}

START_TEST(any_window_reads_what_a_plain_filter_would)
{
    for (unsigned seed = 1; seed <= 300; seed++) {
        struct script s;

        begin(&s);
        s.seed = seed;
        scramble(&s);
        ck_assert_msg(run(&s) == 0, "seed %u: %s", seed, s.error.text);
        for (int i = 0; i < PARTITIONS; i++)
            assert_like_a_plain_filter(&s, &s.shelves[i]);
        ck_assert_str_eq(s.notes, "");
    }
}

static void grow(struct script *s)
{
    s->shelves[0].end = MIN(s->shelves[0].end + 5, LONGEST);
}

START_TEST(the_end_stays_where_it_was_at_the_start_across_reconnects)
{
    struct script s;

    begin(&s);
    s.before_poll = grow;
    s.fail_one_in = 9;
    s.seed = 3;
    ck_assert_int_eq(run(&s), 0);
    assert_runs(&s.shelves[0], 0, 20, 0, 0);
}

START_TEST(a_gap_at_the_end_is_found_by_asking)
{
    struct script s;

    begin(&s);
    s.tells_end = false;
    s.request.checkpointed = true;
    s.shelves[1].times[18] = s.shelves[1].times[19] = NO_MESSAGE;
    ck_assert_int_eq(run(&s), 0);
    assert_runs(&s.shelves[1], 0, 18, 0, 0);
    ck_assert_int_eq(s.shelves[1].stored, 20);
}

static void unblock_later(struct script *s)
{
    if (s->blocked)
        ck_assert(!s->shelves[0].reader);
    s->blocked = s->polls < 20;
}

START_TEST(nothing_is_read_until_the_start_is_stored)
{
    struct script s;

    begin(&s);
    s.request.checkpointed = true;
    s.blocked = true;
    s.request.window.from = (struct bound){BOUND_TIME, 15};
    s.before_poll = unblock_later;
    ck_assert_int_eq(run(&s), 0);
    assert_runs(&s.shelves[0], 15, 20, 0, 0);
}

static void expire_ahead(struct script *s)
{
    if (s->polls == 2)
        s->shelves[0].first = 11;
}

START_TEST(expiry_that_the_server_keeps_quiet_about_is_noticed)
{
    struct script s;

    begin(&s);
    s.traits.skips_expired = true;
    s.before_poll = expire_ahead;
    ck_assert_int_eq(run(&s), -1);
    ck_assert_int_eq(s.error.status, STATUS_CHECKPOINT);
    ck_assert_ptr_nonnull(strstr(s.error.text, "7 messages of hub, partition 0"));
    assert_runs(&s.shelves[0], 0, 4, 0, 0);

    begin(&s);
    s.traits.skips_expired = s.request.skip_expired = true;
    s.before_poll = expire_ahead;
    ck_assert_int_eq(run(&s), 0);
    assert_runs(&s.shelves[0], 0, 4, 11, 20);
    assert_noted(&s, "(offsets 4 to 10)");
}

START_TEST(the_checkpoint_wins_over_the_cursor_and_new_partitions_start_at_the_oldest)
{
    struct script s;

    begin(&s);
    s.traits.starts_at_cursor = true;
    s.shelves[0].cursor = s.shelves[1].cursor = 15;
    set_position(&s, "0", 5);
    ck_assert_int_eq(run(&s), 0);
    assert_runs(&s.shelves[0], 5, 20, 0, 0);
    assert_runs(&s.shelves[1], 0, 20, 0, 0);
}

START_TEST(a_count_commits_no_message_past_the_last)
{
    struct script s;

    begin(&s);
    s.request.consume = true;
    s.most = 6;
    s.put_off = 1;
    ck_assert_int_eq(run(&s), 0);
    ck_assert_int_eq(s.shelves[0].cursor, 4);
    ck_assert_int_eq(s.shelves[1].cursor, 2);
    ck_assert_int_eq(s.shelves[2].cursor, NO_OFFSET);
}

static void seek_back(struct script *s)
{
    if (s->polls == 3) {
        s->shelves[0].cursor = 2;
        log_cursor_moved(s->log, s->shelves[0].reader);
    }
}

START_TEST(a_seek_is_followed_and_commits_from_before_it_are_dropped)
{
    struct script s;

    begin(&s);
    s.request.consume = true;
    s.before_poll = seek_back;
    s.most = 3 * 8 + 2 * 4;
    ck_assert_int_eq(run(&s), 0);
    assert_runs(&s.shelves[0], 0, 8, 0, 0);
    ck_assert_int_eq(s.shelves[0].cursor, 2);
    assert_noted(&s, "from the server's cursor");

    begin(&s);
    s.request.consume = true;
    s.before_poll = seek_back;
    ck_assert_int_eq(run(&s), 0);
    assert_runs(&s.shelves[0], 0, 8, 2, 20);
    ck_assert_int_eq(s.shelves[0].cursor, 20);
    assert_noted(&s, "from the server's cursor");
}

START_TEST(the_checkpoint_wins_over_a_seek)
{
    struct script s;

    begin(&s);
    set_position(&s, "0", 0);
    s.request.consume = true;
    s.before_poll = seek_back;
    ck_assert_int_eq(run(&s), 0);
    assert_runs(&s.shelves[0], 0, 20, 0, 0);
    ck_assert_int_eq(s.shelves[0].cursor, 20);
    assert_noted(&s, "the checkpoint wins");
}

static void take_one_away(struct script *s)
{
    if (s->polls == 1) {
        log_assign(s->log, 0);
        log_assign(s->log, 1);
        log_rebalanced(s->log);
    } else if (s->polls == 3) {
        struct log_partition *taken = s->shelves[0].reader;

        ck_assert_int_eq(log_revoke(s->log, (struct log_set){&taken, 1}, &s->error), 0);
        ck_assert(!s->shelves[0].reader);
        log_rebalanced(s->log);
        s->blocked = false;
    }
}

START_TEST(a_revoked_partition_commits_what_was_delivered_in_time_and_no_more)
{
    for (int blocked = 0; blocked <= 1; blocked++) {
        struct script s;

        begin(&s);
        s.request.consume = s.traits.assigned = true;
        s.before_poll = take_one_away;
        s.blocked = blocked;
        ck_assert_int_eq(run(&s), 0);
        assert_runs(&s.shelves[0], 0, 4, 0, 0);
        assert_runs(&s.shelves[2], 0, 0, 0, 0);
        ck_assert_int_eq(s.shelves[0].cursor, blocked ? NO_OFFSET : 4);
        ck_assert_int_eq(s.shelves[1].cursor, 20);
    }
}

SUITE(any_window_reads_what_a_plain_filter_would,
      the_end_stays_where_it_was_at_the_start_across_reconnects,
      a_gap_at_the_end_is_found_by_asking, nothing_is_read_until_the_start_is_stored,
      expiry_that_the_server_keeps_quiet_about_is_noticed,
      the_checkpoint_wins_over_the_cursor_and_new_partitions_start_at_the_oldest,
      a_count_commits_no_message_past_the_last,
      a_seek_is_followed_and_commits_from_before_it_are_dropped, the_checkpoint_wins_over_a_seek,
      a_revoked_partition_commits_what_was_delivered_in_time_and_no_more)
