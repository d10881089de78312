/* Counts rows by their values. A row is compact JSON values with a tab between them.
 * Values are grouped by what they mean: 20 with 20.0, and "é" with "\u00e9". */
#ifndef QUERY_COUNT_H
#define QUERY_COUNT_H

#include "base/bytes.h"
#include "base/error.h"

enum { MOST_GROUPS = 1'000'000 };

struct tally {
    struct bytes row; /* as it was first spelled; padded */
    int64_t count;
};

/* Largest first; equals in the order they first came. */
struct ranking {
    const struct counter *counter;
    size_t count;
    int64_t total;
};

struct counter;

struct counter *counter_new(void);
void counter_free(struct counter *counter);

/* Takes whole lines, each a row. Stops at the one that would pass MOST_GROUPS. */
int counter_add(struct counter *counter, struct bytes lines, struct error *error);

/* Valid until the next call on the counter. Quick if nothing was added since the last one. */
struct ranking counter_rank(struct counter *counter);
struct tally ranking_at(const struct ranking *ranking, size_t place);

#endif
