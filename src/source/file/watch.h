/* Tells which paths have changed, at no cost while none does. */
#ifndef SOURCE_FILE_WATCH_H
#define SOURCE_FILE_WATCH_H

#include "base/archive.h"
#include "base/table.h"

struct watch {
    int fd;                 /* readable when there are changes to take; -1 without inotify */
    struct archive folders; /* whose every entry matters; the id is the watch descriptor */
    struct table targets;   /* watch descriptor: a table of the single paths that it stands for */
    int newest;             /* of the descriptors, which count up from 1 */
    bool partial;           /* some changes give no event, so everything must be polled */

    /* A folder or file is watched under one path, which may be through a link. Once links are in
     * use, any removal may have cut that path while another still leads there. */
    bool has_links;     /* the caller sets this */
    bool may_be_misled; /* and clears this, when it looks at everything */
};

void watch_open(struct watch *watch);
void watch_close(struct watch *watch);

/* Every entry of a folder, except dot files. */
void watch_folder(struct watch *watch, const char *path);

/* The file that is at `path` now, wherever it moves. `named` comes back with the change. */
void watch_file(struct watch *watch, const char *path, bool named);

/* Whatever comes to be at a path that the user named, also when a link within it moves. */
void watch_name(struct watch *watch, const char *path);

/* Adds the changed paths to `changes`, a table of path: bool, whether the user named it.
 * False if some were lost, so that everything must be looked at. */
bool watch_take(struct watch *watch, struct table *changes);

#endif
