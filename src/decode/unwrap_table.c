/* The unwrap table, one row a wrapping, and those of its rows that only turn bytes into bytes. */
#include "base/base64.h"
#include "decode/layer.h"
#include "json/simd/kernel.h"
#include "json/utf8.h"

enum { MOST_UTF8_GROWTH = 4 };

/* Empty but not absent, for what the layer's wrapping holds. */
static struct buffer *room_for_content(struct unwrapper *unwrapper, const struct layer *layer)
{
    struct buffer *content = &unwrapper->rooms[layer->depth].content;

    content->size = 0;
    buffer_reserve(content, 1);
    return content;
}

/* Text stays what it is when its encoding changes, so a trial goes on. */
static enum unwrapped open_transcoded(struct unwrapper *unwrapper, const struct layer *layer,
                                      struct bytes text)
{
    if (bytes_start_with(text, UTF8_MARK))
        text = bytes_after(text, UTF8_MARK.size);

    struct layer inner = layer_inside(unwrapper, layer, text);
    inner.ending = layer->ending;
    inner.transcoded = true;
    return layer_descend(unwrapper, &inner, text.size);
}

bool layer_decode_base64(struct unwrapper *unwrapper, const struct layer *layer, struct bytes text)
{
    struct buffer *content = room_for_content(unwrapper, layer);
    const struct bytes letters = base64_unpadded(text);
    const struct kernel *kernel = unwrapper->rooms[layer->depth].index.kernel;
    const size_t done =
        kernel->decode_base64(letters, buffer_reserve(content, letters.size * 3 / 4));

    content->size = done * 3 / 4;
    if (done < letters.size)
        return base64_decode(content, bytes_after(text, done));
    return done % 4 != 1; /* a lone letter makes no byte */
}

static enum unwrapped open_base64(struct unwrapper *unwrapper, struct layer *layer,
                                  const struct wrapping *)
{
    const struct buffer *content = &unwrapper->rooms[layer->depth].content;
    struct bytes text = bytes_trim(layer->bytes);

    if (bytes_start_with(text, BYTES("\""))) {
        const struct json_scan scan = json_scan(text);

        if (scan.status != JSON_VALID || scan.end != text.size)
            return UNWRAP_UNFIT;
        text = json_text_of(text, &unwrapper->scratch);
    }
    if (!layer_decode_base64(unwrapper, layer, text))
        return UNWRAP_UNFIT;

    struct layer inner = layer_inside(unwrapper, layer, buffer_view(content));
    if (!layer_is_named(unwrapper, layer))
        inner.ending = ENDING_TRIAL;
    return layer_descend(unwrapper, &inner, content->size);
}

static enum unwrapped open_compressed(struct unwrapper *unwrapper, struct layer *layer,
                                      const struct wrapping *wrapping)
{
    if (wrapping->endings && codec_recognise(layer->bytes) != wrapping->codec)
        return UNWRAP_UNFIT;

    struct buffer *content = room_for_content(unwrapper, layer);
    if (decompress(&unwrapper->decompressor, wrapping->codec, layer->bytes,
                   unwrapper->plan->max_size, content, unwrapper->error) < 0)
        return UNWRAP_REJECT;

    struct layer inner = layer_inside(unwrapper, layer, buffer_view(content));
    return layer_descend(unwrapper, &inner, content->size);
}

/* A mark wins over a name that leaves the byte order open, and over a declaration. */
static struct bytes charset_of(const struct layer *layer, const struct wrapping *wrapping)
{
    const char *marked = charset_by_mark(layer->bytes);

    if (marked)
        return bytes_of(marked);
    if (wrapping->charset)
        return bytes_of(wrapping->charset);
    return layer->transcoded ? NO_BYTES : charset_declared(layer->message);
}

static enum unwrapped open_charset(struct unwrapper *unwrapper, struct layer *layer,
                                   const struct wrapping *wrapping)
{
    struct bytes rest = layer->bytes;

    if (!wrapping->charset && bytes_start_with(rest, UTF8_MARK))
        return utf8_valid(rest) ? open_transcoded(unwrapper, layer, rest) : UNWRAP_UNFIT;

    const struct bytes name = charset_of(layer, wrapping);
    if (!name.size || bytes_equal_nocase(name, BYTES("utf-8")))
        return UNWRAP_UNFIT;

    const struct charset *charset = charset_cache_find(&unwrapper->charsets, name);
    struct buffer *content = room_for_content(unwrapper, layer);
    const size_t most = unwrapper->plan->max_size;
    const size_t room = MIN(rest.size, most / MOST_UTF8_GROWTH + 2) * MOST_UTF8_GROWTH;
    struct error ignored;

    if (!charset || charset_convert(charset, &rest, room, content, &ignored) < 0)
        return UNWRAP_UNFIT;
    if (rest.size)
        return content->size > most ? reject_too_large(unwrapper) : UNWRAP_UNFIT;
    return open_transcoded(unwrapper, layer, buffer_view(content));
}

static enum unwrapped open_java_text(struct unwrapper *unwrapper, struct layer *layer,
                                     const struct wrapping *)
{
    struct buffer *content = room_for_content(unwrapper, layer);

    if (utf8_valid(layer->bytes) || !utf8_mend(content, layer->bytes))
        return UNWRAP_UNFIT;
    return open_transcoded(unwrapper, layer, buffer_view(content));
}

static struct body body_of(const struct layer *layer, enum body_kind kind)
{
    return (struct body){.kind = kind, .bytes = layer->bytes, .flaw = layer->flaw};
}

static enum unwrapped take_bytes(struct unwrapper *unwrapper, const struct layer *layer,
                                 enum body_kind kind)
{
    const struct body body = body_of(layer, kind);

    if (layer->misfits_schema)
        return UNWRAP_REJECT;
    if (layer->body_pending || layer->explode_pending)
        return unwrap_not_json(&body, unwrapper->error);
    return unwrapper->take(unwrapper->context, layer->message, &body);
}

static enum unwrapped open_text(struct unwrapper *unwrapper, struct layer *layer,
                                const struct wrapping *)
{
    return utf8_valid(layer->bytes) ? take_bytes(unwrapper, layer, BODY_TEXT) : UNWRAP_UNFIT;
}

static enum unwrapped open_binary(struct unwrapper *unwrapper, struct layer *layer,
                                  const struct wrapping *)
{
    return take_bytes(unwrapper, layer, BODY_BINARY);
}

enum {
    AUTO = 1 << ENDING_AUTO,
    TRIAL = 1 << ENDING_TRIAL,
    PLAIN = 1 << ENDING_PLAIN,
    JSON = 1 << ENDING_JSON,
    TEXT = 1 << ENDING_TEXT,
    NONE = 1 << ENDING_NONE,
};

/* Rows are tried in this order. A bare Avro datum can look like anything that comes after it. */
static const struct wrapping wrappings[] = {
    {"base64", open_base64, .endings = AUTO},
    {"avro", open_avro, .endings = AUTO | TRIAL},
    {"gzip", open_compressed, AUTO | TRIAL, .codec = CODEC_GZIP},
    {"zstd", open_compressed, AUTO | TRIAL, .codec = CODEC_ZSTD},
    {.open = open_charset, .endings = AUTO | TRIAL | PLAIN | JSON | TEXT},
    {.open = open_java_text, .endings = AUTO | TRIAL | PLAIN | JSON | TEXT},
    {.open = open_scalar, .endings = AUTO | PLAIN | JSON},
    {.open = open_text, .endings = AUTO | PLAIN | TEXT | NONE},
    {.open = open_binary, .endings = AUTO | PLAIN | NONE},

    {"azure", .open = open_azure},
    {"deflate", open_compressed, .codec = CODEC_DEFLATE},
    {"snappy", open_compressed, .codec = CODEC_SNAPPY},
    {"bzip2", open_compressed, .codec = CODEC_BZIP2},
    {"xz", open_compressed, .codec = CODEC_XZ},
    {"utf-16", open_charset, .charset = "UTF-16LE"},
    {"utf-16be", open_charset, .charset = "UTF-16BE"},
    {"utf-32", open_charset, .charset = "UTF-32LE"},
    {"utf-32be", open_charset, .charset = "UTF-32BE"},
};

static const char *const ending_names[] = {
    [ENDING_AUTO] = "auto", [ENDING_JSON] = "json", [ENDING_TEXT] = "text", [ENDING_NONE] = "none"};

enum unwrapped layer_open_named(struct unwrapper *unwrapper, struct layer *layer)
{
    const struct wrapping *wrapping = unwrapper->plan->chain[layer->named];
    const enum unwrapped result = wrapping->open(unwrapper, layer, wrapping);

    if (result != UNWRAP_UNFIT)
        return result;
    return REJECT(unwrapper->error,
                  "layer %d of the body is not %s, as -d says; without -d, layers are recognised",
                  layer->named + 1, wrapping->name);
}

enum unwrapped layer_search_table(struct unwrapper *unwrapper, struct layer *layer)
{
    for (const struct wrapping *row = wrappings; row->endings; row++) {
        if (!(row->endings >> layer->ending & 1))
            continue;

        const enum unwrapped result = row->open(unwrapper, layer, row);
        if (result != UNWRAP_UNFIT)
            return result;
    }
    if (layer->ending == ENDING_TRIAL)
        return UNWRAP_UNFIT;
    if (layer->ending != ENDING_JSON)
        return REJECT(unwrapper->error, "the body is not UTF-8 text, as -d says");

    const struct body body = body_of(layer, BODY_BINARY);
    return unwrap_not_json(&body, unwrapper->error);
}

static bool is_named(const char *name, struct bytes typed)
{
    return name && bytes_equal_nocase(bytes_of(name), typed);
}

static int refuse_name(struct bytes typed, struct error *error)
{
    struct buffer names = {};

    for (size_t i = 0; i < COUNT_OF(wrappings); i++)
        if (wrappings[i].name)
            buffer_format(&names, "%s, ", wrappings[i].name);
    error_set(error, STATUS_USAGE,
              "-d cannot have '%.*s' there; it takes layers from %sand as the last one auto, json, "
              "text or none",
              BYTES_SHOWN(typed), buffer_string(&names));
    buffer_free(&names);
    return -1;
}

int unwrap_plan_parse(struct unwrap_plan *plan, const char *list, struct error *error)
{
    plan->ending = ENDING_PLAIN;
    for (struct bytes rest = bytes_of(list); rest.data;) {
        const struct bytes typed = bytes_trim(bytes_split(&rest, ','));
        size_t row = 0;

        for (size_t ending = 0; !rest.data && ending < COUNT_OF(ending_names); ending++) {
            if (is_named(ending_names[ending], typed)) {
                plan->ending = (enum ending)ending;
                return 0;
            }
        }
        while (row < COUNT_OF(wrappings) && !is_named(wrappings[row].name, typed))
            row++;
        if (row == COUNT_OF(wrappings))
            return refuse_name(typed, error);
        if (plan->chain_length == MAX_LAYERS)
            return error_set(error, STATUS_USAGE, "-d is past the limit of %d layers of wrapping",
                             MAX_LAYERS);
        plan->chain[plan->chain_length++] = &wrappings[row];
    }
    return 0;
}

bool unwrap_plan_reads_avro(const struct unwrap_plan *plan)
{
    for (size_t i = 0; i < plan->chain_length; i++)
        if (plan->chain[i]->open == open_avro)
            return true;
    return plan->ending == ENDING_AUTO || plan->body.selector;
}
