#include "source/reader/place.h"

/* A stamp is these numbers, with a space between. */
enum field {
    FIELD_ID,
    FIELD_SIZE,
    FIELD_VERSION,
    FIELD_HEAD_SIZE,
    FIELD_HEAD_CRC,
    FIELD_TAIL_AT,
    FIELD_TAIL_SIZE,
    FIELD_TAIL_CRC,
    FIELD_LAYOUT,
    FIELD_HEADER_BYTE,
    FIELD_FINISHED,
    FIELD_GONE_SINCE,
    FIELD_COUNT,
};

/* Far beyond any file, and far enough from overflow. */
constexpr int64_t LARGEST_NUMBER = INT64_MAX / 2;

void place_write_stamp(const struct place *place, struct buffer *stamp)
{
    const int64_t fields[FIELD_COUNT] = {
        [FIELD_ID] = place->edition.id,
        [FIELD_SIZE] = place->edition.size,
        [FIELD_VERSION] = place->edition.version,
        [FIELD_HEAD_SIZE] = place->fingerprint.head.size,
        [FIELD_HEAD_CRC] = place->fingerprint.head.crc,
        [FIELD_TAIL_AT] = place->fingerprint.tail.at,
        [FIELD_TAIL_SIZE] = place->fingerprint.tail.size,
        [FIELD_TAIL_CRC] = place->fingerprint.tail.crc,
        [FIELD_LAYOUT] = place->layout,
        [FIELD_HEADER_BYTE] = place->header_byte,
        [FIELD_FINISHED] = place->finished,
        [FIELD_GONE_SINCE] = place->gone_since,
    };

    stamp->size = 0;
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (i)
            buffer_add_byte(stamp, ' ');
        buffer_add_int64(stamp, fields[i]);
    }
}

static bool read_fields(struct bytes stamp, int64_t fields[FIELD_COUNT])
{
    for (size_t i = 0; i < FIELD_COUNT; i++)
        if (!stamp.data || !bytes_to_int64(bytes_split(&stamp, ' '), &fields[i]))
            return false;
    return !stamp.data;
}

static bool is_within(int64_t number, int64_t most)
{
    return number >= 0 && number <= most;
}

/* `fields` are its size and its checksum. */
static bool read_sample(int64_t at, const int64_t fields[2], struct sample *sample)
{
    *sample = (struct sample){.at = at, .size = (uint32_t)fields[0], .crc = (uint32_t)fields[1]};
    return is_within(fields[0], UINT32_MAX) && is_within(fields[1], UINT32_MAX);
}

bool place_from_position(struct place *place, const struct position *position)
{
    int64_t fields[FIELD_COUNT];

    if (!read_fields(position->stamp, fields) || !is_within(position->byte, LARGEST_NUMBER) ||
        !is_within(position->offset, LARGEST_NUMBER) ||
        !is_within(position->skip, position->offset) ||
        !is_within(fields[FIELD_LAYOUT], LAYOUT_COUNT - 1) ||
        !is_within(fields[FIELD_HEADER_BYTE], position->byte) ||
        !is_within(fields[FIELD_GONE_SINCE], LARGEST_NUMBER))
        return false;
    *place = (struct place){
        .byte = position->byte,
        .offset = position->offset - position->skip,
        .wanted = position->offset,
        .header_byte = fields[FIELD_HEADER_BYTE],
        .layout = (enum layout)fields[FIELD_LAYOUT],
        .edition = {fields[FIELD_ID], fields[FIELD_SIZE], fields[FIELD_VERSION]},
        .finished = fields[FIELD_FINISHED],
        .gone_since = fields[FIELD_GONE_SINCE],
    };
    return read_sample(0, &fields[FIELD_HEAD_SIZE], &place->fingerprint.head) &&
           read_sample(fields[FIELD_TAIL_AT], &fields[FIELD_TAIL_SIZE], &place->fingerprint.tail) &&
           fingerprint_is_sound(&place->fingerprint);
}

void place_mark(const struct place *place, struct bytes stream, struct parcel *parcel,
                struct batch *batch)
{
    struct buffer stamp = {};

    place_write_stamp(place, &stamp);
    parcel->count = parcel->skip = (size_t)(place_next(place) - place->offset);
    parcel->message.offset = place->offset;
    parcel->byte = parcel->end_byte = place->byte;
    parcel->stream = arena_copy(&batch->arena, stream);
    parcel->stamp = arena_copy(&batch->arena, buffer_view(&stamp));
    buffer_free(&stamp);
}
