#include "decode/avro/catalog.h"

#include "base/io.h"
#include "decode/avro/confluent.h"
#include "decode/avro/fingerprint.h"
#include "decode/avro/scalar.h"
#include "decode/charset.h"

#include <endian.h>
#include <stdlib.h>

#define SINGLE_OBJECT_MAGIC BYTES("\xc3\x01")

enum { SINGLE_OBJECT_PREFIX_SIZE = 10 };

struct avro_catalog {
    struct avro_schema *schema; /* --schema, or nullptr */
    uint64_t fingerprint;
    struct confluent *registry; /* or nullptr */
};

struct avro_lookup {
    struct avro_catalog *catalog;
    int cancel_fd;
    struct table schemas; /* Confluent prefix: const struct avro_schema * */
};

/* One call of `avro_lookup_decode`. */
struct job {
    struct avro_decoder *decoder;
    struct buffer *json;
    struct error *error;
};

static int convert_marked_text(struct buffer *file, struct error *error)
{
    struct bytes input = buffer_view(file);
    const char *name = charset_by_mark(input);
    struct buffer converted = {};
    struct charset charset;

    if (!name)
        return 0;
    if (charset_open(&charset, name, error))
        return -1;

    const int result = charset_convert(&charset, &input, 2 * input.size, &converted, error);
    charset_close(&charset);
    buffer_free(file);
    *file = converted;
    return result;
}

static int compile_file(struct avro_catalog *catalog, struct buffer *file, struct error *error)
{
    if (convert_marked_text(file, error))
        return -1;
    if (bytes_start_with(buffer_view(file), UTF8_MARK))
        buffer_drop(file, UTF8_MARK.size);
    catalog->schema = avro_schema_new();
    if (avro_schema_add(catalog->schema, buffer_view(file), error))
        return -1;
    catalog->fingerprint = avro_fingerprint(catalog->schema);
    return 0;
}

static int load_schema(struct avro_catalog *catalog, const char *path, struct error *error)
{
    struct buffer file = {};
    int result = io_read_file(path, AVRO_MOST_SCHEMA, STATUS_USAGE, &file, error);

    if (result)
        error_prefix(error, "--schema");
    else if (compile_file(catalog, &file, error))
        result = error_set(error, STATUS_USAGE, "--schema %s: %s", path, error->text);
    buffer_free(&file);
    return result;
}

struct avro_catalog *avro_catalog_new(struct avro_catalog_options options, struct error *error)
{
    struct avro_catalog *catalog = memory_new(1, sizeof *catalog);

    if (options.registry)
        catalog->registry = confluent_new(options, error);
    if ((options.registry && !catalog->registry) ||
        (options.schema_file && load_schema(catalog, options.schema_file, error))) {
        avro_catalog_free(catalog);
        return nullptr;
    }
    return catalog;
}

void avro_catalog_free(struct avro_catalog *catalog)
{
    if (!catalog)
        return;
    avro_schema_free(catalog->schema);
    confluent_free(catalog->registry);
    free(catalog);
}

struct avro_lookup *avro_lookup_new(struct avro_catalog *catalog, int cancel_fd)
{
    struct avro_lookup *lookup = memory_new(1, sizeof *lookup);

    *lookup = (struct avro_lookup){catalog, cancel_fd, TABLE_OF(const struct avro_schema *)};
    return lookup;
}

void avro_lookup_free(struct avro_lookup *lookup)
{
    if (!lookup)
        return;
    table_free(&lookup->schemas);
    free(lookup);
}

/* A datum has no checksum. That it ends where the body does is the sign of the right schema. */
static enum avro_fit decode_whole(const struct job *job, const struct avro_schema *schema,
                                  struct bytes datum)
{
    const size_t start = job->json->size;

    if (avro_decode(job->decoder, schema, &datum, job->json, job->error))
        return AVRO_UNFIT;
    if (!datum.size)
        return AVRO_DECODED;
    job->json->size = start;
    error_set(job->error, STATUS_BAD_DATA, "%zu bytes follow the Avro data", datum.size);
    return AVRO_UNFIT;
}

/* Confluent's serializers write a top-level `bytes` without its length. */
static enum avro_fit decode_framed(const struct job *job, const struct avro_schema *schema,
                                   struct bytes datum)
{
    if (schema->root->kind != AVRO_BYTES)
        return decode_whole(job, schema, datum);
    if (avro_write_scalar(job->json, &(struct avro_scalar){schema->root, .bytes = datum}))
        return AVRO_DECODED;
    avro_fault_report(AVRO_BAD_DECIMAL, job->error);
    return AVRO_UNFIT;
}

static enum avro_fit decode_registered(struct avro_lookup *lookup, const struct job *job,
                                       struct bytes prefix, struct bytes datum)
{
    const struct avro_schema **known = table_find(&lookup->schemas, prefix);

    if (UNLIKELY(!known)) {
        const struct avro_schema *schema =
            confluent_find(lookup->catalog->registry, prefix, lookup->cancel_fd, job->error);

        if (!schema)
            return job->error->status == STATUS_BAD_DATA ? AVRO_UNFIT : AVRO_STOP;
        known = table_put(&lookup->schemas, prefix, nullptr);
        *known = schema;
    }
    return decode_framed(job, *known, datum);
}

static bool is_single_object(struct bytes body, uint64_t *fingerprint)
{
    if (body.size < SINGLE_OBJECT_PREFIX_SIZE || !bytes_start_with(body, SINGLE_OBJECT_MAGIC))
        return false;
    memcpy(fingerprint, body.data + SINGLE_OBJECT_MAGIC.size, sizeof *fingerprint);
    *fingerprint = le64toh(*fingerprint);
    return true;
}

/* A bare datum may begin with any bytes, so it is tried before a prefix is believed, unless that
 * prefix is the schema's own fingerprint. */
static enum avro_fit decode_given(const struct avro_catalog *catalog, const struct job *job,
                                  struct bytes body)
{
    const struct bytes prefix = confluent_prefix(body);
    uint64_t fingerprint = 0;
    const bool single = is_single_object(body, &fingerprint);

    if (single && fingerprint == catalog->fingerprint)
        return decode_whole(job, catalog->schema, bytes_after(body, SINGLE_OBJECT_PREFIX_SIZE));
    if (decode_whole(job, catalog->schema, body) == AVRO_DECODED)
        return AVRO_DECODED;
    if (single)
        error_set(job->error, STATUS_BAD_DATA,
                  "it was written with a schema whose fingerprint is %016llx, not %016llx",
                  (unsigned long long)fingerprint, (unsigned long long)catalog->fingerprint);
    else if (prefix.data && !catalog->registry &&
             decode_whole(job, catalog->schema, bytes_after(body, prefix.size)) == AVRO_DECODED)
        return AVRO_DECODED;
    error_prefix(job->error, "the message does not fit --schema");
    return AVRO_UNFIT;
}

enum avro_fit avro_lookup_decode(struct avro_lookup *lookup, struct avro_decoder *decoder,
                                 struct bytes body, struct bytes schema_id, struct buffer *json,
                                 struct error *error)
{
    const struct avro_catalog *catalog = lookup->catalog;
    const struct job job = {decoder, json, error};
    const struct bytes in_header = confluent_prefix(schema_id), in_body = confluent_prefix(body);

    if (catalog->registry && in_header.data)
        return decode_registered(lookup, &job, in_header, body);
    if (catalog->registry && in_body.data) {
        const enum avro_fit fit =
            decode_registered(lookup, &job, in_body, bytes_after(body, in_body.size));

        if (fit != AVRO_UNFIT || !catalog->schema)
            return fit;
    }
    if (catalog->schema)
        return decode_given(catalog, &job, body);
    error_set(error, STATUS_BAD_DATA,
              "the message has no Confluent prefix; bare Avro needs --schema");
    return AVRO_UNFRAMED;
}
