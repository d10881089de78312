/* The record of any line of one shape, as fixed text with spans of the line between. It spares a
 * run of like lines every step but the copying. A zeroed stencil is of no shape. */
#ifndef PIPELINE_STENCIL_H
#define PIPELINE_STENCIL_H

#include "base/outcome.h"
#include "query/fields.h"
#include "json/select.h"

struct stencil {
    uint64_t shape_id;
    struct buffer text; /* a record with a NUL for each span */
    struct buffer cuts; /* empty if a value takes more than copying */
};

/* Adds the line for these values, which are by slot. It must copy those that are there as they are,
 * in the order of the fields, and write no NUL of its own. */
typedef void stencil_model(void *context, const struct bytes *values, struct buffer *out);

/* The selection has just been run on a value of that shape. */
void stencil_make(struct stencil *stencil, const struct fields *fields,
                  const struct json_selection *selection, uint64_t shape_id, stencil_model *model,
                  void *context);
void stencil_free(struct stencil *stencil);

/* Writes and marks the records of the index's lines from `line` up to `end`, and returns where it
 * stopped: early at a very large one, or once the records are larger than `enough`. */
size_t stencil_write(const struct stencil *stencil, struct json_index *index, size_t line,
                     size_t end, size_t enough, struct outcome *outcome);

#endif
