/* The delivery thread's loop: groups from the conveyor, through the view, to delivery. */
#ifndef PIPELINE_COURIER_H
#define PIPELINE_COURIER_H

#include "delivery/delivery.h"
#include "format/view.h"
#include "pipeline/conveyor.h"

#include <stdatomic.h>

struct courier {
    struct conveyor *conveyor;
    struct delivery *delivery;
    struct view *view;  /* may be nullptr */
    atomic_bool reopen; /* set it, then ring the conveyor's bell */

    struct error view_error; /* the status is STATUS_OK unless the view ended the run */
};

/* Returns when the conveyor has ended. Failure is delivery's. */
int courier_run(struct courier *courier, struct error *error);

#endif
