/* Finding out how much of an interrupted append reached its file. No byte is ever cut. */
#ifndef DELIVERY_SALVAGE_H
#define DELIVERY_SALVAGE_H

#include "delivery/ledger.h"

struct append {
    struct ledger_mark mark;
    struct bytes lines;
};

/* Looks in the open ledger's file and, as that may have been rotated, in the files beside it that
 * changed after `since`. Finishes a torn line where it lies, syncs, and leaves in `append->lines`
 * the whole lines that are in no file. Safe to repeat. */
int salvage(const struct ledger *ledger, struct append *append, struct timespec since,
            struct error *error);

/* Finishes the header, if the open ledger's file holds only what a crash left of that. */
int salvage_header(const struct ledger *ledger, struct error *error);

#endif
