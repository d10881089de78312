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

/* An account has the name that its file had when first seen. That stays through renames, so that
 * rotation needs no change to the checkpoint and cannot be caught half done.
 *
 * One at a time is in hand. A pointer to it, and its name, last until another is looked for. */
struct accounts {
    const struct request *request;
    struct feed *feed;
    struct archive *archive; /* an entry is marked if its file was seen since the last sweep */
    struct account in_hand;
    struct buffer name;
    bool is_claimed; /* the one in hand is newer than the archive */
    bool unsettled;  /* --tail or --from latest has yet to place the files that are there */
};

/* Enters one position of the checkpoint in `request->accounts`. */
void accounts_recall(struct archive *archive, struct bytes name, const struct position *position);

/* Close it in either case. */
int accounts_open(struct accounts *accounts, const struct request *request, struct feed *feed,
                  struct error *error);
void accounts_close(struct accounts *accounts);

bool accounts_are_empty(const struct accounts *accounts);

/* False if no file will be looked at again, by this run or a later one. */
bool accounts_are_kept(const struct accounts *accounts);

/* How to take the end of a file that was last written at that time. */
enum ending accounts_ending(const struct accounts *accounts, int64_t modified);

/* The account that is most likely the file's, or NULL. It counts as seen. */
const struct account *accounts_find(struct accounts *accounts, struct bytes name,
                                    struct edition edition);

/* True if that edition need not be opened. `account` may be NULL. */
bool account_is_current(const struct account *account, struct edition edition);

/* The file's account, with the place to read from: where it was left if the input still holds what
 * was read, and otherwise the start. With no input, the start. `*continues` says which. */
struct account *accounts_claim(struct accounts *accounts, struct bytes name, struct edition edition,
                               struct input *input, bool *continues, struct error *error);

/* This run will not try that edition of a claimed file again. Its place stays as it is. */
void accounts_give_up(struct accounts *accounts, struct bytes name, struct edition edition);

/* These three are about the claimed account. To forget it leaves the checkpoint as it is. */
void accounts_forget(struct accounts *accounts);

/* Its name for parcels: absent without a checkpoint. */
struct bytes accounts_stream(const struct accounts *accounts);

/* Has the checkpoint move to its place, once all before that is delivered. */
int accounts_record(struct accounts *accounts, struct error *error);

/* Says that every file has been placed: one that comes from now on is read whole. */
int accounts_settle(struct accounts *accounts, struct error *error);

/* Reads the input to its end, with a reader that stands at the account's place, and records that.
 * Damage is reported through the notes, and is no failure. `account` is NULL if none is kept. */
int accounts_read(struct accounts *accounts, struct account *account, struct reader *reader,
                  struct input *input, enum ending ending, struct error *error);

/* Adds the --status record of a file. An unknown `end` is NO_OFFSET. */
int accounts_add_status(struct accounts *accounts, const struct subject *subject, int64_t position,
                        int64_t end, struct error *error);

/* True if the file with this name and id is there, although this run was not asked to read it. */
typedef bool accounts_witness(const char *name, int64_t id);

/* After a complete search: settles, and forgets the files that have been missing for a month, so
 * that the checkpoint does not grow for ever. `is_there` may be NULL. */
int accounts_sweep(struct accounts *accounts, accounts_witness *is_there, struct error *error);

#endif
