#include "query/meta.h"

#include "json/writer.h"

#define KEY(name) {"\"" name "\":", sizeof(name) + 2}

/* Each name as it is written: quoted, and with its colon. */
static const struct {
    char text[16];
    size_t size;
} written[META_COUNT] = {
    KEY("source"),     KEY("partition"), KEY("offset"),  KEY("id"),       KEY("time"),
    KEY("event_time"), KEY("key"),       KEY("headers"), KEY("encoding"),
};

enum meta_key meta_find(struct bytes name)
{
    enum meta_key key = 0;

    while (key < META_COUNT &&
           !bytes_equal(name, bytes_at(written[key].text + 1, written[key].size - 3)))
        key++;
    return key;
}

static void write_number(struct buffer *out, int64_t number, int64_t none)
{
    if (number == none)
        buffer_add(out, BYTES("null"));
    else
        buffer_add_int64(out, number);
}

static void write_value(struct buffer *out, enum meta_key key, const struct message *message,
                        struct bytes encoding)
{
    switch (key) {
    case META_SOURCE:
        json_write_text(out, message->source);
        break;
    case META_PARTITION:
        write_number(out, message->partition, NO_PARTITION);
        break;
    case META_OFFSET:
        write_number(out, message->offset, NO_OFFSET);
        break;
    case META_ID:
        json_write_text(out, message->id);
        break;
    case META_TIME:
        json_write_time(out, message->time);
        break;
    case META_EVENT_TIME:
        json_write_time(out, message->event_time);
        break;
    case META_KEY:
        json_write_text(out, message->key);
        break;
    case META_HEADERS:
        if (message->write_headers)
            message->write_headers(message->headers, out);
        else
            buffer_add(out, BYTES("null"));
        break;
    default:
        json_write_utf8(out, encoding);
    }
}

void meta_write(struct buffer *out, unsigned keys, const struct message *message,
                struct bytes encoding)
{
    buffer_add_byte(out, '{');
    for (; keys; keys &= keys - 1) {
        const enum meta_key key = (enum meta_key)__builtin_ctz(keys);

        memcpy(buffer_reserve(out, written[key].size), written[key].text, sizeof written[key].text);
        out->size += written[key].size;
        write_value(out, key, message, encoding);
        if (keys & (keys - 1))
            buffer_add_byte(out, ',');
    }
}
