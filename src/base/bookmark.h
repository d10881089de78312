/* How far a source has been delivered: the part of a checkpoint that sources understand. */
#ifndef BASE_BOOKMARK_H
#define BASE_BOOKMARK_H

#include "base/message.h"
#include "base/table.h"

struct bookmark {
    struct table positions;   /* stream name: struct position, which owns its stamp */
    struct table unconfirmed; /* stable id: int64_t, when it was delivered */
    bool is_change;           /* to be merged into another, so it lists forgotten streams too */
};

/* Is shown positions one by one. A later one replaces an earlier, and NO_OFFSET forgets it. */
struct position_taker {
    void *context;
    void (*take)(void *context, struct bytes stream, struct position position);
};

void bookmark_init(struct bookmark *bookmark);
void bookmark_init_change(struct bookmark *bookmark);

/* Leaves it empty and ready. */
void bookmark_free(struct bookmark *bookmark);

static inline bool bookmark_is_empty(const struct bookmark *bookmark)
{
    return !bookmark->positions.count && !bookmark->unconfirmed.count;
}

/* nullptr if the stream is new. */
const struct position *bookmark_find(const struct bookmark *bookmark, struct bytes stream);

/* Copies the position. NO_OFFSET forgets the stream. */
void bookmark_set(struct bookmark *bookmark, struct bytes stream, struct position position);

/* Leaves only the ids. */
void bookmark_drop_positions(struct bookmark *bookmark);

/* One that calls `bookmark_set`. */
struct position_taker bookmark_taker(struct bookmark *bookmark);
void bookmark_show(const struct bookmark *bookmark, struct position_taker taker);

/* Adds the ids that `other` holds, or all of it. */
void bookmark_merge_ids(struct bookmark *bookmark, const struct bookmark *other);
void bookmark_merge(struct bookmark *bookmark, const struct bookmark *other);

#endif
