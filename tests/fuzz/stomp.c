/* STOMP frames: read whole and in growing parts, they must be the same. */
#include "source/stomp/frame.h"
#include "source/stomp/headers.h"
#include "source/stomp/refusal.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct frame_parser fresh = {.max_body = 1000};

static void check_in_parts(struct bytes input, const struct stomp_frame *whole)
{
    struct frame_parser parser = fresh;
    struct stomp_frame frame;
    struct error error;
    size_t size = 0;
    int result = 0;

    while (result == 0 && size < input.size) {
        size = MIN(input.size, size + 1 + size / 4);
        result = frame_parse(&parser, bytes_at(input.data, size), &frame, &error);
    }
    if (result != 1 || frame.size != whole->size || !bytes_equal(frame.body, whole->body))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = bytes_at(data, size);
    struct frame_parser parser = fresh;
    struct buffer json = {};
    struct stomp_frame frame;
    struct error error;

    for (;;) {
        input = bytes_after(input, frame_count_beats(input));
        if (frame_parse(&parser, input, &frame, &error) <= 0)
            break;
        check_in_parts(input, &frame);
        stomp_write_headers(frame.headers, &json);
        refusal_explain(&frame, true, "secret", &error);
        input = bytes_after(input, frame.size);
    }
    refusal_name_protocol(input, &error);
    buffer_free(&json);
    return 0;
}
