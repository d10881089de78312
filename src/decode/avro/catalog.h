/* Avro messages that do not hold their schema: bare, single-object and Confluent-framed. */
#ifndef DECODE_AVRO_CATALOG_H
#define DECODE_AVRO_CATALOG_H

#include "auth/secret.h"
#include "decode/avro/datum.h"

/* All of it outlives the catalog. At least one of the first two is not nullptr. */
struct avro_catalog_options {
    const char *schema_file;
    const char *registry;  /* passed `url_is_url`; without its password */
    struct secret *secret; /* with a user in the URL a password, else a bearer token */
    const char *ca_file;   /* for the registry; may be nullptr */
    int64_t timeout_ms;    /* how long the registry may be down */
};

/* The schemas of --schema and --registry, shared by all workers. */
struct avro_catalog;

/* Reads the file and checks the URL; reaches no server. Failure is a usage error. */
struct avro_catalog *avro_catalog_new(struct avro_catalog_options options, struct error *error);
void avro_catalog_free(struct avro_catalog *catalog);

/* One worker's way into the catalog, which takes no lock for a schema that it has met. */
struct avro_lookup;

struct avro_lookup *avro_lookup_new(struct avro_catalog *catalog, int cancel_fd);
void avro_lookup_free(struct avro_lookup *lookup);

enum avro_fit {
    AVRO_DECODED,  /* `json` has it */
    AVRO_UNFRAMED, /* only --registry was given, and the body has no prefix: read it as it is */
    AVRO_UNFIT,    /* a reject, unless the body turns out to be JSON or another wrapping */
    AVRO_STOP,     /* the registry is down or refuses us, or the wait was cancelled */
};

/* Adds the JSON of a padded `body`, all of which must be one datum. `schema_id` is the message's.
 * May block on the registry. Every result but AVRO_DECODED fills `error`. */
enum avro_fit avro_lookup_decode(struct avro_lookup *lookup, struct avro_decoder *decoder,
                                 struct bytes body, struct bytes schema_id, struct buffer *json,
                                 struct error *error);

#endif
