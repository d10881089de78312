#include "source/eventhubs/node.h"

#include "deferred/proton.h"
#include "source/eventhubs/condition.h"
#include "source/eventhubs/sections.h"

#include <inttypes.h>
#include <stdlib.h>

/* The service spells these in two ways. */
static struct amqp_value find_either(const struct sections *reply, const char *name,
                                     const char *other)
{
    const struct amqp_value value = amqp_find(&reply->application, name);

    return value.code ? value : amqp_find(&reply->application, other);
}

static int take_reply(void *owner, struct bytes message, struct error *error)
{
    struct node *node = owner;
    struct sections reply;

    if (!sections_read(message, &reply) || node->pending == 0)
        return error_transient(error, "%s sent a reply that makes no sense", node->address);
    node->pending--;

    const struct amqp_value status = find_either(&reply, "status-code", "statusCode");
    const int64_t code = amqp_integer(&status, 0);
    if (code / 100 == 2)
        return node->listener ? node->listener(node->context, &reply.first, error) : 0;

    const struct amqp_value condition = find_either(&reply, "error-condition", "errorCondition");
    const struct amqp_value words = find_either(&reply, "status-description", "statusDescription");
    return condition_explain(amqp_text(&condition), code, amqp_text(&words), error);
}

/* The service ends links that lie idle, which is no reason to stop reading. */
static int end_links(void *owner, pn_condition_t *, struct error *)
{
    struct node *node = owner;

    amqp_detach(&node->requests);
    amqp_detach(&node->replies);
    return node->pending ? -1 : 0;
}

static void attach(struct node *node, struct amqp *amqp)
{
    node->requests = node->replies = (struct amqp_link){node, take_reply, end_links, nullptr, {}};
    node->pending = 0;
    amqp_attach_receiver(amqp, &node->replies, node->address);
    amqp_attach_sender(&node->requests, &node->replies, node->address);
}

static void put_string(pn_data_t *data, const char *text)
{
    pn_data_put_string(data, pn_bytes(strlen(text), text));
}

static void put_properties(pn_data_t *data, const struct node_property *properties)
{
    pn_data_put_map(data);
    pn_data_enter(data);
    for (; properties->name; properties++) {
        if (properties->value) {
            put_string(data, properties->name);
            put_string(data, properties->value);
        }
    }
    pn_data_exit(data);
}

void node_ask(struct node *node, struct amqp *amqp, const struct node_property *properties,
              const char *body)
{
    if (!node->requests.handle)
        attach(node, amqp);

    pn_message_t *message = pn_message();
    pn_rwbytes_t encoded = {};
    char *id = string_format("%s-%" PRIu64, pn_link_name(node->requests.handle), node->serial++);

    pn_message_set_id(message, (pn_msgid_t){PN_STRING, {.as_bytes = pn_bytes(strlen(id), id)}});
    pn_message_set_reply_to(message, pn_link_name(node->replies.handle));
    put_properties(pn_message_properties(message), properties);
    put_string(pn_message_body(message), body);

    const ssize_t size = pn_message_encode2(message, &encoded);
    amqp_send(&node->requests, bytes_at(encoded.start, (size_t)MAX(size, 0)));
    pn_link_flow(node->replies.handle, 1);
    node->pending++;
    free(encoded.start);
    free(id);
    pn_message_free(message);
}

int node_await(struct node *node, struct amqp *amqp, node_listener *listener, void *context,
               struct deadline deadline, struct error *error)
{
    node->listener = listener;
    node->context = context;
    while (node->pending)
        if (amqp_step(amqp, deadline, error) < 0)
            return -1;
    return 0;
}
