#include "decode/avro/schema.h"

#include "base/clock.h"
#include "decode/avro/lenient.h"
#include "json/writer.h"

#include <jansson.h>
#include <stdlib.h>

enum { MOST_NAME = 1024, UUID_SIZE = 16, DURATION_SIZE = 12, NS_PER_US = 1000 };

/* Sizes add up without overflow below this, and no limit is anywhere near it. */
constexpr size_t HUGE_SIZE = SIZE_MAX / 4;
constexpr double DIGITS_PER_BIT = 0.30102999566398120;

struct compiler {
    struct avro_schema *schema;
    struct table defined; /* a set of the names in this text */
    struct buffer scratch;
    struct error *error;
};

static const char *const kind_names[] = {
    "null",   "boolean", "int",  "long",   "float", "double", "bytes",
    "string", "fixed",   "enum", "record", "array", "map",    "union",
};

static const struct logical_type {
    const char *name;
    enum avro_kind kind;
    enum avro_logical logical;
    int64_t unit;
    size_t size; /* of a fixed; 0 for any */
} logical_types[] = {
    {"decimal", AVRO_BYTES, AVRO_DECIMAL, 0, 0},
    {"decimal", AVRO_FIXED, AVRO_DECIMAL, 0, 0},
    {"big-decimal", AVRO_BYTES, AVRO_BIG_DECIMAL, 0, 0},
    {"uuid", AVRO_FIXED, AVRO_UUID, 0, UUID_SIZE},
    {"duration", AVRO_FIXED, AVRO_DURATION, 0, DURATION_SIZE},
    {"date", AVRO_INT, AVRO_DATE, 0, 0},
    {"time-millis", AVRO_INT, AVRO_TIME, NS_PER_MS, 0},
    {"time-micros", AVRO_LONG, AVRO_TIME, NS_PER_US, 0},
    {"timestamp-millis", AVRO_LONG, AVRO_TIMESTAMP, NS_PER_MS, 0},
    {"timestamp-micros", AVRO_LONG, AVRO_TIMESTAMP, NS_PER_US, 0},
    {"timestamp-nanos", AVRO_LONG, AVRO_TIMESTAMP, 1, 0},
    {"local-timestamp-millis", AVRO_LONG, AVRO_LOCAL_TIMESTAMP, NS_PER_MS, 0},
    {"local-timestamp-micros", AVRO_LONG, AVRO_LOCAL_TIMESTAMP, NS_PER_US, 0},
    {"local-timestamp-nanos", AVRO_LONG, AVRO_LOCAL_TIMESTAMP, 1, 0},
};

static const struct avro_type *compile(struct compiler *compiler, const json_t *node,
                                       struct bytes namespace);

const char *avro_kind_name(enum avro_kind kind)
{
    return kind_names[kind];
}

/* AVRO_UNION, which has no spelling, for any other word. */
static enum avro_kind kind_called(struct bytes word)
{
    enum avro_kind kind = AVRO_NULL;

    if (bytes_equal(word, BYTES("error")))
        return AVRO_RECORD;
    while (kind < AVRO_UNION && !bytes_equal(word, bytes_of(kind_names[kind])))
        kind++;
    return kind;
}

/* Absent unless it is a string. */
static struct bytes text_of(const json_t *node)
{
    return bytes_at(json_string_value(node), json_string_length(node));
}

/* -1 unless it is a whole number from 0 to INT32_MAX. Some writers put it in quotes. */
static int64_t number_of(const json_t *node)
{
    const double real = json_real_value(node);
    int64_t number = -1;

    if (json_is_real(node) && real >= 0 && real <= INT32_MAX && real == (double)(int64_t)real)
        return (int64_t)real;
    return bytes_to_int64(text_of(node), &number) && number >= 0 && number <= INT32_MAX ? number
                                                                                        : -1;
}

static void *refuse(struct compiler *compiler, const char *what, struct bytes name,
                    const char *fault)
{
    error_set(compiler->error, STATUS_BAD_DATA, "%s '%.*s' %s", what, BYTES_SHOWN(name), fault);
    return nullptr;
}

static struct avro_type *new_type(struct compiler *compiler, enum avro_kind kind)
{
    struct avro_type *type = arena_alloc(&compiler->schema->arena, sizeof *type);

    *type = (struct avro_type){.kind = kind, .empty_size = kind == AVRO_NULL ? strlen("null") : 0};
    return type;
}

static struct avro_member *new_members(struct compiler *compiler, struct avro_type *type,
                                       size_t count)
{
    struct avro_member *members = arena_alloc(&compiler->schema->arena, count * sizeof *members);

    type->count = count;
    type->members = members;
    return memset(members, 0, count * sizeof *members);
}

/* Valid until the scratch buffer is next used. */
static struct bytes full_name(struct compiler *compiler, struct bytes name, struct bytes namespace)
{
    if (!namespace.size || memchr(name.data, '.', name.size))
        return name.size && *name.data == '.' ? bytes_after(name, 1) : name;
    compiler->scratch.size = 0;
    buffer_add(&compiler->scratch, namespace);
    buffer_add_byte(&compiler->scratch, '.');
    buffer_add(&compiler->scratch, name);
    return buffer_view(&compiler->scratch);
}

static struct bytes namespace_of(const struct avro_type *type)
{
    const uint8_t *dot = type->name.data ? memrchr(type->name.data, '.', type->name.size) : nullptr;

    return dot ? bytes_between(type->name.data, dot) : NO_BYTES;
}

/* Like Java, falls back on a name that has no namespace. */
static const struct avro_type *find_named(struct compiler *compiler, struct bytes name,
                                          struct bytes namespace)
{
    const struct table *named = &compiler->schema->named;
    const struct avro_type *const *type = table_find(named, full_name(compiler, name, namespace));

    if (!type)
        type = table_find(named, name);
    return type ? *type : refuse(compiler, "the type", name, "is not defined");
}

static struct avro_type *define_named(struct compiler *compiler, const json_t *node,
                                      enum avro_kind kind, struct bytes namespace)
{
    const struct bytes own_namespace = text_of(json_object_get(node, "namespace"));
    struct bytes name = text_of(json_object_get(node, "name"));
    bool added;

    if (!name.data)
        return refuse(compiler, "a type", bytes_of(kind_names[kind]), "has no \"name\"");
    name = full_name(compiler, name, own_namespace.data ? own_namespace : namespace);
    if (name.size > MOST_NAME)
        return refuse(compiler, "the name", name, "is longer than 1024 bytes");

    table_put(&compiler->defined, name, &added);
    if (!added)
        return refuse(compiler, "the type", name, "is defined twice");

    const struct avro_type **latest = table_put(&compiler->schema->named, name, nullptr);
    struct avro_type *type = new_type(compiler, kind);
    type->name = table_key(latest);
    *latest = type;
    return type;
}

static bool has_precision(const struct avro_type *type, int64_t precision)
{
    const double bits = 8 * (double)type->count - 1;

    return precision > 0 &&
           (type->kind != AVRO_FIXED || (double)precision <= bits * DIGITS_PER_BIT);
}

/* The specification has readers ignore a logical type that is unknown or invalid. */
static struct avro_type *annotate(struct avro_type *type, const json_t *node)
{
    const struct bytes name = text_of(json_object_get(node, "logicalType"));

    for (size_t i = 0; name.data && i < COUNT_OF(logical_types); i++) {
        const struct logical_type *row = &logical_types[i];

        if (row->kind == type->kind && bytes_equal(name, bytes_of(row->name)) &&
            (!row->size || row->size == type->count)) {
            type->logical = row->logical;
            type->scale = row->unit;
        }
    }
    if (type->logical == AVRO_DECIMAL) {
        const json_t *scale = json_object_get(node, "scale");
        const int64_t precision = number_of(json_object_get(node, "precision"));

        type->scale = scale ? number_of(scale) : 0;
        if (!has_precision(type, precision) || type->scale < 0 || type->scale > precision)
            type->logical = AVRO_PLAIN;
    }
    return type;
}

static const struct avro_type *compile_fixed(struct compiler *compiler, const json_t *node,
                                             struct avro_type *type)
{
    const int64_t size = number_of(json_object_get(node, "size"));

    if (size < 0)
        return refuse(compiler, "the fixed", type->name, "has no valid \"size\"");
    type->count = (size_t)size;
    type->empty_size = size ? 0 : strlen("\"\"");
    return annotate(type, node);
}

/* Writes each name as JSON, once and for all. */
static void spell_members(struct compiler *compiler, struct avro_type *type,
                          struct avro_member *members)
{
    struct buffer *keys = &compiler->scratch;

    keys->size = 0;
    buffer_reserve(keys, 0);
    for (size_t i = 0; i < type->count; i++) {
        const size_t start = keys->size;

        json_write_string(keys, members[i].name);
        if (type->kind == AVRO_RECORD)
            buffer_add_byte(keys, ':');
        members[i].json.size = keys->size - start;
    }
    type->keys = arena_copy(&compiler->schema->arena, buffer_view(keys));
    for (size_t i = 0, at = 0; i < type->count; at += members[i++].json.size)
        members[i].json.data = type->keys.data + at;
}

/* The members of a record or an enum, without their types. */
static struct avro_member *name_members(struct compiler *compiler, struct avro_type *type,
                                        const json_t *list)
{
    const bool fields = type->kind == AVRO_RECORD;
    struct avro_member *members = new_members(compiler, type, json_array_size(list));
    struct table seen = TABLE_OF(bool);
    bool fresh = true;

    for (size_t i = 0; i < type->count && fresh; i++) {
        const json_t *item = json_array_get(list, i);
        const struct bytes name = text_of(fields ? json_object_get(item, "name") : item);

        members[i].name = arena_copy(&compiler->schema->arena, name);
        table_put(&seen, name, &fresh);
        fresh = fresh && name.data;
    }
    table_free(&seen);
    if (!json_is_array(list) || !fresh)
        return refuse(compiler, "the type", type->name,
                      fields ? "needs a list of \"fields\", each with a name of its own"
                             : "needs a list of \"symbols\" that all differ");
    spell_members(compiler, type, members);
    return members;
}

static const struct avro_type *compile_record(struct compiler *compiler, const json_t *node,
                                              struct avro_type *type)
{
    const json_t *fields = json_object_get(node, "fields");
    struct avro_member *members = name_members(compiler, type, fields);
    size_t empty_size = strlen("{}") + type->keys.size;

    if (!members)
        return nullptr;
    for (size_t i = 0; i < type->count; i++) {
        const json_t *field = json_object_get(json_array_get(fields, i), "type");

        if (!field)
            return refuse(compiler, "the field", members[i].name, "has no \"type\"");
        members[i].type = compile(compiler, field, namespace_of(type));
        if (!members[i].type)
            return nullptr;

        const size_t size = members[i].type->empty_size;
        empty_size = empty_size && size ? MIN(empty_size + size, HUGE_SIZE) : 0;
    }
    type->empty_size = empty_size;
    return type;
}

static const struct avro_type *compile_named(struct compiler *compiler, const json_t *node,
                                             enum avro_kind kind, struct bytes namespace)
{
    struct avro_type *type = define_named(compiler, node, kind, namespace);

    if (!type)
        return nullptr;
    if (kind == AVRO_FIXED)
        return compile_fixed(compiler, node, type);
    if (kind == AVRO_RECORD)
        return compile_record(compiler, node, type);
    return name_members(compiler, type, json_object_get(node, "symbols")) ? type : nullptr;
}

static const struct avro_type *compile_collection(struct compiler *compiler, const json_t *node,
                                                  enum avro_kind kind, struct bytes namespace)
{
    const json_t *items = json_object_get(node, kind == AVRO_MAP ? "values" : "items");
    struct avro_type *type = new_type(compiler, kind);

    if (!items)
        return refuse(compiler, "a type", bytes_of(kind_names[kind]),
                      kind == AVRO_MAP ? "has no \"values\"" : "has no \"items\"");
    type->items = compile(compiler, items, namespace);
    return type->items ? type : nullptr;
}

static const struct avro_type *compile_union(struct compiler *compiler, const json_t *node,
                                             struct bytes namespace)
{
    struct avro_type *type = new_type(compiler, AVRO_UNION);
    struct avro_member *branches = new_members(compiler, type, json_array_size(node));

    for (size_t i = 0; i < type->count; i++) {
        branches[i].type = compile(compiler, json_array_get(node, i), namespace);
        if (!branches[i].type)
            return nullptr;
        if (branches[i].type->kind == AVRO_UNION) {
            error_set(compiler->error, STATUS_BAD_DATA, "a union holds another union");
            return nullptr;
        }
    }
    return type;
}

static const struct avro_type *compile(struct compiler *compiler, const json_t *node,
                                       struct bytes namespace)
{
    const json_t *inner = json_is_object(node) ? json_object_get(node, "type") : node;

    if (json_is_array(inner))
        return compile_union(compiler, inner, namespace);
    if (json_is_object(inner))
        return compile(compiler, inner, namespace);
    if (!json_is_string(inner)) {
        error_set(compiler->error, STATUS_BAD_DATA,
                  "a type must be a name, a list or an object with a \"type\"");
        return nullptr;
    }

    const enum avro_kind kind = kind_called(text_of(inner));
    if (kind <= AVRO_STRING)
        return annotate(new_type(compiler, kind), node);
    if (kind == AVRO_UNION || inner == node)
        return find_named(compiler, text_of(inner), namespace);
    if (kind == AVRO_ARRAY || kind == AVRO_MAP)
        return compile_collection(compiler, node, kind, namespace);
    return compile_named(compiler, node, kind, namespace);
}

struct avro_schema *avro_schema_new(void)
{
    struct avro_schema *schema = memory_new(1, sizeof *schema);

    schema->named = TABLE_OF(const struct avro_type *);
    return schema;
}

void avro_schema_free(struct avro_schema *schema)
{
    if (!schema)
        return;
    table_free(&schema->named);
    arena_free(&schema->arena);
    free(schema);
}

int avro_schema_add(struct avro_schema *schema, struct bytes text, struct error *error)
{
    /* Defaults are never used, but may hold NULs and integers of any size. */
    const size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL;
    struct compiler compiler = {.schema = schema, .error = error};
    json_error_t fault;

    if (text.size > AVRO_MOST_SCHEMA)
        return error_set(error, STATUS_BAD_DATA, "the Avro schema is larger than 4 MiB");

    char *json = avro_strict_json(text);
    json_t *document = json_loadb(json, text.size, flags, &fault);
    free(json);
    if (!document)
        return error_set(error, STATUS_BAD_DATA,
                         "the Avro schema is not JSON: line %d, column %d: %s", fault.line,
                         fault.column, fault.text);
    schema->root = compile(&compiler, document, NO_BYTES);
    json_decref(document);
    table_free(&compiler.defined);
    buffer_free(&compiler.scratch);
    return schema->root ? 0 : error_prefix(error, "the Avro schema is invalid");
}
