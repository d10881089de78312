/* What a source hands on: messages, packed into parcels, gathered into batches. */
#ifndef BASE_MESSAGE_H
#define BASE_MESSAGE_H

#include "base/arena.h"
#include "base/clock.h"

constexpr int64_t NO_PARTITION = -1;
constexpr int64_t NO_OFFSET = -1;

/* Turns a source's own form of the headers into one compact JSON object, added to `json`.
 * It runs on a worker thread, only if the headers are asked for, and cannot fail. */
typedef void header_writer(struct bytes raw, struct buffer *json);

/* Views into the batch. What the source does not have is absent, NO_TIME or NO_PARTITION. */
struct message {
    struct bytes body;
    struct bytes source; /* the queue, hub, subscription, topic or file */
    struct bytes id;
    struct bytes key;
    int64_t partition;
    int64_t offset;
    int64_t time;
    int64_t event_time;
    struct bytes headers;
    header_writer *write_headers; /* nullptr if there are none */

    /* What the producer declared about the body. */
    struct bytes content_type;     /* may carry "; charset=" */
    struct bytes content_encoding; /* such as "utf-16" */
    struct bytes schema_id;        /* a Confluent prefix that travelled in a header */
};

/* A file's reader only cuts it into chunks; workers find the messages in them. */
enum framing {
    FRAMING_SINGLE,     /* the body is one message */
    FRAMING_LINES,      /* whole lines; each that is not all space, tab and CR is a message */
    FRAMING_VALUES,     /* messages that may span lines, each ended by a NUL byte */
    FRAMING_AVRO_BLOCK, /* the records of one container block, still compressed */
};

/* Where reading resumes in one partition, queue or file. */
struct position {
    int64_t offset;     /* of the next message */
    int64_t byte;       /* files: where the chunk holding that message starts */
    int64_t skip;       /* files: how many messages of that chunk precede it */
    struct bytes stamp; /* text by which the source tells that the stream is still the same one */
};

/* `count` messages from one stream. The first has `message.offset`, and the others count on from
 * it. A parcel of none, or of skipped ones alone, only moves the position, or takes its turn to be
 * acknowledged. */
struct parcel {
    struct message message;
    enum framing framing;
    size_t count;
    size_t skip; /* leading messages, within `count`, that an earlier run delivered */
    const struct avro_container *container; /* FRAMING_AVRO_BLOCK; the batch holds it */
    const char *damage; /* if set, the one message is a reject with this cause */

    /* What the checkpoint keeps once the parcel is delivered. */
    struct bytes stream;    /* the name of its position; absent if it has none */
    struct bytes stamp;     /* see struct position */
    int64_t byte, end_byte; /* files: the chunk's extent */
    struct bytes stable_id; /* queues: the same at every redelivery; kept until confirmed */
};

/* A batch owns every byte that its parcels point at, or they outlive the run. Bodies are padded. */
struct batch {
    struct parcel *parcels;
    size_t count, capacity;
    struct arena arena;
    struct batch_hold *holds;
    size_t held_size;
    bool urgent; /* the source is waiting for its commit */
};

/* A new parcel of one message, with nothing filled in. Valid until the next call. */
struct parcel *batch_add(struct batch *batch);

/* Has the batch call `release(thing)`, on any thread, when it is done with. That lets parcels point
 * into a read buffer or a shared schema. `size` counts towards the bound on memory. */
void batch_hold(struct batch *batch, void *thing, size_t size, void (*release)(void *thing));

/* The memory that the batch keeps in use. */
size_t batch_size(const struct batch *batch);

void batch_reset(struct batch *batch);
void batch_free(struct batch *batch);

/* The position after the first `done` messages of the parcel, skipped ones included. */
struct position parcel_position(const struct parcel *parcel, size_t done);

#endif
