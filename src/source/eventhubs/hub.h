/* A connection to one hub that keeps itself authorised, and the questions that the hub answers. */
#ifndef SOURCE_EVENTHUBS_HUB_H
#define SOURCE_EVENTHUBS_HUB_H

#include "auth/azure.h"
#include "source/eventhubs/address.h"
#include "source/eventhubs/node.h"

struct hub {
    const struct request *request;
    struct azure azure;
    struct address named;      /* what the user asked for */
    struct address redirected; /* where an IoT Hub sent us */
    int64_t forgive_at_ms;     /* from then on, one refusal of the credentials earns another try */

    /* While connected. */
    const struct address *address; /* one of those two */
    struct amqp *amqp;
    char *audience;
    char *group_path;         /* HUB/ConsumerGroups/GROUP */
    int64_t authorised_until; /* the expiry of the token that the server holds */
    struct node cbs, management;
};

/* Checks the request and reaches no server. Close it in either case. */
int hub_open(struct hub *hub, const struct request *request, struct error *error);
void hub_close(struct hub *hub);

/* Disconnect in either case. */
int hub_connect(struct hub *hub, struct deadline deadline, struct error *error);
void hub_disconnect(struct hub *hub);

/* Gives the server a new token if one is due; see `token_due_ms`. Cheap otherwise. */
int hub_authorise(struct hub *hub, struct deadline deadline, struct error *error);

/* Asks about a partition, or about the hub if that is nullptr. See `node_await` for the replies. */
void hub_ask(struct hub *hub, const char *partition);

/* Takes any failure, makes it fit to show, and decides whether new credentials may cure it.
 * Returns -1. */
int hub_fail(struct hub *hub, struct deadline deadline, struct error *error);

#endif
