#include "decode/avro/container.h"

#include "decode/avro/envelope.h"
#include "decode/avro/wire.h"

#include <endian.h>
#include <stdlib.h>

enum { MOST_METADATA_ENTRIES = 10000, CRC_SIZE = 4 };

struct metadata {
    struct bytes schema, codec;
};

static const struct {
    const char *name;
    enum codec codec;
} codecs[] = {
    {"null", CODEC_NONE},      {"deflate", CODEC_DEFLATE}, {"snappy", CODEC_SNAPPY},
    {"zstandard", CODEC_ZSTD}, {"bzip2", CODEC_BZIP2},     {"xz", CODEC_XZ},
};

bool avro_is_container(struct bytes start)
{
    return bytes_start_with(start, BYTES("Obj\1")) || bytes_start_with(start, BYTES("Obj\0"));
}

static void container_release(void *thing)
{
    struct avro_container *container = thing;

    if (!container || atomic_fetch_sub(&container->holders, 1) > 1)
        return;
    avro_schema_free(container->schema);
    buffer_free(&container->schema_text);
    free(container);
}

static struct avro_container *container_new(struct bytes schema, enum codec codec,
                                            struct error *error)
{
    struct avro_container *container = memory_new(1, sizeof *container);

    atomic_init(&container->holders, 1);
    container->codec = codec;
    container->schema = avro_schema_new();
    if (avro_schema_add(container->schema, schema, error)) {
        container_release(container);
        return nullptr;
    }
    container->envelope = avro_layout_of(container->schema);
    buffer_add(&container->schema_text, schema);
    return container;
}

const struct avro_container *avro_container_hold(const struct avro_header *header,
                                                 struct batch *batch)
{
    struct avro_container *container = header->container;
    /* Files that each have a schema of their own must not pile up uncounted. */
    const bool first = atomic_fetch_add(&container->holders, 1) == 1;
    const size_t size = container->schema->arena.used + container->schema_text.capacity;

    batch_hold(batch, container, first ? size : 0, container_release);
    return container;
}

void avro_header_free(struct avro_header *header)
{
    container_release(header->container);
    header->container = nullptr;
}

static int adopt(struct avro_header *header, struct metadata metadata, struct error *error)
{
    const struct avro_container *last = header->container;
    size_t i = 0;

    while (i < COUNT_OF(codecs) && !bytes_equal(metadata.codec, bytes_of(codecs[i].name)))
        i++;
    if (i == COUNT_OF(codecs))
        return error_set(error, STATUS_BAD_DATA,
                         "the Avro codec '%.*s' is none of null, deflate, snappy, zstandard, "
                         "bzip2 and xz",
                         BYTES_SHOWN(metadata.codec));
    if (!metadata.schema.data)
        return error_set(error, STATUS_BAD_DATA, "the Avro header has no schema");
    if (last && last->codec == codecs[i].codec &&
        bytes_equal(metadata.schema, buffer_view(&last->schema_text)))
        return 0;
    avro_header_free(header);
    header->container = container_new(metadata.schema, codecs[i].codec, error);
    return header->container ? 0 : -1;
}

/* Reads bytes, and raises `*needed` to the size that `input` needs to hold them. */
static struct bytes read_needing(struct avro_reader *reader, struct bytes input, uint64_t *needed)
{
    const uint64_t length = avro_read_length(reader);

    if (!reader->fault)
        *needed = MAX(*needed, (uint64_t)(reader->at - input.data) + length);
    return avro_read_fixed(reader, length);
}

static struct metadata read_metadata(struct avro_reader *reader, struct bytes input,
                                     uint64_t *needed)
{
    struct metadata metadata = {.codec = BYTES("null")};
    size_t count = 0;

    for (struct avro_items items = {}; avro_next_item(reader, &items);) {
        const struct bytes key = read_needing(reader, input, needed);
        const struct bytes value = read_needing(reader, input, needed);

        if (bytes_equal(key, BYTES("avro.schema")))
            metadata.schema = value;
        else if (bytes_equal(key, BYTES("avro.codec")))
            metadata.codec = value;
        /* A header that comes in pieces is read again and again. */
        if (++count > MOST_METADATA_ENTRIES)
            avro_fail(reader, AVRO_BAD_LENGTH);
    }
    return metadata;
}

int avro_header_read(struct avro_header *header, struct bytes input, size_t most, size_t *size,
                     struct error *error)
{
    /* A small --max-size is meant for messages, not for their schema. */
    const size_t most_header = MAX(most, 2 * AVRO_MOST_SCHEMA);
    struct avro_reader reader = avro_reader_of(input);
    const struct bytes magic = avro_read_fixed(&reader, AVRO_MAGIC_SIZE);
    uint64_t needed = 0;

    if (magic.size && !avro_is_container(magic))
        return error_set(error, STATUS_BAD_DATA, "not an Avro container");
    if (magic.size && !magic.data[AVRO_MAGIC_SIZE - 1])
        return error_set(error, STATUS_BAD_DATA,
                         "this is the obsolete container format of Avro 1.2 and earlier, which "
                         "cannot be read; write the data again with a newer Avro");

    const struct metadata metadata = read_metadata(&reader, input, &needed);
    const struct bytes sync = avro_read_fixed(&reader, AVRO_SYNC_SIZE);
    if (reader.fault == AVRO_CUT)
        needed = MAX(needed, input.size + 1);
    else if (reader.fault)
        return error_set(error, STATUS_BAD_DATA, "the Avro header is damaged");
    if (needed > most_header)
        return error_set(error, STATUS_BAD_DATA,
                         "the Avro header is damaged, or larger than --max-size");
    *size = reader.fault ? (size_t)needed : (size_t)(reader.at - input.data);
    if (reader.fault)
        return 0;
    memcpy(header->sync, sync.data, AVRO_SYNC_SIZE);
    return adopt(header, metadata, error) ? -1 : 1;
}

/* A record takes a byte at least. Those that take none are charged for their JSON. */
static int check_count(const struct avro_container *container, uint64_t count, uint64_t length,
                       size_t most, struct error *error)
{
    const size_t empty_size = container->schema->root->empty_size;

    if (count > most / MAX(empty_size, 1))
        return error_set(error, STATUS_BAD_DATA,
                         "an Avro block claims %llu records, more than --max-size allows",
                         (unsigned long long)count);
    if (!empty_size && container->codec == CODEC_NONE && count > length)
        return error_set(error, STATUS_BAD_DATA,
                         "an Avro block is damaged: it claims %llu records in %llu bytes",
                         (unsigned long long)count, (unsigned long long)length);
    return 0;
}

/* No worker will open a block of no records, so what it might hide must be found here. */
static int check_empty(const struct avro_container *container, struct bytes data,
                       struct error *error)
{
    struct decompressor decompressor = {};
    struct buffer room = {};
    const int result = avro_block_open(container, &decompressor, &data, 1, &room, error);

    decompressor_free(&decompressor);
    buffer_free(&room);
    if (result == 0 && !data.size)
        return 0;
    return error_set(error, STATUS_BAD_DATA,
                     "an Avro block is damaged: it claims no records, but is not empty");
}

int avro_block_read(const struct avro_header *header, struct bytes input, size_t most,
                    struct avro_block *block, size_t *size, struct error *error)
{
    struct avro_reader reader = avro_reader_of(input);
    const uint64_t count = avro_read_length(&reader), length = avro_read_length(&reader);

    *size = input.size + 1;
    if (reader.fault == AVRO_CUT)
        return 0;
    if (reader.fault)
        return error_set(error, STATUS_BAD_DATA, "an Avro block has an impossible count or size");
    if (length > most)
        return error_set(error, STATUS_BAD_DATA,
                         "an Avro block claims %llu bytes, more than --max-size allows",
                         (unsigned long long)length);
    if (check_count(header->container, count, length, most, error))
        return -1;
    *size = (size_t)(reader.at - input.data) + (size_t)length + AVRO_SYNC_SIZE;
    if (*size > input.size)
        return 0;
    if (memcmp(reader.at + length, header->sync, AVRO_SYNC_SIZE) != 0)
        return error_set(error, STATUS_BAD_DATA,
                         "an Avro block is damaged: it does not end with the sync marker");
    *block = (struct avro_block){bytes_at(reader.at, (size_t)length), (size_t)count};
    return !count && check_empty(header->container, block->data, error) ? -1 : 1;
}

int avro_block_open(const struct avro_container *container, struct decompressor *decompressor,
                    struct bytes *data, size_t most, struct buffer *room, struct error *error)
{
    const bool has_crc = container->codec == CODEC_SNAPPY && data->size >= CRC_SIZE;
    const struct bytes packed = bytes_at(data->data, data->size - (has_crc ? CRC_SIZE : 0));

    if (container->codec == CODEC_NONE || !data->size)
        return 0;
    if (decompress(decompressor, container->codec, packed, most, room, error))
        return -1;
    if (has_crc) {
        const uint32_t crc = htobe32(bytes_crc(0, buffer_view(room)));

        if (memcmp(bytes_end(packed), &crc, CRC_SIZE) != 0)
            return error_set(error, STATUS_BAD_DATA, "the snappy data fails its checksum");
    }
    *data = buffer_view(room);
    return 0;
}

int avro_block_check_end(struct bytes rest, struct error *error)
{
    if (!rest.size)
        return 0;
    return error_set(error, STATUS_BAD_DATA,
                     "an Avro block is damaged: %zu bytes follow its last record", rest.size);
}
