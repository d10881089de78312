/* Decompression of a stream of any length that comes in pieces. Failure is STATUS_BAD_DATA. */
#ifndef DECODE_INFLATER_H
#define DECODE_INFLATER_H

#include "decode/compression.h"

struct inflater;

/* `codec` is gzip or zstd. */
struct inflater *inflater_new(enum codec codec);
void inflater_free(struct inflater *inflater);

/* Takes bytes off `*input` and adds up to `room` bytes to `out`. It adds fewer only when it needs
 * more input, so call it until then. What precedes damage is added before the call fails. */
int inflater_run(struct inflater *inflater, struct bytes *input, size_t room, struct buffer *out,
                 struct error *error);

/* Fails if the input so far stops inside a member or frame. */
int inflater_check_end(const struct inflater *inflater, struct error *error);

#endif
