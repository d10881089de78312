#include "base/clock.h"
#include "net/grpc/frame.h"
#include "net/grpc/status.h"
#include "source/pubsub/reply.h"
#include "source/pubsublite/endpoint.h"
#include "source/pubsublite/lite.pb-c.h"
#include "suite.h"

enum { MESSAGE_COUNT = 200 };

static size_t size_of_message(size_t number)
{
    return number % 7 ? number * number : 0;
}

static void pack_messages(struct grpc_frames *frames)
{
    static uint8_t data[MESSAGE_COUNT * MESSAGE_COUNT + MESSAGE_COUNT];
    Lite__Message message = LITE__MESSAGE__INIT;

    for (size_t i = 0; i < MESSAGE_COUNT; i++) {
        message.data = (ProtobufCBinaryData){size_of_message(i), data};
        memset(data, (int)i, message.data.len);
        grpc_frames_pack(frames, &message.base);
    }
}

static size_t unpack_messages(struct grpc_frames *frames, size_t count)
{
    struct arena arena = {};
    struct error error;
    struct bytes packed;
    int result;

    while ((result = grpc_frames_peek(frames, &packed, &error)) > 0) {
        const Lite__Message *message = protobuf_unpack(&lite__message__descriptor, packed, &arena);
        const ProtobufCBinaryData data = message->data;

        grpc_frames_drop(frames);
        ck_assert_uint_eq(data.len, size_of_message(count));
        ck_assert(!data.len || (data.data[0] == count && data.data[data.len - 1] == count));
        if (++count % 3 == 0)
            grpc_frames_shrink(frames);
    }
    if (result < 0)
        ck_abort_msg("%s", error.text);
    arena_free(&arena);
    return count;
}

START_TEST(frames_may_be_cut_anywhere)
{
    static uint8_t piece[1 << 18];

    for (unsigned most = 7, seed = 1; most < sizeof piece; most *= 8) {
        struct grpc_frames sent = {}, received = {};
        size_t count = 0, size;

        pack_messages(&sent);
        while ((size = grpc_frames_remove(&sent, piece, 1 + (size_t)rand_r(&seed) % most))) {
            grpc_frames_add(&received, bytes_at(piece, size));
            count = unpack_messages(&received, count);
        }
        ck_assert(count == MESSAGE_COUNT && grpc_frames_size(&received) == 0);
        grpc_frames_free(&sent);
        grpc_frames_free(&received);
    }
}

/* Fields out of order, and unknown ones of every type, as a later version of the API may send. */
static const char odd_reply[] = "\x78\x96\x01"
                                "\x0a\x3c"
                                "\x18\xac\x02"
                                "\x12\x2b"
                                "\x2a\x01k"
                                "\x12\x06\x12\x01v\x0a\x01n"
                                "\x22\x07\x10\x07\x08\x80\x01\x18\x00"
                                "\x35????"
                                "\x12\x03\x0a\x01m"
                                "\x1a\x02id"
                                "\x0a\x03x\0z"
                                "\x82\x01\x01?"
                                "\x21????????"
                                "\x0a\x01t"
                                "\x22\x04\x10\x01\x08\x01";

static bool takes_attribute(struct bytes *attributes, const char *name, const char *value)
{
    struct bytes taken_name, taken_value;

    return pubsub_take_attribute(attributes, &taken_name, &taken_value) &&
           bytes_equal(taken_name, bytes_of(name)) && bytes_equal(taken_value, bytes_of(value));
}

START_TEST(a_reply_of_pubsub_is_read_in_any_order)
{
    struct pubsub_reply reply = {.rest = bytes_at(odd_reply, sizeof odd_reply - 1)};
    struct pubsub_message message;

    ck_assert_int_eq(pubsub_take_message(&reply, &message), 1);
    ck_assert(bytes_equal(message.ack_id, BYTES("t")) && bytes_equal(message.id, BYTES("id")));
    ck_assert(bytes_equal(message.data, BYTES("x\0z")));
    ck_assert(bytes_equal(message.ordering_key, BYTES("k")));
    ck_assert(message.published == 128 * NS_PER_SECOND + 7 && message.delivery_attempt == 300);
    ck_assert(takes_attribute(&message.attributes, "n", "v"));
    ck_assert(takes_attribute(&message.attributes, "m", ""));
    ck_assert(!pubsub_take_attribute(&message.attributes, &message.id, &message.data));
    ck_assert(pubsub_take_message(&reply, &message) == 0 && reply.exactly_once);
}

START_TEST(a_reply_that_is_cut_within_a_field_is_refused)
{
    for (size_t size = 1; size < sizeof odd_reply - 1; size++) {
        void *copy = memcpy(memory_new(size, 1), odd_reply, size);
        struct pubsub_reply reply = {.rest = bytes_at(copy, size)};
        struct pubsub_message message;
        int result;

        while ((result = pubsub_take_message(&reply, &message)) > 0)
            continue;
        ck_assert_int_eq(result, size == 3 || size == 65 ? 0 : -1);
        free(copy);
    }
}

START_TEST(a_status_survives_odd_trailers)
{
    struct grpc_status status;

    grpc_status_init(&status);
    grpc_status_read(&status, BYTES("grpc-status-details-bin"), BYTES("Gv8"));
    grpc_status_read(&status, BYTES("grpc-status-details-bin"), BYTES("?"));
    grpc_status_read(&status, BYTES("grpc-message"), BYTES("100%25 %C3%A9 %zz"));
    grpc_status_read(&status, BYTES("grpc-status"), BYTES("17"));
    grpc_status_assume(&status, GRPC_INTERNAL, "too late");
    ck_assert(status.code == GRPC_UNKNOWN && !status.reason);
    ck_assert_str_eq(status.message, "100% é %zz");
    grpc_status_free(&status);
}

START_TEST(a_zone_is_served_by_its_region)
{
    static const char *const cases[][2] = {
        {"projects/1/locations/us-central1-a/subscriptions/s", "us-central1"},
        {"projects/locations/locations/europe-west10/subscriptions/s-a", "europe-west10"},
    };
    struct error error;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *host = lite_endpoint(cases[i][0], &error);
        char *wanted = string_format("%s-pubsublite.googleapis.com", cases[i][1]);

        ck_assert_str_eq(host, wanted);
        free(host);
        free(wanted);
    }
}

SUITE(frames_may_be_cut_anywhere, a_reply_of_pubsub_is_read_in_any_order,
      a_reply_that_is_cut_within_a_field_is_refused, a_status_survives_odd_trailers,
      a_zone_is_served_by_its_region)
