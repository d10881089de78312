#include "decode/azure_headers.h"

#include "json/value.h"
#include "json/writer.h"

#define OFFSET_KEY BYTES("\"x-opt-offset\":")

/* Azure sets about a dozen. Past this bound a key may stand twice, and the service's counts. */
enum { MOST_SERVICE_KEYS = 64 };

struct keys {
    struct bytes items[MOST_SERVICE_KEYS];
    size_t count;
};

bool azure_headers_add_offset_key(struct azure_headers headers, struct buffer *json)
{
    const struct bytes members = bytes_after(buffer_view(json), headers.service);

    if (memmem(members.data, members.size, OFFSET_KEY.data, OFFSET_KEY.size))
        return false;
    json_write_comma(json);
    buffer_add(json, OFFSET_KEY);
    return true;
}

/* Takes a member off `*rest`. */
static struct bytes next_key(struct bytes *rest)
{
    const struct bytes key = json_next_item(rest);

    json_next_item(rest);
    return key;
}

static bool is_among(struct bytes key, const struct keys *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        if (bytes_equal(key, keys->items[i]))
            return true;
    return false;
}

static void rename_clashes(struct azure_headers headers, const struct keys *taken,
                           struct buffer *json)
{
    struct bytes own = bytes_between(json->data + headers.start, json->data + headers.service + 1);
    const uint8_t *copied = own.data;
    struct buffer renamed = {};

    for (struct bytes key; (key = next_key(&own)).data;) {
        if (is_among(key, taken)) {
            buffer_add(&renamed, bytes_between(copied, key.data + 1));
            buffer_add(&renamed, BYTES("Properties."));
            copied = key.data + 1;
        }
    }
    if (!renamed.size)
        return;
    buffer_add(&renamed, bytes_between(copied, json->data + json->size));
    json->size = headers.start;
    buffer_add(json, buffer_view(&renamed));
    buffer_free(&renamed);
}

void azure_headers_close(struct azure_headers headers, struct buffer *json)
{
    buffer_add_byte(json, '}');
    if (headers.service == headers.start + 1)
        return;

    struct bytes rest = bytes_after(buffer_view(json), headers.service);
    struct keys taken;

    taken.count = 0;
    for (struct bytes key; taken.count < MOST_SERVICE_KEYS && (key = next_key(&rest)).data;)
        taken.items[taken.count++] = key;
    rename_clashes(headers, &taken, json);
}
