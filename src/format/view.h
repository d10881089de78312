/* Output that depends on many records at once: counts, the chart and the table.
 *
 * Workers write a line a record in whatever form the view wants, and the delivery thread passes
 * them through it, in order. A view adds what is ready to show to `out`. */
#ifndef FORMAT_VIEW_H
#define FORMAT_VIEW_H

#include "base/clock.h"
#include "base/error.h"

/* A view's own struct begins with this. */
struct view {
    /* Takes whole lines. A view that shows each record has shown them all when it returns. */
    int (*add)(struct view *view, struct bytes lines, struct buffer *out, struct error *error);

    /* Called after each `add`, and at the time on the steady clock that it returned last. */
    int64_t (*tick)(struct view *view, struct buffer *out);

    /* Called once, however the run ends: shows the totals and restores the terminal. */
    void (*finish)(struct view *view, struct buffer *out);
    void (*free)(struct view *view);

    /* If set, it follows each `tick` and `finish` until it adds nothing, so that what they begin
     * need not be in memory whole. */
    void (*go_on)(struct view *view, struct buffer *out);
};

/* The `tick` and `finish` of a view that shows each record at once. */
static inline int64_t view_never_ticks(struct view *, struct buffer *)
{
    return MS_NEVER;
}

static inline void view_holds_nothing(struct view *, struct buffer *)
{
}

#endif
