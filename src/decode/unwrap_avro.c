/* The layers that are Avro: a container's records, Azure's among them, and lone datums. */
#include "decode/avro/envelope.h"
#include "decode/layer.h"

/* `raw` is the struct avro_record, since the datum cannot be read without its layout. */
static void write_headers(struct bytes raw, struct buffer *json)
{
    const struct avro_record *record = (const void *)raw.data;

    avro_envelope_write_headers(record->layout, record->datum, json);
}

static void fill_message(struct avro_record *record, const struct avro_envelope *envelope,
                         bool wants_time)
{
    struct message *message = &record->message;

    record->datum = envelope->record;
    message->body = envelope->body;
    message->id = envelope->id;
    message->key = envelope->key;
    message->content_type = envelope->content_type;
    message->content_encoding = envelope->content_encoding;
    message->schema_id = NO_BYTES;
    message->headers = bytes_at(record, sizeof *record);
    message->write_headers = write_headers;
    message->time = envelope->enqueued_time;
    if (message->time == NO_TIME && wants_time)
        message->time = azure_parse_time(envelope->enqueued_text);
    if (envelope->sequence_number != NO_OFFSET)
        message->offset = envelope->sequence_number;
}

/* Takes one record off `*rest`, and makes `layer` an envelope's Body or else the datum's JSON. */
static enum unwrapped read_record(struct unwrapper *unwrapper,
                                  const struct avro_container *container, struct bytes *rest,
                                  struct avro_record *record, struct layer *layer,
                                  struct buffer *json)
{
    const struct bytes start = *rest;
    struct avro_envelope envelope;
    struct error cause;

    layer->message = &record->message;
    record->layout = container->envelope;
    if (record->layout) {
        if (avro_envelope_read(record->layout, rest, &envelope, unwrapper->error) < 0)
            return UNWRAP_DAMAGED;
        fill_message(record, &envelope, unwrapper->plan->wants_metadata);
        layer->bytes = envelope.body;
        layer->transcoded = false;
        return UNWRAP_DONE;
    }

    json->size = 0;
    const bool decoded =
        avro_decode(unwrapper->decoder, container->schema, rest, json, unwrapper->error) == 0;
    if (!decoded && avro_skip(container->schema, rest, &cause) < 0)
        return UNWRAP_DAMAGED;
    record->message.body = bytes_between(start.data, rest->data);
    layer->bytes = buffer_view(json);
    layer->is_datum = true;
    return decoded ? UNWRAP_DONE : UNWRAP_REJECT;
}

enum unwrapped unwrap_record(struct unwrapper *unwrapper, const struct avro_container *container,
                             struct bytes *rest, struct avro_record *record)
{
    const struct unwrap_plan *plan = unwrapper->plan;
    struct layer layer = layer_first(unwrapper, &record->message);
    const enum unwrapped result =
        read_record(unwrapper, container, rest, record, &layer, &unwrapper->datum);

    if (result != UNWRAP_DONE)
        return result;

    /* The file itself is the layer that -d avro names. */
    if (layer.is_datum && layer_is_named(unwrapper, &layer) && plan->chain[0]->open == open_avro)
        layer.named++;
    return layer_open(unwrapper, &layer);
}

static enum unwrapped open_block(struct unwrapper *unwrapper, const struct layer *layer,
                                 struct avro_block block)
{
    struct room *room = &unwrapper->rooms[layer->depth];
    const struct avro_container *container = room->header.container;
    struct bytes rest = block.data;

    if (avro_block_open(container, &unwrapper->decompressor, &rest, unwrapper->plan->max_size,
                        &room->block, unwrapper->error) < 0)
        return UNWRAP_REJECT;
    for (size_t i = 0; i < block.count; i++) {
        struct avro_record record = {.message = *layer->message};
        struct layer inner = layer_inside(unwrapper, layer, NO_BYTES);
        const size_t before = rest.size;

        if (read_record(unwrapper, container, &rest, &record, &inner, &room->content) !=
            UNWRAP_DONE)
            return UNWRAP_REJECT;

        const enum unwrapped result =
            layer_descend(unwrapper, &inner, MAX(before - rest.size, inner.bytes.size));
        if (result != UNWRAP_DONE)
            return result;
    }
    return avro_block_check_end(rest, unwrapper->error) < 0 ? UNWRAP_REJECT : UNWRAP_DONE;
}

static enum unwrapped open_container(struct unwrapper *unwrapper, const struct layer *layer)
{
    struct avro_header *header = &unwrapper->rooms[layer->depth].header;
    const size_t most = unwrapper->plan->max_size;
    struct bytes rest = layer->bytes;
    size_t size;
    int got = avro_header_read(header, rest, most, &size, unwrapper->error);

    while (got > 0) {
        struct avro_block block;

        rest = bytes_after(rest, size);
        if (!rest.size)
            return UNWRAP_DONE;
        got = avro_block_read(header, rest, most, &block, &size, unwrapper->error);

        const enum unwrapped result = got > 0 ? open_block(unwrapper, layer, block) : UNWRAP_DONE;
        if (result != UNWRAP_DONE)
            return result;
    }
    return got < 0 ? UNWRAP_REJECT
                   : REJECT(unwrapper->error, "the Avro container in the body is cut short");
}

static enum unwrapped open_datum(struct unwrapper *unwrapper, struct layer *layer)
{
    struct buffer *json = &unwrapper->rooms[layer->depth].content;

    json->size = 0;
    const enum avro_fit fit =
        avro_lookup_decode(unwrapper->lookup, unwrapper->decoder, layer->bytes,
                           layer->message->schema_id, json, unwrapper->error);
    if (fit == AVRO_STOP)
        return UNWRAP_STOP;
    if (fit != AVRO_DECODED) {
        layer->misfits_schema = fit == AVRO_UNFIT;
        return layer_is_named(unwrapper, layer) ? UNWRAP_REJECT : UNWRAP_UNFIT;
    }

    struct layer inner = layer_inside(unwrapper, layer, buffer_view(json));
    inner.is_datum = inner.schema_used = true;
    return layer_descend(unwrapper, &inner, json->size);
}

enum unwrapped open_avro(struct unwrapper *unwrapper, struct layer *layer, const struct wrapping *)
{
    const bool named = layer_is_named(unwrapper, layer);

    if (avro_is_container(layer->bytes))
        return open_container(unwrapper, layer);
    if (unwrapper->lookup && (named || !layer->schema_used))
        return open_datum(unwrapper, layer);
    if (named)
        return REJECT(unwrapper->error, "the body is not an Avro container, as -d says; "
                                        "for a datum, give --schema or --registry");
    return UNWRAP_UNFIT;
}
