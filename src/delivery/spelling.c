#include "delivery/spelling.h"

#include "deferred/curl.h"
#include "json/value.h"

void spelling_room_free(struct spelling_room *room)
{
    buffer_free(&room->text);
    buffer_free(&room->name);
}

static bool is_plain(uint8_t byte)
{
    return byte >= ' ' && byte <= '~' && byte != '%' && byte != '"' && byte != '\\';
}

/* Names and ids are any bytes, which JSON strings are not, so they are escaped as in a URL. */
void spelling_write_name(struct buffer *out, struct bytes name)
{
    static const char digits[] = "0123456789ABCDEF";
    uint8_t *at = buffer_reserve(out, 3 * name.size + 2);

    *at++ = '"';
    for (size_t i = 0; i < name.size; i++) {
        const uint8_t byte = name.data[i];

        if (LIKELY(is_plain(byte))) {
            *at++ = byte;
            continue;
        }
        *at++ = '%';
        *at++ = (uint8_t)digits[byte >> 4];
        *at++ = (uint8_t)digits[byte & 15];
    }
    *at++ = '"';
    out->size = (size_t)(at - out->data);
}

static void write_number(struct buffer *out, const char *lead, int64_t number)
{
    buffer_add_string(out, lead);
    buffer_add_int64(out, number);
}

void spelling_write_position(struct buffer *out, const struct position *position)
{
    if (position->offset == NO_OFFSET) {
        buffer_add_string(out, "null");
        return;
    }
    write_number(out, "{\"offset\":", position->offset);
    if (position->byte)
        write_number(out, ",\"byte\":", position->byte);
    if (position->skip)
        write_number(out, ",\"skip\":", position->skip);
    if (position->stamp.size) {
        buffer_add_string(out, ",\"stamp\":");
        spelling_write_name(out, position->stamp);
    }
    buffer_add_byte(out, '}');
}

struct bytes spelling_read_key(struct bytes key, struct spelling_room *room)
{
    int size;

    if (!key.size || !memchr(key.data, '%', key.size))
        return key;

    char *plain =
        memory_check(curl_easy_unescape(nullptr, (const char *)key.data, (int)key.size, &size));
    room->name.size = 0;
    buffer_add(&room->name, bytes_at(plain, (size_t)size));
    curl_free(plain);
    return buffer_view(&room->name);
}

struct bytes spelling_read_name(struct bytes value, struct spelling_room *room)
{
    if (json_kind_of(value) != JSON_IS_STRING)
        return NO_BYTES;
    return spelling_read_key(json_text_of(value, &room->text), room);
}

static bool read_member(struct bytes key, struct bytes value, struct position *position,
                        struct spelling_room *room)
{
    if (bytes_equal(key, BYTES("\"offset\"")))
        return bytes_to_int64(value, &position->offset);
    if (bytes_equal(key, BYTES("\"byte\"")))
        return bytes_to_int64(value, &position->byte);
    if (bytes_equal(key, BYTES("\"skip\"")))
        return bytes_to_int64(value, &position->skip);
    position->stamp = spelling_read_name(value, room);
    return bytes_equal(key, BYTES("\"stamp\"")) && position->stamp.data;
}

bool spelling_read_position(struct bytes value, struct position *position,
                            struct spelling_room *room)
{
    *position = (struct position){.offset = NO_OFFSET, .stamp = BYTES("")};
    if (json_kind_of(value) != JSON_IS_OBJECT)
        return json_kind_of(value) == JSON_IS_NULL;
    for (struct bytes key; (key = json_next_item(&value)).data;)
        if (!read_member(key, json_next_item(&value), position, room))
            return false;
    return position->byte >= 0 && position->skip >= 0 && position->skip <= position->offset;
}
