/* gRPC's framing: protocol buffers, each after a prefix that gives its size. */
#ifndef NET_GRPC_FRAME_H
#define NET_GRPC_FRAME_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

#include <protobuf-c/protobuf-c.h>

/* Well above the largest that Google sends: 10 MiB of data, and what describes it. */
constexpr size_t GRPC_LARGEST_FRAME = 32 * MIB;

/* Frames, and perhaps the start of one more. A zeroed list is empty and ready. */
struct grpc_frames {
    struct buffer bytes;
    size_t start; /* what lies before it has been removed */
};

void grpc_frames_free(struct grpc_frames *frames);

/* Gives back the memory that earlier frames took. */
void grpc_frames_shrink(struct grpc_frames *frames);

static inline size_t grpc_frames_size(const struct grpc_frames *frames)
{
    return frames->bytes.size - frames->start;
}

/* Frames go in and out either as bytes, cut anywhere, or as messages. */
void grpc_frames_add(struct grpc_frames *frames, struct bytes piece);
size_t grpc_frames_remove(struct grpc_frames *frames, uint8_t *room, size_t most);
void grpc_frames_pack(struct grpc_frames *frames, const ProtobufCMessage *message);

/* The size that the first frame has or will have, as far as that is known yet. */
size_t grpc_frames_first_size(const struct grpc_frames *frames);

/* Returns 1 and the first frame's message, valid until the next change, or 0 if it is not whole. */
int grpc_frames_peek(const struct grpc_frames *frames, struct bytes *packed, struct error *error);

/* Removes the first frame, which must be whole. */
void grpc_frames_drop(struct grpc_frames *frames);

/* nullptr if `packed` is not of that type. Nothing in the result points outside the arena. */
void *protobuf_unpack(const ProtobufCMessageDescriptor *type, struct bytes packed,
                      struct arena *arena);

/* An empty field is absent, since the wire does not tell them apart. */
static inline struct bytes protobuf_bytes(ProtobufCBinaryData field)
{
    return field.len ? bytes_at(field.data, field.len) : NO_BYTES;
}

#endif
