/* Undoes the compression and the text encoding around a stream of bytes. */
#ifndef SOURCE_READER_LAYERS_H
#define SOURCE_READER_LAYERS_H

#include "decode/charset.h"
#include "decode/inflater.h"
#include "source/reader/fingerprint.h"

enum {
    MOST_LAYERS = 8,
    LAYER_MAGIC_SIZE = CODEC_MAGIC_SIZE,
};

struct layer {
    struct inflater *inflater; /* nullptr if this layer is a charset */
    struct charset charset;
    struct buffer wrapped;
    size_t taken; /* of `wrapped` */
    bool failed;
};

/* Zeroed layers are none, at the start of the input. */
struct layers {
    struct layer items[MOST_LAYERS]; /* the outermost first */
    size_t count;
    int64_t input_byte; /* the next to ask the input for; with no layers it may be moved */
    struct error damage;
};

/* Leaves them zeroed. */
void layers_free(struct layers *layers);

/* `start` is all that `layers_read` has given. If it begins like something to undo, a new layer
 * takes it over and the result is 1: read the start again. Otherwise 0, or -1. */
int layers_recognise(struct layers *layers, struct bytes start, struct error *error);

/* As `input->read`, through every layer. Damage is STATUS_BAD_DATA, and comes only after all that
 * precedes it. What the input gave is added to the fingerprint. */
int layers_read(struct layers *layers, struct input *input, struct fingerprint *fingerprint,
                size_t room, struct buffer *out, struct error *error);

/* Fails if the input stopped in the middle of something. */
int layers_check_end(const struct layers *layers, struct error *error);

#endif
