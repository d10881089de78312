#include "source/eventhubs/value.h"

enum { DESCRIBED = 0x00, CODE_TRUE = 0x41, FIRST_SIZED_CODE = 0xa0 };

static const uint8_t kinds[256] = {
    [0x40] = AMQP_NULL,     [0x41] = AMQP_BOOLEAN,  [0x42] = AMQP_BOOLEAN,   [0x56] = AMQP_BOOLEAN,
    [0x43] = AMQP_UNSIGNED, [0x44] = AMQP_UNSIGNED, [0x50] = AMQP_UNSIGNED,  [0x52] = AMQP_UNSIGNED,
    [0x53] = AMQP_UNSIGNED, [0x60] = AMQP_UNSIGNED, [0x70] = AMQP_UNSIGNED,  [0x80] = AMQP_UNSIGNED,
    [0x51] = AMQP_SIGNED,   [0x54] = AMQP_SIGNED,   [0x55] = AMQP_SIGNED,    [0x61] = AMQP_SIGNED,
    [0x71] = AMQP_SIGNED,   [0x81] = AMQP_SIGNED,   [0x83] = AMQP_SIGNED,    [0x72] = AMQP_FLOAT,
    [0x82] = AMQP_FLOAT,    [0x98] = AMQP_UUID,     [0x73] = AMQP_CHARACTER, [0xa0] = AMQP_TEXT,
    [0xa1] = AMQP_TEXT,     [0xa3] = AMQP_TEXT,     [0xb0] = AMQP_TEXT,      [0xb1] = AMQP_TEXT,
    [0xb3] = AMQP_TEXT,     [0x45] = AMQP_LIST,     [0xc0] = AMQP_LIST,      [0xd0] = AMQP_LIST,
    [0xc1] = AMQP_MAP,      [0xd1] = AMQP_MAP,      [0xe0] = AMQP_ARRAY,     [0xf0] = AMQP_ARRAY,
};

/* A code's upper half tells how wide the value is or, from 0xa on, its size and count. */
static size_t width_of(uint8_t code)
{
    static const uint8_t widths[16] = {0, 0, 0, 0, 0, 1, 2, 4, 8, 16, 1, 4, 1, 4, 1, 4};

    return widths[code >> 4];
}

static uint64_t big_endian(struct bytes digits)
{
    uint64_t number = 0;

    for (size_t i = 0; i < digits.size; i++)
        number = number << 8 | digits.data[i];
    return number;
}

static bool take_bytes(struct bytes *rest, size_t size, struct bytes *taken)
{
    if (rest->size < size)
        return false;
    *taken = bytes_at(rest->data, size);
    *rest = bytes_after(*rest, size);
    return true;
}

static bool take_code(struct bytes *rest, uint8_t *code)
{
    if (rest->size == 0)
        return false;
    *code = rest->data[0];
    *rest = bytes_after(*rest, 1);
    return true;
}

static inline bool take_data(struct bytes *rest, uint8_t code, struct bytes *data)
{
    return code >= 0x40 && take_bytes(rest, width_of(code), data) &&
           (code < FIRST_SIZED_CODE || take_bytes(rest, big_endian(*data), data));
}

static inline bool take_constructor(struct bytes *rest, struct amqp_value *value)
{
    value->descriptor = NO_BYTES;
    while (take_code(rest, &value->code)) {
        const uint8_t *start = rest->data;

        if (value->code != DESCRIBED)
            return true;
        if (!take_code(rest, &value->code) || !take_data(rest, value->code, &value->data))
            return false;
        if (!value->descriptor.data)
            value->descriptor = bytes_between(start, rest->data);
    }
    return false;
}

bool amqp_take(struct bytes *rest, struct amqp_value *value)
{
    return take_constructor(rest, value) && take_data(rest, value->code, &value->data);
}

enum amqp_kind amqp_kind_of(const struct amqp_value *value)
{
    return kinds[value->code];
}

bool amqp_enter(const struct amqp_value *value, struct amqp_items *items)
{
    const enum amqp_kind kind = amqp_kind_of(value);
    struct amqp_value shared;
    struct bytes count;

    *items = (struct amqp_items){.rest = value->data};
    if (kind < AMQP_LIST || !take_bytes(&items->rest, width_of(value->code), &count))
        return false;
    if (kind == AMQP_ARRAY && big_endian(count) > 0) {
        if (!take_constructor(&items->rest, &shared))
            return false;
        items->code = shared.code;
    }
    items->left = (uint32_t)big_endian(count);
    return true;
}

bool amqp_next(struct amqp_items *items, struct amqp_value *item)
{
    *item = (struct amqp_value){.code = items->code};
    if (items->left == 0 || !(items->code ? take_data(&items->rest, items->code, &item->data)
                                          : amqp_take(&items->rest, item)))
        return false;
    items->left--;
    return true;
}

struct amqp_value amqp_find(const struct amqp_value *map, const char *key)
{
    struct amqp_value name, value;
    struct amqp_items items;

    if (amqp_kind_of(map) == AMQP_MAP && amqp_enter(map, &items))
        while (amqp_next(&items, &name) && amqp_next(&items, &value))
            if (bytes_equal(amqp_text(&name), bytes_of(key)))
                return value;
    return (struct amqp_value){};
}

struct bytes amqp_text(const struct amqp_value *value)
{
    return amqp_kind_of(value) == AMQP_TEXT ? value->data : NO_BYTES;
}

uint64_t amqp_bits(const struct amqp_value *value)
{
    const uint64_t bits = big_endian(value->data);

    if (value->data.size == 0)
        return value->code == CODE_TRUE;
    if (amqp_kind_of(value) != AMQP_SIGNED)
        return bits;

    const uint64_t sign = UINT64_C(1) << (8 * value->data.size - 1);
    return (bits ^ sign) - sign;
}

int64_t amqp_integer(const struct amqp_value *value, int64_t otherwise)
{
    const enum amqp_kind kind = amqp_kind_of(value);

    if (kind == AMQP_SIGNED || (kind == AMQP_UNSIGNED && amqp_bits(value) <= INT64_MAX))
        return (int64_t)amqp_bits(value);
    return otherwise;
}
