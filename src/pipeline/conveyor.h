/* Gathers outcomes into groups for delivery.
 *
 * One group fills while the one before it is delivered, so groups grow when delivery is the slow
 * part, and a lone message passes at once. */
#ifndef PIPELINE_CONVEYOR_H
#define PIPELINE_CONVEYOR_H

#include "base/wait.h"
#include "delivery/group.h"

struct tally {
    int64_t messages, written, rejected;
    char first_cause[sizeof((struct outcome *)0)->first_cause];
};

struct conveyor;

struct conveyor *conveyor_new(struct gather_rules rules, struct error *error);
void conveyor_free(struct conveyor *conveyor);

/* For one thread at a time, in the order of the messages. Waits for room, then takes all of the
 * outcome and returns GATHERED_ALL. Any other result means that it takes no more. */
enum gathered conveyor_put(struct conveyor *conveyor, const struct batch *batch,
                           struct outcome *outcome);

/* The next outcome is of another batch. */
void conveyor_end_batch(struct conveyor *conveyor);

/* Takes no more. With `discard`, what has been gathered is not delivered either. */
void conveyor_seal(struct conveyor *conveyor, bool discard);

/* The next group, which lasts until the next call; never waits. If `patient`, a group that could
 * still grow is held back. With nullptr, `*ended` says that none will come; if one may, the bell
 * rings when it is worth asking again. */
struct group *conveyor_take(struct conveyor *conveyor, bool patient, bool *ended);
const struct bell *conveyor_bell(const struct conveyor *conveyor);

struct tally conveyor_tally(struct conveyor *conveyor);

#endif
