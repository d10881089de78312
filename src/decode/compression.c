#include "decode/compression.h"

#include "deferred/snappy.h"

#include <bzlib.h>
#include <libdeflate.h>
#include <limits.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

/* Enough for the dictionary of xz -9. */
constexpr size_t XZ_MOST_MEMORY = 80 * MIB;

enum { GROWTH = 4, LEAST_ROOM = 4 * KIB };

enum attempt { ATTEMPT_DONE, ATTEMPT_NO_ROOM, ATTEMPT_DAMAGED };

/* Decompresses into the `*size` bytes at `out`, and sets `*size` to how many it used. */
typedef enum attempt attempter(struct decompressor *decompressor, struct bytes input, uint8_t *out,
                               size_t *size);

enum codec codec_recognise(struct bytes start)
{
    const bool skippable_frame = start.size >= CODEC_MAGIC_SIZE && (start.data[0] & 0xf0) == 0x50 &&
                                 bytes_start_with(bytes_after(start, 1), BYTES("\x2a\x4d\x18"));

    if (bytes_start_with(start, BYTES("\x1f\x8b\x08")))
        return CODEC_GZIP;
    if (bytes_start_with(start, BYTES("\x28\xb5\x2f\xfd")) || skippable_frame)
        return CODEC_ZSTD;
    return CODEC_NONE;
}

void decompressor_free(struct decompressor *decompressor)
{
    libdeflate_free_decompressor(decompressor->deflate);
    ZSTD_freeDCtx(decompressor->zstd);
    *decompressor = (struct decompressor){};
}

static enum attempt attempt_of(bool done, bool no_room)
{
    return done ? ATTEMPT_DONE : no_room ? ATTEMPT_NO_ROOM : ATTEMPT_DAMAGED;
}

struct bytes gzip_skip_padding(struct bytes input)
{
    while (input.size && !*input.data)
        input = bytes_after(input, 1);
    return input;
}

static struct libdeflate_decompressor *deflate_state(struct decompressor *decompressor)
{
    if (!decompressor->deflate)
        decompressor->deflate = memory_check(libdeflate_alloc_decompressor());
    return decompressor->deflate;
}

static enum attempt attempt_gzip(struct decompressor *decompressor, struct bytes input,
                                 uint8_t *out, size_t *size)
{
    const size_t room = *size;

    *size = 0;
    do {
        size_t taken, added;
        const enum libdeflate_result result =
            libdeflate_gzip_decompress_ex(deflate_state(decompressor), input.data, input.size,
                                          out + *size, room - *size, &taken, &added);

        if (result != LIBDEFLATE_SUCCESS)
            return attempt_of(false, result == LIBDEFLATE_INSUFFICIENT_SPACE);
        *size += added;
        input = gzip_skip_padding(bytes_after(input, taken));
    } while (input.size);
    return ATTEMPT_DONE;
}

/* What follows the stream is ignored: Python's Avro writers leave part of a checksum there. */
static enum attempt attempt_deflate(struct decompressor *decompressor, struct bytes input,
                                    uint8_t *out, size_t *size)
{
    const enum libdeflate_result result = libdeflate_deflate_decompress(
        deflate_state(decompressor), input.data, input.size, out, *size, size);

    return attempt_of(result == LIBDEFLATE_SUCCESS, result == LIBDEFLATE_INSUFFICIENT_SPACE);
}

static enum attempt attempt_zstd(struct decompressor *decompressor, struct bytes input,
                                 uint8_t *out, size_t *size)
{
    if (!decompressor->zstd)
        decompressor->zstd = memory_check(ZSTD_createDCtx());
    *size = ZSTD_decompressDCtx(decompressor->zstd, out, *size, input.data, input.size);
    return attempt_of(!ZSTD_isError(*size),
                      ZSTD_getErrorCode(*size) == ZSTD_error_dstSize_tooSmall);
}

static enum attempt attempt_snappy(struct decompressor *, struct bytes input, uint8_t *out,
                                   size_t *size)
{
    const snappy_status status =
        snappy_uncompress((const char *)input.data, input.size, (char *)out, size);

    return attempt_of(status == SNAPPY_OK, status == SNAPPY_BUFFER_TOO_SMALL);
}

static enum attempt attempt_bzip2(struct decompressor *, struct bytes input, uint8_t *out,
                                  size_t *size)
{
    unsigned room = (unsigned)MIN(*size, UINT_MAX);
    const int result = BZ2_bzBuffToBuffDecompress((char *)out, &room, (char *)input.data,
                                                  (unsigned)MIN(input.size, UINT_MAX), 0, 0);

    *size = room;
    return attempt_of(result == BZ_OK, result == BZ_OUTBUFF_FULL);
}

static enum attempt attempt_xz(struct decompressor *, struct bytes input, uint8_t *out,
                               size_t *size)
{
    uint64_t memory = XZ_MOST_MEMORY;
    size_t taken = 0, added = 0;
    const lzma_ret result = lzma_stream_buffer_decode(
        &memory, LZMA_CONCATENATED, nullptr, input.data, &taken, input.size, out, &added, *size);

    *size = added;
    return attempt_of(result == LZMA_OK, result == LZMA_BUF_ERROR);
}

static const struct {
    const char *name;
    attempter *attempt;
} codecs[] = {
    [CODEC_GZIP] = {"gzip", attempt_gzip},    [CODEC_DEFLATE] = {"deflate", attempt_deflate},
    [CODEC_ZSTD] = {"zstd", attempt_zstd},    [CODEC_SNAPPY] = {"snappy", attempt_snappy},
    [CODEC_BZIP2] = {"bzip2", attempt_bzip2}, [CODEC_XZ] = {"xz", attempt_xz},
};

const char *codec_name(enum codec codec)
{
    return codecs[codec].name;
}

/* The one-call functions are the fastest, but need all their room beforehand. Starting again with
 * more costs a third at worst, and is rare because `out` keeps its capacity. */
int decompress(struct decompressor *decompressor, enum codec codec, struct bytes input, size_t most,
               struct buffer *out, struct error *error)
{
    size_t room = MAX(out->capacity, MAX(input.size * GROWTH, LEAST_ROOM));

    for (out->size = 0;; room *= GROWTH) {
        size_t size = MIN(room, most);

        if (size > out->capacity)
            buffer_free(out);
        switch (codecs[codec].attempt(decompressor, input, buffer_reserve(out, size), &size)) {
        case ATTEMPT_DONE:
            out->size = size;
            return 0;
        case ATTEMPT_DAMAGED:
            return error_set(error, STATUS_BAD_DATA, "the %s data is damaged or cut short",
                             codecs[codec].name);
        case ATTEMPT_NO_ROOM:
            if (room >= most)
                return error_set(error, STATUS_BAD_DATA,
                                 "the %s data expands to more than %zu bytes; raise --max-size",
                                 codecs[codec].name, most);
        }
    }
}
