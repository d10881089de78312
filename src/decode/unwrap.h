/* Takes the wrappings off a body, layer by layer, until it is JSON, text or binary. */
#ifndef DECODE_UNWRAP_H
#define DECODE_UNWRAP_H

#include "decode/avro/catalog.h"
#include "decode/avro/container.h"
#include "json/select.h"

enum { MAX_LAYERS = 8 };

/* What is done once the layers that -d names are off. Those that take JSON come first. */
enum ending {
    ENDING_AUTO,
    ENDING_TRIAL, /* base64 that counts only if it holds an object, an array or a wrapping */
    ENDING_PLAIN, /* JSON, text or binary, as it is */
    ENDING_JSON,
    ENDING_TEXT,
    ENDING_NONE, /* text or binary, even if it would parse */
};

/* The path of --body or --explode, followed from slot 0. */
struct unwrap_path {
    const struct json_selector *selector; /* nullptr without the option */
    size_t slot;
    struct bytes text;
};

/* Constant during a run, and shared by all workers. */
struct unwrap_plan {
    const struct wrapping *chain[MAX_LAYERS];
    size_t chain_length;
    enum ending ending;

    struct unwrap_path body, explode;
    struct avro_catalog *catalog; /* may be nullptr */
    struct avro_wish wish;
    size_t max_size;
    bool wants_metadata; /* otherwise only what a reject needs is taken from an envelope */
};

/* Sets the chain and the ending from the value of -d. */
int unwrap_plan_parse(struct unwrap_plan *plan, const char *list, struct error *error);

/* Whether any layer could be an Avro datum. */
bool unwrap_plan_reads_avro(const struct unwrap_plan *plan);

enum body_kind { BODY_JSON, BODY_TEXT, BODY_BINARY };

/* No body at all is JSON: null. */
struct body {
    enum body_kind kind;
    struct json_node node; /* JSON */
    struct bytes bytes;    /* text and binary; padded */
    struct json_scan flaw; /* where they are not JSON, if a scan has found it; else JSON_VALID */
};

enum unwrapped {
    UNWRAP_DONE,
    UNWRAP_REJECT,
    UNWRAP_DAMAGED, /* a reject, and the later records of its Avro block cannot be found */
    UNWRAP_STOP,    /* no fault of the message's: the registry is down, or the run is stopping */
    UNWRAP_UNFIT,   /* between layers only: this is not the wrapping */
};

#define REJECT(error, ...) (error_set(error, STATUS_BAD_DATA, __VA_ARGS__), UNWRAP_REJECT)

/* Takes each body that a message turns out to hold, with the metadata of its envelopes. Both last
 * for the call. Any result but UNWRAP_DONE ends the message, and has filled the error. */
typedef enum unwrapped body_taker(void *context, const struct message *message,
                                  const struct body *body);

/* One thread's working memory. Every failure is described in `*error`, which outlives it. */
struct unwrapper;

struct unwrapper *unwrapper_new(const struct unwrap_plan *plan, int cancel_fd, body_taker *take,
                                void *context, struct error *error);
void unwrapper_free(struct unwrapper *unwrapper);

/* Gives back each piece of working memory that is larger than `keep`. */
void unwrapper_reset(struct unwrapper *unwrapper, size_t keep);

enum unwrapped unwrap_message(struct unwrapper *unwrapper, const struct message *message);

/* Lines that have the shape of the last message, and were scanned at once. */
struct like_lines {
    struct json_index *index;
    size_t count;
    bool are_bodies; /* they have nothing to unwrap */
};

/* `text` is as for `json_index_scan_lines`. */
struct like_lines unwrap_scan_lines(struct unwrapper *unwrapper, struct bytes text);

/* `unwrap_message` for the line that their index has been turned to. */
enum unwrapped unwrap_line(struct unwrapper *unwrapper, const struct message *message);

/* A record of an Avro container as a message. It points into itself, so it is not copied. */
struct avro_record {
    struct message message; /* its body is an envelope's Body, or else the datum */
    const struct avro_layout *layout;
    struct bytes datum;
};

/* Takes one record off `*rest` and unwraps it. `record->message` comes with what is known of it. */
enum unwrapped unwrap_record(struct unwrapper *unwrapper, const struct avro_container *container,
                             struct bytes *rest, struct avro_record *record);

/* Says why text or binary is not JSON, and where. Returns UNWRAP_REJECT. */
enum unwrapped unwrap_not_json(const struct body *body, struct error *error);

#endif
