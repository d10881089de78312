/* When to try a connection again, and when to give up.
 *
 *     struct retry retry = retry_begin(request, feed);
 *     while (connect_and_read(&retry, error) < 0)
 *         if (retry_after(&retry, error) < 0)
 *             return -1;
 */
#ifndef SOURCE_RETRY_H
#define SOURCE_RETRY_H

#include "source/source.h"

struct retry {
    const struct request *request;
    struct feed *feed;
    int64_t give_up_at;
    int64_t connected_at;
    uint64_t added; /* parcels, when it connected */
    int64_t delay_ms;
    bool connected;
    bool reads_stored;  /* the caller sets this if being connected is not listening */
    struct error cause; /* of the outage */
    bool has_failed;    /* so `cause` is a real one */
};

struct retry retry_begin(const struct request *request, struct feed *feed);

/* For one attempt, or for one exchange with a server that is connected. */
struct deadline retry_deadline(const struct retry *retry);

/* The server answered and let us in. Calls `feed_listen`, unless it `reads_stored`. */
void retry_connected(struct retry *retry);

/* Takes the failure of an attempt or a connection. After a transient one it flushes, sleeps with
 * backoff and returns 0, until --timeout has passed (never under -F, once connected). Otherwise it
 * returns -1 with the error to report: STATUS_UNREACHABLE if the run stopped during an outage. */
int retry_after(struct retry *retry, struct error *error);

#endif
