#include "decode/inflater.h"

#include "suite.h"

#include <libdeflate.h>
#include <zlib.h>
#include <zstd.h>

enum { MEMBERS = 3, MEMBER_SIZE = 20000 };

static const enum codec streamed[] = {CODEC_GZIP, CODEC_ZSTD};

struct sample {
    struct buffer plain, packed;
    size_t member_ends[MEMBERS];
};

static void add_member(enum codec codec, struct bytes plain, struct buffer *packed)
{
    struct libdeflate_compressor *gzip = libdeflate_alloc_compressor(1);
    uint8_t *room = buffer_reserve(packed, MEMBER_SIZE);

    packed->size += codec == CODEC_ZSTD
                        ? ZSTD_compress(room, MEMBER_SIZE, plain.data, plain.size, 1)
                        : libdeflate_gzip_compress(gzip, plain.data, plain.size, room, MEMBER_SIZE);
    libdeflate_free_compressor(gzip);
}

static struct sample sample_of(enum codec codec)
{
    struct sample sample = {};

    for (size_t member = 0; member < MEMBERS; member++) {
        for (size_t i = 0; i < MEMBER_SIZE; i++)
            buffer_add_byte(&sample.plain, (uint8_t)(i / 500 + member));
        add_member(codec, bytes_after(buffer_view(&sample.plain), member * MEMBER_SIZE),
                   &sample.packed);
        sample.member_ends[member] = sample.packed.size;
    }
    return sample;
}

static void sample_free(struct sample *sample)
{
    buffer_free(&sample->plain);
    buffer_free(&sample->packed);
}

static int pour(struct inflater *inflater, struct bytes input, size_t room, struct buffer *out)
{
    struct error error;
    size_t before;

    do {
        before = out->size;
        if (inflater_run(inflater, &input, room, out, &error))
            return -1;
        ck_assert(out->size - before <= room);
    } while (out->size - before == room);
    ck_assert_uint_eq(input.size, 0);
    return 0;
}

START_TEST(a_stream_may_be_cut_anywhere)
{
    for (size_t i = 0; i < COUNT_OF(streamed); i++) {
        struct sample sample = sample_of(streamed[i]);
        const struct bytes packed = buffer_view(&sample.packed);

        ck_assert_int_eq(codec_recognise(packed), streamed[i]);
        for (size_t cut = 1; cut < packed.size; cut++) {
            struct inflater *inflater = inflater_new(streamed[i]);
            const bool between = cut == sample.member_ends[0] || cut == sample.member_ends[1];
            const size_t room = cut % 2 ? MEMBER_SIZE : 3001;
            struct buffer out = {};
            struct error error;

            ck_assert_int_eq(pour(inflater, bytes_at(packed.data, cut), room, &out), 0);
            ck_assert_int_eq(inflater_check_end(inflater, &error), between ? 0 : -1);
            ck_assert_int_eq(pour(inflater, bytes_after(packed, cut), room, &out), 0);
            ck_assert_int_eq(inflater_check_end(inflater, &error), 0);
            ck_assert(bytes_equal(buffer_view(&out), buffer_view(&sample.plain)));
            buffer_free(&out);
            inflater_free(inflater);
        }
        sample_free(&sample);
    }
}

START_TEST(every_member_counts_towards_the_limit)
{
    for (size_t i = 0; i < COUNT_OF(streamed); i++) {
        struct sample sample = sample_of(streamed[i]);
        const struct bytes packed = buffer_view(&sample.packed);
        const size_t size = sample.plain.size;
        struct decompressor state = {};
        struct buffer out = {};
        struct error error;

        ck_assert_int_eq(decompress(&state, streamed[i], packed, size, &out, &error), 0);
        ck_assert(bytes_equal(buffer_view(&out), buffer_view(&sample.plain)));
        ck_assert_int_eq(decompress(&state, streamed[i], packed, size - 1, &out, &error), -1);
        ck_assert_ptr_nonnull(strstr(error.text, "--max-size"));
        buffer_free(&out);
        decompressor_free(&state);
        sample_free(&sample);
    }
}

START_TEST(rubbish_after_the_last_member_is_damage)
{
    for (size_t i = 0; i < COUNT_OF(streamed); i++) {
        struct sample sample = sample_of(streamed[i]);
        struct inflater *inflater = inflater_new(streamed[i]);
        struct decompressor state = {};
        struct buffer out = {};
        struct error error;

        buffer_add_string(&sample.packed, "a line that was appended by mistake");

        const struct bytes packed = buffer_view(&sample.packed);
        ck_assert_int_eq(pour(inflater, packed, MIB, &out), -1);
        ck_assert(bytes_equal(buffer_view(&out), buffer_view(&sample.plain)));
        ck_assert_int_eq(decompress(&state, streamed[i], packed, MIB, &out, &error), -1);
        ck_assert_ptr_nonnull(strstr(error.text, "damaged"));
        buffer_free(&out);
        decompressor_free(&state);
        inflater_free(inflater);
        sample_free(&sample);
    }
}

START_TEST(each_byte_of_a_gzip_trailer_is_checked)
{
    struct sample sample = sample_of(CODEC_GZIP);

    for (size_t back = 1; back <= 8; back++) {
        struct inflater *inflater = inflater_new(CODEC_GZIP);
        struct buffer out = {};

        sample.packed.data[sample.member_ends[1] - back] ^= 1;
        ck_assert_int_eq(pour(inflater, buffer_view(&sample.packed), MIB, &out), -1);
        sample.packed.data[sample.member_ends[1] - back] ^= 1;
        buffer_free(&out);
        inflater_free(inflater);
    }
    sample_free(&sample);
}

/* Lines and noise, in blocks of every kind, under a header with every optional part. `*flushed`
 * ends a block, after the first half. */
static struct sample varied_sample(unsigned *seed, size_t *flushed)
{
    static const int strategies[] = {Z_DEFAULT_STRATEGY, Z_FIXED, Z_HUFFMAN_ONLY, Z_RLE};
    gz_header header = {.name = (Bytef *)"name",
                        .comment = (Bytef *)"comment",
                        .extra = (Bytef *)"extra",
                        .extra_len = 5,
                        .hcrc = 1};
    const size_t size = (size_t)rand_r(seed) % (300 * KIB);
    struct sample sample = {};
    z_stream stream = {};

    do
        if (rand_r(seed) % 4)
            buffer_format(&sample.plain, "{\"n\":%d}\n", rand_r(seed) % 1000);
        else
            buffer_add_byte(&sample.plain, (uint8_t)rand_r(seed));
    while (sample.plain.size < size);
    deflateInit2(&stream, rand_r(seed) % 4, Z_DEFLATED, 16 + MAX_WBITS, 1 + rand_r(seed) % 9,
                 strategies[rand_r(seed) % 4]);
    deflateSetHeader(&stream, &header);
    stream.next_in = sample.plain.data;
    stream.next_out = buffer_reserve(&sample.packed, MIB);
    stream.avail_out = MIB;
    stream.avail_in = (uInt)sample.plain.size / 2;
    deflate(&stream, Z_SYNC_FLUSH);
    *flushed = stream.total_out;
    stream.avail_in = (uInt)(sample.plain.size - stream.total_in);
    ck_assert_int_eq(deflate(&stream, Z_FINISH), Z_STREAM_END);
    sample.packed.size = stream.total_out;
    deflateEnd(&stream);
    return sample;
}

static size_t any_size(unsigned *seed)
{
    return 1 + (size_t)rand_r(seed) % ((size_t)2 << rand_r(seed) % 18);
}

static int pour_unevenly(struct inflater *inflater, struct bytes input, unsigned *seed,
                         struct buffer *out)
{
    while (input.size) {
        const size_t most = any_size(seed), size = MIN(input.size, most);

        if (pour(inflater, bytes_at(input.data, size), 64 + any_size(seed), out) < 0)
            return -1;
        input = bytes_after(input, size);
    }
    return 0;
}

START_TEST(any_gzip_stream_gives_all_that_has_been_flushed)
{
    for (unsigned round = 0, seed = 1; round < 60; round++) {
        size_t flushed;
        struct sample sample = varied_sample(&seed, &flushed);
        const struct bytes packed = buffer_view(&sample.packed);
        struct inflater *inflater = inflater_new(CODEC_GZIP);
        struct buffer out = {};
        struct error error;

        for (int member = 0; member < 2; member++) {
            out.size = 0;
            ck_assert_int_eq(pour_unevenly(inflater, bytes_at(packed.data, flushed), &seed, &out),
                             0);
            ck_assert_uint_eq(out.size, sample.plain.size / 2);
            ck_assert_int_eq(pour_unevenly(inflater, bytes_after(packed, flushed), &seed, &out), 0);
            ck_assert_int_eq(inflater_check_end(inflater, &error), 0);
            ck_assert(bytes_equal(buffer_view(&out), buffer_view(&sample.plain)));
        }
        buffer_free(&out);
        inflater_free(inflater);
        sample_free(&sample);
    }
}

START_TEST(all_that_precedes_a_bad_block_is_given)
{
    for (unsigned round = 0, seed = 2; round < 60; round++) {
        size_t flushed;
        struct sample sample = varied_sample(&seed, &flushed);
        struct inflater *inflater = inflater_new(CODEC_GZIP);
        struct buffer out = {};

        sample.packed.data[flushed] |= 6; /* a type of block that does not exist */
        ck_assert_int_eq(pour_unevenly(inflater, buffer_view(&sample.packed), &seed, &out), -1);
        ck_assert_uint_eq(out.size, sample.plain.size / 2);
        ck_assert(bytes_start_with(buffer_view(&sample.plain), buffer_view(&out)));
        buffer_free(&out);
        inflater_free(inflater);
        sample_free(&sample);
    }
}

SUITE(any_gzip_stream_gives_all_that_has_been_flushed, all_that_precedes_a_bad_block_is_given,
      a_stream_may_be_cut_anywhere, every_member_counts_towards_the_limit,
      rubbish_after_the_last_member_is_damage, each_byte_of_a_gzip_trailer_is_checked)
