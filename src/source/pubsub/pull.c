#include "source/pubsub/pull.h"

#include "source/google/fields.h"
#include "source/google/name.h"
#include "source/pubsub/pubsub.pb-c.h"
#include "source/pubsub/reply.h"

#include <stdio.h>

enum {
    PREFETCH_BYTES = 8 * MIB,
    WINDOW = 2 * MIB,
    LOOKAHEAD = 16,
    ANSWERS_HEARTBEATS = 1, /* a protocol_version */
};

static const struct google_method streaming_pull = {PUBSUB_PATH("StreamingPull"), nullptr,
                                                    "subscription", PUBSUB_ROLE, .streams = true};

static void send_heartbeat(struct pull *pull)
{
    const Pubsub__PullRequest empty = PUBSUB__PULL_REQUEST__INIT;

    grpc_send(pull->call.grpc, &empty.base);
}

int pull_start(struct pull *pull, struct deadline deadline, struct error *error)
{
    Pubsub__PullRequest request = PUBSUB__PULL_REQUEST__INIT;

    request.subscription = pull->subscription;
    request.stream_ack_deadline_seconds = LEASE_SECONDS;
    request.client_id = pull->service->client_id;
    request.max_outstanding_messages = pull->prefetch;
    /* A look acknowledges nothing, so a limit in bytes would end it early. */
    request.max_outstanding_bytes = pull->service->request->consume ? PREFETCH_BYTES : 0;
    request.protocol_version = ANSWERS_HEARTBEATS;
    google_cancel(&pull->call);
    pull->call = google_call_of(&streaming_pull, pull->subscription, NO_PARTITION);
    pull->awaits_beat = false;
    if (google_start(pull->service, &pull->call, &request.base, deadline, error) < 0)
        return -1;
    grpc_set_window(pull->call.grpc, WINDOW);

    /* Its answer shows that we were let in, also where there are no messages. */
    send_heartbeat(pull);
    return 0;
}

void pull_free(struct pull *pull)
{
    google_cancel(&pull->call);
    buffer_free(&pull->attributes);
}

int pull_beat(struct pull *pull, struct error *error)
{
    if (pull->awaits_beat && feed_has_room(pull->feed))
        return error_transient(error, "%s: the stream went silent", pull->subscription);
    pull->awaits_beat = pull->beats;
    send_heartbeat(pull);
    return 0;
}

static void add_attribute(struct pull *pull, struct bytes name, struct bytes value)
{
    google_add_attribute(&pull->attributes, name,
                         &(ProtobufCBinaryData){value.size, (uint8_t *)value.data}, 1);
}

static void copy_attributes(struct pull *pull, const struct pubsub_message *from,
                            struct message *message, struct arena *arena)
{
    for (struct bytes rest = from->attributes, name, value;
         pubsub_take_attribute(&rest, &name, &value);)
        add_attribute(pull, name, value);
    if (from->delivery_attempt > 0) {
        char digits[16];

        snprintf(digits, sizeof digits, "%d", from->delivery_attempt);
        add_attribute(pull, BYTES("googclient_deliveryattempt"), bytes_of(digits));
    }
    google_set_headers(message, &pull->attributes, arena);
}

static void add_message(struct pull *pull, struct bytes name, const struct pubsub_message *from)
{
    const struct queue_arrival arrival = {
        .name = name, .stable_id = from->id, .token = from->ack_id, .time = from->published};
    struct parcel *parcel = queue_add(pull->queue, &arrival);

    if (!parcel)
        return;

    struct message *message = &parcel->message;
    struct arena *arena = &feed_batch(pull->feed)->arena;
    message->id = arena_copy(arena, from->id);
    message->body = arena_copy(arena, from->data);
    message->key = arena_copy(arena, from->ordering_key);
    if (from->attributes.data || from->delivery_attempt)
        copy_attributes(pull, from, message, arena);
}

/* The server waits for acknowledgements at its limits, so ask for them well before. */
static void count_towards_limits(struct pull *pull, size_t count, size_t size)
{
    pull->overdraft += size;
    pull->unhurried_count += count;
    pull->unhurried_bytes += size;
    if (pull->unhurried_count * 2 < (size_t)pull->prefetch &&
        pull->unhurried_bytes * 2 < PREFETCH_BYTES)
        return;
    pull->unhurried_count = pull->unhurried_bytes = 0;
    feed_hurry(pull->feed);
}

/* Several are read before any is added, so that the looks for their ids overlap. */
static int add_messages(struct pull *pull, struct pubsub_reply *reply)
{
    const struct bytes name = bytes_of(google_name_id(pull->subscription));
    struct pubsub_message ahead[LOOKAHEAD];
    int result = 1;

    while (result > 0) {
        size_t count = 0;

        while (count < LOOKAHEAD && (result = pubsub_take_message(reply, &ahead[count])) > 0)
            queue_expect(pull->queue, ahead[count++].id);
        for (size_t i = 0; i < count; i++)
            add_message(pull, name, &ahead[i]);
    }
    return result;
}

/* A lease runs from when the server sends, and only one that we have seen can be extended. So all
 * that the server's own limits allow is taken even without room; more only if it ignores them.
 * A look sets no limit in bytes. */
static bool may_take(struct pull *pull)
{
    if (feed_has_room(pull->feed))
        pull->overdraft = 0;
    return pull->overdraft < (pull->service->request->consume ? 2U : 1U) * PREFETCH_BYTES;
}

int pull_take(struct pull *pull, struct error *error)
{
    struct bytes packed;
    const int result = may_take(pull) ? google_peek(pull->service, &pull->call, &packed, error) : 0;

    if (result <= 0)
        return result;

    struct pubsub_reply reply = {.rest = packed};
    const uint64_t added_before = feed_added(pull->feed);
    const bool sound = add_messages(pull, &reply) == 0;
    const size_t count = (size_t)(feed_added(pull->feed) - added_before);

    grpc_drop(pull->call.grpc);
    count_towards_limits(pull, count, packed.size);
    pull->beats |= count == 0;
    pull->awaits_beat = false;
    if (reply.has_properties)
        errands_set_exactly_once(pull->errands, reply.exactly_once);
    return sound ? 1 : google_fail_on_reply(&pull->call, error);
}
