#include "source/stomp/frame.h"
#include "suite.h"

/* Feeds one more byte at a time, and returns how many it took to get an answer. */
static size_t parse_slowly(struct frame_parser parser, struct bytes wire, struct stomp_frame *frame,
                           int *result)
{
    struct error error;
    size_t size = 0;

    for (*result = 0; *result == 0 && size < wire.size;)
        *result = frame_parse(&parser, bytes_at(wire.data, ++size), frame, &error);
    return size;
}

START_TEST(a_frame_ends_at_its_last_byte)
{
    const struct bytes wires[] = {
        BYTES("MESSAGE\nack:a\\cb\nack:2\n\nbody\0"),
        BYTES("MESSAGE\r\nack:a\\cb\r\ncontent-length:4\r\n\r\nbody\0"),
    };

    for (size_t i = 0; i < COUNT_OF(wires); i++) {
        struct stomp_frame frame = {};
        int result;

        ck_assert_uint_eq(
            parse_slowly((struct frame_parser){.max_body = 4}, wires[i], &frame, &result),
            wires[i].size);
        ck_assert_int_eq(result, 1);
        assert_bytes(frame.known[HEADER_ACK], "a\\cb");
        assert_bytes(frame.body, "body");
        parse_slowly((struct frame_parser){.max_body = 3}, wires[i], &frame, &result);
        ck_assert_int_eq(result, -1);
    }
}
END_TEST

START_TEST(a_nul_in_text_is_found_wherever_the_read_ends)
{
    const struct frame_parser activemq = {.max_body = 99, .newline_follows = true};
    struct stomp_frame frame;
    int result;

    parse_slowly(activemq, BYTES("MESSAGE\n\na\0b\0\n"), &frame, &result);
    ck_assert_int_eq(result, -1);
    parse_slowly(activemq, BYTES("MESSAGE\n\na\0\n"), &frame, &result);
    ck_assert_int_eq(result, 1);
}
END_TEST

START_TEST(endless_heads_are_refused)
{
    const char *const fillers[] = {"x", "a:b\n"};

    for (size_t i = 0; i < COUNT_OF(fillers); i++) {
        struct frame_parser parser = {.max_body = 99};
        struct buffer wire = {};
        struct stomp_frame frame;
        struct error error;

        buffer_add_string(&wire, "MESSAGE\n");
        while (wire.size <= MIB)
            buffer_add_string(&wire, fillers[i]);
        ck_assert_int_eq(frame_parse(&parser, buffer_view(&wire), &frame, &error), -1);
        buffer_free(&wire);
    }
}
END_TEST

START_TEST(any_value_survives_escaping)
{
    static const char alphabet[] = "\\:\n\rcnr ";
    struct buffer wire = {}, scratch = {};
    unsigned seed = 7;

    for (int round = 0; round < 2000; round++) {
        struct frame_parser parser = {};
        struct stomp_frame frame;
        struct error error;
        char value[9] = {};

        for (int i = rand_r(&seed) % 9; i-- > 0;)
            value[i] = alphabet[(size_t)rand_r(&seed) % strlen(alphabet)];
        wire.size = 0;
        frame_begin(&wire, "RECEIPT");
        frame_add(&wire, "k", value);
        frame_end(&wire);
        ck_assert_int_eq(frame_parse(&parser, buffer_view(&wire), &frame, &error), 1);
        assert_bytes(frame_unescape(frame_find(&frame, "k"), &scratch), value);
    }
    buffer_free(&wire);
    buffer_free(&scratch);
}
END_TEST

SUITE(a_frame_ends_at_its_last_byte, a_nul_in_text_is_found_wherever_the_read_ends,
      endless_heads_are_refused, any_value_survives_escaping)
