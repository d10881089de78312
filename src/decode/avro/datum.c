#include "decode/avro/datum.h"

#include "decode/avro/scalar.h"
#include "json/utf8.h"
#include "json/writer.h"

#include <stdckdint.h>
#include <stdlib.h>

enum { MOST_DEPTH = 1024, SHORT_KEY = 32 };

struct avro_decoder {
    size_t most;
    bool selects;
    struct table names;
    /* The last top-level record. It is known by its keys, as a schema's address may be reused. */
    struct buffer keys;
    bool *wanted; /* for each of its fields */
};

struct walk {
    struct avro_reader reader;
    struct buffer *json;
    size_t most_size;   /* of `json` */
    struct bytes field; /* the innermost one around the fault */
};

static void skip_nested(struct walk *walk, const struct avro_type *type, int depth);
static void write_nested(struct walk *walk, const struct avro_type *type, int depth);

/* `depth` counts the records, arrays and maps around the value. */
AVRO_INLINE void skip_value(struct walk *walk, const struct avro_type *type, int depth)
{
    type = avro_read_branch(&walk->reader, type);
    if (avro_is_scalar(type))
        avro_read_scalar(&walk->reader, type);
    else if (!type->empty_size)
        skip_nested(walk, type, depth + 1);
}

static bool failed_in(struct walk *walk, const struct avro_member *field)
{
    if (LIKELY(!walk->reader.fault))
        return false;
    if (!walk->field.data)
        walk->field = field->name;
    return true;
}

static void skip_items(struct walk *walk, const struct avro_type *type, int depth)
{
    for (struct avro_items items = {}; avro_next_item(&walk->reader, &items);) {
        if (items.sized) {
            walk->reader.at = items.block_end;
            items.left = 0;
        } else if (type->kind == AVRO_ARRAY && type->items->empty_size) {
            items.left = 0;
        } else {
            if (type->kind == AVRO_MAP)
                avro_read_bytes(&walk->reader);
            skip_value(walk, type->items, depth);
        }
    }
}

static void skip_nested(struct walk *walk, const struct avro_type *type, int depth)
{
    if (depth > MOST_DEPTH)
        avro_fail(&walk->reader, AVRO_TOO_DEEP);
    else if (type->kind != AVRO_RECORD)
        skip_items(walk, type, depth);
    else
        for (size_t i = 0; i < type->count; i++) {
            skip_value(walk, type->members[i].type, depth);
            if (failed_in(walk, &type->members[i]))
                return;
        }
}

/* Fails at once if `count` values that take no bytes would not fit. */
static void check_room(struct walk *walk, size_t empty_size, uint64_t count)
{
    uint64_t size;

    if (ckd_mul(&size, count, empty_size) ||
        size > walk->most_size - MIN(walk->json->size, walk->most_size))
        avro_fail(&walk->reader, AVRO_TOO_LARGE);
}

AVRO_INLINE void write_value(struct walk *walk, const struct avro_type *type, int depth)
{
    type = avro_read_branch(&walk->reader, type);
    if (avro_is_scalar(type)) {
        const struct avro_scalar scalar = avro_read_scalar(&walk->reader, type);

        if (!walk->reader.fault && !avro_write_scalar(walk->json, &scalar))
            avro_fail(&walk->reader, AVRO_BAD_DECIMAL);
    } else {
        write_nested(walk, type, depth + 1);
    }
    if (UNLIKELY(walk->json->size > walk->most_size))
        avro_fail(&walk->reader, AVRO_TOO_LARGE);
}

/* Each member is followed by a comma, and the closing bracket takes the place of the last. */
static void close_with(struct buffer *json, uint8_t bracket)
{
    json->size -= json->data[json->size - 1] == ',';
    buffer_add_byte(json, bracket);
}

static void write_field_key(struct buffer *json, struct bytes key)
{
    if (UNLIKELY(key.size > SHORT_KEY)) {
        buffer_add(json, key);
        return;
    }
    memcpy(buffer_reserve(json, SHORT_KEY), key.data, SHORT_KEY);
    json->size += key.size;
}

/* `wanted` is nullptr for every field. */
static void write_record(struct walk *walk, const struct avro_type *type, const bool *wanted,
                         int depth)
{
    if (UNLIKELY(type->empty_size) && !wanted)
        check_room(walk, type->empty_size, 1);
    buffer_add_byte(walk->json, '{');
    for (size_t i = 0; i < type->count; i++) {
        const struct avro_member *field = &type->members[i];

        if (!wanted || wanted[i]) {
            write_field_key(walk->json, field->json);
            write_value(walk, field->type, depth);
            buffer_add_byte(walk->json, ',');
        } else {
            skip_value(walk, field->type, depth);
        }
        if (failed_in(walk, field))
            return;
    }
    close_with(walk->json, '}');
}

static void write_array(struct walk *walk, const struct avro_type *type, int depth)
{
    buffer_add_byte(walk->json, '[');
    for (struct avro_items items = {}; avro_next_item(&walk->reader, &items);) {
        if (UNLIKELY(type->items->empty_size))
            check_room(walk, type->items->empty_size + strlen(","), items.left);
        write_value(walk, type->items, depth);
        buffer_add_byte(walk->json, ',');
    }
    close_with(walk->json, ']');
}

static void write_map(struct walk *walk, const struct avro_type *type, int depth)
{
    buffer_add_byte(walk->json, '{');
    for (struct avro_items items = {}; avro_next_item(&walk->reader, &items);) {
        const struct bytes key = avro_read_bytes(&walk->reader);

        if (!utf8_valid(key)) {
            avro_fail(&walk->reader, AVRO_BAD_KEY);
            return;
        }
        json_write_utf8(walk->json, key);
        buffer_add_byte(walk->json, ':');
        write_value(walk, type->items, depth);
        buffer_add_byte(walk->json, ',');
    }
    close_with(walk->json, '}');
}

static void write_nested(struct walk *walk, const struct avro_type *type, int depth)
{
    if (depth > MOST_DEPTH)
        avro_fail(&walk->reader, AVRO_TOO_DEEP);
    else if (type->kind == AVRO_RECORD)
        write_record(walk, type, nullptr, depth);
    else if (type->kind == AVRO_ARRAY)
        write_array(walk, type, depth);
    else
        write_map(walk, type, depth);
}

struct avro_decoder *avro_decoder_new(struct avro_wish wish)
{
    struct avro_decoder *decoder = memory_new(1, sizeof *decoder);

    decoder->most = wish.most;
    decoder->selects = wish.names;
    decoder->names = TABLE_OF(bool);
    for (size_t i = 0; wish.names && i < wish.name_count; i++)
        table_put(&decoder->names, wish.names[i], nullptr);
    return decoder;
}

void avro_decoder_free(struct avro_decoder *decoder)
{
    if (!decoder)
        return;
    table_free(&decoder->names);
    buffer_free(&decoder->keys);
    free(decoder->wanted);
    free(decoder);
}

static const bool *select_fields(struct avro_decoder *decoder, const struct avro_type *record)
{
    size_t found = 0;

    if (LIKELY(bytes_equal(record->keys, buffer_view(&decoder->keys))))
        return decoder->wanted;
    decoder->keys.size = 0;
    buffer_add(&decoder->keys, record->keys);
    decoder->wanted = memory_resize(decoder->wanted, record->count, sizeof(bool));
    for (size_t i = 0; i < record->count; i++) {
        decoder->wanted[i] = table_find(&decoder->names, record->members[i].name);
        found += decoder->wanted[i];
    }
    if (found < decoder->names.count)
        memset(decoder->wanted, true, record->count);
    return decoder->wanted;
}

static int finish(const struct walk *walk, struct bytes *rest, struct error *error)
{
    if (LIKELY(!walk->reader.fault)) {
        *rest = avro_unread(&walk->reader);
        return 0;
    }
    avro_fault_report(walk->reader.fault, error);
    return walk->field.data ? error_prefix(error, "field '%.*s'", BYTES_SHOWN(walk->field)) : -1;
}

int avro_decode(struct avro_decoder *decoder, const struct avro_schema *schema, struct bytes *rest,
                struct buffer *json, struct error *error)
{
    const size_t start = json->size;
    struct walk walk = {avro_reader_of(*rest), json, start + MIN(decoder->most, SIZE_MAX - start),
                        NO_BYTES};
    const struct avro_type *type = avro_read_branch(&walk.reader, schema->root);

    if (type->kind == AVRO_RECORD && decoder->selects)
        write_record(&walk, type, select_fields(decoder, type), 1);
    else
        write_value(&walk, type, 0);
    if (walk.reader.fault)
        json->size = start;
    return finish(&walk, rest, error);
}

int avro_skip(const struct avro_schema *schema, struct bytes *rest, struct error *error)
{
    struct walk walk = {.reader = avro_reader_of(*rest)};

    skip_value(&walk, schema->root, 0);
    return finish(&walk, rest, error);
}
