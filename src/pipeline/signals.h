/* SIGINT, SIGTERM and SIGHUP: clean up first, then die of the signal. */
#ifndef PIPELINE_SIGNALS_H
#define PIPELINE_SIGNALS_H

#include "base/wait.h"

#include <signal.h>

/* From now on a signal rings the bell. A second one ends the process at once, and so does the end
 * of `grace_seconds`, whatever is blocked. With `hangup_reopens`, SIGHUP does not stop the run. */
void signals_catch(const struct bell *bell, unsigned grace_seconds, bool hangup_reopens);

/* Before the bell is closed. */
void signals_forget_bell(void);

/* The signal that asked us to stop, or 0. */
int signals_caught(void);

/* Whether SIGHUP has come since the last call. */
bool signals_take_hangup(void);

/* Threads started between these two get no signals, so nothing interrupts their calls. */
sigset_t signals_block(void);
void signals_restore(const sigset_t *before);

[[noreturn]]
void signals_die(int number);

#endif
