/* The input is both a stream of frames, for each kind of reply, and the details of a status. */
#include "base/base64.h"
#include "net/grpc/frame.h"
#include "net/grpc/status.h"
#include "source/pubsub/reply.h"
#include "source/pubsublite/lite.pb-c.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_pubsub(struct bytes packed)
{
    struct pubsub_reply reply = {.rest = packed};
    struct pubsub_message message;
    struct bytes name, value;

    while (pubsub_take_message(&reply, &message) > 0) {
        while (pubsub_take_attribute(&message.attributes, &name, &value))
            continue;
        if (message.attributes.size || !message.ack_id.size)
            abort();
    }
}

/* Returns how many frames were good. */
static size_t unpack(struct bytes input, size_t step)
{
    struct grpc_frames frames = {};
    struct arena arena = {};
    struct error error;
    struct bytes packed;
    size_t count = 0;
    int result = 0;

    for (size_t at = 0; at < input.size && result == 0; at += step) {
        grpc_frames_add(&frames, bytes_at(input.data + at, MIN(step, input.size - at)));
        for (; (result = grpc_frames_peek(&frames, &packed, &error)) > 0; count++) {
            protobuf_unpack(&lite__subscribe_response__descriptor, packed, &arena);
            protobuf_unpack(&lite__assignment__descriptor, packed, &arena);
            read_pubsub(packed);
            grpc_frames_drop(&frames);
        }
    }
    arena_free(&arena);
    grpc_frames_free(&frames);
    return count;
}

static void read_status(struct bytes input)
{
    struct grpc_status status;
    struct buffer base64 = {};

    base64_encode(&base64, input);
    grpc_status_init(&status);
    grpc_status_read(&status, BYTES("grpc-status"), input);
    grpc_status_read(&status, BYTES("grpc-message"), input);
    grpc_status_read(&status, BYTES("grpc-status-details-bin"), input);
    grpc_status_read(&status, BYTES("grpc-status-details-bin"), buffer_view(&base64));
    if (!*grpc_code_name(status.code))
        abort();
    grpc_status_free(&status);
    buffer_free(&base64);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct bytes input = bytes_at(data, size);

    if (unpack(input, size) != unpack(input, 3))
        abort();
    read_pubsub(input); /* unpadded, so that a read past the end shows */
    read_status(input);
    return 0;
}
