/* Bounded decompression of bytes that are all in memory. Failure is STATUS_BAD_DATA. */
#ifndef DECODE_COMPRESSION_H
#define DECODE_COMPRESSION_H

#include "base/buffer.h"
#include "base/error.h"

enum codec {
    CODEC_NONE,
    CODEC_GZIP,
    CODEC_DEFLATE, /* raw */
    CODEC_ZSTD,
    CODEC_SNAPPY, /* raw */
    CODEC_BZIP2,
    CODEC_XZ,
};

enum { CODEC_MAGIC_SIZE = 4 };

/* CODEC_GZIP or CODEC_ZSTD if `start` begins like one, else CODEC_NONE. */
enum codec codec_recognise(struct bytes start);

const char *codec_name(enum codec codec);

/* gzip(1) ignores zeros after a member, which pad files to a block size. */
struct bytes gzip_skip_padding(struct bytes input);

/* One thread's working memory, allocated when first needed. A zeroed one is ready. */
struct decompressor {
    struct libdeflate_decompressor *deflate;
    struct ZSTD_DCtx_s *zstd;
};

void decompressor_free(struct decompressor *decompressor);

/* Replaces the contents of `out` with those of `input`, which may be several members or frames.
 * More than `most` bytes is a failure that names --max-size. `codec` is not CODEC_NONE. */
int decompress(struct decompressor *decompressor, enum codec codec, struct bytes input, size_t most,
               struct buffer *out, struct error *error);

#endif
