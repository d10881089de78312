/* The record that Event Hubs Capture and IoT Hub routing put around a message, in JSON. */
#ifndef DECODE_AZURE_H
#define DECODE_AZURE_H

#include "base/message.h"
#include "decode/azure_property.h"
#include "json/index.h"

/* Where the members of a record lie. The mark of one that it lacks is 0. A zeroed record is ready,
 * and is best used again, since objects of one shape need only one search. */
struct azure_record {
    struct json_node object;
    uint64_t shape_id;
    struct azure_members {
        struct json_node body, time, sequence_number, offset, system_properties, properties;
        struct json_node known[AZURE_PROPERTY_COUNT]; /* among the system properties */
    } members;

    /* For those of its strings that have to be unescaped. */
    struct buffer name_text, time_text, known_texts[AZURE_PROPERTY_COUNT];
};

void azure_record_free(struct azure_record *record);

/* Tells most other JSON at a glance: Azure's keys begin with a capital, unless that is escaped. */
static inline bool azure_may_be_record(struct json_node node)
{
    if (*json_node_start(node) != '{')
        return false;

    const uint8_t initial = json_node_start(json_node_enter(node))[1];
    return initial >= 'B' && initial <= '\\';
}

/* True of an object that has EnqueuedTimeUtc, Body and only Azure's other keys. */
bool azure_find_record(struct json_node object, struct azure_record *record);

/* Sets what the record declares of its body, and if `fully` the rest of what it knows.
 * The message then points into the record. */
void azure_fill_message(struct azure_record *record, bool fully, struct message *message);

/* Whether the message's declarations mean that Body is JSON as it stands, not base64. */
bool azure_body_is_inline(const struct message *message);

/* EnqueuedTimeUtc: RFC 3339, or Capture's 12/9/2022 4:51:25 PM. Else NO_TIME. */
int64_t azure_parse_time(struct bytes text);

#endif
