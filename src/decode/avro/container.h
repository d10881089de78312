/* The framing of an Avro object container: a header, then blocks of records.
 *
 * The readers keep no state between calls: given too few bytes they return 0, and are called again
 * from the same place with more. Failure is STATUS_BAD_DATA. */
#ifndef DECODE_AVRO_CONTAINER_H
#define DECODE_AVRO_CONTAINER_H

#include "base/message.h"
#include "decode/compression.h"

#include <stdatomic.h>

enum { AVRO_MAGIC_SIZE = 4, AVRO_SYNC_SIZE = 16 };

/* What it takes to decode a block. It never changes, and files with equal headers share one. */
struct avro_container {
    struct avro_schema *schema;
    enum codec codec;
    const struct avro_layout *envelope; /* not nullptr for Capture and IoT Hub; see envelope.h */
    struct buffer schema_text;
    atomic_size_t holders;
};

/* A zeroed header is ready. Use one for file after file: a schema that repeats is compiled once. */
struct avro_header {
    struct avro_container *container;
    uint8_t sync[AVRO_SYNC_SIZE];
};

struct avro_block {
    struct bytes data; /* still compressed; within the input */
    size_t count;      /* of records; may be 0 */
};

/* Also true of the obsolete version 0, which `avro_header_read` refuses by name. */
bool avro_is_container(struct bytes start);

/* These return 1 with the `*size` that they took from the start of `input`; or 0 with a `*size`
 * that `input` must reach before another call is of use; or -1. `most` is --max-size. */
int avro_header_read(struct avro_header *header, struct bytes input, size_t most, size_t *size,
                     struct error *error);
int avro_block_read(const struct avro_header *header, struct bytes input, size_t most,
                    struct avro_block *block, size_t *size, struct error *error);

void avro_header_free(struct avro_header *header);

/* The header's container, which stays alive until the batch is done. */
const struct avro_container *avro_container_hold(const struct avro_header *header,
                                                 struct batch *batch);

/* Turns a block's `*data` into its records, one after another, in `room` if it was compressed. */
int avro_block_open(const struct avro_container *container, struct decompressor *decompressor,
                    struct bytes *data, size_t most, struct buffer *room, struct error *error);

/* Fails if `rest`, which follows the last record of a block, is not empty. */
int avro_block_check_end(struct bytes rest, struct error *error);

#endif
