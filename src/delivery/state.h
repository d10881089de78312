/* What a run knows of its checkpoint, and the commits that change it, each a line of JSON. */
#ifndef DELIVERY_STATE_H
#define DELIVERY_STATE_H

#include "base/bookmark.h"
#include "base/window.h"
#include "delivery/scroll.h"

struct state {
    int64_t commits;
    struct bound from; /* the first run's --from, if that was an offset or a time */
    /* Every unconfirmed id, but only the positions that have changed since the document was
     * written. The others, which may be very many, stay there. */
    struct bookmark bookmark;
};

/* `confirmed` is a list of ids, each a size_t and as many bytes. */
void state_apply(struct state *state, const struct bookmark *change, struct bytes confirmed);

/* The object, on one line, that stands for a commit. */
void state_write_commit(int64_t number, const struct bookmark *change, struct bytes confirmed,
                        struct buffer *out);

/* Reads such an object into `change`, and adds to `confirmed`. Returns its number, or 0 if it is
 * not one. */
int64_t state_read_commit(struct scroll *scroll, struct bookmark *change, struct buffer *confirmed);

/* The two objects that a commit and the document both have. False if a member is not valid. */
bool state_read_positions(struct scroll *scroll, struct position_taker taker);
bool state_read_ids(struct scroll *scroll, struct bookmark *bookmark);

/* Applies a padded line of the journal, unless the state has it. False if it cannot be the next. */
bool state_replay(struct state *state, struct bytes line);

/* Drops ids so old or so many that their messages will not come again. */
void state_expire(struct state *state, int64_t now);

#endif
