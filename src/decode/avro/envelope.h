/* A direct view of the records of Event Hubs Capture and IoT Hub routing, which builds no JSON. */
#ifndef DECODE_AVRO_ENVELOPE_H
#define DECODE_AVRO_ENVELOPE_H

#include "base/error.h"
#include "base/message.h"

struct avro_schema;

/* Where a schema keeps Azure's fields. */
struct avro_layout;

/* nullptr unless it is a record of EnqueuedTimeUtc, Body and only Azure's other fields. The layout
 * lives in the schema. */
const struct avro_layout *avro_layout_of(struct avro_schema *schema);

/* Views into the record. What it lacks is absent, NO_OFFSET or NO_TIME. */
struct avro_envelope {
    struct bytes body;
    int64_t sequence_number;
    struct bytes enqueued_text; /* EnqueuedTimeUtc */

    /* From SystemProperties. */
    int64_t enqueued_time;         /* x-opt-enqueued-time, which is finer than the text */
    struct bytes key;              /* x-opt-partition-key */
    struct bytes id;               /* message-id or messageId */
    struct bytes content_type;     /* content-type or contentType */
    struct bytes content_encoding; /* content-encoding or contentEncoding */

    struct bytes record; /* all of it */
};

/* Takes one record off `*rest`, which is padded. Failure is STATUS_BAD_DATA. */
int avro_envelope_read(const struct avro_layout *layout, struct bytes *rest,
                       struct avro_envelope *envelope, struct error *error);

/* Adds one JSON object: the Properties, SystemProperties and Offset of a record that was read. */
void avro_envelope_write_headers(const struct avro_layout *layout, struct bytes record,
                                 struct buffer *json);

#endif
