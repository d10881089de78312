/* The pieces of Avro's binary encoding.
 *
 * The first fault sticks: every read after it gives zero or nothing. So a caller need only check
 * in its loops and at the end. */
#ifndef DECODE_AVRO_WIRE_H
#define DECODE_AVRO_WIRE_H

#include "base/varint.h"
#include "decode/avro/schema.h"

/* A reader stays in registers only if no call takes its address. */
#define AVRO_INLINE [[gnu::always_inline]] static inline

enum avro_fault {
    AVRO_SOUND,
    AVRO_CUT,
    AVRO_BAD_NUMBER,
    AVRO_BAD_LENGTH,
    AVRO_BAD_INDEX,
    AVRO_BAD_KEY,
    AVRO_BAD_DECIMAL,
    AVRO_TOO_DEEP,
    AVRO_TOO_LARGE,
};

struct avro_reader {
    const uint8_t *at, *end;
    enum avro_fault fault;
};

struct avro_scalar {
    const struct avro_type *type;
    int64_t number;     /* boolean, int, long and enum */
    struct bytes bytes; /* float, double, bytes, string and fixed; otherwise absent */
};

/* The place in an array or a map. It starts zeroed. */
struct avro_items {
    uint64_t left; /* in this block, after the current one */
    bool sized;    /* the writer said where the block ends */
    const uint8_t *block_end;
};

/* STATUS_BAD_DATA, in words. */
int avro_fault_report(enum avro_fault fault, struct error *error);

AVRO_INLINE struct avro_reader avro_reader_of(struct bytes input)
{
    return (struct avro_reader){input.data, input.size ? bytes_end(input) : input.data, AVRO_SOUND};
}

AVRO_INLINE struct bytes avro_unread(const struct avro_reader *reader)
{
    return bytes_between(reader->at, reader->end);
}

AVRO_INLINE void avro_fail(struct avro_reader *reader, enum avro_fault fault)
{
    if (!reader->fault)
        reader->fault = fault;
    reader->at = reader->end;
}

AVRO_INLINE uint64_t avro_read_varint(struct avro_reader *reader)
{
    uint64_t number;
    const enum varint_status status = varint_take(&reader->at, reader->end, &number);

    if (LIKELY(status == VARINT_SOUND))
        return number;
    avro_fail(reader, status == VARINT_CUT ? AVRO_CUT : AVRO_BAD_NUMBER);
    return 0;
}

AVRO_INLINE int64_t avro_read_long(struct avro_reader *reader)
{
    const uint64_t zigzag = avro_read_varint(reader);

    return (int64_t)(zigzag >> 1 ^ -(zigzag & 1));
}

/* A number from `least` to `most`; the range includes 0. */
AVRO_INLINE int64_t avro_read_within(struct avro_reader *reader, int64_t least, int64_t most,
                                     enum avro_fault otherwise)
{
    const int64_t number = avro_read_long(reader);

    if (LIKELY(number >= least && number <= most))
        return number;
    avro_fail(reader, otherwise);
    return 0;
}

AVRO_INLINE uint64_t avro_read_length(struct avro_reader *reader)
{
    return (uint64_t)avro_read_within(reader, 0, INT64_MAX, AVRO_BAD_LENGTH);
}

AVRO_INLINE struct bytes avro_read_fixed(struct avro_reader *reader, uint64_t size)
{
    const uint8_t *start = reader->at;

    if (UNLIKELY(size > avro_unread(reader).size)) {
        avro_fail(reader, AVRO_CUT);
        return bytes_at(start, 0);
    }
    reader->at += size;
    return bytes_between(start, reader->at);
}

AVRO_INLINE struct bytes avro_read_bytes(struct avro_reader *reader)
{
    return avro_read_fixed(reader, avro_read_length(reader));
}

/* The type of the value that follows, which is never a union. */
AVRO_INLINE const struct avro_type *avro_read_branch(struct avro_reader *reader,
                                                     const struct avro_type *type)
{
    static const struct avro_type nothing = {.kind = AVRO_NULL};

    if (type->kind != AVRO_UNION)
        return type;

    const uint64_t index = (uint64_t)avro_read_long(reader);
    if (LIKELY(index < type->count))
        return type->members[index].type;
    avro_fail(reader, AVRO_BAD_INDEX);
    return &nothing;
}

AVRO_INLINE struct avro_scalar avro_read_scalar(struct avro_reader *reader,
                                                const struct avro_type *type)
{
    struct avro_scalar scalar = {.type = type};

    if (type->kind == AVRO_STRING || type->kind == AVRO_BYTES)
        scalar.bytes = avro_read_bytes(reader);
    else if (type->kind == AVRO_LONG)
        scalar.number = avro_read_long(reader);
    else if (type->kind == AVRO_INT)
        scalar.number = avro_read_within(reader, INT32_MIN, INT32_MAX, AVRO_BAD_NUMBER);
    else if (type->kind == AVRO_DOUBLE || type->kind == AVRO_FLOAT)
        scalar.bytes = avro_read_fixed(reader, type->kind == AVRO_DOUBLE ? 8 : 4);
    else if (type->kind == AVRO_ENUM)
        scalar.number = avro_read_within(reader, 0, (int64_t)type->count - 1, AVRO_BAD_INDEX);
    else if (type->kind == AVRO_FIXED)
        scalar.bytes = avro_read_fixed(reader, type->count);
    else if (type->kind == AVRO_BOOLEAN) /* its bytes 0 and 1 are those of the longs 0 and -1 */
        scalar.number = avro_read_within(reader, -1, 0, AVRO_BAD_NUMBER);
    return scalar;
}

/* True if another item follows. */
AVRO_INLINE bool avro_next_item(struct avro_reader *reader, struct avro_items *items)
{
    if (!items->left) {
        if (UNLIKELY(items->sized && items->block_end != reader->at))
            avro_fail(reader, AVRO_BAD_LENGTH);

        const int64_t count = avro_read_long(reader);
        if (!count)
            return false;
        *items = (struct avro_items){.left = count < 0 ? -(uint64_t)count : (uint64_t)count};
        if (UNLIKELY(count < 0)) {
            const struct bytes block = avro_read_bytes(reader);

            reader->at -= block.size;
            items->sized = true;
            items->block_end = bytes_end(block);
        }
    }
    items->left--;
    return !reader->fault;
}

#endif
