/* The SystemProperties of Azure's records that say something about the message. */
#ifndef DECODE_AZURE_PROPERTY_H
#define DECODE_AZURE_PROPERTY_H

#include "base/bytes.h"

enum azure_property {
    AZURE_OTHER,
    AZURE_ENQUEUED_MS,
    AZURE_PARTITION_KEY,
    AZURE_MESSAGE_ID,
    AZURE_CONTENT_TYPE,
    AZURE_CONTENT_ENCODING,
    AZURE_PROPERTY_COUNT,
};

/* Event Hubs spells them with hyphens, IoT Hub with capitals. */
[[gnu::always_inline]]
static inline enum azure_property azure_property_of(struct bytes name)
{
    if (bytes_equal(name, BYTES("x-opt-enqueued-time")))
        return AZURE_ENQUEUED_MS;
    if (bytes_equal(name, BYTES("x-opt-partition-key")))
        return AZURE_PARTITION_KEY;
    if (bytes_equal(name, BYTES("message-id")) || bytes_equal(name, BYTES("messageId")))
        return AZURE_MESSAGE_ID;
    if (bytes_equal(name, BYTES("content-type")) || bytes_equal(name, BYTES("contentType")))
        return AZURE_CONTENT_TYPE;
    if (bytes_equal(name, BYTES("content-encoding")) || bytes_equal(name, BYTES("contentEncoding")))
        return AZURE_CONTENT_ENCODING;
    return AZURE_OTHER;
}

#endif
