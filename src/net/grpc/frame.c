#include "net/grpc/frame.h"

#include <endian.h>

/* A flag for compression, then the size in four bytes. */
enum { PREFIX_SIZE = 5 };

void grpc_frames_free(struct grpc_frames *frames)
{
    buffer_free(&frames->bytes);
    frames->start = 0;
}

static struct bytes view(const struct grpc_frames *frames)
{
    return bytes_after(buffer_view(&frames->bytes), frames->start);
}

void grpc_frames_shrink(struct grpc_frames *frames)
{
    struct grpc_frames rest = {};

    grpc_frames_add(&rest, view(frames));
    grpc_frames_free(frames);
    *frames = rest;
}

/* Moves what is left to the front only once that is cheap. */
static uint8_t *make_room(struct grpc_frames *frames, size_t size)
{
    if (frames->start && frames->start >= grpc_frames_size(frames)) {
        buffer_drop(&frames->bytes, frames->start);
        frames->start = 0;
    }
    return buffer_reserve(&frames->bytes, size);
}

void grpc_frames_add(struct grpc_frames *frames, struct bytes piece)
{
    make_room(frames, piece.size);
    buffer_add(&frames->bytes, piece);
}

size_t grpc_frames_remove(struct grpc_frames *frames, uint8_t *room, size_t most)
{
    const size_t size = MIN(most, grpc_frames_size(frames));

    if (size) {
        memcpy(room, view(frames).data, size);
        frames->start += size;
    }
    return size;
}

void grpc_frames_pack(struct grpc_frames *frames, const ProtobufCMessage *message)
{
    const size_t size = protobuf_c_message_get_packed_size(message);
    const uint32_t wire_size = htobe32((uint32_t)size);
    uint8_t *room = make_room(frames, PREFIX_SIZE + size);

    room[0] = 0;
    memcpy(room + 1, &wire_size, sizeof wire_size);
    frames->bytes.size += PREFIX_SIZE + protobuf_c_message_pack(message, room + PREFIX_SIZE);
}

size_t grpc_frames_first_size(const struct grpc_frames *frames)
{
    uint32_t wire_size;

    if (grpc_frames_size(frames) < PREFIX_SIZE)
        return PREFIX_SIZE;
    memcpy(&wire_size, view(frames).data + 1, sizeof wire_size);
    return PREFIX_SIZE + (size_t)MIN(be32toh(wire_size), GRPC_LARGEST_FRAME);
}

int grpc_frames_peek(const struct grpc_frames *frames, struct bytes *packed, struct error *error)
{
    const size_t size = grpc_frames_first_size(frames);

    if (size > GRPC_LARGEST_FRAME)
        return error_set(error, STATUS_FAILED, "the server's reply is over the limit of %zu MiB",
                         GRPC_LARGEST_FRAME / MIB);
    if (grpc_frames_size(frames) < size)
        return 0;

    const struct bytes frame = bytes_at(view(frames).data, size);
    if (frame.data[0])
        return error_set(error, STATUS_FAILED, "the server compressed its reply unasked");
    *packed = bytes_after(frame, PREFIX_SIZE);
    return 1;
}

void grpc_frames_drop(struct grpc_frames *frames)
{
    frames->start += grpc_frames_first_size(frames);
}

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, size);
}

static void leave(void *, void *)
{
}

void *protobuf_unpack(const ProtobufCMessageDescriptor *type, struct bytes packed,
                      struct arena *arena)
{
    ProtobufCAllocator allocator = {allocate, leave, arena};

    return protobuf_c_message_unpack(type, &allocator, packed.size, packed.data);
}
