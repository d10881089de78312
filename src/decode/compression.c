#include "decode/compression.h"

#include "deferred/snappy.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <libdeflate.h>
#include <limits.h>
#include <lzma.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

/* Enough for the dictionary of xz -9. */
#define XZ_MOST_MEMORY (80 * MIB)

enum { GROWTH = 4, LEAST_ROOM = 4 * KIB, GZIP_ONLY = 16 };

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
    *decompressor = (struct decompressor){0};
}

static enum attempt attempt_of(bool done, bool no_room)
{
    return done ? ATTEMPT_DONE : no_room ? ATTEMPT_NO_ROOM : ATTEMPT_DAMAGED;
}

/* gzip(1) ignores zeros after a member, which pad files to a block size. */
static struct bytes without_padding(struct bytes input)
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
        input = without_padding(bytes_after(input, taken));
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

static enum attempt attempt_snappy(struct decompressor *unused, struct bytes input, uint8_t *out,
                                   size_t *size)
{
    const snappy_status status =
        snappy_uncompress((const char *)input.data, input.size, (char *)out, size);

    (void)unused;
    return attempt_of(status == SNAPPY_OK, status == SNAPPY_BUFFER_TOO_SMALL);
}

static enum attempt attempt_bzip2(struct decompressor *unused, struct bytes input, uint8_t *out,
                                  size_t *size)
{
    unsigned room = (unsigned)MIN(*size, UINT_MAX);
    const int result = BZ2_bzBuffToBuffDecompress((char *)out, &room, (char *)input.data,
                                                  (unsigned)MIN(input.size, UINT_MAX), 0, 0);

    (void)unused;
    *size = room;
    return attempt_of(result == BZ_OK, result == BZ_OUTBUFF_FULL);
}

static enum attempt attempt_xz(struct decompressor *unused, struct bytes input, uint8_t *out,
                               size_t *size)
{
    uint64_t memory = XZ_MOST_MEMORY;
    size_t taken = 0, added = 0;
    const lzma_ret result = lzma_stream_buffer_decode(&memory, LZMA_CONCATENATED, NULL, input.data,
                                                      &taken, input.size, out, &added, *size);

    (void)unused;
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

struct inflater {
    enum codec codec;
    bool inside; /* a member or frame */
    z_stream gzip;
    uint32_t crc;     /* of the member so far; zlib's own would take a sixth of its time */
    uint64_t trailer; /* the last eight bytes taken, as a little-endian number */
    ZSTD_DCtx *zstd;
};

struct inflater *inflater_new(enum codec codec)
{
    struct inflater *inflater = memory_new(1, sizeof *inflater);

    inflater->codec = codec;
    if (codec == CODEC_ZSTD)
        inflater->zstd = memory_check(ZSTD_createDCtx());
    else if (inflateInit2(&inflater->gzip, GZIP_ONLY + MAX_WBITS) != Z_OK)
        memory_check(NULL);
    return inflater;
}

void inflater_free(struct inflater *inflater)
{
    if (!inflater)
        return;
    if (inflater->codec == CODEC_ZSTD)
        ZSTD_freeDCtx(inflater->zstd);
    else
        inflateEnd(&inflater->gzip);
    free(inflater);
}

static bool agrees_with_trailer(const struct inflater *inflater)
{
    return inflater->trailer == ((uint64_t)inflater->gzip.total_out << 32 | inflater->crc);
}

static void take_gzip(struct inflater *inflater, struct bytes *input, struct buffer *out)
{
    const z_stream *stream = &inflater->gzip;
    const size_t taken = (size_t)(stream->next_in - input->data);
    const struct bytes added = bytes_between(out->data + out->size, stream->next_out);

    for (size_t i = taken - MIN(taken, sizeof inflater->trailer); i < taken; i++)
        inflater->trailer = inflater->trailer >> 8 | (uint64_t)input->data[i] << 56;
    if (taken)
        *input = bytes_after(*input, taken);
    inflater->crc = bytes_crc(inflater->crc, added);
    out->size += added.size;
}

/* The steps return what is wrong with the data, or NULL. */
static const char *step_gzip(struct inflater *inflater, struct bytes *input, size_t room,
                             struct buffer *out)
{
    z_stream *stream = &inflater->gzip;

    if (!inflater->inside) {
        *input = without_padding(*input);
        if (!input->size)
            return NULL;
        inflateReset(stream);
        inflateValidate(stream, false);
        inflater->crc = 0;
    }
    stream->next_in = input->data;
    stream->avail_in = (uInt)MIN(input->size, UINT_MAX);
    stream->next_out = buffer_reserve(out, room);
    stream->avail_out = (uInt)MIN(room, UINT_MAX);

    const int result = inflate(stream, Z_NO_FLUSH);
    take_gzip(inflater, input, out);
    inflater->inside = result != Z_STREAM_END;
    if (result == Z_STREAM_END)
        return agrees_with_trailer(inflater) ? NULL : "it fails its checksum";
    if (result == Z_OK || result == Z_BUF_ERROR)
        return NULL;
    return stream->msg ? stream->msg : zError(result);
}

static const char *step_zstd(struct inflater *inflater, struct bytes *input, size_t room,
                             struct buffer *out)
{
    ZSTD_inBuffer from = {input->data, input->size, 0};
    ZSTD_outBuffer to = {buffer_reserve(out, room), room, 0};
    const size_t result = ZSTD_decompressStream(inflater->zstd, &to, &from);

    if (input->size)
        *input = bytes_after(*input, from.pos);
    out->size += to.pos;
    inflater->inside = result != 0;
    return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

int inflater_run(struct inflater *inflater, struct bytes *input, size_t room, struct buffer *out,
                 struct error *error)
{
    const size_t full = out->size + room;

    while (out->size < full && (input->size || inflater->inside)) {
        const char *damage = (inflater->codec == CODEC_ZSTD ? step_zstd : step_gzip)(
            inflater, input, full - out->size, out);

        if (damage)
            return error_set(error, STATUS_BAD_DATA, "the %s data is damaged: %s",
                             codecs[inflater->codec].name, damage);
        if (!input->size)
            break;
    }
    return 0;
}

int inflater_check_end(const struct inflater *inflater, struct error *error)
{
    if (!inflater->inside)
        return 0;
    return error_set(error, STATUS_BAD_DATA, "the %s data is cut short",
                     codecs[inflater->codec].name);
}
