/* Lines for stderr. Any thread may add one without blocking; the main thread prints them. */
#ifndef BASE_NOTES_H
#define BASE_NOTES_H

#include "base/wait.h"

struct notes;

struct notes *notes_new(bool verbose, struct error *error);
void notes_free(struct notes *notes);

/* Something the user must know although the run goes on. A good run has none. */
[[gnu::format(printf, 2, 3)]]
void notes_warn(struct notes *notes, const char *format, ...);

/* Shown only under -v. */
[[gnu::format(printf, 2, 3)]]
void notes_log(struct notes *notes, const char *format, ...);

/* A failure that spoils part of the run, such as one file of many. It is printed, the run goes
 * on, and its status becomes the exit status unless a graver one does. */
void notes_fail(struct notes *notes, const struct error *error);

/* The gravest status given to `notes_fail`. */
enum status notes_status(struct notes *notes);

/* Readable while there are lines to take. */
int notes_fd(const struct notes *notes);

/* Moves the waiting lines to `out`. Control characters in them have been made harmless. */
void notes_take(struct notes *notes, struct buffer *out);

#endif
