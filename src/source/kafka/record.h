/* A Kafka record as one of our messages. */
#ifndef SOURCE_KAFKA_RECORD_H
#define SOURCE_KAFKA_RECORD_H

#include "base/message.h"
#include "deferred/rdkafka.h"

int64_t kafka_record_time(const rd_kafka_message_t *record);

/* Copies the value, key and headers into the arena. */
void kafka_record_copy(const rd_kafka_message_t *record, struct arena *arena,
                       struct parcel *parcel);

#endif
