/* Changes to files that outlast a power cut. Failure is STATUS_OUTPUT; never try again after a
 * failed sync, which may have dropped the data and would then succeed. */
#ifndef DELIVERY_DURABLE_H
#define DELIVERY_DURABLE_H

#include "base/bytes.h"
#include "base/error.h"

#include <sys/types.h>

/* What holds users' messages or says where they are is for its owner alone. */
enum { MODE_PRIVATE = 0600, MODE_ORDINARY = 0666 };

int durable_sync(int fd, const char *path, struct error *error);

/* Sets the disk to work on what has been written, so that the sync that follows waits less. It
 * promises nothing, and leaves any failure for that sync to report. */
void durable_hasten(int fd);

/* Makes the name of `path` last. */
int durable_sync_name(const char *path, struct error *error);

/* Opens a private file for writing, creating it for good if need be. Returns the descriptor. */
int durable_open(const char *path, int flags, struct error *error);

/* Both write at the descriptor's offset. The first leaves the sync to its caller. */
int durable_put(int fd, const char *path, struct bytes data, struct error *error);
int durable_write(int fd, const char *path, struct bytes data, struct error *error);

/* Writes and syncs the contents of a new file. */
typedef int durable_filler(const void *context, int fd, struct error *error);

/* Afterwards, and after any crash, `path` is either as it was or holds all that `fill` wrote. */
int durable_replace(const char *path, const char *temporary, durable_filler *fill,
                    const void *context, struct error *error);

/* Takes the lock of an open file for as long as it is open. STATUS_LOCKED if another has it. */
int durable_lock(int fd, const char *path, struct error *error);

#endif
