/* Walks the fields of a protocol buffer where it lies. protobuf-c allocates and copies each one,
 * which is too slow only for a stream of small messages. */
#ifndef NET_GRPC_WIRE_H
#define NET_GRPC_WIRE_H

#include "base/bytes.h"
#include "base/varint.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_SIZED = 2, WIRE_FIXED32 = 5 };

/* The tag of a field that holds an integer, and of one that holds text, bytes or a message. */
#define WIRE_NUMBER(field) ((field) << 3 | WIRE_VARINT)
#define WIRE_BYTES(field) ((field) << 3 | WIRE_SIZED)

struct wire_field {
    uint64_t tag;
    uint64_t number;
    struct bytes bytes; /* absent if it is empty, since the wire does not tell the two apart */
};

static inline bool wire_take_varint(struct bytes *rest, uint64_t *number)
{
    const uint8_t *at = rest->data;

    if (!rest->size || varint_take(&at, bytes_end(*rest), number) != VARINT_SOUND)
        return false;
    *rest = bytes_between(at, bytes_end(*rest));
    return true;
}

/* Takes the next field off `*packed`. False at the end, and at damage, which it leaves there. */
[[gnu::always_inline]]
static inline bool wire_take(struct bytes *packed, struct wire_field *field)
{
    struct bytes rest = *packed;
    uint64_t size = 0;

    field->number = 0;
    if (!wire_take_varint(&rest, &field->tag))
        return false;
    switch (field->tag & 7) {
    case WIRE_VARINT:
        if (!wire_take_varint(&rest, &field->number))
            return false;
        break;
    case WIRE_SIZED:
        if (!wire_take_varint(&rest, &size))
            return false;
        break;
    case WIRE_FIXED64:
        size = sizeof(uint64_t);
        break;
    case WIRE_FIXED32:
        size = sizeof(uint32_t);
        break;
    default:
        return false;
    }
    if (size > rest.size)
        return false;
    field->bytes = size ? bytes_at(rest.data, size) : NO_BYTES;
    *packed = bytes_after(rest, size);
    return true;
}

#endif
