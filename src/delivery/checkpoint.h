/* A checkpoint on disk: a document, and beside it a journal of the commits since it was written,
 * so that a commit costs no more as the history grows. */
#ifndef DELIVERY_CHECKPOINT_H
#define DELIVERY_CHECKPOINT_H

#include "delivery/document.h"

enum checkpoint_part {
    PART_DOCUMENT,
    PART_JOURNAL,
    PART_PENDING_EVEN, /* by the number of the commit */
    PART_PENDING_ODD,
    PART_NEW,
    PART_LOCK,
    PART_COUNT
};

struct checkpoint {
    char *paths[PART_COUNT];
    struct document document;
    struct state state;
    bool exists;

    int lock_fd, journal_fd;
    size_t document_size, journal_size;
    int64_t folded_at; /* on the steady clock */
    struct buffer text;
};

/* Touches no file. */
void checkpoint_init(struct checkpoint *checkpoint, const char *path);
void checkpoint_free(struct checkpoint *checkpoint);

/* Reads the state, changing nothing and taking no lock. A missing file is a first run.
 * `source` is an identity that outlives the checkpoint. The positions go to `taker`. */
int checkpoint_read(struct checkpoint *checkpoint, const char *source, struct position_taker taker,
                    struct error *error);

/* Locks and reads, for a run that will commit. */
int checkpoint_open(struct checkpoint *checkpoint, const char *source, struct position_taker taker,
                    struct error *error);

/* Forgets every position and id, and starts with those of `first`. Creates no document. */
int checkpoint_reset(struct checkpoint *checkpoint, const struct bookmark *first,
                     struct error *error);

/* Writes the document anew, with all that the journal held. */
int checkpoint_fold(struct checkpoint *checkpoint, struct error *error);

/* When the document should catch up with the journal, if that is cheap; else MS_NEVER. */
int64_t checkpoint_fold_due(const struct checkpoint *checkpoint);

/* Returns once the change outlasts a power cut. See `state_apply`. With nothing in either, there is
 * no commit. */
int checkpoint_commit(struct checkpoint *checkpoint, const struct bookmark *change,
                      struct bytes confirmed, struct error *error);

/* Leaves the document alone, whole. Only when nothing is pending. */
int checkpoint_close(struct checkpoint *checkpoint, struct error *error);

#endif
