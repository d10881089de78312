/* Requests to one of the service's nodes, $cbs or $management, and their replies. */
#ifndef SOURCE_EVENTHUBS_NODE_H
#define SOURCE_EVENTHUBS_NODE_H

#include "source/eventhubs/amqp.h"
#include "source/eventhubs/value.h"

struct node_property {
    const char *name;
    const char *value; /* nullptr leaves it out */
};

/* Takes the body of a reply that reports success. */
typedef int node_listener(void *context, const struct amqp_value *body, struct error *error);

/* Set `address` and zero the rest. Its links attach when they are needed, and end with the
 * connection. */
struct node {
    const char *address;
    struct amqp_link requests, replies;
    size_t pending;
    uint64_t serial;
    node_listener *listener;
    void *context;
};

/* The last property has a nullptr name. */
void node_ask(struct node *node, struct amqp *amqp, const struct node_property *properties,
              const char *body);

/* Serves the connection until every request has its reply. `listener` may be nullptr. */
int node_await(struct node *node, struct amqp *amqp, node_listener *listener, void *context,
               struct deadline deadline, struct error *error);

#endif
