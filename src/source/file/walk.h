/* Finds the files at a path: a folder in byte order of names, without its dot files. */
#ifndef SOURCE_FILE_WALK_H
#define SOURCE_FILE_WALK_H

#include "base/notes.h"
#include "base/table.h"

struct found {
    int folder_fd;
    const char *entry; /* relative to `folder_fd` */
    const char *path;  /* as the user would spell it */
    const char *real;  /* absolute and without links */
    bool named;        /* by the user, and so maybe a pipe; else it is a regular file */
    bool linked;       /* `entry` is a symbolic link */
};

/* Fill in the first group; the rest starts as zero. A callback that fails ends the walk. */
struct walk {
    int (*on_file)(void *context, const struct found *found, struct error *error);
    int (*on_folder)(void *context, const struct found *found,
                     struct error *error); /* or nullptr */
    void *context;
    struct notes *notes;    /* told of what cannot be read, unless nullptr */
    struct table *reported; /* if not nullptr, the paths in it are not reported again */
    bool may_vanish;        /* then a named path that does not exist is no failure */

    bool incomplete;            /* something could not be read */
    struct table folders;       /* enough to tell which were entered, so that links neither loop nor
                                   repeat one: real path: struct stay */
    char *folder, *real_folder; /* of the last path, as a pattern of the shell gives many */
};

int walk_path(struct walk *walk, const char *path, bool named, struct error *error);
void walk_free(struct walk *walk);

/* Reports errno for what was found, unless it only vanished meanwhile. */
void walk_fail(struct walk *walk, const struct found *found);

#endif
