#include "source/eventhubs/render.h"

#include "json/number.h"
#include "json/utf8.h"
#include "json/writer.h"

#include <inttypes.h>

enum { MOST_DEPTH = 100, SPARE_ITEMS = 16 };

static void add_uuid(struct bytes uuid, struct buffer *out)
{
    for (size_t i = 0; i < uuid.size; i++)
        buffer_format(out, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x", uuid.data[i]);
}

static void add_float(const struct amqp_value *value, struct buffer *json)
{
    const union {
        uint64_t bits;
        double number;
    } wide = {amqp_bits(value)};
    const union {
        uint32_t bits;
        float number;
    } narrow = {(uint32_t)wide.bits};

    if (value->data.size == sizeof wide)
        json_write_double(json, wide.number);
    else
        json_write_float(json, narrow.number);
}

static void add_character(const struct amqp_value *value, struct buffer *json)
{
    const uint64_t point = amqp_bits(value);
    struct buffer text = {};

    if (point > 0x10ffff) {
        json_write_binary(json, value->data);
        return;
    }
    utf8_encode(&text, (uint32_t)point);
    json_write_text(json, buffer_view(&text));
    buffer_free(&text);
}

static void add_scalar(const struct amqp_value *value, struct buffer *json)
{
    switch (amqp_kind_of(value)) {
    case AMQP_NULL:
        buffer_add_string(json, "null");
        break;
    case AMQP_BOOLEAN:
        buffer_add_string(json, amqp_bits(value) ? "true" : "false");
        break;
    case AMQP_UNSIGNED:
        buffer_format(json, "%" PRIu64, amqp_bits(value));
        break;
    case AMQP_SIGNED:
        buffer_add_int64(json, (int64_t)amqp_bits(value));
        break;
    case AMQP_FLOAT:
        add_float(value, json);
        break;
    case AMQP_CHARACTER:
        add_character(value, json);
        break;
    case AMQP_UUID:
        buffer_add_byte(json, '"');
        add_uuid(value->data, json);
        buffer_add_byte(json, '"');
        break;
    case AMQP_TEXT:
        json_write_text(json, value->data);
        break;
    default:
        json_write_binary(json, value->data);
    }
}

static bool add_value(const struct amqp_value *value, int depth, struct buffer *json)
{
    const enum amqp_kind kind = amqp_kind_of(value);
    struct amqp_items items;
    struct amqp_value item;

    if (kind < AMQP_LIST) {
        add_scalar(value, json);
        return true;
    }
    /* An array of nulls or zeros takes no room, so a few bytes could claim billions of them. */
    if (depth == MOST_DEPTH || !amqp_enter(value, &items) ||
        items.left > items.rest.size + SPARE_ITEMS)
        return false;

    buffer_add_byte(json, kind == AMQP_MAP ? '{' : '[');
    while (amqp_next(&items, &item)) {
        if (kind == AMQP_MAP) {
            amqp_render_key(&item, json);
            if (!amqp_next(&items, &item))
                return false;
        } else {
            json_write_comma(json);
        }
        if (!add_value(&item, depth + 1, json))
            return false;
    }
    buffer_add_byte(json, kind == AMQP_MAP ? '}' : ']');
    return items.left == 0;
}

bool amqp_render(const struct amqp_value *value, struct buffer *json)
{
    const size_t start = json->size;

    if (add_value(value, 0, json))
        return true;
    json->size = start;
    return false;
}

void amqp_render_key(const struct amqp_value *key, struct buffer *json)
{
    struct buffer text = {};
    struct bytes name = amqp_render_id(key, &text);

    if (!name.data) {
        add_scalar(key, &text);
        name = buffer_view(&text);
    }
    json_write_key(json, name);
    buffer_free(&text);
}

struct bytes amqp_render_id(const struct amqp_value *id, struct buffer *scratch)
{
    const enum amqp_kind kind = amqp_kind_of(id);

    scratch->size = 0;
    if (kind == AMQP_UUID)
        add_uuid(id->data, scratch);
    else if (kind == AMQP_UNSIGNED || kind == AMQP_SIGNED)
        add_scalar(id, scratch);
    else
        return amqp_text(id);
    return buffer_view(scratch);
}
