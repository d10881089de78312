#include "decode/avro/scalar.h"

#include "base/clock.h"
#include "json/number.h"
#include "json/writer.h"

#include <endian.h>

enum {
    MOST_DECIMAL = 1024, /* bytes; the time to spell one grows with the square of its size */
    MOST_PLAIN_SCALE = 1000,
    WORD_DIGITS = 9,
    WORD_POWER = 1'000'000'000,
};

constexpr int64_t NS_PER_DAY = SECONDS_PER_DAY * NS_PER_SECOND;

static uint32_t little_endian_32(const uint8_t *data)
{
    uint32_t number;

    memcpy(&number, data, sizeof number);
    return le32toh(number);
}

static void write_float(struct buffer *json, struct bytes data)
{
    const union {
        uint32_t bits;
        float number;
    } value = {little_endian_32(data.data)};

    json_write_float(json, value.number);
}

static void write_double(struct buffer *json, struct bytes data)
{
    const union {
        uint64_t bits;
        double number;
    } value = {(uint64_t)little_endian_32(data.data + 4) << 32 | little_endian_32(data.data)};

    json_write_double(json, value.number);
}

/* The absolute value of a big-endian two's complement, least word first. Returns their count. */
static size_t load_magnitude(struct bytes number, bool negative, uint32_t *words)
{
    unsigned carry = negative;

    for (size_t i = 0; i < number.size; i++, carry >>= 8) {
        carry += number.data[number.size - 1 - i] ^ (negative ? 0xffU : 0);
        words[i / 4] = (i % 4 ? words[i / 4] : 0) | (carry & 0xff) << i % 4 * 8;
    }
    return (number.size + 3) / 4;
}

/* Writes backwards from `end`, and uses the words up. */
static struct bytes spell_magnitude(uint32_t *words, size_t count, uint8_t *end)
{
    uint8_t *first = end;

    do {
        uint64_t rest = 0;

        for (size_t i = count; i--; rest %= WORD_POWER) {
            rest = rest << 32 | words[i];
            words[i] = (uint32_t)(rest / WORD_POWER);
        }
        while (count && !words[count - 1])
            count--;
        for (int i = 0; i < WORD_DIGITS && (count || rest || first == end); i++, rest /= 10)
            *--first = (uint8_t)('0' + rest % 10);
    } while (count);
    return bytes_between(first, end);
}

static void place_point(struct buffer *json, struct bytes digits, size_t scale)
{
    const size_t whole = digits.size > scale ? digits.size - scale : 0;

    buffer_add(json, whole ? bytes_at(digits.data, whole) : BYTES("0"));
    if (scale)
        buffer_add_byte(json, '.');
    for (size_t i = digits.size; i < scale; i++)
        buffer_add_byte(json, '0');
    buffer_add(json, bytes_after(digits, whole));
}

static bool write_decimal(struct buffer *json, struct bytes unscaled, int64_t scale)
{
    const bool negative = unscaled.size && *unscaled.data >= 0x80;
    uint32_t words[MOST_DECIMAL / 4];
    uint8_t text[MOST_DECIMAL * 3];

    if (unscaled.size > MOST_DECIMAL)
        return false;

    const struct bytes digits =
        spell_magnitude(words, load_magnitude(unscaled, negative, words), text + sizeof text);
    if (negative)
        buffer_add_byte(json, '-');
    if (scale >= 0 && scale <= MOST_PLAIN_SCALE) {
        place_point(json, digits, (size_t)scale);
    } else {
        buffer_add(json, digits);
        buffer_add_byte(json, 'e');
        buffer_add_int64(json, -scale);
    }
    return true;
}

/* It carries its own scale, after the digits. */
static bool write_big_decimal(struct buffer *json, struct bytes data)
{
    struct avro_reader reader = avro_reader_of(data);
    const struct bytes unscaled = avro_read_bytes(&reader);
    const int64_t scale = avro_read_within(&reader, INT32_MIN, INT32_MAX, AVRO_BAD_NUMBER);

    return !reader.fault && reader.at == reader.end && write_decimal(json, unscaled, scale);
}

void avro_spell_uuid(struct buffer *out, struct bytes uuid)
{
    static const uint8_t hex[] = "0123456789abcdef";

    for (size_t i = 0; i < uuid.size; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            buffer_add_byte(out, '-');
        buffer_add_byte(out, hex[uuid.data[i] >> 4]);
        buffer_add_byte(out, hex[uuid.data[i] & 0xf]);
    }
}

static void spell_duration(struct buffer *out, struct bytes data)
{
    const unsigned months = little_endian_32(data.data), days = little_endian_32(data.data + 4);
    const unsigned ms = little_endian_32(data.data + 8);

    buffer_format(out, "P%uM%uDT%u.%03uS", months, days, ms / 1000, ms % 1000);
}

static void spell_timestamp(struct buffer *out, int64_t count, int64_t unit)
{
    const int64_t per_day = NS_PER_DAY / unit, of_day = count % per_day;

    time_write_date(out, count / per_day - (of_day < 0));
    buffer_add_byte(out, 'T');
    time_write_of_day(out, (of_day < 0 ? of_day + per_day : of_day) * unit);
}

static void write_logical_string(struct buffer *json, const struct avro_scalar *scalar)
{
    const struct avro_type *type = scalar->type;

    buffer_add_byte(json, '"');
    if (type->logical == AVRO_UUID)
        avro_spell_uuid(json, scalar->bytes);
    else if (type->logical == AVRO_DURATION)
        spell_duration(json, scalar->bytes);
    else if (type->logical == AVRO_DATE)
        time_write_date(json, scalar->number);
    else if (type->logical == AVRO_TIME)
        time_write_of_day(json, scalar->number * type->scale);
    else
        spell_timestamp(json, scalar->number, type->scale);
    if (type->logical == AVRO_TIMESTAMP)
        buffer_add_byte(json, 'Z');
    buffer_add_byte(json, '"');
}

static bool write_logical(struct buffer *json, const struct avro_scalar *scalar)
{
    const struct avro_type *type = scalar->type;

    if (type->logical == AVRO_DECIMAL)
        return write_decimal(json, scalar->bytes, type->scale);
    if (type->logical == AVRO_BIG_DECIMAL)
        return write_big_decimal(json, scalar->bytes);
    if (type->logical == AVRO_TIME &&
        (scalar->number < 0 || scalar->number >= NS_PER_DAY / type->scale))
        buffer_add_int64(json, scalar->number); /* no time of day, but nothing is lost */
    else
        write_logical_string(json, scalar);
    return true;
}

bool avro_write_scalar(struct buffer *json, const struct avro_scalar *scalar)
{
    if (scalar->type->logical != AVRO_PLAIN)
        return write_logical(json, scalar);
    switch (scalar->type->kind) {
    case AVRO_BOOLEAN:
        buffer_add(json, scalar->number ? BYTES("true") : BYTES("false"));
        break;
    case AVRO_INT:
    case AVRO_LONG:
        buffer_add_int64(json, scalar->number);
        break;
    case AVRO_FLOAT:
        write_float(json, scalar->bytes);
        break;
    case AVRO_DOUBLE:
        write_double(json, scalar->bytes);
        break;
    case AVRO_STRING:
        json_write_text(json, scalar->bytes);
        break;
    case AVRO_BYTES:
    case AVRO_FIXED:
        json_write_base64(json, scalar->bytes);
        break;
    case AVRO_ENUM:
        buffer_add(json, scalar->type->members[scalar->number].json);
        break;
    default:
        buffer_add(json, BYTES("null"));
    }
    return true;
}
