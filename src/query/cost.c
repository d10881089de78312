#include "query/cost.h"

/* regcomp follows every way through a stretch that takes no character. Slack stands for the
 * logarithm of that work: it grows with each anchor, each fork whose two ways may both be empty,
 * and each loop over nothing. At the limit regcomp takes about a second at worst. */
enum { ANCHOR_SLACK = 1, FORK_SLACK = 2, LOOP_SLACK = 4, MOST_SLACK = 38 };

/* glibc nests the optional copies of {0,N}, which costs far less than as many forks in a row. */
enum { COPIES_A_FORK = 10 };

void cost_add_atom(struct cost *now, enum atom_kind kind)
{
    const bool is_anchor = kind != ATOM_CHARACTER;

    now->anchors += is_anchor;
    now->solid += !is_anchor;
    now->slack = is_anchor ? now->slack + ANCHOR_SLACK : 0;
    if (kind == ATOM_WORD_EDGE) /* to glibc, a choice of two anchors */
        now->slack += FORK_SLACK;
}

void cost_add_repeat(struct cost *now, struct cost before, struct repeat repeat)
{
    const size_t least = repeat.least, most = repeat.most, copies = repeat_copies(repeat);

    if (now->solid == before.solid) {
        const size_t each = now->slack - before.slack;
        const size_t anchors = MIN(now->anchors - before.anchors, each);

        /* A loop is gone through again for each mix of its anchors. */
        now->slack = before.slack + each * copies;
        if (most == UNBOUNDED)
            now->slack += LOOP_SLACK * (1 + anchors * anchors);
        else if (least < most)
            now->slack +=
                FORK_SLACK * (anchors ? most - least : 1 + (most - least) / COPIES_A_FORK);
    } else if (least == 0) {
        now->solid = before.solid;
        now->slack = MAX(now->slack, before.slack);
    }
    now->weight += (now->weight - before.weight) * (MAX(copies, 1) - 1);
}

struct group_cost cost_open_group(struct cost before)
{
    return (struct group_cost){before, .solid = SIZE_MAX};
}

/* The slack of choices that may be empty adds up. */
void cost_end_choice(struct cost *now, struct group_cost *group)
{
    if (group->solid == group->before.solid && now->solid == group->before.solid)
        now->slack += FORK_SLACK;
    group->solid = MIN(group->solid, now->solid);
    group->slack = MAX(group->slack, now->slack);
    now->slack = group->solid == group->before.solid ? group->slack : group->before.slack;
    now->solid = group->before.solid;
}

void cost_close_group(struct cost *now, struct group_cost *group)
{
    cost_end_choice(now, group);
    now->solid = group->solid;
    now->slack = group->slack;
}

int cost_check(struct cost cost, struct error *error)
{
    if (cost.weight > MOST_WEIGHT)
        return error_set(error, STATUS_USAGE,
                         "the pattern has over %d parts once its repeats are written out",
                         MOST_WEIGHT);
    if (cost.slack > MOST_SLACK)
        return error_set(error, STATUS_USAGE,
                         "too many anchors, or parts that may match nothing, follow one another; "
                         "leave out those that add nothing");
    return 0;
}
