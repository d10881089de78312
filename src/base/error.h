/* What went wrong: one line for the user and the exit status that goes with it.
 *
 * A fallible function returns 0 or -1 (or a pointer or nullptr) and fills the caller's error. The
 * text names the cause and, where there is one, the fix. It never holds a secret. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/memory.h"

#include <sysexits.h>

enum status {
    STATUS_OK = 0,
    STATUS_USAGE = EX_USAGE,
    STATUS_BAD_DATA = EX_DATAERR,
    STATUS_NO_SOURCE = EX_NOINPUT,
    STATUS_UNREACHABLE = EX_UNAVAILABLE,
    STATUS_FAILED = EX_SOFTWARE,
    STATUS_OUTPUT = EX_IOERR,
    STATUS_LOCKED = EX_TEMPFAIL,
    STATUS_DENIED = EX_NOPERM,
    STATUS_CHECKPOINT = EX_CONFIG,
};

/* Of several endings the first counts, except that bad data yields to any other failure. */
static inline bool status_outranks(enum status later, enum status earlier)
{
    return later != STATUS_OK && later != earlier &&
           (earlier == STATUS_OK || earlier == STATUS_BAD_DATA);
}

enum error_kind {
    ERROR_FATAL,
    ERROR_TRANSIENT, /* trying again may work */
    ERROR_CANCELLED, /* the run is stopping, and a wait was cut short */
};

struct error {
    enum status status;
    enum error_kind kind;
    char text[1024];
};

/* All of these return -1, for `return error_set(...)`. */
[[gnu::format(printf, 3, 4)]]
int error_set(struct error *error, enum status status, const char *format, ...);

/* Adds ": " and the text of errno. */
[[gnu::format(printf, 3, 4)]]
int error_system(struct error *error, enum status status, const char *format, ...);

/* STATUS_UNREACHABLE, and worth another try. */
[[gnu::format(printf, 2, 3)]]
int error_transient(struct error *error, const char *format, ...);
int error_cancelled(struct error *error);

/* Puts context and ": " before the text. */
[[gnu::format(printf, 2, 3)]]
int error_prefix(struct error *error, const char *format, ...);

/* Puts "; " and advice after the text. */
[[gnu::format(printf, 2, 3)]]
int error_advise(struct error *error, const char *format, ...);

#endif
