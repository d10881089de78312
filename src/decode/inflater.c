#include "decode/inflater.h"

#define ZLIB_CONST
#include <isa-l/igzip_lib.h>
#include <limits.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

/* Of zlib: for the window bits, and in `data_type`. */
enum { GZIP_ONLY = 16, BEFORE_BLOCK = 128 };

/* ISA-L inflates in less than half of zlib's time, but needs a header in one piece. */
struct gzip_member {
    z_stream header;
    bool past_header;
    struct inflate_state body;
    const char *damage; /* that was found after what `body` still holds */
};

struct inflater {
    enum codec codec;
    bool inside; /* a member or frame */
    struct gzip_member *gzip;
    ZSTD_DCtx *zstd;
};

struct inflater *inflater_new(enum codec codec)
{
    struct inflater *inflater = memory_new(1, sizeof *inflater);

    inflater->codec = codec;
    if (codec == CODEC_ZSTD) {
        inflater->zstd = memory_check(ZSTD_createDCtx());
        return inflater;
    }
    inflater->gzip = memory_new(1, sizeof *inflater->gzip);
    if (inflateInit2(&inflater->gzip->header, GZIP_ONLY + MAX_WBITS) != Z_OK)
        memory_check(nullptr);
    return inflater;
}

void inflater_free(struct inflater *inflater)
{
    if (!inflater)
        return;
    if (inflater->gzip)
        inflateEnd(&inflater->gzip->header);
    free(inflater->gzip);
    ZSTD_freeDCtx(inflater->zstd);
    free(inflater);
}

/* The steps return what is wrong with the data, or nullptr. */
static const char *step_header(struct gzip_member *member, struct bytes *input)
{
    z_stream *header = &member->header;

    header->next_in = input->data;
    header->avail_in = (uInt)MIN(input->size, UINT_MAX);
    header->next_out = member->body.tmp_out_buffer; /* it must point somewhere */

    const int result = inflate(header, Z_BLOCK);
    *input = bytes_between(header->next_in, bytes_end(*input));
    if (result != Z_OK && result != Z_BUF_ERROR)
        return header->msg ? header->msg : zError(result);
    if ((member->past_header = header->data_type & BEFORE_BLOCK)) {
        isal_inflate_init(&member->body);
        member->body.crc_flag = ISAL_GZIP_NO_HDR_VER;
    }
    return nullptr;
}

static void inflate_body(struct gzip_member *member, struct bytes *input, size_t room,
                         struct buffer *out)
{
    struct inflate_state *body = &member->body;

    body->next_in = (uint8_t *)input->data;
    body->avail_in = (uint32_t)MIN(input->size, INT32_MAX);
    body->next_out = buffer_reserve(out, room);
    body->avail_out = (uint32_t)MIN(room, INT32_MAX);

    const int result = isal_inflate(body);
    *input = bytes_between(body->next_in, bytes_end(*input));
    out->size = (size_t)(body->next_out - out->data);
    if (result < 0)
        member->damage =
            result == ISAL_INCORRECT_CHECKSUM ? "it fails its checksum" : "a block is not valid";
}

/* ISA-L reports damage at once, even if what came before it has found no room yet. */
static const char *step_to_damage(struct gzip_member *member, size_t room, struct buffer *out)
{
    struct inflate_state *body = &member->body;
    const size_t held = (size_t)(body->tmp_out_valid - body->tmp_out_processed);
    const size_t size = MIN(held, room);

    buffer_add(out, bytes_at(body->tmp_out_buffer + body->tmp_out_processed, size));
    body->tmp_out_processed += (int32_t)size;
    return size == held ? member->damage : nullptr;
}

static const char *step_gzip(struct inflater *inflater, struct bytes *input, size_t room,
                             struct buffer *out)
{
    struct gzip_member *member = inflater->gzip;
    const size_t full = out->size + room;

    if (!inflater->inside) {
        *input = gzip_skip_padding(*input);
        inflater->inside = input->size > 0;
        member->past_header = false;
        inflateReset(&member->header);
    }
    if (!member->past_header)
        return input->size ? step_header(member, input) : nullptr;
    if (!member->damage)
        inflate_body(member, input, room, out);
    if (member->damage)
        return step_to_damage(member, full - out->size, out);
    inflater->inside = member->body.block_state != ISAL_BLOCK_FINISH;
    return nullptr;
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
    return ZSTD_isError(result) ? ZSTD_getErrorName(result) : nullptr;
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
                             codec_name(inflater->codec), damage);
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
                     codec_name(inflater->codec));
}
