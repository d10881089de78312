#include "source/reader/layers.h"

enum { WRAPPED_READ_SIZE = 128 * KIB };

void layers_free(struct layers *layers)
{
    for (size_t i = 0; i < layers->count; i++) {
        struct layer *layer = &layers->items[i];

        if (layer->inflater)
            inflater_free(layer->inflater);
        else
            charset_close(&layer->charset);
        buffer_free(&layer->wrapped);
        *layer = (struct layer){};
    }
    layers->count = 0;
    layers->input_byte = 0;
}

int layers_recognise(struct layers *layers, struct bytes start, struct error *error)
{
    const enum codec codec = codec_recognise(start);
    const char *charset = charset_by_mark(start);

    if (codec == CODEC_NONE && !charset)
        return 0;
    if (layers->count == MOST_LAYERS)
        return error_set(error, STATUS_BAD_DATA, "more than %d layers of wrapping", MOST_LAYERS);

    struct layer *layer = &layers->items[layers->count];
    if (!charset)
        layer->inflater = inflater_new(codec);
    else if (charset_open(&layer->charset, charset, error) < 0)
        return -1;
    buffer_add(&layer->wrapped, start);
    layers->count++;
    return 1;
}

static int read_input(struct layers *layers, struct input *input, struct fingerprint *fingerprint,
                      size_t room, struct buffer *out, struct error *error)
{
    const size_t before = out->size;
    const int result = input->read(input, layers->input_byte, room, out, error);

    if (result > 0) {
        const struct bytes found = bytes_after(buffer_view(out), before);

        fingerprint_add(fingerprint, layers->input_byte, found);
        layers->input_byte += (int64_t)found.size;
    }
    return result;
}

/* False if it added nothing. */
static bool unwrap(struct layer *layer, size_t room, struct buffer *out, struct error *damage)
{
    struct bytes rest = bytes_after(buffer_view(&layer->wrapped), layer->taken);
    const size_t before = out->size;

    if (layer->failed)
        return false;
    layer->failed = layer->inflater ? inflater_run(layer->inflater, &rest, room, out, damage)
                                    : charset_convert(&layer->charset, &rest, room, out, damage);
    layer->taken = layer->wrapped.size - rest.size;
    return out->size > before;
}

int layers_read(struct layers *layers, struct input *input, struct fingerprint *fingerprint,
                size_t room, struct buffer *out, struct error *error)
{
    /* Level 0 is the input, and level N the Nth layer. Each that runs dry asks the one before. */
    for (size_t level = layers->count; level <= layers->count;) {
        struct buffer *to = level == layers->count ? out : &layers->items[level].wrapped;
        const size_t most = to == out ? room : WRAPPED_READ_SIZE;
        struct layer *layer = level ? &layers->items[level - 1] : nullptr;

        if (!layer) {
            const int result = read_input(layers, input, fingerprint, most, to, error);

            if (result <= 0)
                return result;
            level++;
        } else if (unwrap(layer, most, to, &layers->damage)) {
            level++;
        } else if (layer->failed) {
            *error = layers->damage;
            return -1;
        } else {
            buffer_drop(&layer->wrapped, layer->taken);
            layer->taken = 0;
            level--;
        }
    }
    return 1;
}

int layers_check_end(const struct layers *layers, struct error *error)
{
    for (size_t i = 0; i < layers->count; i++) {
        const struct layer *layer = &layers->items[i];

        if (layer->inflater && inflater_check_end(layer->inflater, error) < 0)
            return -1;
        if (!layer->inflater && layer->taken < layer->wrapped.size)
            return error_set(error, STATUS_BAD_DATA, "the %s text ends inside a character",
                             layer->charset.name);
    }
    return 0;
}
