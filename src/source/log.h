/* What partitioned logs share: where to start, where to end, what to commit, when to reconnect.
 *
 * The log owns the loop. A source gives it a table of protocol operations, and reports what
 * arrives with `log_add`. All of it runs on the source's thread:
 *
 *   connect, list, measure, [fetch_cursors], [locate]; start each partition that has more
 *   poll, again and again; between polls any operation but connect may be called
 *   disconnect, and after a transient failure begin again from the last message added
 */
#ifndef SOURCE_LOG_H
#define SOURCE_LOG_H

#include "source/source.h"

struct log;

/* It stays at one address until `log_free`. Offsets that are not known are NO_OFFSET. */
struct log_partition {
    int64_t id;
    int64_t next; /* the offset to read from; only the log changes it */
    void *link;   /* the source's own; nullptr at first */

    /* Answers that the operations fill in. */
    int64_t first;   /* of the oldest message kept; `end` if there is none */
    int64_t end;     /* one past the newest message; 0 if there never was one */
    int64_t cursor;  /* the broker-side cursor */
    int64_t located; /* see `locate` */

    int64_t delivered; /* what `commit` is to store: one past the last message delivered */
};

/* Never empty. */
struct log_set {
    struct log_partition **items;
    size_t count;
};

/* An operation with a deadline blocks until it has its answer. It may go on serving the connection
 * meanwhile, `log_add` included. ERROR_TRANSIENT from any of them leads to a new connection, where
 * positions are checked again: return that too when the server refuses a position. */
struct log_protocol {
    int (*connect)(void *client, struct deadline deadline, struct error *error);

    /* Follows every `connect`, even a failed one. Ends all reading, without calls to `stop`. */
    void (*disconnect)(void *client);

    /* Calls `log_describe`, and `log_found` for every partition. */
    int (*list)(void *client, struct deadline deadline, struct error *error);

    /* Sets `first` and `end`. */
    int (*measure)(void *client, struct log_set set, struct deadline deadline, struct error *error);

    /* Sets `located` to the first message whose time is `time` or later, or to NO_OFFSET if there
     * is none. Too early an answer is harmless. The partitions are measured, not empty and not
     * started, so a source that can only filter may attach, take one message and detach. */
    int (*locate)(void *client, struct log_set set, int64_t time, struct deadline deadline,
                  struct error *error);

    /* Asks for the messages from `next` on, which may be `end`. It need not wait for an answer. */
    int (*start)(void *client, struct log_partition *partition, struct error *error);

    /* Undoes `start`. From here on the source passes on nothing that was asked for before. */
    void (*stop)(void *client, struct log_partition *partition);

    /* Serves the connection, and calls `log_add` for what has arrived. If that is nothing, it
     * calls `log_flush` and waits until something does, `until.at_ms` comes or `until.cancel_fd`
     * is readable, none of which is a failure. It asks for more only while `log_has_room`. */
    int (*poll)(void *client, struct deadline until, struct error *error);

    /* For logs with a broker-side cursor, else nullptr. The first sets `cursor`. The second stores
     * `delivered` there; it returns 1 if the server puts that off during a rebalance. */
    int (*fetch_cursors)(void *client, struct log_set set, struct deadline deadline,
                         struct error *error);
    int (*commit)(void *client, struct log_set set, struct deadline deadline, struct error *error);

    /* May be nullptr. For a partition that fell silent short of `end`: sets `*drained` if no
     * message lies from `next` up to that. */
    int (*is_drained)(void *client, struct log_partition *partition, int64_t end, bool *drained,
                      struct deadline deadline, struct error *error);
};

constexpr uint64_t ANY_DISORDER = UINT64_MAX;

struct log_traits {
    bool starts_at_cursor; /* also without --consume */
    bool skips_expired;    /* the server passes over expired messages without a word */
    bool assigned;         /* the server says which partitions to read: see `log_assign` */
    uint64_t disorder;     /* by how much a message's time may lie before an earlier message's */
};

/* For the source's `open`, `free`, `run` and `status`. `client` is handed to the operations. */
struct log *log_new(const struct request *request, const struct log_protocol *protocol,
                    void *client, struct log_traits traits);
void log_free(struct log *log);
int log_run(struct log *log, struct feed *feed, struct error *error);
int log_status(struct log *log, struct feed *feed, struct error *error);

/* `name` is the `source` of the messages. `stamp` is text that changes when the log is deleted and
 * made again, or nullptr. Both are copied. */
void log_describe(struct log *log, const char *name, const char *stamp);
void log_found(struct log *log, int64_t id);

/* nullptr if it was not found, or -p leaves it out. */
struct log_partition *log_partition(const struct log *log, int64_t id);

/* Takes each message, in order; `time` is what --from and --until compare with. nullptr if it is
 * not wanted. Otherwise the parcel has its source, partition, offset, time and position, and the
 * caller fills in the rest with bytes that belong to `log_batch`. */
struct parcel *log_add(struct log *log, struct log_partition *partition, int64_t offset,
                       int64_t time);
struct batch *log_batch(struct log *log);
void log_flush(struct log *log);

/* Every message before `offset` has been passed to `log_add`. */
void log_reached(struct log *log, struct log_partition *partition, int64_t offset);

/* False while the bound on memory is reached, and once the run wants no more. */
bool log_has_room(struct log *log);

/* One partition's share of a prefetch window for all that are being read; 1 at least. */
size_t log_share(const struct log *log, size_t window);

/* Somebody moved the broker-side cursor. Commits that are still due are dropped, and the partition
 * is stopped and started again: where it was under -c, else at that cursor. Stderr says which. */
void log_cursor_moved(struct log *log, struct log_partition *partition);

/* For `assigned` logs, from `poll`. A rebalance revokes and assigns partitions, and then calls
 * `log_rebalanced`. The source starts and stops reading only when the log says so. A connection
 * begins with nothing assigned. */
void log_assign(struct log *log, int64_t id);
void log_rebalanced(struct log *log);

/* Stops the partitions, gives their pending output a little time to be delivered, and commits what
 * was. Later deliveries are not committed. */
int log_revoke(struct log *log, struct log_set set, struct error *error);

#endif
