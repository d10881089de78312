#include "source/kafka/record.h"

#include "base/table.h"
#include "json/writer.h"

/* A message's raw headers are an array of these, all in the batch's arena. */
struct header {
    struct bytes name, value;
};

/* The values of one name, as JSON with commas between. */
struct values {
    struct buffer json;
    size_t count;
};

static void write_headers(struct bytes raw, struct buffer *json)
{
    const struct header *headers = (const void *)raw.data;
    struct table names = TABLE_OF(struct values);

    for (size_t i = 0; i < raw.size / sizeof *headers; i++) {
        struct values *values = table_put(&names, headers[i].name, nullptr);

        if (values->count++)
            buffer_add_byte(&values->json, ',');
        json_write_text(&values->json, headers[i].value);
    }
    buffer_add_byte(json, '{');
    for (struct table_entry *entry = names.first; entry; entry = entry->next) {
        struct values *values = table_value(entry);

        json_write_key(json, entry->key);
        if (values->count > 1)
            buffer_add_byte(json, '[');
        buffer_add(json, buffer_view(&values->json));
        if (values->count > 1)
            buffer_add_byte(json, ']');
        buffer_free(&values->json);
    }
    buffer_add_byte(json, '}');
    table_free(&names);
}

static void copy_headers(const rd_kafka_headers_t *source, struct arena *arena,
                         struct message *message)
{
    const size_t count = rd_kafka_header_cnt(source);
    struct header *headers = arena_alloc(arena, count * sizeof *headers);

    for (size_t i = 0; i < count; i++) {
        const char *name;
        const void *value;
        size_t size;

        rd_kafka_header_get_all(source, i, &name, &value, &size);
        headers[i] = (struct header){arena_copy(arena, bytes_of(name)),
                                     arena_copy(arena, bytes_at(value, size))};
        if (bytes_equal(headers[i].name, BYTES("__value_schema_id")))
            message->schema_id = headers[i].value;
        else if (bytes_equal_nocase(headers[i].name, BYTES("content-type")))
            message->content_type = headers[i].value;
    }
    message->headers = bytes_at(headers, count * sizeof *headers);
}

int64_t kafka_record_time(const rd_kafka_message_t *record)
{
    const int64_t milliseconds = rd_kafka_message_timestamp(record, nullptr);

    return milliseconds == -1 ? NO_TIME : time_from_ms(milliseconds);
}

void kafka_record_copy(const rd_kafka_message_t *record, struct arena *arena, struct parcel *parcel)
{
    struct message *message = &parcel->message;
    rd_kafka_headers_t *headers;
    const rd_kafka_resp_err_t code = rd_kafka_message_headers(record, &headers);

    message->body = arena_copy(arena, bytes_at(record->payload, record->len));
    message->key = arena_copy(arena, bytes_at(record->key, record->key_len));
    message->write_headers = write_headers;
    if (!code)
        copy_headers(headers, arena, message);
    else if (code != RD_KAFKA_RESP_ERR__NOENT)
        parcel->damage = "its Kafka headers cannot be read";
}
