/* The way in to each layer, which is most often JSON, and what JSON can hold: several values,
 * Azure's record, and the fields of --body and --explode. */
#include "decode/layer.h"
#include "json/utf8.h"

[[gnu::always_inline]]
static inline enum unwrapped take_json(struct unwrapper *unwrapper, const struct layer *layer,
                                       struct json_node node);

static enum unwrapped reject_too_deep(struct error *error)
{
    return REJECT(error, "the JSON is past the limit of nesting %d deep", JSON_MAX_DEPTH);
}

/* Scans objects and arrays one after another: valid if nothing else is there. */
static struct json_scan scan_all(struct bytes text)
{
    struct bytes rest = json_skip_space(text);

    while (rest.size && json_opens(rest.data[0])) {
        const struct json_scan scan = json_scan(rest);

        if (scan.status != JSON_VALID)
            return (struct json_scan){scan.status, text.size - rest.size + scan.end};
        rest = json_skip_space(bytes_after(rest, scan.end));
    }
    return (struct json_scan){rest.size ? JSON_INVALID : JSON_VALID, text.size - rest.size};
}

enum unwrapped unwrap_not_json(const struct body *body, struct error *error)
{
    const struct bytes bytes = body->bytes, start = json_skip_space(bytes);

    if (!start.size)
        return REJECT(error, "the body is empty, not JSON");
    if (!json_opens(start.data[0]))
        return REJECT(
            error,
            utf8_valid(bytes)
                ? "the body is text, not JSON"
                : "the body is binary, not JSON; if it is Avro, give --schema or --registry");

    const struct json_scan scan = body->flaw.status == JSON_VALID ? scan_all(bytes) : body->flaw;
    if (scan.status == JSON_VALID)
        return REJECT(error, "-d keeps the body from being read as JSON");
    if (scan.status == JSON_CUT)
        return REJECT(error, "the body is not JSON: it is cut short after %zu bytes", scan.end);

    const size_t valid = utf8_valid_size(bytes);
    if (valid <= scan.end && valid < bytes.size)
        return REJECT(error,
                      "the body is not JSON: it is not UTF-8 at byte %zu; convert it with iconv, "
                      "or have its sender declare the charset",
                      valid + 1);
    return REJECT(error, "the body is not JSON: it goes wrong at byte %zu", scan.end + 1);
}

[[gnu::always_inline]]
static inline bool find_record(struct unwrapper *unwrapper, const struct layer *layer,
                               struct json_node node)
{
    return azure_may_be_record(node) &&
           azure_find_record(node, &unwrapper->rooms[layer->depth].record);
}

/* The one that `find_record` has found. */
[[gnu::noinline]]
static enum unwrapped open_record(struct unwrapper *unwrapper, const struct layer *layer)
{
    struct room *room = &unwrapper->rooms[layer->depth];
    struct message message = *layer->message;
    struct bytes body = json_node_text(room->record.members.body);

    azure_fill_message(&room->record, unwrapper->plan->wants_metadata, &message);

    const bool encoded = body.data[0] == '"' && !azure_body_is_inline(&message);
    if (encoded) {
        if (!layer_decode_base64(unwrapper, layer, json_text_of(body, &unwrapper->scratch)))
            return REJECT(unwrapper->error, "the Body of this Azure record is not base64; "
                                            "-d json shows the record as it is");
        body = buffer_view(&room->content);
    } else if (json_kind_of(body) == JSON_IS_NULL) {
        body = NO_BYTES;
    }

    struct layer inner = layer_inside(unwrapper, layer, body);
    inner.message = &message;
    inner.transcoded = !encoded;
    return layer_descend(unwrapper, &inner, body.size);
}

[[gnu::noinline]]
static enum unwrapped open_body_field(struct unwrapper *unwrapper, const struct layer *layer,
                                      struct json_node node)
{
    const struct unwrap_path *path = &unwrapper->plan->body;

    json_select(&unwrapper->body, 0, node);
    struct bytes body = unwrapper->body.values[path->slot];
    if (!body.data)
        return REJECT(
            unwrapper->error, "the message has no %.*s for --body%s", BYTES_SHOWN(path->text),
            bytes_equal(path->text, BYTES("Body")) ? "; an Azure record needs no --body" : "");
    if (json_kind_of(body) == JSON_IS_STRING)
        body = json_text_of(body, &unwrapper->rooms[layer->depth].content);
    else if (json_kind_of(body) == JSON_IS_NULL)
        body = NO_BYTES;

    struct layer inner = layer_inside(unwrapper, layer, body);
    inner.body_pending = false;
    inner.ending = (uint8_t)unwrapper->plan->ending;
    inner.transcoded = true;
    return layer_descend(unwrapper, &inner, body.size);
}

[[gnu::noinline]]
static enum unwrapped explode(struct unwrapper *unwrapper, const struct layer *layer,
                              struct json_node node)
{
    const struct unwrap_path *path = &unwrapper->plan->explode;
    struct layer each = *layer;

    if (path->slot) {
        json_select(&unwrapper->explode, 0, node);

        const struct bytes value = unwrapper->explode.values[path->slot];
        const struct json_scan scan =
            json_index_scan(&unwrapper->elements, value.data ? value : json_null_text());
        if (scan.status != JSON_VALID)
            return reject_too_deep(unwrapper->error);
        node = json_root(&unwrapper->elements);
    }
    if (*json_node_start(node) != '[')
        return REJECT(unwrapper->error, "the body has no array at %.*s for --explode",
                      BYTES_SHOWN(path->text));

    each.explode_pending = false;
    JSON_FOR_EACH_ELEMENT (element, node) {
        const enum unwrapped result = take_json(unwrapper, &each, element);

        if (result != UNWRAP_DONE)
            return result;
    }
    return UNWRAP_DONE;
}

[[gnu::always_inline]]
static inline enum unwrapped take_json(struct unwrapper *unwrapper, const struct layer *layer,
                                       struct json_node node)
{
    if (layer->ending <= ENDING_TRIAL && find_record(unwrapper, layer, node))
        return open_record(unwrapper, layer);
    if (layer->body_pending)
        return open_body_field(unwrapper, layer, node);
    if (layer->explode_pending)
        return explode(unwrapper, layer, node);
    return unwrapper->take(unwrapper->context, layer->message,
                           &(struct body){.kind = BODY_JSON, .node = node});
}

[[gnu::noinline]]
static enum unwrapped take_several(struct unwrapper *unwrapper, const struct layer *layer,
                                   struct bytes rest)
{
    struct json_index *index = &unwrapper->rooms[layer->depth].index;

    for (;;) {
        const enum unwrapped result = take_json(unwrapper, layer, json_root(index));

        rest = json_skip_space(rest);
        if (result != UNWRAP_DONE || !rest.size)
            return result;
        rest = bytes_after(rest, json_index_scan(index, rest).end);
    }
}

/* Nothing is given up until all of the body is known to be JSON. */
[[gnu::always_inline]]
static inline enum unwrapped open_nested(struct unwrapper *unwrapper, struct layer *layer)
{
    struct json_index *index = &unwrapper->rooms[layer->depth].index;
    const struct bytes text = json_skip_space(layer->bytes);

    if (!text.size || !json_opens(text.data[0]))
        return UNWRAP_UNFIT;

    const struct json_scan first = json_index_scan(index, text);
    const struct bytes rest = bytes_after(text, first.end);
    const bool has_more = first.status == JSON_VALID && rest.size;
    const struct json_scan last = has_more ? scan_all(rest) : first;

    if (UNLIKELY(last.status != JSON_VALID)) {
        const size_t start = layer->bytes.size - (has_more ? rest : text).size;

        layer->flaw = (struct json_scan){last.status, start + last.end};
        return last.status == JSON_TOO_DEEP ? reject_too_deep(unwrapper->error) : UNWRAP_UNFIT;
    }
    if (UNLIKELY(layer->depth > MAX_LAYERS))
        return reject_too_wrapped(unwrapper);
    return rest.size ? take_several(unwrapper, layer, rest)
                     : take_json(unwrapper, layer, json_root(index));
}

/* No body is null under any chain, and the JSON of a datum has no other wrapping to guess at. */
[[gnu::always_inline]]
static inline enum unwrapped open_any(struct unwrapper *unwrapper, struct layer *layer)
{
    if (UNLIKELY(!layer->bytes.data)) {
        layer->bytes = json_null_text();
        layer->body_pending = false;
        layer->ending = ENDING_JSON;
    } else if (UNLIKELY(layer_is_named(unwrapper, layer))) {
        return layer_open_named(unwrapper, layer);
    } else if (layer->is_datum) {
        layer->ending = ENDING_JSON;
    }

    const enum unwrapped result =
        layer->ending <= ENDING_JSON ? open_nested(unwrapper, layer) : UNWRAP_UNFIT;
    return result == UNWRAP_UNFIT ? layer_search_table(unwrapper, layer) : result;
}

enum unwrapped layer_open(struct unwrapper *unwrapper, struct layer *layer)
{
    return open_any(unwrapper, layer);
}

enum unwrapped unwrap_message(struct unwrapper *unwrapper, const struct message *message)
{
    struct layer layer = layer_first(unwrapper, message);

    if (UNLIKELY(message->body.size > unwrapper->plan->max_size))
        return reject_too_large(unwrapper);
    return open_any(unwrapper, &layer);
}

struct like_lines unwrap_scan_lines(struct unwrapper *unwrapper, struct bytes text)
{
    const struct layer *first = &unwrapper->first;
    struct like_lines lines = {.index = &unwrapper->rooms[0].index};

    text.size = MIN(text.size, unwrapper->plan->max_size);
    if (!layer_is_named(unwrapper, first) && first->ending <= ENDING_JSON)
        lines.count = json_index_scan_lines(lines.index, text);
    lines.are_bodies = lines.count && !first->body_pending && !first->explode_pending &&
                       !azure_may_be_record(json_root(lines.index));
    return lines;
}

enum unwrapped unwrap_line(struct unwrapper *unwrapper, const struct message *message)
{
    const struct layer layer = layer_first(unwrapper, message);

    return take_json(unwrapper, &layer, json_root(&unwrapper->rooms[0].index));
}

/* True if the layer is one JSON value, which is then the root of its room's index. */
static bool scan_one(struct unwrapper *unwrapper, const struct layer *layer)
{
    const struct json_scan scan =
        json_index_scan(&unwrapper->rooms[layer->depth].index, layer->bytes);

    return scan.status == JSON_VALID && !json_skip_space(bytes_after(layer->bytes, scan.end)).size;
}

enum unwrapped open_scalar(struct unwrapper *unwrapper, struct layer *layer,
                           const struct wrapping *)
{
    const struct bytes start = json_skip_space(layer->bytes);

    if (!start.size || json_opens(start.data[0]) || !scan_one(unwrapper, layer))
        return UNWRAP_UNFIT;
    return take_json(unwrapper, layer, json_root(&unwrapper->rooms[layer->depth].index));
}

enum unwrapped open_azure(struct unwrapper *unwrapper, struct layer *layer, const struct wrapping *)
{
    return scan_one(unwrapper, layer) &&
                   find_record(unwrapper, layer, json_root(&unwrapper->rooms[layer->depth].index))
               ? open_record(unwrapper, layer)
               : UNWRAP_UNFIT;
}
