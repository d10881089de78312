/* Every kernel that this processor can run, against models that take a byte at a time. */
#include "base/base64.h"
#include "json/lines.h"
#include "json/writer.h"

#include "json_model.h"
#include "suite.h"

#include <jansson.h>
#include <stdio.h>

/* nullptr past the last. */
static const struct kernel *kernel_at(size_t place)
{
    const struct kernel *list[MOST_KERNELS];

    return place < kernel_list(list) ? list[place] : nullptr;
}

static const struct kernel *kernel_after(const struct kernel *kernel)
{
    size_t place = 0;

    while (kernel_at(place) != kernel)
        place++;
    return kernel_at(place + 1);
}

#define FOR_EACH_KERNEL(name)                                                                      \
    for (const struct kernel *(name) = kernel_best(); name; (name) = kernel_after(name))

/* Unlike ck_assert, this makes no system call when it holds. */
#define EXPECT(condition, kernel, text)                                                            \
    do {                                                                                           \
        if (!(condition))                                                                          \
            ck_abort_msg("%s fails " #condition " on '%.*s'", (kernel)->name, BYTES_SHOWN(text));  \
    } while (0)

static size_t draw(unsigned *seed, size_t limit)
{
    return (size_t)rand_r(seed) % limit;
}

#define PICK(seed, choices) (choices)[draw(seed, COUNT_OF(choices))]

static void add_space(unsigned *seed, struct buffer *out)
{
    static const char *const spaces[] = {"", "", "", "", "", " ", "\n\t", "\r\n   "};

    buffer_add_string(out, PICK(seed, spaces));
    if (!draw(seed, 100))
        buffer_format(out, "%*s", (int)draw(seed, 150), "");
}

static void add_string(unsigned *seed, struct buffer *out)
{
    static const char *const pieces[] = {"a",       "key", " ",  "\\\\", "\\\"",   "\\n", "\\u00e9",
                                         "\\ud83d", "é",   "温", "😀",   "{[,:]}", "1.5", "\x7f"};

    buffer_add_byte(out, '"');
    for (size_t count = draw(seed, 5); count; count--)
        buffer_add_string(out, PICK(seed, pieces));
    if (!draw(seed, 20))
        buffer_format(out, "%0*d", (int)draw(seed, 200), 0);
    buffer_add_byte(out, '"');
}

static void add_value(unsigned *seed, size_t depth, struct buffer *out)
{
    static const char *const words[] = {"0",
                                        "-0",
                                        "10",
                                        "100.001",
                                        "-1.50",
                                        "0.0",
                                        "1e05",
                                        "2E+3",
                                        "-0.1e-07",
                                        "true",
                                        "false",
                                        "null",
                                        "12345678901234567890"};
    const size_t kind = draw(seed, depth ? 5 : 2);

    add_space(seed, out);
    if (kind == 0) {
        buffer_add_string(out, PICK(seed, words));
    } else if (kind == 1) {
        add_string(seed, out);
    } else {
        buffer_add_byte(out, kind == 2 ? '[' : '{');
        for (size_t count = draw(seed, 6); count; count--) {
            if (kind != 2) {
                add_string(seed, out);
                add_space(seed, out);
                buffer_add_byte(out, ':');
            }
            add_value(seed, depth - 1, out);
            buffer_add_string(out, count > 1 ? "," : "");
            add_space(seed, out);
        }
        buffer_add_byte(out, kind == 2 ? ']' : '}');
    }
    add_space(seed, out);
}

/* Changes, adds or removes one byte. */
static void spoil(unsigned *seed, struct buffer *text)
{
    static const char bytes[] = "{}[],:\"\\ \n\x01"
                                "0019..--+eEtfnux\x80\xc3\xff";
    const size_t at = draw(seed, text->size), how = draw(seed, 3);

    buffer_reserve(text, 1);
    if (how == 0)
        memmove(text->data + at + 1, text->data + at, text->size++ - at);
    if (how == 1)
        memmove(text->data + at, text->data + at + 1, --text->size - at);
    else
        text->data[at] = (uint8_t)PICK(seed, bytes);
}

static bool is_valid_after(struct bytes before, struct bytes text)
{
    bool valid = false;

    FOR_EACH_KERNEL (kernel)
        EXPECT(model_agrees_after(kernel, before, text, &valid), kernel, text);
    return valid;
}

START_TEST(scanners_agree_with_the_model_on_values_and_their_neighbours)
{
    struct buffer text = {}, before = {};
    unsigned seed = 1;
    size_t refused = 0;

    for (size_t round = 0; round < 15000; round++) {
        text.size = 0;
        add_value(&seed, 1 + round % 3, &text);
        EXPECT(is_valid_after(NO_BYTES, buffer_view(&text)), kernel_best(), buffer_view(&text));
        before.size = 0;
        buffer_add(&before, buffer_view(&text));
        spoil(&seed, &text);
        refused += !is_valid_after(NO_BYTES, buffer_view(&text));
        is_valid_after(buffer_view(&before), buffer_view(&text));
    }
    ck_assert_uint_gt(refused, 5000);
    buffer_free(&text);
    buffer_free(&before);
}

START_TEST(every_short_run_of_tokens_is_judged_rightly_across_the_end_of_a_block)
{
    static const char *const alphabets[][7] = {
        {"{", "}", "[", "]", ",", ":", "\"\""},
        {"0", "1", "-", ".", "e", "+", ","},
        {"\"", "\\", "u", "00", "true", "f", "alse"},
    };
    struct buffer text = {};

    for (size_t i = 0; i < COUNT_OF(alphabets); i++) {
        for (size_t number = 7; number < 7 * 7 * 7 * 7 * 7 * 2; number++) {
            text.size = 0;
            buffer_format(&text, "[%*s", (int)(58 + number % 5), "");
            for (size_t digits = number; digits >= 7; digits /= 7)
                buffer_add_string(&text, alphabets[i][digits % 7]);
            buffer_add_byte(&text, ']');
            is_valid_after(NO_BYTES, buffer_view(&text));
        }
    }
    buffer_free(&text);
}

static const char *const hole_pieces[] = {
    "0", "1", "-", ".", "e", "\"", "\\", "é", "\xc3", "\xb1", "\n", "null", "/", "111111111111111"};
enum { HOLE_PIECES = COUNT_OF(hole_pieces) };
enum { HOLE_COUNT = 2 * HOLE_PIECES * HOLE_PIECES * HOLE_PIECES * HOLE_PIECES };

/* From HOLE_PIECES on, the numbers give every run of up to four pieces. */
static void spell_hole(size_t number, struct buffer *hole)
{
    for (hole->size = 0; number >= HOLE_PIECES; number /= HOLE_PIECES)
        buffer_add_string(hole, hole_pieces[number % HOLE_PIECES]);
}

START_TEST(a_shape_takes_any_scalar_in_a_hole_and_nothing_else)
{
    struct buffer hole = {}, text = {};

    FOR_EACH_KERNEL (kernel) {
        struct json_index index = {.kernel = kernel};

        for (size_t number = HOLE_PIECES; number < HOLE_COUNT; number++) {
            bool valid;

            spell_hole(number, &hole);
            text.size = 0;
            buffer_add_string(&text, "[{\"a\":1}]");
            json_index_free(&index);
            model_teach(&index, buffer_view(&text));

            text.size = 0;
            buffer_format(&text, "[{\"a\":%s}]", buffer_string(&hole));
            EXPECT(model_agrees(&index, buffer_view(&text), &valid), kernel, buffer_view(&text));
            EXPECT(!!index.shape_id == (valid && !memchr(hole.data, '\n', hole.size)), kernel,
                   buffer_view(&text));
        }
        json_index_free(&index);
    }
    buffer_free(&hole);
    buffer_free(&text);
}

START_TEST(lines_take_any_scalar_in_a_hole_and_nothing_else_across_the_end_of_a_block)
{
    struct buffer hole = {}, text = {};

    for (size_t number = HOLE_PIECES; number < HOLE_COUNT; number++) {
        spell_hole(number, &hole);
        text.size = 0;
        buffer_format(&text, "[1,2]\n[1%0*d,%s]\n[3,4%0150d]", (int)(55 + number % 7), 0,
                      buffer_string(&hole), 0);

        struct model model = {.rest = buffer_view(&hole)};
        const bool valid =
            !memchr(hole.data, '\n', hole.size) && model_value(&model) && !model.rest.size;
        buffer_free(&model.compact);
        FOR_EACH_KERNEL (kernel) {
            size_t count;

            EXPECT(model_agrees_on_lines(kernel, buffer_view(&text), &count) && count == valid,
                   kernel, buffer_view(&text));
        }
    }
    buffer_free(&hole);
    buffer_free(&text);
}

/* Adds a line of the shape, with other scalars in its holes. */
static void add_like(unsigned *seed, const struct json_shape *shape, const char *line_end,
                     struct buffer *out)
{
    const struct shape_piece *piece = (const void *)shape->pieces.data;
    struct buffer scalar = {};

    for (struct bytes fixed = buffer_view(&shape->fixed); fixed.size; piece++) {
        buffer_add(out, bytes_at(fixed.data, piece->size));
        fixed = bytes_after(fixed, piece->size);
        scalar.size = 0;
        add_value(seed, 0, &scalar);
        buffer_add(out, fixed.size ? bytes_trim(buffer_view(&scalar)) : bytes_of(line_end));
    }
    buffer_free(&scalar);
}

static void draw_shape(unsigned *seed, size_t depth, struct json_index *index)
{
    /* Kernels treat lines differently by how many marks precede the first hole. */
    static const char *const frames[][2] = {
        {"[0,", "]"}, {"{\"\":0,\"a\":", "}"}, {"[[0],", "]"}, {"[{\"a\":[0,", "]}]"}};
    const char *const *frame = frames[draw(seed, COUNT_OF(frames))];
    struct buffer text = {};

    buffer_add_string(&text, frame[0]);
    add_value(seed, depth, &text);
    buffer_add_string(&text, frame[1]);
    for (uint8_t *line_end; (line_end = memchr(text.data, '\n', text.size));)
        *line_end = ' ';
    json_index_init(index);
    model_teach(index, buffer_view(&text));
    buffer_free(&text);
}

START_TEST(lines_of_one_shape_are_taken_together_up_to_a_spoilt_one)
{
    enum { LINES = 5 };
    struct buffer text = {};
    unsigned seed = 3;
    size_t stopped = 0, count = 0;

    for (size_t round = 0; round < 6000; round++) {
        struct json_index index;

        draw_shape(&seed, round % 3, &index);
        text.size = 0;
        for (size_t line = 0; line <= LINES; line++)
            add_like(&seed, index.shape, round % 2 ? "\n" : "\r\n", &text);
        buffer_format(&text, "[%64s", "");
        FOR_EACH_KERNEL (kernel)
            EXPECT(model_agrees_on_lines(kernel, buffer_view(&text), &count) && count == LINES,
                   kernel, buffer_view(&text));
        spoil(&seed, &text);
        FOR_EACH_KERNEL (kernel)
            EXPECT(model_agrees_on_lines(kernel, buffer_view(&text), &count), kernel,
                   buffer_view(&text));
        stopped += count < LINES;
        json_index_free(&index);
    }
    ck_assert_uint_gt(stopped, 2000);
    buffer_free(&text);
}

/* Values that share their start, so that their shapes branch off one another. */
static void add_relative(unsigned *seed, size_t family_size, struct buffer *out)
{
    const unsigned member = (unsigned)draw(seed, family_size);
    unsigned trunk = member % 3, twig = member;

    buffer_format(out, "{\"id\":\"%0*d\",\"a\":", (int)(250 + draw(seed, 9)), 0);
    add_value(&trunk, 1, out);
    buffer_add_string(out, ",\"b\":");
    add_value(&twig, 1, out);
    buffer_add_string(out, ",\"c\":");
    add_value(seed, 0, out);
    buffer_add_byte(out, '}');
}

START_TEST(a_mix_of_shapes_is_learned_and_judged_as_the_model_does)
{
    enum { FEW = 12, MANY = 100000, VALUES = 8000 };
    struct buffer text = {};

    FOR_EACH_KERNEL (kernel) {
        struct json_index index = {.kernel = kernel};
        unsigned seed = 4;
        size_t matched = 0;
        bool valid;

        for (size_t i = 0; i < VALUES; i++) {
            text.size = 0;
            add_relative(&seed, i < VALUES / 2 ? FEW : MANY, &text);
            if (i % 8 == 7)
                spoil(&seed, &text);
            EXPECT(model_agrees(&index, buffer_view(&text), &valid), kernel, buffer_view(&text));
            matched += i < VALUES / 2 && index.shape_id;
        }
        ck_assert_uint_gt(matched, VALUES / 4);
        json_index_free(&index);
    }
    buffer_free(&text);
}

START_TEST(a_value_that_is_cut_is_never_taken_for_whole_or_faulted_far_from_the_cut)
{
    struct buffer text = {};
    unsigned seed = 2;

    for (size_t round = 0; round < 100; round++) {
        text.size = 0;
        buffer_add_byte(&text, '[');
        add_value(&seed, 2, &text);
        for (struct bytes cut = buffer_view(&text); cut.size; cut.size--) {
            FOR_EACH_KERNEL (kernel) {
                const struct json_scan scan = kernel->scan(cut, nullptr);
                const bool mid_line = cut.data[cut.size - 1] != '\n';

                EXPECT(scan.status == JSON_CUT ||
                           (scan.status == JSON_INVALID && mid_line && scan.end + 16 > cut.size),
                       kernel, cut);
            }
        }
    }
    buffer_free(&text);
}

START_TEST(nesting_stops_at_the_limit)
{
    struct buffer text = {};

    for (size_t depth = JSON_MAX_DEPTH; depth <= JSON_MAX_DEPTH + 1; depth++) {
        text.size = 0;
        for (size_t i = 0; i < 2 * depth; i++)
            buffer_add_byte(&text, i < depth ? '[' : ']');
        FOR_EACH_KERNEL (kernel)
            ck_assert_int_eq(kernel->scan(buffer_view(&text), nullptr).status,
                             depth > JSON_MAX_DEPTH ? JSON_TOO_DEEP : JSON_VALID);
    }
    buffer_free(&text);
}

START_TEST(the_public_cases_are_all_judged_rightly)
{
    const char *folder = getenv("BROKERCAT_DATA");
    char *path = string_format("%s/json/cases.jsonl", folder ? folder : "");
    FILE *file = folder ? fopen(path, "r") : nullptr;
    struct buffer text = {};
    size_t count = 0;

    free(path);
    if (!file) {
        fputs("skipped: no public test data; set BROKERCAT_DATA\n", stderr);
        return;
    }
    for (json_t *item; (item = json_loadf(file, JSON_DISABLE_EOF_CHECK, nullptr)); count++) {
        text.size = 0;
        ck_assert(
            base64_decode(&text, bytes_of(json_string_value(json_object_get(item, "base64")))));
        ck_assert_msg(is_valid_after(NO_BYTES, buffer_view(&text)) ==
                          json_is_true(json_object_get(item, "valid")),
                      "%s", json_string_value(json_object_get(item, "name")));
        json_decref(item);
    }
    ck_assert_uint_eq(count, 281);
    fclose(file);
    buffer_free(&text);
}

START_TEST(utf8_is_checked_at_the_edges_of_every_range_and_of_a_block)
{
    static const uint8_t edges[] = {0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc1, 0xc2,
                                    0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf3, 0xf4, 0xf5};
    const size_t count = COUNT_OF(edges);
    uint8_t bytes[2 * BLOCK_SIZE];

    for (size_t number = 0; number < count * count * count * count; number++) {
        const size_t start = 58 + number % 7;
        const struct bytes text = bytes_at(bytes, start + 4);

        memset(bytes, 'a', sizeof bytes);
        for (size_t i = 0, digits = number; i < 4; i++, digits /= count)
            bytes[start + i] = edges[digits % count];

        /* jansson has a check of its own. */
        json_t *string = json_stringn((const char *)bytes + start, 4);
        EXPECT((utf8_valid_size(text) == text.size) == !!string, &kernel_portable, text);
        FOR_EACH_KERNEL (kernel)
            EXPECT(kernel->utf8_valid(text) == !!string, kernel, text);
        json_decref(string);
    }
}

START_TEST(lines_are_counted_as_they_are_split)
{
    static const char *const pieces[] = {
        "\n", "\r\n", " ", "\t", "x", "\v", "                                         "};
    struct buffer text = {};
    unsigned seed = 3;

    buffer_reserve(&text, 0);
    for (size_t round = 0; round < 5000; round++) {
        size_t count = 0;

        text.size = 0;
        for (size_t left = draw(&seed, 30); left; left--)
            buffer_add_string(&text, PICK(&seed, pieces));
        for (struct bytes rest = buffer_view(&text); lines_next(&rest).data;)
            count++;
        FOR_EACH_KERNEL (kernel)
            EXPECT(kernel->count_lines(buffer_view(&text)) == count, kernel, buffer_view(&text));
    }
    buffer_free(&text);
}

START_TEST(kernels_find_the_same_bytes_to_escape)
{
    for (size_t byte = 0; byte < 256; byte++) {
        uint8_t bytes[BLOCK_SIZE];
        const struct bytes text = bytes_at(bytes, byte % BLOCK_SIZE + 1);
        const uint64_t unsafe = byte < ' ' || byte == '"' || byte == '\\';

        memset(bytes, 'a', sizeof bytes);
        bytes[text.size - 1] = (uint8_t)byte;
        FOR_EACH_KERNEL (kernel) {
            uint8_t copy[BLOCK_SIZE] = {};
            const bool plain = kernel->copy_plain(text, copy);

            EXPECT(kernel->find_unsafe(text) == unsafe << (text.size - 1), kernel, text);
            EXPECT(plain == (!unsafe && byte < 0x80), kernel, text);
            EXPECT(!plain || bytes_equal(bytes_at(copy, text.size), text), kernel, text);
        }
    }
}

START_TEST(the_writer_loses_no_data_and_always_writes_json)
{
    struct buffer out = {};

    buffer_add_byte(&out, '{');
    json_write_key(&out, BYTES("a\xff\"b"));
    json_write_text(&out, BYTES("é\n\0\\"));
    json_write_key(&out, BYTES(""));
    json_write_text(&out, BYTES("\0\1\2\xff"));
    json_write_key(&out, BYTES("c"));
    json_write_text(&out, NO_BYTES);
    assert_bytes(buffer_view(&out),
                 "{\"a\uFFFD\\\"b\":\"é\\n\\u0000\\\\\",\"\":{\"base64\":\"AAEC/w==\"},\"c\":null");
    buffer_free(&out);
}

START_TEST(kernels_decode_base64_as_openssl_does_and_leave_it_the_rest)
{
    static const char letters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    struct buffer expected = {};

    for (size_t turn = 0; turn < 256 * (sizeof letters - 1); turn++) {
        const size_t byte = turn % 256, size = turn / 256 + 1, changed = byte * 7 % size;
        uint8_t bytes[sizeof letters + BYTES_PADDING] = {}, out[sizeof bytes];
        const struct bytes text = bytes_at(memcpy(bytes, letters, sizeof letters), size);
        const size_t sound = byte && strchr(letters, (int)byte) ? size : changed / 32 * 32;

        bytes[changed] = (uint8_t)byte;
        FOR_EACH_KERNEL (kernel) {
            const size_t done = kernel->decode_base64(text, out);
            const size_t useful = done % 4 == 1 ? done - 1 : done;

            expected.size = 0;
            EXPECT(done == (kernel == &kernel_portable ? 0 : sound), kernel, text);
            EXPECT(base64_decode(&expected, bytes_at(bytes, useful)), kernel, text);
            EXPECT(bytes_equal(bytes_at(out, done * 3 / 4), buffer_view(&expected)), kernel, text);
        }
    }
    buffer_free(&expected);
}

START_TEST(kernels_encode_base64_as_openssl_does)
{
    struct buffer expected = {};
    unsigned seed = 5;

    for (size_t size = 0; size < 400; size++) {
        uint8_t *bytes = memory_new(size, 1), *out = memory_new(size / 3 * 4, 1);
        const struct bytes data = bytes_at(bytes, size);

        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)draw(&seed, 256);
        expected.size = 0;
        base64_encode(&expected, data);
        FOR_EACH_KERNEL (kernel) {
            const size_t done = kernel->encode_base64(data, out);

            EXPECT(done == done / 3 * 3 && (kernel == &kernel_portable || size - done < 28), kernel,
                   data);
            EXPECT(bytes_start_with(buffer_view(&expected), bytes_at(out, done / 3 * 4)), kernel,
                   data);
        }
        free(bytes);
        free(out);
    }
    buffer_free(&expected);
}

START_TEST(base64_is_read_as_people_send_it_and_nothing_else_is)
{
    static const char *const good[] = {"+/8+/w==", "-_8-_w", "+/8+\r\n/w=\n=\n"};
    static const char *const bad[] = {"A",    "AAAAA",    "AA=A",     "AA==AAAA", "AAA==",
                                      "====", "AAAA    ", "    AAAA", "AA A",     "AAA\x80"};
    struct buffer out = {};

    for (size_t i = 0; i < COUNT_OF(good); i++, out.size = 0) {
        ck_assert(base64_decode(&out, bytes_of(good[i])));
        assert_bytes(buffer_view(&out), "\xfb\xff\x3e\xff");
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_msg(!base64_decode(&out, bytes_of(bad[i])) && !out.size, "took %s", bad[i]);
    ck_assert(base64_decode(&out, BYTES("AAAA----")));
    ck_assert(bytes_equal(buffer_view(&out), BYTES("\0\0\0\xfb\xef\xbe")));
    buffer_free(&out);
}

SUITE(scanners_agree_with_the_model_on_values_and_their_neighbours,
      every_short_run_of_tokens_is_judged_rightly_across_the_end_of_a_block,
      a_value_that_is_cut_is_never_taken_for_whole_or_faulted_far_from_the_cut,
      nesting_stops_at_the_limit, the_public_cases_are_all_judged_rightly,
      utf8_is_checked_at_the_edges_of_every_range_and_of_a_block,
      lines_are_counted_as_they_are_split, kernels_find_the_same_bytes_to_escape,
      the_writer_loses_no_data_and_always_writes_json,
      kernels_decode_base64_as_openssl_does_and_leave_it_the_rest,
      kernels_encode_base64_as_openssl_does, a_shape_takes_any_scalar_in_a_hole_and_nothing_else,
      lines_take_any_scalar_in_a_hole_and_nothing_else_across_the_end_of_a_block,
      lines_of_one_shape_are_taken_together_up_to_a_spoilt_one,
      a_mix_of_shapes_is_learned_and_judged_as_the_model_does,
      base64_is_read_as_people_send_it_and_nothing_else_is)
