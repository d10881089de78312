/* Any bytes as an Avro container. What is decoded must be JSON, and end where skipping ends. */
#include "decode/avro/container.h"
#include "decode/avro/datum.h"
#include "decode/avro/envelope.h"
#include "json/scan.h"

#include <stdlib.h>

constexpr size_t MOST = 64 * KIB;

enum { MOST_RECORDS = 50 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require_json(const struct buffer *json)
{
    const struct json_scan scan = json_scan(buffer_view(json));

    if (scan.status != JSON_TOO_DEEP && (scan.status != JSON_VALID || scan.end != json->size))
        abort();
}

static void try_record(const struct avro_container *container, struct bytes record,
                       const uint8_t *end, struct avro_wish wish)
{
    struct avro_decoder *decoder = avro_decoder_new(wish);
    struct avro_envelope envelope;
    struct bytes rest = record;
    struct buffer json = {};
    struct error error;

    if (avro_decode(decoder, container->schema, &rest, &json, &error) == 0) {
        if (rest.data != end)
            abort();
        require_json(&json);
    }
    if (container->envelope &&
        avro_envelope_read(container->envelope, &record, &envelope, &error) == 0) {
        json.size = 0;
        avro_envelope_write_headers(container->envelope, envelope.record, &json);
        require_json(&json);
    }
    buffer_free(&json);
    avro_decoder_free(decoder);
}

static void try_block(const struct avro_container *container, struct avro_block block)
{
    const struct bytes name = BYTES("a");
    struct decompressor decompressor = {};
    struct buffer room = {};
    struct error error;
    int result = avro_block_open(container, &decompressor, &block.data, MOST, &room, &error);

    for (size_t i = 0; result == 0 && i < MIN(block.count, MOST_RECORDS); i++) {
        const struct bytes record = block.data;

        result = avro_skip(container->schema, &block.data, &error);

        const uint8_t *end = result ? nullptr : block.data.data;
        try_record(container, record, end, (struct avro_wish){MOST, nullptr, 0});
        try_record(container, record, end, (struct avro_wish){MOST, &name, 1});
    }
    buffer_free(&room);
    decompressor_free(&decompressor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena padded = {};
    struct bytes input = arena_copy(&padded, bytes_at(data, size));
    struct avro_header header = {};
    struct avro_block block;
    struct error error;
    size_t taken = 0;
    int result = avro_header_read(&header, input, MOST, &taken, &error);

    while (result > 0) {
        input = bytes_after(input, taken);
        result = avro_block_read(&header, input, MOST, &block, &taken, &error);
        if (result > 0)
            try_block(header.container, block);
    }
    if (result == 0 && taken <= input.size)
        abort();
    avro_header_free(&header);
    arena_free(&padded);
    return 0;
}
