/* What the parts of the Pub/Sub Lite source share, and the operations that each gives the log. */
#ifndef SOURCE_PUBSUBLITE_CLIENT_H
#define SOURCE_PUBSUBLITE_CLIENT_H

#include "source/google/service.h"
#include "source/log.h"
#include "source/pubsublite/lite.pb-c.h"

#define LITE_PATH(method) "/google.cloud.pubsublite.v1." method
#define LITE_ROLE "roles/pubsublite.subscriber"

/* Ids of partitions come from the server, and each costs memory. */
enum { LITE_MOST_PARTITIONS = 100000 };

/* Our calls for one partition. */
struct lite_link {
    struct log_partition *partition;
    struct google_call reading, committing;
    int64_t heard_at_ms; /* by `reading` */
    bool awaits_commit;
    bool assigned;
};

struct lite {
    struct source source;
    const struct request *request;
    struct feed *feed;
    struct google_service service;
    struct log *log;

    char *subscription, *topic; /* whole names; the topic is nullptr until it is known */
    bool topic_checked;
    bool by_event_time;
    bool shares; /* -X partitions=assigned */

    int displacements; /* by another reader, counted until `rivalry_ends_ms` */
    int64_t rivalry_ends_ms;

    struct table links;       /* int64_t id: struct lite_link */
    struct table_entry *turn; /* the link that is read from next */
    struct buffer attributes;
    struct google_call assigning;
};

static inline int64_t lite_offset(const Lite__Cursor *cursor)
{
    return cursor ? cursor->offset : NO_OFFSET;
}

/* For connecting in an operation that has no deadline of its own. */
static inline struct deadline lite_deadline(const struct lite *lite)
{
    return feed_deadline(lite->feed, clock_after(lite->request->timeout_ms));
}

/* reading.c */
struct lite_link *lite_link(struct lite *lite, struct log_partition *partition);
int lite_start(void *client, struct log_partition *partition, struct error *error);
void lite_stop(void *client, struct log_partition *partition);
int lite_poll(void *client, struct deadline until, struct error *error);

/* Opens a stream at `offset`, or at the committed cursor if that is NO_OFFSET. */
int lite_subscribe(struct lite *lite, struct google_call *call, int64_t partition, int64_t offset,
                   struct deadline deadline, struct error *error);

/* True if a seek has ended the link's reading. */
bool lite_was_reset(const struct lite_link *link);

/* inquiry.c */
int lite_list(void *client, struct deadline deadline, struct error *error);
int lite_measure(void *client, struct log_set set, struct deadline deadline, struct error *error);
int lite_locate(void *client, struct log_set set, int64_t time, struct deadline deadline,
                struct error *error);
int lite_fetch_cursors(void *client, struct log_set set, struct deadline deadline,
                       struct error *error);
int lite_is_drained(void *client, struct log_partition *partition, int64_t end, bool *drained,
                    struct deadline deadline, struct error *error);

/* commit.c */
int lite_commit(void *client, struct log_set set, struct deadline deadline, struct error *error);

/* assignment.c. Joins the readers of the subscription if need be, and follows the server's word.
 * Returns 1 if there was any. */
int lite_follow_assignment(struct lite *lite, struct error *error);

#endif
