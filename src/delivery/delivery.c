#include "delivery/delivery.h"

#include "delivery/durable.h"
#include "delivery/pending.h"
#include "delivery/sink.h"
#include "delivery/uptake.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LARGE_GROUP = 4 * MIB, /* spreads the cost of the syncs, or of starting a command */
    STAGED_GROUP = 2 * MIB,
    RIPE_STAGED_GROUP = 1 * MIB, /* so that there is one to stage while the last is appended */
    PLAIN_GROUP = 512 * KIB,
    PIPE_GROUP = 16 * KIB, /* what a slow reader gets again if it is stopped */
    PIPE_SIZE = 1 * MIB,
    PACE_MS = 10,
    HURRIED_MS = 2000,
};

struct delivery {
    struct sink sinks[LANE_COUNT];
    struct checkpoint *checkpoint;
    struct receipts receipts;
    bool commits; /* someone will be told what was delivered */
    bool exact;   /* groups are staged as pending before they are appended */
    bool drains;  /* groups wait for a pipe's reader */
    struct stage stage;
    struct uptake uptake;
    struct group staged; /* if used: pending, and but for a failed write, not yet appended */
    struct group taken;  /* by the pipe's reader, and being committed */
    int64_t sample_at;
    _Atomic int64_t give_up_at;
    struct buffer confirmed;
};

static int sync_sinks(struct delivery *delivery, struct error *error)
{
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        if (sink_sync(&delivery->sinks[lane], error) < 0)
            return -1;
    return 0;
}

static int commit_change(struct delivery *delivery, const struct bookmark *change,
                         struct error *error)
{
    delivery->confirmed.size = 0;
    if (delivery->receipts.take_confirmed)
        delivery->receipts.take_confirmed(delivery->receipts.context, &delivery->confirmed);
    if (!delivery->checkpoint)
        return 0;
    return checkpoint_commit(delivery->checkpoint, change, buffer_view(&delivery->confirmed),
                             error);
}

static int commit(struct delivery *delivery, const struct group *group, struct error *error)
{
    if (delivery->commits &&
        (sync_sinks(delivery, error) < 0 || commit_change(delivery, &group->change, error) < 0))
        return -1;
    delivery->receipts.committed(delivery->receipts.context, group->parcels);
    return 0;
}

static int mark_appends(struct delivery *delivery, struct pending *pending, struct error *error)
{
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        struct append *append = &pending->appends[lane];

        if (append->lines.size &&
            ledger_prepare(&delivery->sinks[lane].ledger, &append->mark, error) < 0)
            return -1;
    }
    return 0;
}

static int make_appends(struct delivery *delivery, const struct pending *pending,
                        struct error *error)
{
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        struct sink *sink = &delivery->sinks[lane];
        const struct bytes lines = pending->appends[lane].lines;

        sink->unsynced |= lines.size > 0;
        if (lines.size && ledger_append(&sink->ledger, lines, error) < 0)
            return -1;
    }
    return 0;
}

/* Those of the group's lines that are bound for a ledger. */
static struct pending pending_of(const struct delivery *delivery, struct group *group)
{
    struct pending pending = {.change = &group->change};

    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        if (delivery->sinks[lane].kind == SINK_LEDGER)
            pending.appends[lane].lines = buffer_view(&group->lines[lane]);
    return pending;
}

static int append_staged(struct delivery *delivery, struct error *error)
{
    const struct pending pending = pending_of(delivery, &delivery->staged);

    return make_appends(delivery, &pending, error);
}

static int commit_staged(struct delivery *delivery, struct error *error)
{
    const int result = delivery->staged.used ? commit(delivery, &delivery->staged, error) : 0;

    group_clear(&delivery->staged);
    return result;
}

int delivery_settle(struct delivery *delivery, struct error *error)
{
    return append_staged(delivery, error) < 0 ? -1 : commit_staged(delivery, error);
}

/* Stages one group around the append of the one before, so that the disk works meanwhile. No line
 * is appended before every earlier one is committed, so a crash interrupts one append at most. */
static int stage_next(struct delivery *delivery, struct pending *pending, struct error *error)
{
    struct stage *stage = &delivery->stage;

    pending->commit = delivery->checkpoint->state.commits + (delivery->staged.used ? 2 : 1);
    if (pending_write_lines(stage, pending, error) < 0 || append_staged(delivery, error) < 0 ||
        mark_appends(delivery, pending, error) < 0 ||
        pending_write_head(stage, pending, error) < 0 || commit_staged(delivery, error) < 0)
        return -1;
    return pending_sync(stage, pending, error);
}

static int write_exactly(struct delivery *delivery, struct group *group, struct error *error)
{
    struct pending pending = pending_of(delivery, group);

    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        if (delivery->sinks[lane].kind != SINK_LEDGER &&
            sink_write(&delivery->sinks[lane], buffer_view(&group->lines[lane]), error) < 0)
            return -1;
    if (!pending.appends[LANE_OUTPUT].lines.size && !pending.appends[LANE_REJECTS].lines.size)
        return delivery_settle(delivery, error) < 0 ? -1 : commit(delivery, group, error);
    if (stage_next(delivery, &pending, error) < 0)
        return -1;
    group_move(&delivery->staged, group);
    /* The next group must know its number, and an empty change may not use one up. */
    return bookmark_is_empty(&delivery->staged.change) ? delivery_settle(delivery, error) : 0;
}

static int salvage_appends(struct delivery *delivery, struct pending *pending,
                           struct timespec since, struct error *error)
{
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        struct sink *sink = &delivery->sinks[lane];

        if (pending->appends[lane].lines.size == 0)
            continue;
        if (sink->kind != SINK_LEDGER)
            return error_set(error, STATUS_CHECKPOINT,
                             "%s holds lines that an interrupted run was writing to a file; name "
                             "that file again with %s",
                             pending_path(delivery->checkpoint, pending->commit),
                             lane == LANE_OUTPUT ? "-o" : "--rejects");
        if ((sink->ledger.fd < 0 && ledger_open(&sink->ledger, error) < 0) ||
            salvage(&sink->ledger, &pending->appends[lane], since, error) < 0)
            return -1;
    }
    return 0;
}

/* What is in no file yet is staged anew, so that a crash during all this changes nothing. */
static int finish_pending(struct delivery *delivery, struct error *error)
{
    struct bookmark change;
    struct pending pending = {.change = &change};
    struct buffer room = {};
    struct timespec since = {};

    if (pending_drop_ahead(delivery->checkpoint, error) < 0)
        return -1;
    bookmark_init_change(&change);

    int result = pending_read(delivery->checkpoint, &pending, &room, &since, error);
    if (result > 0 &&
        (salvage_appends(delivery, &pending, since, error) < 0 ||
         mark_appends(delivery, &pending, error) < 0 ||
         pending_replace(&delivery->stage, &pending, error) < 0 ||
         make_appends(delivery, &pending, error) < 0 || sync_sinks(delivery, error) < 0 ||
         commit_change(delivery, &change, error) < 0))
        result = -1;
    bookmark_free(&change);
    buffer_free(&room);
    return MIN(result, 0);
}

static int open_sinks(struct delivery *delivery, const struct delivery_options *options,
                      struct error *error)
{
    struct sink *output = &delivery->sinks[LANE_OUTPUT], *rejects = &delivery->sinks[LANE_REJECTS];
    struct ledger ledger = {.path = options->output,
                            .mode = MODE_ORDINARY,
                            .header = options->header,
                            .syncs = delivery->commits,
                            .notes = options->notes,
                            .fd = -1};

    sink_open_fd(output, STDOUT_FILENO, "to stdout", options->header);
    sink_open_fd(rejects, STDERR_FILENO, "to stderr", NO_BYTES);
    if (options->command)
        sink_open_command(output, options->command, options->header);
    if (options->output && sink_open_path(output, ledger, false, error) < 0)
        return -1;
    /* A record that is sent again must not be glued to its own torn first copy. */
    if (delivery->commits)
        sink_mind_torn_line(output);
    ledger.path = options->rejects;
    ledger.mode = MODE_PRIVATE;
    ledger.header = NO_BYTES;
    if (options->rejects && sink_open_path(rejects, ledger, options->rejects_lazily, error) < 0)
        return -1;
    rejects->guards_terminal = isatty(rejects->fd);
    rejects->eraser = options->eraser;
    output->guards_terminal = options->output && isatty(output->fd);
    return 0;
}

struct delivery *delivery_new(const struct delivery_options *options, struct error *error)
{
    struct delivery *delivery = memory_new(1, sizeof *delivery);
    const struct sink *output = &delivery->sinks[LANE_OUTPUT];

    delivery->checkpoint = options->checkpoint;
    delivery->commits = options->checkpoint || options->consume;
    delivery->stage = stage_of(options->checkpoint);
    delivery->give_up_at = MS_NEVER;
    group_init(&delivery->staged);
    group_init(&delivery->taken);
    if (open_sinks(delivery, options, error) < 0 ||
        (options->checkpoint && finish_pending(delivery, error) < 0)) {
        delivery_free(delivery);
        return nullptr;
    }
    delivery->exact = options->checkpoint && output->kind == SINK_LEDGER;
    delivery->drains = delivery->commits && output->kind == SINK_PIPE;
    uptake_init(&delivery->uptake, output->fd);
    /* A larger pipe saves switches to the reader. It is a hint, so failure does not matter. */
    if (output->kind == SINK_PIPE && !delivery->drains)
        fcntl(output->fd, F_SETPIPE_SZ, PIPE_SIZE);
    return delivery;
}

void delivery_free(struct delivery *delivery)
{
    if (!delivery)
        return;
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        sink_close(&delivery->sinks[lane]);
    stage_close(&delivery->stage);
    uptake_free(&delivery->uptake);
    group_free(&delivery->staged);
    group_free(&delivery->taken);
    buffer_free(&delivery->confirmed);
    free(delivery);
}

void delivery_set_receipts(struct delivery *delivery, struct receipts receipts)
{
    delivery->receipts = receipts;
}

static bool has_costly_groups(const struct delivery *delivery)
{
    return delivery->sinks[LANE_OUTPUT].kind == SINK_COMMAND ||
           (delivery->commits && !delivery->drains);
}

void delivery_shape_groups(const struct delivery *delivery, struct gather_rules *rules)
{
    rules->group_size = delivery->exact               ? STAGED_GROUP
                        : has_costly_groups(delivery) ? LARGE_GROUP
                        : delivery->drains            ? PIPE_GROUP
                                                      : PLAIN_GROUP;
    rules->ripe_size = delivery->exact ? RIPE_STAGED_GROUP : rules->group_size;
    rules->splits = delivery->drains;
    rules->keeps_places = delivery->checkpoint != nullptr;
}

int64_t delivery_pace_ms(const struct delivery *delivery)
{
    return has_costly_groups(delivery) ? PACE_MS : 0;
}

bool delivery_is_slow(const struct delivery *delivery)
{
    return delivery->drains || delivery->sinks[LANE_OUTPUT].kind == SINK_COMMAND;
}

int delivery_pipe_fd(const struct delivery *delivery)
{
    const struct sink *output = &delivery->sinks[LANE_OUTPUT];

    return output->kind == SINK_PIPE ? output->fd : -1;
}

static int commit_taken(struct delivery *delivery, struct error *error)
{
    if (clock_ms() < delivery->sample_at || !delivery->uptake.groups.count)
        return 0;
    delivery->sample_at = clock_after(UPTAKE_SAMPLE_MS);
    group_clear(&delivery->taken);
    if (!uptake_collect(&delivery->uptake, &delivery->taken))
        return error_cancelled(error);
    return delivery->taken.used ? commit(delivery, &delivery->taken, error) : 0;
}

static int write_to_reader(struct delivery *delivery, struct group *group, struct error *error)
{
    struct bytes lines = buffer_view(&group->lines[LANE_OUTPUT]);

    if (lines.size && sink_write_header(&delivery->sinks[LANE_OUTPUT], error) < 0)
        return -1;
    while (lines.size) {
        if (clock_ms() >= delivery->give_up_at || !uptake_offer(&delivery->uptake, &lines))
            return error_cancelled(error);
        if (commit_taken(delivery, error) < 0)
            return -1;
    }
    uptake_add(&delivery->uptake, group);
    return 0;
}

int delivery_write(struct delivery *delivery, struct group *group, struct error *error)
{
    struct sink *sinks = delivery->sinks;

    if (delivery->exact)
        return write_exactly(delivery, group, error);
    if (sink_write(&sinks[LANE_REJECTS], buffer_view(&group->lines[LANE_REJECTS]), error) < 0)
        return -1;
    if (delivery->drains)
        return write_to_reader(delivery, group, error);
    if (sink_write(&sinks[LANE_OUTPUT], buffer_view(&group->lines[LANE_OUTPUT]), error) < 0)
        return -1;
    return commit(delivery, group, error);
}

int delivery_tick(struct delivery *delivery, int64_t *again_at, struct error *error)
{
    struct checkpoint *checkpoint = delivery->checkpoint;

    if (commit_taken(delivery, error) < 0)
        return -1;
    if (checkpoint && checkpoint_fold_due(checkpoint) <= clock_ms() &&
        checkpoint_fold(checkpoint, error) < 0)
        return -1;
    *again_at = checkpoint ? checkpoint_fold_due(checkpoint) : MS_NEVER;
    if (delivery->uptake.groups.count)
        *again_at = MIN(*again_at, delivery->sample_at);
    return 0;
}

int delivery_reopen(struct delivery *delivery, struct error *error)
{
    if (delivery_settle(delivery, error) < 0 ||
        (delivery->commits && sync_sinks(delivery, error) < 0))
        return -1;
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        struct ledger *ledger = &delivery->sinks[lane].ledger;

        if (delivery->sinks[lane].kind != SINK_LEDGER || ledger->fd < 0)
            continue;
        ledger_close(ledger);
        if (ledger_open(ledger, error) < 0)
            return -1;
    }
    return 0;
}

void delivery_hurry(struct delivery *delivery)
{
    delivery->give_up_at = MIN(delivery->give_up_at, clock_after(HURRIED_MS));
}

int delivery_drain(struct delivery *delivery, bool whole, struct error *error)
{
    if (delivery_settle(delivery, error) < 0)
        return -1;
    if (whole && sink_write_header(&delivery->sinks[LANE_OUTPUT], error) < 0)
        return -1;
    while (delivery->uptake.groups.count) {
        if (clock_ms() >= delivery->give_up_at)
            return error_cancelled(error);
        deadline_sleep((struct deadline){delivery->sample_at, -1});
        if (commit_taken(delivery, error) < 0)
            return -1;
    }
    return 0;
}

int delivery_close(struct delivery *delivery, bool whole, struct error *error)
{
    /* A first run that failed before it began must not fix where later ones start. */
    if (!delivery->checkpoint || (!delivery->checkpoint->exists && !whole))
        return 0;
    group_clear(&delivery->taken);
    if (delivery_settle(delivery, error) < 0 ||
        commit_change(delivery, &delivery->taken.change, error) < 0)
        return -1;
    return checkpoint_close(delivery->checkpoint, error);
}
