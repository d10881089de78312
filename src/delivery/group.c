#include "delivery/group.h"

/* Room that one huge message needed is given back afterwards. */
enum { KEPT_ROOM = 8 * MIB };

/* What a position or an id takes in memory, and again as the text of a commit. */
enum { POSITION_COST = 1024, ID_COST = 128 };

/* Some consecutive messages of an outcome. */
struct share {
    size_t marks;
    size_t sizes[LANE_COUNT];
    int64_t written, rejected;
    enum gathered ending;
};

void group_init(struct group *group)
{
    *group = (struct group){};
    bookmark_init_change(&group->change);
}

void group_clear(struct group *group)
{
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        buffer_reset(&group->lines[lane], KEPT_ROOM);
    bookmark_free(&group->change);
    group->used = group->urgent = false;
}

void group_free(struct group *group)
{
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        buffer_free(&group->lines[lane]);
    bookmark_free(&group->change);
}

size_t group_size(const struct group *group)
{
    return group->lines[LANE_OUTPUT].size + group->lines[LANE_REJECTS].size +
           group->change.positions.count * POSITION_COST +
           group->change.unconfirmed.count * ID_COST;
}

void group_move(struct group *to, struct group *from)
{
    const struct group cleared = *to;

    *to = *from;
    to->used = true;
    *from = cleared;
    from->parcels = to->parcels;
}

static struct share choose_share(const struct gatherer *gatherer, const struct outcome *outcome,
                                 size_t room)
{
    const struct gather_rules *rules = &gatherer->rules;
    const int64_t wanted = rules->count - gatherer->written;
    const struct share all = {
        .marks = outcome->mark_count,
        .sizes = {[LANE_REJECTS] = outcome->rejects.size, [LANE_OUTPUT] = outcome->records.size},
        .written = (int64_t)outcome->written,
        .rejected = (int64_t)outcome->rejected,
    };
    struct share share = {};

    if (gatherer->mark == 0 && all.written < wanted && all.sizes[LANE_OUTPUT] <= room &&
        !(all.rejected && rules->stops_at_reject))
        return all;

    for (size_t i = gatherer->mark; i < outcome->mark_count && share.written < wanted; i++) {
        const struct mark mark = outcome->marks[i];
        const bool rejected = mark.verdict >= VERDICT_REJECTED;

        if (share.sizes[LANE_OUTPUT] > room)
            share.ending = GATHERED_FULL;
        else if (rejected && rules->stops_at_reject)
            share.ending = GATHERED_REJECT;
        if (share.ending != GATHERED_ALL)
            return share;
        share.sizes[rejected && !rules->rejects_among_records ? LANE_REJECTS : LANE_OUTPUT] +=
            mark.size;
        share.written += mark.verdict == VERDICT_WRITTEN;
        share.rejected += rejected;
        share.marks++;
    }
    if (share.written == wanted)
        share.ending = GATHERED_COUNT;
    return share;
}

/* Counts up to `*marks` more messages of the parcel as done. */
static void pass_messages(struct gatherer *gatherer, const struct parcel *parcel,
                          const struct outcome *outcome, size_t *marks)
{
    size_t used = MIN(*marks, parcel->count - gatherer->done);
    size_t done = gatherer->done + used;

    for (size_t i = 0; outcome->rejected && i < used; i++) {
        if (outcome->marks[gatherer->mark + i].verdict == VERDICT_REST_REJECTED) {
            used = i + 1;
            done = parcel->count;
        }
    }
    gatherer->done = done;
    gatherer->mark += used;
    *marks -= used;
}

static void pass_parcels(struct group *group, struct gatherer *gatherer, const struct batch *batch,
                         const struct outcome *outcome, size_t marks)
{
    const bool keeps_places = gatherer->rules.keeps_places;
    const int64_t now = time_now();

    for (; gatherer->parcel < batch->count; gatherer->parcel++, gatherer->parcels++) {
        const struct parcel *parcel = &batch->parcels[gatherer->parcel];

        gatherer->done = MAX(gatherer->done, parcel->skip);
        pass_messages(gatherer, parcel, outcome, &marks);

        const bool whole = gatherer->done == parcel->count;
        if (keeps_places && parcel->stream.data && (whole || gatherer->done > parcel->skip))
            bookmark_set(&group->change, parcel->stream, parcel_position(parcel, gatherer->done));
        if (!whole)
            break;
        if (keeps_places && parcel->stable_id.data)
            *(int64_t *)table_put(&group->change.unconfirmed, parcel->stable_id, nullptr) = now;
        gatherer->done = 0;
    }
    group->parcels = gatherer->parcels;
}

static void move_lines(struct buffer *to, struct buffer *from, size_t *taken, size_t size)
{
    /* Trading buffers saves the copy, but must not leave every worker with a group's room. */
    if (to->size == 0 && size == from->size && to->capacity <= 4 * from->capacity) {
        const struct buffer empty = *to;

        *to = *from;
        *from = empty;
    } else if (size) {
        buffer_add(to, bytes_at(from->data + *taken, size));
    }
    *taken += size;
}

static void clear_outcome(struct gatherer *gatherer, struct outcome *outcome)
{
    buffer_reset(&outcome->records, KEPT_ROOM);
    buffer_reset(&outcome->rejects, KEPT_ROOM);
    outcome->mark_count = outcome->written = outcome->rejected = 0;
    outcome->first_cause[0] = '\0';
    gatherer->mark = gatherer->taken[LANE_OUTPUT] = gatherer->taken[LANE_REJECTS] = 0;
}

enum gathered group_gather(struct group *group, struct gatherer *gatherer,
                           const struct batch *batch, struct outcome *outcome)
{
    struct buffer *const from[] = {[LANE_REJECTS] = &outcome->rejects,
                                   [LANE_OUTPUT] = &outcome->records};
    const size_t room =
        gatherer->rules.splits ? gatherer->rules.group_size - group_size(group) : SIZE_MAX;
    const struct share share = choose_share(gatherer, outcome, room);

    pass_parcels(group, gatherer, batch, outcome, share.marks);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        move_lines(&group->lines[lane], from[lane], &gatherer->taken[lane], share.sizes[lane]);
    gatherer->messages += (int64_t)share.marks;
    gatherer->written += share.written;
    gatherer->rejected += share.rejected;
    group->used = true;
    group->urgent |= batch->urgent;
    if (share.ending == GATHERED_ALL)
        clear_outcome(gatherer, outcome);
    return share.ending;
}

void gatherer_end_batch(struct gatherer *gatherer)
{
    gatherer->parcel = gatherer->done = 0;
}
