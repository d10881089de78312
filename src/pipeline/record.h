/* Turns each body that unwrapping gives up into a line: select, filter, format. */
#ifndef PIPELINE_RECORD_H
#define PIPELINE_RECORD_H

#include "pipeline/recipe_parts.h"
#include "pipeline/stencil.h"

struct recorder {
    /* Set for each message by `recorder_begin`. */
    struct buffer *out;
    size_t start;
    bool had_field;

    struct recipe *recipe;
    struct error *error;
    size_t most_output; /* of one message */
    bool writes_json;
    bool only_copies; /* a record is fields as they stand, from any body that can hold them */

    struct json_selection selection;
    struct filter *filter; /* may be nullptr */
    struct survey survey;
    struct bytes *columns;
    struct stencil stencil;

    struct buffer meta; /* the keys that paths name, as an object */
    struct json_index meta_index;
    struct buffer whole; /* text or binary as JSON, for the path $ */
};

/* Every reject is described in `*error`, which outlives the recorder. */
void recorder_init(struct recorder *recorder, struct recipe *recipe, struct error *error);

/* Also hands what it saw to the recipe's survey. */
void recorder_free(struct recorder *recorder);

/* Gives back each piece of working memory that is larger than `keep`. */
void recorder_reset(struct recorder *recorder, size_t keep);

static inline void recorder_begin(struct recorder *recorder, struct buffer *out)
{
    recorder->out = out;
    recorder->start = out->size;
    recorder->had_field = false;
}

/* Its context is the recorder. */
body_taker recorder_take;

/* Under `only_copies`, once the index's root has been given a record: the stencil for other lines
 * of its shape, or nullptr. */
const struct stencil *recorder_stencil(struct recorder *recorder, const struct json_index *index);

/* True if the user asked for a part of the source that the message is known not to be in. */
bool recorder_passes_over(const struct recorder *recorder, const struct message *message);

/* Adds the line of a message that could not be made into records. */
void record_write_reject(struct buffer *out, const struct message *message, const char *cause);

#endif
