/* Reads one file after another, each from where it was left to its end as it stood when opened. */
#ifndef SOURCE_FILE_VISIT_H
#define SOURCE_FILE_VISIT_H

#include "source/file/own.h"
#include "source/file/walk.h"
#include "source/reader/accounts.h"

enum { PARKED_READERS = 8 };

/* The reader of a growing file, kept so that what is compressed need not be undone again. */
struct parked {
    struct buffer name; /* of its account */
    struct reader *reader;
};

struct visitor {
    const struct request *request;
    struct feed *feed;
    struct slab_pool *pool;
    struct own_files own;
    struct accounts accounts;
    struct reader *reader;
    struct parked parked[PARKED_READERS]; /* the last used first */

    bool expects_finished; /* most files, as an earlier run or walk has left accounts */
    bool unfinished;       /* the last file ended inside a message: visit it again after QUIET_MS */
    bool met_partition, met_plain_name; /* among the files that were opened */
    int64_t done, total;                /* bytes */
};

/* Close it in either case. */
int visitor_open(struct visitor *visitor, const struct request *request, struct feed *feed,
                 struct slab_pool *pool, struct error *error);
void visitor_close(struct visitor *visitor);

/* These fail only if the run must end; what is wrong with one file goes to the notes. */
int visit_stdin(struct visitor *visitor, struct error *error);
int visit_found(struct visitor *visitor, struct walk *walk, const struct found *found,
                struct error *error);

/* The same for a file that is open already, and may no longer be where it was found. */
int visit_open(struct visitor *visitor, const struct found *found, int fd, struct error *error);

/* After the first walk of every path: fails if -p has left out every file for its name. */
int visit_check_partitions(const struct visitor *visitor, struct error *error);

/* After a walk of every path. */
int visit_sweep(struct visitor *visitor, const struct walk *walk, struct error *error);

#endif
