#include "decode/azure.h"

#include "decode/azure_headers.h"
#include "decode/charset.h"

void azure_record_free(struct azure_record *record)
{
    buffer_free(&record->name_text);
    buffer_free(&record->time_text);
    for (size_t i = 0; i < COUNT_OF(record->known_texts); i++)
        buffer_free(&record->known_texts[i]);
}

#define IS(text, literal) bytes_equal(text, BYTES(literal))

static bool is_object(struct json_node node)
{
    return node.mark && *json_node_start(node) == '{';
}

/* Finds none if the object has another key. */
static struct azure_members find_members(struct json_node object, struct buffer *scratch)
{
    struct azure_members members = {};

    JSON_FOR_EACH_KEY (key, object) {
        const struct bytes name = json_node_name(key, scratch);

        if (IS(name, "Body"))
            members.body = json_node_enter(key);
        else if (IS(name, "EnqueuedTimeUtc"))
            members.time = json_node_enter(key);
        else if (IS(name, "SequenceNumber"))
            members.sequence_number = json_node_enter(key);
        else if (IS(name, "SystemProperties"))
            members.system_properties = json_node_enter(key);
        else if (IS(name, "Properties"))
            members.properties = json_node_enter(key);
        else if (IS(name, "Offset"))
            members.offset = json_node_enter(key);
        else
            return (struct azure_members){};
    }
    if (is_object(members.system_properties))
        JSON_FOR_EACH_KEY (key, members.system_properties)
            members.known[azure_property_of(json_node_name(key, scratch))] = json_node_enter(key);
    return members;
}

bool azure_find_record(struct json_node object, struct azure_record *record)
{
    if (!json_node_recurs(object, record->object, record->shape_id)) {
        record->object = object;
        record->shape_id = object.index->shape_id;
        record->members = find_members(object, &record->name_text);
    }
    return record->members.body.mark && record->members.time.mark;
}

static inline struct bytes text_of(struct json_node node, struct buffer *room)
{
    return node.mark && *json_node_start(node) == '"' ? json_text_of(json_node_text(node), room)
                                                      : NO_BYTES;
}

/* The object goes on with the one before: its braces give way to a comma. */
static void write_members(struct json_node object, struct buffer *json)
{
    if (!is_object(object))
        return;

    const size_t start = json->size;
    json_node_write(object, json);
    json->size--;
    json->data[start] = ',';
    if (json->data[start - 1] == '{' || json->size == start + 1)
        memmove(json->data + start, json->data + start + 1, --json->size - start);
}

/* `raw` is the struct azure_members. */
static void write_headers(struct bytes raw, struct buffer *json)
{
    const struct azure_members *members = (const void *)raw.data;
    struct azure_headers headers = {.start = json->size};

    buffer_add_byte(json, '{');
    write_members(members->properties, json);
    headers.service = json->size;
    write_members(members->system_properties, json);
    if (members->offset.mark && azure_headers_add_offset_key(headers, json))
        json_node_write(members->offset, json);
    azure_headers_close(headers, json);
}

static inline struct bytes known_text(struct azure_record *record, enum azure_property property)
{
    return text_of(record->members.known[property], &record->known_texts[property]);
}

static int64_t time_of(struct azure_record *record)
{
    const struct json_node exact = record->members.known[AZURE_ENQUEUED_MS];
    int64_t milliseconds;

    if (exact.mark && bytes_to_int64(json_node_text(exact), &milliseconds))
        return time_from_ms(milliseconds);
    return azure_parse_time(text_of(record->members.time, &record->time_text));
}

void azure_fill_message(struct azure_record *record, bool fully, struct message *message)
{
    const struct azure_members *members = &record->members;

    message->content_type = known_text(record, AZURE_CONTENT_TYPE);
    message->content_encoding = known_text(record, AZURE_CONTENT_ENCODING);
    message->schema_id = NO_BYTES;
    if (members->known[AZURE_MESSAGE_ID].mark)
        message->id = known_text(record, AZURE_MESSAGE_ID);
    if (members->known[AZURE_PARTITION_KEY].mark)
        message->key = known_text(record, AZURE_PARTITION_KEY);
    if (!fully)
        return;

    const int64_t time = time_of(record);
    if (time != NO_TIME)
        message->time = time;
    if (members->sequence_number.mark)
        bytes_to_int64(json_node_text(members->sequence_number), &message->offset);
    message->headers = bytes_at(members, sizeof *members);
    message->write_headers = write_headers;
}

bool azure_body_is_inline(const struct message *message)
{
    if (!message->content_type.data)
        return false;

    struct bytes parameters = message->content_type;
    return bytes_equal_nocase(bytes_trim(bytes_split(&parameters, ';')),
                              BYTES("application/json")) &&
           bytes_equal_nocase(charset_declared(message), BYTES("utf-8"));
}

/* Takes up to four digits and then `separator` off `*rest`. Negative if they are not there. */
static int take_number(struct bytes *rest, const char *separator)
{
    size_t size = 0;
    int number = 0;

    for (; size < MIN(rest->size, 4) && (uint8_t)(rest->data[size] - '0') < 10; size++)
        number = number * 10 + (rest->data[size] - '0');
    if (!size || (*separator && (size == rest->size || rest->data[size++] != (uint8_t)*separator)))
        return -1;
    *rest = bytes_after(*rest, size);
    return number;
}

int64_t azure_parse_time(struct bytes text)
{
    struct bytes rest = text;
    const int month = take_number(&rest, "/");

    if (month < 0)
        return text.size ? time_parse(text) : NO_TIME;

    const int day = take_number(&rest, "/"), year = take_number(&rest, " ");
    int hour = take_number(&rest, ":");
    const int minute = take_number(&rest, ":"), second = take_number(&rest, "");
    if ((day | year | hour | minute | second) < 0)
        return NO_TIME;

    /* Newer .NET puts a narrow no-break space before AM and PM. */
    if (IS(rest, " AM") || IS(rest, "\u202fAM"))
        hour -= hour == 12 ? 12 : 0;
    else if (IS(rest, " PM") || IS(rest, "\u202fPM"))
        hour += hour == 12 ? 0 : 12;
    else if (rest.size)
        return NO_TIME;
    return time_from_civil(year, month, day, hour, minute, second);
}
