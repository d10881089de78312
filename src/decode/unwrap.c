/* The unwrapper's memory, and the limits that hold from layer to layer. */
#include "decode/layer.h"

#include <stdlib.h>

/* What a layer counts for at least, so that empty ones cannot come without end. */
enum { LEAST_COST = 16 };

struct unwrapper *unwrapper_new(const struct unwrap_plan *plan, int cancel_fd, body_taker *take,
                                void *context, struct error *error)
{
    struct unwrapper *unwrapper = memory_new(1, sizeof *unwrapper);

    unwrapper->plan = plan;
    unwrapper->take = take;
    unwrapper->context = context;
    unwrapper->error = error;
    unwrapper->first = (struct layer){
        .ending = (uint8_t)(plan->body.selector ? ENDING_AUTO : plan->ending),
        .body_pending = plan->body.selector,
        .explode_pending = plan->explode.selector,
    };
    for (size_t depth = 0; depth < COUNT_OF(unwrapper->rooms); depth++)
        json_index_init(&unwrapper->rooms[depth].index);
    json_index_init(&unwrapper->elements);
    if (plan->body.selector)
        json_selection_init(&unwrapper->body, plan->body.selector);
    if (plan->explode.selector)
        json_selection_init(&unwrapper->explode, plan->explode.selector);
    unwrapper->decoder = avro_decoder_new(plan->wish);
    if (plan->catalog)
        unwrapper->lookup = avro_lookup_new(plan->catalog, cancel_fd);
    return unwrapper;
}

void unwrapper_reset(struct unwrapper *unwrapper, size_t keep)
{
    for (size_t depth = 0; depth < COUNT_OF(unwrapper->rooms); depth++) {
        struct room *room = &unwrapper->rooms[depth];

        json_index_reset(&room->index, keep);
        buffer_reset(&room->content, keep);
        buffer_reset(&room->block, keep);
    }
    json_index_reset(&unwrapper->elements, keep);
    buffer_reset(&unwrapper->datum, keep);
    buffer_reset(&unwrapper->scratch, keep);
    json_selection_reset(&unwrapper->body, keep);
    json_selection_reset(&unwrapper->explode, keep);
}

void unwrapper_free(struct unwrapper *unwrapper)
{
    unwrapper_reset(unwrapper, 0);
    for (size_t depth = 0; depth < COUNT_OF(unwrapper->rooms); depth++) {
        avro_header_free(&unwrapper->rooms[depth].header);
        azure_record_free(&unwrapper->rooms[depth].record);
    }
    json_selection_free(&unwrapper->body);
    json_selection_free(&unwrapper->explode);
    decompressor_free(&unwrapper->decompressor);
    charset_cache_free(&unwrapper->charsets);
    avro_decoder_free(unwrapper->decoder);
    avro_lookup_free(unwrapper->lookup);
    free(unwrapper);
}

enum unwrapped reject_too_large(struct unwrapper *unwrapper)
{
    return REJECT(unwrapper->error, "the message holds more than %zu bytes; raise --max-size",
                  unwrapper->plan->max_size);
}

enum unwrapped reject_too_wrapped(struct unwrapper *unwrapper)
{
    return REJECT(unwrapper->error, "the body is past the limit of %d layers of wrapping",
                  MAX_LAYERS);
}

struct layer layer_inside(const struct unwrapper *unwrapper, const struct layer *outer,
                          struct bytes content)
{
    struct layer inner = *outer;

    inner.bytes = content;
    inner.flaw.status = JSON_VALID;
    inner.depth++;
    inner.named += layer_is_named(unwrapper, outer);
    inner.is_datum = inner.misfits_schema = false;
    if (inner.ending == ENDING_TRIAL)
        inner.ending = ENDING_AUTO;
    return inner;
}

enum unwrapped layer_descend(struct unwrapper *unwrapper, struct layer *inner, size_t cost)
{
    struct room *outer = &unwrapper->rooms[inner->depth - 1];

    if (inner->depth > MAX_LAYERS + (inner->ending == ENDING_TRIAL))
        return reject_too_wrapped(unwrapper);
    if (outer->serial != unwrapper->serial) {
        outer->serial = unwrapper->serial;
        outer->given = 0;
    }
    outer->given += MAX(cost, MIN(LEAST_COST, unwrapper->plan->max_size));
    if (outer->given > unwrapper->plan->max_size)
        return reject_too_large(unwrapper);
    return layer_open(unwrapper, inner);
}
