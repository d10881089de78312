#include "source/stomp/headers.h"

#include "source/stomp/frame.h"
#include "json/writer.h"

#include <stdlib.h>

struct header {
    struct bytes name, value;
    size_t repeat; /* the index of the next of this name, or 0 */
    bool is_repeat;
};

struct headers {
    struct header *items;
    size_t count, capacity;
};

static void add(struct headers *headers, struct bytes name, struct bytes value)
{
    const size_t index = headers->count++;

    headers->items =
        memory_grow(headers->items, &headers->capacity, headers->count, sizeof *headers->items);
    headers->items[index] = (struct header){.name = name, .value = value};
    for (size_t earlier = index; earlier-- > 0;) {
        if (bytes_equal(headers->items[earlier].name, name)) {
            headers->items[earlier].repeat = index;
            headers->items[index].is_repeat = true;
            break;
        }
    }
}

static void write_member(const struct headers *headers, const struct header *header,
                         struct buffer *scratch, struct buffer *json)
{
    const bool is_array = header->repeat != 0;

    json_write_key(json, frame_unescape(header->name, scratch));
    if (is_array)
        buffer_add_byte(json, '[');
    for (; header->repeat; header = &headers->items[header->repeat]) {
        json_write_text(json, frame_unescape(header->value, scratch));
        buffer_add_byte(json, ',');
    }
    json_write_text(json, frame_unescape(header->value, scratch));
    if (is_array)
        buffer_add_byte(json, ']');
}

void stomp_write_headers(struct bytes raw, struct buffer *json)
{
    struct headers headers = {};
    struct buffer scratch = {};
    struct bytes name, value;

    add(&headers, BYTES("command"), BYTES("MESSAGE"));
    while (frame_next_header(&raw, &name, &value))
        add(&headers, name, value);
    buffer_add_byte(json, '{');
    for (size_t i = 0; i < headers.count; i++)
        if (!headers.items[i].is_repeat)
            write_member(&headers, &headers.items[i], &scratch, json);
    buffer_add_byte(json, '}');
    buffer_free(&scratch);
    free(headers.items);
}
