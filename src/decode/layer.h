/* What the files of the unwrapper share: its state, and one layer of a body on the way in. */
#ifndef DECODE_LAYER_H
#define DECODE_LAYER_H

#include "decode/azure.h"
#include "decode/charset.h"
#include "decode/unwrap.h"

struct layer {
    struct bytes bytes; /* padded */
    const struct message *message;
    struct json_scan flaw; /* see struct body */
    uint8_t depth;
    uint8_t named;  /* how many layers of the chain are off */
    uint8_t ending; /* an `enum ending` */

    bool body_pending, explode_pending; /* --body and --explode are yet to be applied */
    bool transcoded;                    /* a declared encoding no longer holds */
    bool schema_used;
    bool is_datum;       /* the bytes are the JSON of an Avro datum */
    bool misfits_schema; /* a reject, with the error as it stands, unless it is JSON or wrapped */
};

/* The working memory of the layer at one depth. */
struct room {
    struct json_index index;
    struct buffer content; /* what the layer's wrapping held */
    struct buffer block;
    struct avro_header header;
    struct azure_record record;
    size_t given; /* how many bytes this depth has given up for the message `serial` */
    uint64_t serial;
};

struct unwrapper {
    const struct unwrap_plan *plan;
    body_taker *take;
    void *context;
    struct error *error;
    struct layer first; /* how each message starts */
    uint64_t serial;    /* of the message in hand */

    struct room rooms[MAX_LAYERS + 2]; /* one more than the limit needs, for ENDING_TRIAL */
    struct buffer datum;               /* the JSON of a record of a file */
    struct buffer scratch;
    struct json_selection body, explode;
    struct json_index elements;

    struct decompressor decompressor;
    struct charset_cache charsets;
    struct avro_decoder *decoder;
    struct avro_lookup *lookup; /* nullptr without a catalog */
};

struct wrapping;

/* Returns UNWRAP_UNFIT, having given up nothing, if the layer is not of its kind. */
typedef enum unwrapped opener(struct unwrapper *unwrapper, struct layer *layer,
                              const struct wrapping *wrapping);

/* A row of the unwrap table. */
struct wrapping {
    const char *name; /* for -d; may be nullptr */
    opener *open;
    unsigned endings; /* a bit for each ending that looks for it */
    enum codec codec;
    const char *charset;
};

opener open_scalar, open_azure; /* unwrap_json.c */
opener open_avro;               /* unwrap_avro.c */

/* Gives the layer to the next wrapping of the chain. After the chain, an object or an array is
 * taken as it is, and anything else goes to the first wrapping of the table that fits. */
enum unwrapped layer_open(struct unwrapper *unwrapper, struct layer *layer);
enum unwrapped layer_open_named(struct unwrapper *unwrapper, struct layer *layer);
enum unwrapped layer_search_table(struct unwrapper *unwrapper, struct layer *layer);

/* True while the layer's wrapping is one that -d named. */
static inline bool layer_is_named(const struct unwrapper *unwrapper, const struct layer *layer)
{
    return layer->named < unwrapper->plan->chain_length && !layer->body_pending;
}

/* The layer that `content` is, inside `outer`. */
struct layer layer_inside(const struct unwrapper *unwrapper, const struct layer *outer,
                          struct bytes content);

/* Opens what `layer_inside` gave, within the limits. It took `cost` bytes to find. */
enum unwrapped layer_descend(struct unwrapper *unwrapper, struct layer *inner, size_t cost);

/* The outermost layer of a message. */
static inline struct layer layer_first(struct unwrapper *unwrapper, const struct message *message)
{
    struct layer layer = unwrapper->first;

    unwrapper->serial++;
    layer.bytes = message->body;
    layer.message = message;
    return layer;
}

/* Replaces the content of the layer's room with what `text` decodes to, if it is base64. */
bool layer_decode_base64(struct unwrapper *unwrapper, const struct layer *layer, struct bytes text);

/* These fill the error and return UNWRAP_REJECT. */
enum unwrapped reject_too_large(struct unwrapper *unwrapper);
enum unwrapped reject_too_wrapped(struct unwrapper *unwrapper);

#endif
