/* The files that this run writes, which it must never read. */
#ifndef SOURCE_FILE_OWN_H
#define SOURCE_FILE_OWN_H

#include "base/table.h"

#include <sys/stat.h>

struct own_files {
    struct table paths;     /* by name, since they may be made or replaced at any time */
    struct stat outputs[2]; /* stdout and stderr, whose names are not known */
};

/* `paths` ends with nullptr, or is nullptr. */
void own_files_open(struct own_files *own, const char *const *paths);
void own_files_close(struct own_files *own);

/* `real` is absolute and without links. */
bool own_files_hold(const struct own_files *own, const char *real, const struct statx *status);

#endif
