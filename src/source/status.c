#include "source/feed.h"

#include "json/writer.h"

static void add_number(struct buffer *json, const char *key, int64_t number)
{
    buffer_format(json, ",\"%s\":", key);
    if (number < 0)
        buffer_add_string(json, "null");
    else
        buffer_add_int64(json, number);
}

/* A row travels as a message with a JSON body, so that -f, -w and --format apply to it. */
void feed_add_status(struct feed *feed, const struct status_row *row)
{
    struct buffer json = {};

    buffer_add_string(&json, "{\"source\":");
    json_write_text(&json, row->source);
    add_number(&json, "partition", row->partition);
    add_number(&json, "first", row->first);
    add_number(&json, "end", row->end);
    add_number(&json, "position", row->position);
    add_number(&json, "lag", row->lag);
    buffer_add_byte(&json, '}');

    struct message *message = &feed_add(feed)->message;
    struct arena *arena = &feed_batch(feed)->arena;
    message->body = arena_copy(arena, buffer_view(&json));
    message->source = arena_copy(arena, row->source);
    message->partition = row->partition;
    buffer_free(&json);
}
