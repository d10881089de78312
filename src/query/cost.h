/* Foresees what glibc's regcomp will make of a pattern, part by part, so that one which would take
 * too long or too much memory is refused first. A zeroed cost is that of no pattern. */
#ifndef QUERY_COST_H
#define QUERY_COST_H

#include "base/error.h"

#include <stdint.h>

enum { MOST_WEIGHT = 4000 };

constexpr size_t UNBOUNDED = SIZE_MAX;

struct cost {
    size_t weight; /* atoms, once regcomp has copied them for each repeat */
    size_t anchors;
    size_t solid; /* the fewest atoms that have taken a character */
    size_t slack; /* the most that has built up since the last of them; see cost.c */
};

struct group_cost {
    struct cost before;
    size_t solid, slack; /* of its choices so far */
};

struct repeat {
    size_t least, most;
};

static inline size_t repeat_copies(struct repeat repeat)
{
    return repeat.most == UNBOUNDED ? repeat.least + 1 : repeat.most;
}

enum atom_kind { ATOM_CHARACTER, ATOM_ANCHOR, ATOM_WORD_EDGE };

/* The caller adds the weight, which brackets and bars have too. */
void cost_add_atom(struct cost *now, enum atom_kind kind);

/* `before` is the cost without the atom or group that is repeated. */
void cost_add_repeat(struct cost *now, struct cost before, struct repeat repeat);

struct group_cost cost_open_group(struct cost before);
void cost_end_choice(struct cost *now, struct group_cost *group);
void cost_close_group(struct cost *now, struct group_cost *group);

/* STATUS_USAGE if it is too high. */
int cost_check(struct cost cost, struct error *error);

#endif
