/* The place of every file or blob that was read: by this run, or by those before it. */
#ifndef SOURCE_READER_ACCOUNTS_H
#define SOURCE_READER_ACCOUNTS_H

#include "source/reader/account.h"
#include "source/reader/reader.h"

/* A file that has not changed for this long is taken to be no longer in the midst of a write. */
enum { QUIET_MS = 60 * 1000 };

/* Until every file that was there at the first run has the position that --tail or --from latest
 * gives it, the checkpoint holds the number of messages under this name, which no file has. */
#define UNSETTLED_TAIL BYTES(".tail")

/* Looks at files that this run may not have been asked to read. */
struct witness {
    bool (*is_there)(const char *name, int64_t id);

    /* Whether the file at `name` can be the one that had its id at `before`. Ids repeat across
     * volumes, and within some that are shared. */
    bool (*may_be_same)(const char *name, const char *before, int64_t id);
};

/* An account has the name that its file had when first seen. That stays through renames, so that
 * rotation needs no change to the checkpoint and cannot be caught half done.
 *
 * One at a time is in hand. A pointer to it, and its name, last until another is looked for. */
struct accounts {
    const struct request *request;
    struct feed *feed;
    const struct witness *witness;
    struct archive *archive; /* an entry is marked if its file was seen since the last sweep */
    struct account in_hand;
    struct buffer name;
    bool is_claimed; /* the one in hand is newer than the archive */
    bool unsettled;  /* --tail or --from latest has yet to place the files that are there */
};

/* Enters one position of the checkpoint in `request->accounts`. */
void accounts_recall(struct archive *archive, struct bytes name, const struct position *position);

/* Close it in either case. `witness` is nullptr where editions have no ids. */
int accounts_open(struct accounts *accounts, const struct request *request, struct feed *feed,
                  const struct witness *witness, struct error *error);
void accounts_close(struct accounts *accounts);

bool accounts_are_empty(const struct accounts *accounts);

/* False if no file will be looked at again, by this run or a later one. */
bool accounts_are_kept(const struct accounts *accounts);

/* How to take the end of a file that was last written at that time. */
enum ending accounts_ending(const struct accounts *accounts, int64_t modified);

/* The account that is most likely the file's, or nullptr. It counts as seen. */
const struct account *accounts_find(struct accounts *accounts, struct bytes name,
                                    struct edition edition);

/* True if that edition need not be opened. `account` may be nullptr. */
bool account_is_current(const struct account *account, struct edition edition);

/* The file's account, with the place to read from: where it was left if the input still holds what
 * was read, and otherwise the start. With no input, the start. `*continues` says which. */
struct account *accounts_claim(struct accounts *accounts, struct bytes name, struct edition edition,
                               struct input *input, bool *continues, struct error *error);

/* This run will not try that edition of a claimed file again. Its place stays as it is. */
void accounts_give_up(struct accounts *accounts, struct bytes name, struct edition edition);

/* Of the account in hand. */
static inline struct bytes accounts_name(const struct accounts *accounts)
{
    return buffer_view(&accounts->name);
}

/* The same for parcels: absent without a checkpoint. */
struct bytes accounts_stream(const struct accounts *accounts);

/* Drops the account in hand, and leaves the checkpoint as it is. */
void accounts_forget(struct accounts *accounts);

/* Has the checkpoint move to the place in hand, once all before that is delivered. */
int accounts_record(struct accounts *accounts, struct error *error);

/* Says that every file has been placed: one that comes from now on is read whole. */
int accounts_settle(struct accounts *accounts, struct error *error);

/* Reads the input to its end, with a reader that stands at the account's place, and records that.
 * Damage is reported through the notes, and is no failure. `account` is nullptr if none is kept. */
int accounts_read(struct accounts *accounts, struct account *account, struct reader *reader,
                  struct input *input, enum ending ending, struct error *error);

/* Adds the --status record of a file. An unknown `end` is NO_OFFSET. */
int accounts_add_status(struct accounts *accounts, const struct subject *subject, int64_t position,
                        int64_t end, struct error *error);

/* After a complete search: settles, and forgets the files that have been missing for a month, so
 * that the checkpoint does not grow for ever. */
int accounts_sweep(struct accounts *accounts, struct error *error);

#endif
