#include "decode/avro/envelope.h"

#include "decode/avro/scalar.h"
#include "decode/azure_headers.h"
#include "decode/azure_property.h"
#include "json/writer.h"

enum role {
    ROLE_SEQUENCE_NUMBER,
    ROLE_OFFSET,
    ROLE_ENQUEUED_TIME,
    ROLE_SYSTEM_PROPERTIES,
    ROLE_PROPERTIES,
    ROLE_BODY,
    ROLE_COUNT,
};

#define KIND(kind) (1U << (kind))
#define SCALARS (KIND(AVRO_ENUM + 1) - 1)

static const struct {
    const char *name;
    unsigned kinds; /* besides null */
} roles[ROLE_COUNT] = {
    [ROLE_SEQUENCE_NUMBER] = {"SequenceNumber", KIND(AVRO_LONG) | KIND(AVRO_INT)},
    [ROLE_OFFSET] = {"Offset", KIND(AVRO_STRING) | KIND(AVRO_LONG)},
    [ROLE_ENQUEUED_TIME] = {"EnqueuedTimeUtc", KIND(AVRO_STRING)},
    [ROLE_SYSTEM_PROPERTIES] = {"SystemProperties", KIND(AVRO_MAP)},
    [ROLE_PROPERTIES] = {"Properties", KIND(AVRO_MAP)},
    [ROLE_BODY] = {"Body", KIND(AVRO_BYTES) | KIND(AVRO_STRING)},
};

struct avro_layout {
    size_t count;
    struct {
        enum role role;
        const struct avro_type *type;
    } fields[ROLE_COUNT];
};

/* True if every branch is null or one of `kinds`, and maps hold only plain scalars. */
static bool fits(const struct avro_type *type, unsigned kinds)
{
    if (type->kind == AVRO_UNION) {
        for (size_t i = 0; i < type->count; i++)
            if (!fits(type->members[i].type, kinds))
                return false;
        return true;
    }
    return (kinds | KIND(AVRO_NULL)) & KIND(type->kind) && type->logical == AVRO_PLAIN &&
           (type->kind != AVRO_MAP || fits(type->items, SCALARS));
}

const struct avro_layout *avro_layout_of(struct avro_schema *schema)
{
    const unsigned needed = 1U << ROLE_ENQUEUED_TIME | 1U << ROLE_BODY;
    const struct avro_type *record = schema->root;
    struct avro_layout layout = {.count = record->count};
    unsigned seen = 0;

    if (record->kind != AVRO_RECORD || record->count > ROLE_COUNT)
        return nullptr;
    for (size_t i = 0; i < record->count; i++) {
        const struct avro_member *field = &record->members[i];
        enum role role = 0;

        while (role < ROLE_COUNT && !bytes_equal(field->name, bytes_of(roles[role].name)))
            role++;
        if (role == ROLE_COUNT || !fits(field->type, roles[role].kinds))
            return nullptr;
        layout.fields[i].role = role;
        layout.fields[i].type = field->type;
        seen |= 1U << role;
    }
    if ((seen & needed) != needed)
        return nullptr;
    return memcpy(arena_alloc(&schema->arena, sizeof layout), &layout, sizeof layout);
}

AVRO_INLINE void note_property(struct avro_envelope *envelope, struct bytes name,
                               struct avro_scalar value)
{
    const enum azure_property property = azure_property_of(name);

    if (property == AZURE_ENQUEUED_MS && value.type->kind == AVRO_LONG)
        envelope->enqueued_time = time_from_ms(value.number);
    else if (value.type->kind != AVRO_STRING && value.type->kind != AVRO_BYTES)
        return;
    else if (property == AZURE_PARTITION_KEY)
        envelope->key = value.bytes;
    else if (property == AZURE_MESSAGE_ID)
        envelope->id = value.bytes;
    else if (property == AZURE_CONTENT_TYPE)
        envelope->content_type = value.bytes;
    else if (property == AZURE_CONTENT_ENCODING)
        envelope->content_encoding = value.bytes;
}

AVRO_INLINE struct avro_scalar read_value(struct avro_reader *reader, const struct avro_type *map)
{
    return avro_read_scalar(reader, avro_read_branch(reader, map->items));
}

AVRO_INLINE void read_field(struct avro_reader *reader, enum role role,
                            const struct avro_type *type, struct avro_envelope *envelope)
{
    if (type->kind == AVRO_MAP) {
        for (struct avro_items items = {}; avro_next_item(reader, &items);) {
            const struct bytes name = avro_read_bytes(reader);
            const struct avro_scalar value = read_value(reader, type);

            if (role == ROLE_SYSTEM_PROPERTIES)
                note_property(envelope, name, value);
        }
        return;
    }

    const struct avro_scalar value = avro_read_scalar(reader, type);
    if (role == ROLE_BODY)
        envelope->body = value.bytes;
    else if (role == ROLE_ENQUEUED_TIME)
        envelope->enqueued_text = value.bytes;
    else if (role == ROLE_SEQUENCE_NUMBER && type->kind != AVRO_NULL)
        envelope->sequence_number = value.number;
}

int avro_envelope_read(const struct avro_layout *layout, struct bytes *rest,
                       struct avro_envelope *envelope, struct error *error)
{
    static const struct avro_envelope blank = {.sequence_number = NO_OFFSET,
                                               .enqueued_time = NO_TIME};
    struct avro_reader reader = avro_reader_of(*rest);

    memcpy(envelope, &blank, sizeof blank);
    for (size_t i = 0; i < layout->count; i++)
        read_field(&reader, layout->fields[i].role,
                   avro_read_branch(&reader, layout->fields[i].type), envelope);
    if (UNLIKELY(reader.fault))
        return avro_fault_report(reader.fault, error);
    envelope->record = bytes_between(rest->data, reader.at);
    *rest = avro_unread(&reader);
    return 0;
}

/* The type of the field that has this role, which is null if there is none. `*reader` goes from
 * the start of a record to the field's value. */
static const struct avro_type *seek(const struct avro_layout *layout, enum role role,
                                    struct avro_reader *reader)
{
    static const struct avro_type nothing = {.kind = AVRO_NULL};
    struct avro_envelope ignored;

    for (size_t i = 0; i < layout->count; i++) {
        const struct avro_type *type = avro_read_branch(reader, layout->fields[i].type);

        if (layout->fields[i].role == role)
            return type;
        read_field(reader, layout->fields[i].role, type, &ignored);
    }
    return &nothing;
}

static void write_map(const struct avro_layout *layout, struct bytes record, enum role role,
                      struct buffer *json)
{
    struct avro_reader reader = avro_reader_of(record);
    const struct avro_type *map = seek(layout, role, &reader);

    for (struct avro_items items = {}; map->kind == AVRO_MAP && avro_next_item(&reader, &items);) {
        json_write_key(json, avro_read_bytes(&reader));

        const struct avro_scalar value = read_value(&reader, map);
        if (value.type->kind == AVRO_BYTES)
            json_write_text(json, value.bytes);
        else
            avro_write_scalar(json, &value);
    }
}

void avro_envelope_write_headers(const struct avro_layout *layout, struct bytes record,
                                 struct buffer *json)
{
    struct avro_reader reader = avro_reader_of(record);
    const struct avro_scalar offset = avro_read_scalar(&reader, seek(layout, ROLE_OFFSET, &reader));
    struct azure_headers headers = {.start = json->size};

    buffer_add_byte(json, '{');
    write_map(layout, record, ROLE_PROPERTIES, json);
    headers.service = json->size;
    write_map(layout, record, ROLE_SYSTEM_PROPERTIES, json);
    if (offset.type->kind != AVRO_NULL && azure_headers_add_offset_key(headers, json))
        avro_write_scalar(json, &offset);
    azure_headers_close(headers, json);
}
