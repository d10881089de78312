#include "source/stomp/dialect.h"

/* Artemis gives back the window of only the one message that an ACK names, so cumulative ones would
 * starve it. It also serves a topic subscription from a queue that has the same address. */
static const struct dialect dialects[] = {
    {BROKER_ACTIVEMQ, "ActiveMQ", .browses = true, .selects = true, .stable_ids = true,
     .cumulative_acks = true, .topics_apart = true},
    {BROKER_ARTEMIS, "Artemis", .selects = true},
    {BROKER_RABBITMQ, "RabbitMQ", .cumulative_acks = true, .topics_apart = true},
    {BROKER_OTHER, "this broker", .browses = false},
};

const struct dialect *dialect_find(struct bytes server)
{
    if (server.size && memmem(server.data, server.size, "Artemis", strlen("Artemis")))
        return &dialects[BROKER_ARTEMIS];
    if (bytes_start_with(server, BYTES("ActiveMQ/")))
        return &dialects[BROKER_ACTIVEMQ];
    return &dialects[bytes_start_with(server, BYTES("RabbitMQ")) ? BROKER_RABBITMQ : BROKER_OTHER];
}

/* ActiveMQ reads these as more destinations, of any kind. */
static bool hides_destination(const struct stomp_plan *plan)
{
    for (size_t i = 0; i < plan->name_count; i++)
        if (strchr(plan->names[i], ',') || strstr(plan->names[i], "://"))
            return true;
    return false;
}

static const char *judge(const struct dialect *dialect, const struct stomp_plan *plan)
{
    const struct request *request = plan->request;
    const bool is_activemq = dialect->broker == BROKER_ACTIVEMQ;
    const bool looks = !request->consume && !request->status && !plan->topic;

    if (looks && !dialect->browses && !plan->hold)
        return "cannot browse a queue over STOMP; use --consume, or -X peek=hold if it is all "
               "right "
               "that held messages count as redelivered and may be dead-lettered";
    if (looks && dialect->browses && plan->prefetch)
        return "is browsed, which -X prefetch does not limit; use -n";
    if (plan->selector && !dialect->selects)
        return "would ignore -X selector and send every message; use -w";
    if (plan->convert && !is_activemq)
        return "cannot convert messages; leave out -X convert";
    if (plan->vhost && (is_activemq || dialect->broker == BROKER_ARTEMIS))
        return "has no virtual hosts; leave out -X vhost";
    if (settings_is(&request->settings, "missing", "fail") && !is_activemq &&
        dialect->broker != BROKER_RABBITMQ)
        return "does not tell whether a queue exists; leave out -X missing";
    if (dialect->broker == BROKER_ARTEMIS && settings_is(&request->settings, "ack", "cumulative"))
        return "stops sending under cumulative acknowledgement; leave out -X ack";
    if (dialect->broker == BROKER_OTHER && (plan->durable || plan->prefetch))
        return "is of no known kind, so -X durable and -X prefetch cannot be put to it";
    if (is_activemq && hides_destination(plan))
        return "allows no ',' or '://' within a name";
    return nullptr;
}

int dialect_check(const struct dialect *dialect, const struct stomp_plan *plan, struct error *error)
{
    const char *refusal = judge(dialect, plan);

    return refusal ? error_set(error, STATUS_USAGE, "%s %s", dialect->name, refusal) : 0;
}

/* Artemis reads a map as if it were text, which gives a scrap that begins with NUL. It puts the
 * length of text after the id, and that of bytes before it. */
bool dialect_may_hide_content(const struct dialect *dialect, const struct stomp_frame *message)
{
    const uint8_t *length = message->known[HEADER_CONTENT_LENGTH].data;
    const uint8_t *id = message->known[HEADER_MESSAGE_ID].data;
    const bool is_artemis = dialect->broker == BROKER_ARTEMIS;

    if (!message->body.size)
        return !length && (is_artemis || dialect->broker == BROKER_ACTIVEMQ);
    return is_artemis && message->body.data[0] == '\0' && length && id && length > id;
}

static void add_destination(struct buffer *out, const char *prefix, const char *name)
{
    frame_add(out, "destination", prefix);
    frame_escape(out, bytes_of(name));
}

static void describe_activemq(const struct stomp_plan *plan, struct stomp_window window,
                              struct buffer *out)
{
    if (window.messages)
        frame_add_number(out, "activemq.prefetchSize", window.messages);
    frame_add(out, "activemq.subscriptionName", plan->durable);
    frame_add(out, "transformation", plan->convert ? "jms-json" : nullptr);
}

/* Prefixes mean something only if the broker is set up for them; the routing type always does. */
static void describe_artemis(const struct stomp_plan *plan, const char *name,
                             struct stomp_window window, struct buffer *out)
{
    add_destination(out, "", name);
    frame_add(out, "subscription-type", plan->topic ? "MULTICAST" : "ANYCAST");
    frame_add_number(out, "consumer-window-size",
                     window.messages == 0   ? -1
                     : window.messages == 1 ? 0
                                            : window.bytes);
    frame_add(out, "durable-subscription-name", plan->durable);
}

/* /queue/ declares the queue, and fails on one of another type; /amq/queue/ takes it as it is. */
static void describe_rabbitmq(const struct stomp_plan *plan, const char *name,
                              struct stomp_window window, bool declare, struct buffer *out)
{
    frame_add(out, "destination", plan->topic ? "/topic/" : declare ? "/queue/" : "/amq/queue/");
    for (const char *letter = name; *letter; letter++)
        frame_escape(out, *letter == '/' ? BYTES("%2F") : bytes_at(letter, 1));
    if (window.messages)
        frame_add_number(out, "prefetch-count", window.messages);
    if (plan->durable) {
        frame_add(out, "x-queue-name", plan->durable);
        frame_add(out, "durable", "true");
        frame_add(out, "auto-delete", "false");
    }
}

void dialect_describe(const struct dialect *dialect, const struct stomp_plan *plan,
                      const char *name, struct stomp_window window, bool declare,
                      struct buffer *out)
{
    if (dialect->broker == BROKER_ARTEMIS)
        describe_artemis(plan, name, window, out);
    else if (dialect->broker == BROKER_RABBITMQ)
        describe_rabbitmq(plan, name, window, declare, out);
    else
        add_destination(out, plan->topic ? "/topic/" : "/queue/", name);
    if (dialect->broker == BROKER_ACTIVEMQ)
        describe_activemq(plan, window, out);
}
