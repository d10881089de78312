#include "decode/avro/fingerprint.h"

#include "json/writer.h"

constexpr uint64_t CRC_64_AVRO = 0xc15d213aa4d7a795;

struct canon {
    struct buffer text;
    struct table defined;
};

static void write_type(struct canon *canon, const struct avro_type *type);

static void write_name(struct buffer *text, struct bytes name)
{
    json_write_key(text, BYTES("name"));
    json_write_string(text, name);
}

static void write_members(struct canon *canon, const struct avro_type *type)
{
    struct buffer *text = &canon->text;

    buffer_add_byte(text, '[');
    for (size_t i = 0; i < type->count; i++) {
        const struct avro_member *member = &type->members[i];

        json_write_comma(text);
        if (type->kind == AVRO_ENUM) {
            buffer_add(text, member->json);
        } else if (type->kind == AVRO_UNION) {
            write_type(canon, member->type);
        } else {
            buffer_add_byte(text, '{');
            write_name(text, member->name);
            json_write_key(text, BYTES("type"));
            write_type(canon, member->type);
            buffer_add_byte(text, '}');
        }
    }
    buffer_add_byte(text, ']');
}

static void write_definition(struct canon *canon, const struct avro_type *type)
{
    struct buffer *text = &canon->text;

    buffer_add_byte(text, '{');
    if (type->name.data)
        write_name(text, type->name);
    json_write_key(text, BYTES("type"));
    json_write_string(text, bytes_of(avro_kind_name(type->kind)));
    if (type->items) {
        json_write_key(text, type->kind == AVRO_MAP ? BYTES("values") : BYTES("items"));
        write_type(canon, type->items);
    } else if (type->kind == AVRO_FIXED) {
        json_write_key(text, BYTES("size"));
        buffer_add_int64(text, (int64_t)type->count);
    } else {
        json_write_key(text, type->kind == AVRO_ENUM ? BYTES("symbols") : BYTES("fields"));
        write_members(canon, type);
    }
    buffer_add_byte(text, '}');
}

static void write_type(struct canon *canon, const struct avro_type *type)
{
    bool first_use = true;

    if (type->name.data)
        table_put(&canon->defined, type->name, &first_use);
    if (!first_use)
        json_write_string(&canon->text, type->name);
    else if (type->kind <= AVRO_STRING)
        json_write_string(&canon->text, bytes_of(avro_kind_name(type->kind)));
    else if (type->kind == AVRO_UNION)
        write_members(canon, type);
    else
        write_definition(canon, type);
}

uint64_t avro_fingerprint(const struct avro_schema *schema)
{
    struct canon canon = {.defined = TABLE_OF(bool)};
    uint64_t crc = CRC_64_AVRO;

    write_type(&canon, schema->root);
    for (size_t i = 0; i < canon.text.size; i++) {
        crc ^= canon.text.data[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? CRC_64_AVRO : 0);
    }
    buffer_free(&canon.text);
    table_free(&canon.defined);
    return crc;
}
