/* A Subscribe stream for each partition.
 *
 * Each must be granted tokens for the largest message or it could stall, so tokens cannot bound the
 * memory of many partitions. The streams' windows do that, and tokens are refunded at once. */
#include "source/google/fields.h"
#include "source/google/name.h"
#include "source/pubsublite/client.h"

enum {
    MESSAGE_TOKENS = 20000,
    BYTE_TOKENS = 11 * MIB,
    ALL_WINDOWS = 4 * MIB,
    /* A look yields to a reader that has taken its partitions back this often in so long. */
    MOST_DISPLACEMENTS = 3,
    RIVALRY_MS = 60 * 1000,
};

static const struct google_method subscribe = {LITE_PATH("SubscriberService/Subscribe"),
                                               &lite__subscribe_response__descriptor,
                                               "subscription", LITE_ROLE, .streams = true};

struct lite_link *lite_link(struct lite *lite, struct log_partition *partition)
{
    struct lite_link *link =
        table_put(&lite->links, bytes_at(&partition->id, sizeof partition->id), nullptr);

    link->partition = partition;
    return link;
}

int lite_subscribe(struct lite *lite, struct google_call *call, int64_t partition, int64_t offset,
                   struct deadline deadline, struct error *error)
{
    Lite__Cursor cursor = LITE__CURSOR__INIT;
    Lite__Location location = LITE__LOCATION__INIT;
    Lite__Opening opening = LITE__OPENING__INIT;
    Lite__SubscribeRequest request = LITE__SUBSCRIBE_REQUEST__INIT;

    cursor.offset = offset;
    if (offset == NO_OFFSET)
        location.named_target = LITE__LOCATION__TARGET__COMMITTED_CURSOR;
    else
        location.cursor = &cursor;
    opening.subscription = lite->subscription;
    opening.partition = partition;
    opening.initial_location = &location;
    request.initial = &opening;
    google_cancel(call);
    *call = google_call_of(&subscribe, lite->subscription, partition);
    return google_start(&lite->service, call, &request.base, deadline, error);
}

int lite_start(void *client, struct log_partition *partition, struct error *error)
{
    struct lite *lite = client;
    struct lite_link *link = lite_link(lite, partition);

    link->heard_at_ms = clock_ms();
    return lite_subscribe(lite, &link->reading, partition->id, partition->next, lite_deadline(lite),
                          error);
}

void lite_stop(void *client, struct log_partition *partition)
{
    google_cancel(&lite_link(client, partition)->reading);
}

static bool ended_because(const struct lite_link *link, const char *reason)
{
    const struct grpc_status *ending =
        link->reading.grpc ? grpc_ending(link->reading.grpc) : nullptr;

    return ending && grpc_status_has_reason(ending, reason);
}

bool lite_was_reset(const struct lite_link *link)
{
    return ended_because(link, "RESET");
}

static void grant(struct lite *lite, struct lite_link *link, int64_t messages, int64_t bytes)
{
    Lite__FlowControl tokens = LITE__FLOW_CONTROL__INIT;
    Lite__SubscribeRequest request = LITE__SUBSCRIBE_REQUEST__INIT;

    tokens.allowed_messages = messages;
    tokens.allowed_bytes = bytes;
    request.flow_control = &tokens;
    grpc_send(link->reading.grpc, &request.base);
    grpc_set_window(link->reading.grpc, log_share(lite->log, ALL_WINDOWS));
}

static void copy_attributes(struct lite *lite, const Lite__Message *from, struct message *message,
                            struct arena *arena)
{
    for (size_t i = 0; i < from->n_attributes; i++) {
        const Lite__Values *values = from->attributes[i]->value;

        google_add_attribute(&lite->attributes, protobuf_bytes(from->attributes[i]->key),
                             values ? values->values : nullptr, values ? values->n_values : 0);
    }
    google_set_headers(message, &lite->attributes, arena);
}

static void add_message(struct lite *lite, struct log_partition *partition,
                        const Lite__SequencedMessage *sequenced)
{
    static const Lite__Message empty = LITE__MESSAGE__INIT;
    const Lite__Message *from = sequenced->message ? sequenced->message : &empty;
    const int64_t published = google_time(sequenced->publish_time);
    const int64_t happened = google_time(from->event_time);
    struct parcel *parcel = log_add(lite->log, partition, sequenced->cursor->offset,
                                    lite->by_event_time && from->event_time ? happened : published);

    if (!parcel)
        return;

    struct message *message = &parcel->message;
    struct arena *arena = &log_batch(lite->log)->arena;
    message->time = published;
    message->event_time = happened;
    message->body = arena_copy(arena, protobuf_bytes(from->data));
    if (from->key.len)
        message->key = arena_copy(arena, protobuf_bytes(from->key));
    if (from->n_attributes)
        copy_attributes(lite, from, message, arena);
}

static int add_messages(struct lite *lite, struct lite_link *link, const Lite__Messages *reply,
                        struct error *error)
{
    int64_t bytes = 0;

    for (size_t i = 0; i < reply->n_messages; i++) {
        const Lite__SequencedMessage *message = reply->messages[i];
        const int64_t offset = lite_offset(message->cursor);

        if (offset < 0 || offset == INT64_MAX || (uint64_t)message->size_bytes > BYTE_TOKENS)
            return error_set(error, STATUS_FAILED,
                             "%s: the server sent a message with no valid offset or size",
                             lite->subscription);
        add_message(lite, link->partition, message);
        bytes += message->size_bytes;
    }
    grant(lite, link, (int64_t)reply->n_messages, bytes);
    google_drop_reply(&lite->service);
    /* Only what is flushed counts towards the bound on memory. */
    if (bytes > ALL_WINDOWS)
        log_flush(lite->log);
    return 0;
}

/* Both readers would go on displacing each other, and each would look healthy. Once proves little,
 * since a stream of our own that is still closing can do it too. */
static int meet_rival(struct lite *lite, struct error *error)
{
    const struct request *request = lite->request;

    if (lite->displacements == 0 && !lite->shares)
        notes_warn(request->notes,
                   "another reader of %s took a partition from this one; give each a subscription "
                   "of its own, or share one with -X partitions=assigned",
                   lite->subscription);
    if (lite->displacements == 0 || clock_ms() >= lite->rivalry_ends_ms) {
        lite->displacements = 0;
        lite->rivalry_ends_ms = clock_after(RIVALRY_MS);
    }
    if (++lite->displacements < MOST_DISPLACEMENTS || request->consume || request->checkpointed)
        return -1;
    return error_set(error, STATUS_FAILED,
                     "%s is in use, and looking interrupts its reader; make another subscription "
                     "to the topic %s, and look at that",
                     lite->subscription, google_name_id(lite->topic));
}

/* The service may forget a stream on a connection that is well. Google's clients, too, take
 * silence for that. */
static int reopen_if_idle(struct lite *lite, struct lite_link *link, struct error *error)
{
    const int64_t heartbeat_ms = lite->service.heartbeat_ms;

    if (!heartbeat_ms || (clock_ms() - link->heard_at_ms) / 2 < heartbeat_ms ||
        grpc_is_receiving(link->reading.grpc))
        return 0;
    return lite_start(lite, link->partition, error);
}

static int reopen(struct lite *lite, struct lite_link *link, struct error *error)
{
    if (ended_because(link, "DUPLICATE_SUBSCRIBER_CONNECTIONS"))
        return meet_rival(lite, error);
    if (!google_ended_routinely(&link->reading, error))
        return -1;
    notes_log(lite->request->notes, "%s; opening the stream again", error->text);
    return lite_start(lite, link->partition, error);
}

/* Takes one reply or the end of the stream, and returns 1 if there was either. */
static int read_link(struct lite *lite, struct lite_link *link, struct error *error)
{
    if (lite_was_reset(link)) {
        log_cursor_moved(lite->log, link->partition);
        /* The log stops the partition, unless it was only counting messages for --tail. */
        return lite_start(lite, link->partition, error) < 0 ? -1 : 1;
    }
    if (!link->reading.grpc || !log_has_room(lite->log))
        return 0;

    void *reply;
    const int result = google_take(&lite->service, &link->reading, &reply, error);
    if (result == 0)
        return reopen_if_idle(lite, link, error);
    if (result < 0)
        return reopen(lite, link, error) < 0 ? -1 : 1;

    const Lite__SubscribeResponse *response = reply;
    link->heard_at_ms = clock_ms();
    if (response->initial)
        grant(lite, link, MESSAGE_TOKENS, BYTE_TOKENS);
    return response->messages && add_messages(lite, link, response->messages, error) < 0 ? -1 : 1;
}

/* Gives each partition a turn. When room runs out, the next round begins where it did. */
static int read_links(struct lite *lite, struct error *error)
{
    struct table_entry *entry = lite->turn;
    int found = 0;

    for (size_t left = lite->links.count; left; left--) {
        entry = entry && entry->next ? entry->next : lite->links.first;

        const int result = read_link(lite, table_value(entry), error);
        if (result < 0)
            return -1;
        if (result)
            lite->turn = entry;
        found |= result;
    }
    return found;
}

static int take_news(struct lite *lite, struct error *error)
{
    const int assigned = lite->shares ? lite_follow_assignment(lite, error) : 0;

    return assigned ? assigned : read_links(lite, error);
}

int lite_poll(void *client, struct deadline until, struct error *error)
{
    struct lite *lite = client;

    grpc_serve(lite->service.channel, (struct deadline){0, -1});

    int found = take_news(lite, error);
    if (found == 0) {
        log_flush(lite->log);
        grpc_serve(lite->service.channel, until);
        found = take_news(lite, error);
    }
    return found < 0 ? -1 : 0;
}
