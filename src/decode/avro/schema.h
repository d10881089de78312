/* An Avro schema, compiled from its JSON. Once built it never changes, so threads may share it. */
#ifndef DECODE_AVRO_SCHEMA_H
#define DECODE_AVRO_SCHEMA_H

#include "base/arena.h"
#include "base/error.h"
#include "base/table.h"

constexpr size_t AVRO_MOST_SCHEMA = 4 * MIB;

enum avro_kind {
    AVRO_NULL,
    AVRO_BOOLEAN,
    AVRO_INT,
    AVRO_LONG,
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_BYTES,
    AVRO_STRING, /* the last primitive */
    AVRO_FIXED,
    AVRO_ENUM, /* the last scalar */
    AVRO_RECORD,
    AVRO_ARRAY,
    AVRO_MAP,
    AVRO_UNION,
};

enum avro_logical {
    AVRO_PLAIN,
    AVRO_DECIMAL,
    AVRO_BIG_DECIMAL,
    AVRO_UUID,
    AVRO_DURATION,
    AVRO_DATE,
    AVRO_TIME,
    AVRO_TIMESTAMP,
    AVRO_LOCAL_TIMESTAMP,
};

/* A field, a symbol or a branch. */
struct avro_member {
    const struct avro_type *type; /* a symbol has none */
    struct bytes name;            /* a branch has none */
    struct bytes json;            /* "name": for a field, "name" for a symbol; padded */
};

struct avro_type {
    enum avro_kind kind;
    enum avro_logical logical;
    size_t count; /* of members, or of the bytes of a fixed */
    const struct avro_member *members;
    const struct avro_type *items; /* of an array or a map */
    int64_t scale;                 /* a decimal's fraction digits, or a time's nanoseconds a unit */
    struct bytes name;             /* in full; absent unless it is a named type */
    struct bytes keys;             /* the `json` of all members, end to end */
    /* A type that takes no bytes could repeat without bound. This is the least size of its JSON,
     * and 0 for every other type. */
    size_t empty_size;
};

struct avro_schema {
    const struct avro_type *root;
    struct table named; /* full name: const struct avro_type *, the latest of that name */
    struct arena arena;
};

struct avro_schema *avro_schema_new(void);
void avro_schema_free(struct avro_schema *schema);

/* Compiles `text`, and makes it the root. It may use the names of earlier texts, or define them
 * again, as Java allows since 1.12. After a failure, which is STATUS_BAD_DATA, the schema is only
 * fit to be freed. */
int avro_schema_add(struct avro_schema *schema, struct bytes text, struct error *error);

/* As a schema spells it. */
const char *avro_kind_name(enum avro_kind kind);

static inline bool avro_is_scalar(const struct avro_type *type)
{
    return type->kind <= AVRO_ENUM;
}

#endif
