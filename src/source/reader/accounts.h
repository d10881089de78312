/* The place of every file or blob that was read: by this run, or by those before it. */
#ifndef SOURCE_READER_ACCOUNTS_H
#define SOURCE_READER_ACCOUNTS_H

#include "source/reader/reader.h"

/* A file that has not changed for this long is taken to be no longer in the midst of a write. */
enum { QUIET_MS = 60 * 1000 };

/* Until every file that was there at the first run has the position that --tail or --from latest
 * gives it, the checkpoint holds the number of messages under this name, which no file has. */
#define UNSETTLED_TAIL BYTES(".tail")

/* It never moves. Its name is the one that the file had when first seen, and stays through renames,
 * so that rotation needs no change to the checkpoint and cannot be caught half done. */
struct account {
    struct lookup_link by_id;
    struct place place;
    bool corrupt;  /* its position in the checkpoint */
    bool seen;     /* since the last sweep */
    bool given_up; /* on this edition, by this run */
    bool reported; /* its damage, by this run */
};

struct accounts {
    const struct request *request;
    struct feed *feed;
    struct table by_name; /* name: struct account */
    struct lookup by_id;  /* the last account to have had each */
    struct account *last; /* to be found: a walk meets files in the order of the run before */
    bool unsettled;       /* --tail or --from latest has yet to place the files that are there */
};

/* Enters one position of the checkpoint in the table for `request->accounts`. */
void accounts_recall(struct table *by_name, struct bytes name, const struct position *position);

/* Takes over `request->accounts`. Close it in either case. */
int accounts_open(struct accounts *accounts, const struct request *request, struct feed *feed,
                  struct error *error);
void accounts_close(struct accounts *accounts);

/* False if no file will be looked at again, by this run or a later one. */
bool accounts_are_kept(const struct accounts *accounts);

/* How to take the end of a file that was last written at that time. */
enum ending accounts_ending(const struct accounts *accounts, int64_t modified);

/* The account that is most likely the file's, or NULL. It counts as seen. */
struct account *accounts_find(struct accounts *accounts, struct bytes name, struct edition edition);

/* True if that edition need not be opened. `account` may be NULL. */
bool account_is_current(const struct account *account, struct edition edition);

/* The file's account, with the place to read from: where it was left if the input still holds what
 * was read, and otherwise the start. With no input, the start. `*continues` says which. */
struct account *accounts_claim(struct accounts *accounts, struct bytes name, struct edition edition,
                               struct input *input, bool *continues, struct error *error);

/* This run will not try that edition of a claimed file again. Its place stays as it is. */
void accounts_give_up(struct accounts *accounts, struct bytes name, struct edition edition);

/* Frees the account, and leaves the checkpoint as it is. */
void accounts_forget(struct accounts *accounts, struct account *account);

/* The name for parcels: absent without a checkpoint. */
struct bytes accounts_stream(const struct accounts *accounts, const struct account *account);

/* Has the checkpoint move to the account's place, once all before it is delivered. */
int accounts_record(struct accounts *accounts, const struct account *account, struct error *error);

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
