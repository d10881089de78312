/* Avro's binary encoding as plain, compact JSON. Input is padded. Failure is STATUS_BAD_DATA. */
#ifndef DECODE_AVRO_DATUM_H
#define DECODE_AVRO_DATUM_H

#include "base/buffer.h"
#include "base/error.h"

struct avro_schema;

/* What to write of a datum. */
struct avro_wish {
    size_t most; /* --max-size, which bounds the JSON */
    /* If not nullptr, only the top-level fields with these names are needed. The others are
     * skipped, unless one of these is missing: near matches can then be seen. */
    const struct bytes *names;
    size_t name_count;
};

/* One thread's memory of which fields a wish selects. */
struct avro_decoder;

struct avro_decoder *avro_decoder_new(struct avro_wish wish);
void avro_decoder_free(struct avro_decoder *decoder);

/* Takes one datum off `*rest` and adds it to `json`. A failure changes neither; if `avro_skip`
 * then works, the datum was sound but cannot be written, and the next one can still be read. */
int avro_decode(struct avro_decoder *decoder, const struct avro_schema *schema, struct bytes *rest,
                struct buffer *json, struct error *error);

/* Takes one datum off `*rest`. */
int avro_skip(const struct avro_schema *schema, struct bytes *rest, struct error *error);

#endif
