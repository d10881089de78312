/* A set of many short-lived ids that knows which is oldest. Where a table allocates and follows
 * pointers for each key, this touches one cold cache line. A zeroed roster is empty and ready.
 * It holds up to 8 GiB of ids. */
#ifndef BASE_ROSTER_H
#define BASE_ROSTER_H

#include "base/buffer.h"
#include "base/slots.h"

struct roster {
    size_t count;
    struct buffer entries; /* in the order of their coming; removed ones stay for a while */
    size_t oldest;         /* where in `entries` to look for it */
    struct slots slots;
};

/* Leaves the roster empty and ready. */
void roster_free(struct roster *roster);

/* A hint that the id will soon be added, so that its cache line can be on its way. */
void roster_expect(const struct roster *roster, struct bytes id);

/* Copies the id. False if it was there already. */
bool roster_add(struct roster *roster, struct bytes id);
void roster_remove(struct roster *roster, struct bytes id);

/* Removes the oldest id and returns it, valid until the next add. The roster must have one. */
struct bytes roster_take_oldest(struct roster *roster);

#endif
