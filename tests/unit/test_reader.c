/* The reader gives the same messages however reads are cut, and wherever it is resumed. */
#include "reading.h"
#include "source/reader/capture.h"
#include "suite.h"

#include <zlib.h>
#include <zstd.h>

#define SYNC "0123456789abcdef"
#define OTHER_SYNC "fedcba9876543210"
#define AVRO_HEADER(sync) "Obj\1\2\26avro.schema\12\"int\"\0" sync
#define SAMPLE(content, transcript) {content, sizeof(content) - 1, transcript}

static const struct {
    const char *content;
    size_t size;
    const char *transcript;
} samples[] = {
    SAMPLE("", ""),
    SAMPLE(" \r\n\t\n  ", ""),
    SAMPLE("a\n", "0:a|"),
    SAMPLE("Ob", "0:Ob|"),
    SAMPLE("BZh91AY", "0:BZh91AY|"),
    SAMPLE("BZh91AY&SY\n", "!bzip2 files cannot be read"),
    SAMPLE("\n\n  indented\r\n\r\n \t\nlast", "0:  indented|1:last|"),
    SAMPLE("\xef\xbb\xbf{\"a\":1}\r\n{\"a\":2}", "0:{\"a\":1}|1:{\"a\":2}|"),
    SAMPLE("{\"a\":\n{\"b\":1}\n{\"c\":2}\n", "0:{\"a\":|1:{\"b\":1}|2:{\"c\":2}|"),
    SAMPLE("[INFO] up\n{\n", "0:[INFO] up|1:{|"),
    SAMPLE("{\n\"cut\":", "0:{|1:\"cut\":|"),
    SAMPLE("[1]\n[\n2]\n", "0:[1]|1:[|2:2]|"),
    SAMPLE(
        "\n{\r\n \"a\": \"}\\\"\xc3\xa9\"\r\n}\r\n\r\n[true,\n-1.5e3]{}{} 12 \"s\" null",
        "0:{\r\n \"a\": \"}\\\"\xc3\xa9\"\r\n}|1:[true,\n-1.5e3]|2:{}|3:{}|4:12|5:\"s\"|6:null|"),
    SAMPLE("{\n}\n{\n \"a\": oops,\n \"b\": {}\n}\n{\n \"cut\": 1\n{\n}\n12x\n[\n",
           "0:{\n}|1:{\n \"a\": oops,\n \"b\": {}\n}|2:{\n \"cut\": 1|3:{\n}|4:12x|5:[|"),
    SAMPLE("\xff\xfe"
           "a\0\r\0\n\0\x3d\xd8\0\xde\n\0",
           "0:a|1:\xf0\x9f\x98\x80|"),
    SAMPLE("{\n}\n[\"\xe9\",\n{},\n{} oops\n", "0:{\n}|1:[\"\xe9\",|2:{}|3:,|4:{}|5:oops|"),
    SAMPLE(
        "[\n-1.2345678901234567890e-10]\n-1.2345678901234567890e-10 [1234567890123456789.5]",
        "0:[\n-1.2345678901234567890e-10]|1:-1.2345678901234567890e-10|2:[1234567890123456789.5]|"),
    SAMPLE("\xfe\xff\0{\0\n\0}", "0:{\n}|"),
    SAMPLE("\xff\xfe\0\0\xe9\0\0\0", "0:\xc3\xa9|"),
    SAMPLE("\0\0\xfe\xff\0\0\0a", "0:a|"),
    SAMPLE("\xff\xfe"
           "a\0\n\0b",
           "0:a|!ends inside a character"),
    SAMPLE("\xff\xfe"
           "a\0\n\0\0\xde"
           "b\0",
           "0:a|!not valid UTF-16LE"),
    SAMPLE(AVRO_HEADER(SYNC), ""),
    SAMPLE(AVRO_HEADER(SYNC) "\4\4\2\n" SYNC "\0\0" SYNC "\2\2\6" SYNC,
           "0:avro 2|1:avro 2|2:avro 1|"),
    SAMPLE(AVRO_HEADER(SYNC) "\2\2\2" SYNC AVRO_HEADER(OTHER_SYNC) "\4\4\2\2" OTHER_SYNC
                                                                   "\2\2\2" OTHER_SYNC,
           "0:avro 1|1:avro 2|2:avro 2|3:avro 1|"),
    SAMPLE(AVRO_HEADER(SYNC) "\2\2\2" SYNC "\2\2\2"
                             "0123",
           "0:avro 1|!cut short inside this Avro block"),
    SAMPLE(AVRO_HEADER(SYNC) "\2\2\2" OTHER_SYNC, "!sync marker"),
    SAMPLE("Obj\1\2", "!cut short inside this Avro header"),
};

enum wrapping { PLAIN, GZIP, ZSTD, GZIP_IN_ZSTD, WRAPPING_COUNT };

static void add_gzip(struct buffer *out, struct bytes data)
{
    const int gzip_window = 16 + MAX_WBITS;
    const uInt room = (uInt)data.size + 64;
    z_stream stream = {.next_in = (uint8_t *)data.data,
                       .avail_in = (uInt)data.size,
                       .next_out = buffer_reserve(out, room),
                       .avail_out = room};

    ck_assert_int_eq(deflateInit2(&stream, 1, Z_DEFLATED, gzip_window, 1, 0), Z_OK);
    ck_assert_int_eq(deflate(&stream, Z_FINISH), Z_STREAM_END);
    out->size += stream.total_out;
    deflateEnd(&stream);
}

static void add_zstd(struct buffer *out, struct bytes data)
{
    const size_t room = ZSTD_compressBound(data.size);

    out->size += ZSTD_compress(buffer_reserve(out, room), room, data.data, data.size, 1);
}

/* In two members or frames, which part in the middle of a message. */
static struct buffer compressed(struct bytes data, void (*add)(struct buffer *, struct bytes))
{
    struct buffer out = {};

    add(&out, bytes_at(data.data, data.size / 2));
    add(&out, bytes_after(data, data.size / 2));
    return out;
}

static struct buffer wrap(struct bytes data, enum wrapping wrapping)
{
    struct buffer out = {};

    if (wrapping == PLAIN)
        buffer_add(&out, data);
    else
        out = compressed(data, wrapping == ZSTD ? add_zstd : add_gzip);
    if (wrapping == GZIP_IN_ZSTD) {
        struct buffer inner = out;

        out = compressed(buffer_view(&inner), add_zstd);
        buffer_free(&inner);
    }
    return out;
}

/* What follows a ! need only be part of the cause. */
static void check_reading(struct reading *reading, const char *expected)
{
    const char *got = (const char *)reading_run(reading).data;
    const size_t size = strcspn(expected, "!");

    if (strncmp(got, expected, size + 1) != 0 ||
        (expected[size] && !strstr(got + size, expected + size + 1)))
        ck_abort_msg("got '%.300s', wanted '%.300s'", got, expected);
    reading_free(reading);
}

static void for_each_file(void (*check)(struct bytes content, const char *expected))
{
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        for (enum wrapping wrapping = PLAIN; wrapping < WRAPPING_COUNT; wrapping++) {
            struct buffer file = wrap(bytes_at(samples[i].content, samples[i].size), wrapping);

            check(buffer_view(&file), samples[i].transcript);
            buffer_free(&file);
        }
}

static void check_cuts(struct bytes content, const char *expected)
{
    for (size_t at = 0; at <= content.size; at++)
        for (int style = 0; style < 3; style++) {
            struct reading reading = reading_of(content);

            reading.first_read = at;
            reading.later_reads = style == 2 ? 1 + at % 3 : 0;
            reading.pauses = style;
            check_reading(&reading, expected);
        }
}

START_TEST(reads_cut_at_every_byte)
{
    for_each_file(check_cuts);
}

static void check_growth(struct bytes content, const char *expected)
{
    for (size_t size = 0; size <= content.size; size++) {
        struct reading reading = reading_of(bytes_at(content.data, size));

        reading.ending = ENDING_OPEN;
        reading_run(&reading);
        reading.content = content;
        reading.ending = ENDING_FINAL;
        check_reading(&reading, expected);
    }
}

START_TEST(files_that_grow_from_every_size)
{
    for_each_file(check_growth);
}

static void check_resuming(struct bytes content, const char *expected)
{
    struct reading first = reading_of(content);

    reading_run(&first);
    for (size_t i = 0; i < first.count; i++) {
        struct reading next = reading_of(content);

        expected = strchr(expected, '|') + 1;
        ck_assert(place_from_position(&next.place, &first.positions[i]));
        next.later_reads = next.first_read = i % 2 * 5;
        check_reading(&next, expected);
    }
    reading_free(&first);
}

START_TEST(resuming_after_every_message)
{
    for_each_file(check_resuming);
}

START_TEST(a_quiet_file_gives_up_only_whole_json)
{
    const char *const cases[][2] = {{"a\n{\"b\":1} ", "0:a|1:{\"b\":1} |"},
                                    {"{}", "0:{}|"},
                                    {"a\n{\"b\":1", "0:a|"},
                                    {"a\n{}{", "0:a|"},
                                    {"1\n12", "0:1|"}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct reading reading = reading_of(bytes_of(cases[i][0]));

        reading.ending = ENDING_QUIET;
        check_reading(&reading, cases[i][1]);
    }
}

START_TEST(a_schema_makes_a_binary_file_one_message)
{
    const char *const cases[][2] = {{"\n\2\nab\n", "0:\n\2\nab\n|"},
                                    {"{\2\n\2", "0:{\2\n\2|"},
                                    {"AgQ=\nAgY=\n", "0:AgQ=|1:AgY=|"},
                                    {"{}\n[]", "0:{}|1:[]|"}};

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (size_t step = 0; step < 2; step++) {
            struct reading reading = reading_of(bytes_of(cases[i][0]));

            reading.request.has_schema = reading.pauses = true;
            reading.first_read = reading.later_reads = step;
            check_reading(&reading, cases[i][1]);
        }
}

static void add_long_array(struct buffer *content, struct buffer *expected, int count)
{
    const char *const elements[] = {"123456", "\"\\u00e9,]\xe6\xb8\xa9\"", "{\"a\":[1,\n2]}",
                                    "false"};

    for (int i = 0; i < count; i++) {
        buffer_format(content, "%s%s", i ? i % 3 ? "," : " ,\n " : "[", elements[i % 4]);
        buffer_format(expected, "%d:[%s]|", i, elements[i % 4]);
    }
}

START_TEST(a_long_array_element_by_element)
{
    const int count = 100000;
    const char *const endings[][2] = {{"\n]\n", ""},
                                      {"] [] [7] {}", "100000:[7]|100001:{}|"},
                                      {",7", "!cut short inside its array"},
                                      {",oops,\n7]", "!not valid JSON at byte"}};

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct buffer content = {}, expected = {};

        add_long_array(&content, &expected, count);
        buffer_add_string(&content, endings[i][0]);
        buffer_add_string(&expected, endings[i][1]);

        struct reading reading = reading_of(buffer_view(&content));
        reading.request.explodes_body = true;
        reading.later_reads = i % 2 * 7;
        check_reading(&reading, buffer_string(&expected));
        buffer_free(&content);
        buffer_free(&expected);
    }
}

START_TEST(elements_cut_at_every_byte)
{
    const struct bytes array =
        BYTES("[0,1.5e+3,-12345678901234567890.1e5 ,null,\"\\ud83d\\ude00\"]");

    for (size_t at = 0; at < array.size; at++) {
        struct reading reading = reading_of(array);

        reading.place = (struct place){.layout = LAYOUT_ARRAY, .wanted = 1};
        reading.first_read = at;
        check_reading(&reading, "1:[1.5e+3]|2:[-12345678901234567890.1e5]|3:[null]|"
                                "4:[\"\\ud83d\\ude00\"]|");
    }
}

START_TEST(resuming_reads_little)
{
    struct buffer content = {};

    while (content.size < 2 * MIB)
        buffer_format(&content, "%0999zu\n", content.size);

    struct reading reading = reading_of(buffer_view(&content));
    reading_run(&reading);
    buffer_add_string(&content, "new\n");
    reading.content = buffer_view(&content);
    reading.given = 0;
    reading.transcript.size = 0;
    assert_bytes(reading_run(&reading), "2098:new|");
    ck_assert_int_lt(reading.given, 5000);
    reading_free(&reading);
    buffer_free(&content);
}

START_TEST(capture_names)
{
    const struct capture_name capture =
        capture_name_parse(BYTES("ns/hub/10/2027/01/02/03/04/05.avro"));
    const struct capture_name routed = capture_name_parse(BYTES("2/2027/01/02/03/04.json.gz"));
    const char *const others[] = {"", "a.avro", "2027/01/02/03/04/05.avro",
                                  "x/2027/01/02/03/04/05.avro", "1/2027/13/02/03/04/05.avro"};

    ck_assert_int_eq(capture.partition, 10);
    ck_assert_int_eq(capture.from, time_parse(BYTES("2027-01-02T03:04:05Z")));
    ck_assert_int_eq(routed.partition, 2);
    ck_assert_int_eq(routed.from, NO_TIME);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        ck_assert_int_eq(capture_name_parse(bytes_of(others[i])).partition, NO_PARTITION);
}

SUITE(reads_cut_at_every_byte, files_that_grow_from_every_size, resuming_after_every_message,
      a_quiet_file_gives_up_only_whole_json, a_schema_makes_a_binary_file_one_message,
      a_long_array_element_by_element, elements_cut_at_every_byte, resuming_reads_little,
      capture_names)
