#include "pipeline/record.h"

#include "query/filter.h"
#include "query/meta.h"
#include "json/writer.h"

#include <stdlib.h>

/* Escapes alone can make text six times as long. */
enum { OUTPUT_GROWTH = 8, LEAST_OUTPUT = 16 * MIB };

void recorder_init(struct recorder *recorder, struct recipe *recipe, struct error *error)
{
    const uint64_t most_output = (uint64_t)recipe->plan.max_size * OUTPUT_GROWTH;

    *recorder = (struct recorder){
        .recipe = recipe,
        .error = error,
        .most_output = (size_t)MIN(MAX(most_output, LEAST_OUTPUT), UINT32_MAX),
        .writes_json = layout_takes_json(&recipe->layout),
        .filter = recipe->where ? filter_new(recipe->where) : nullptr,
        .columns = memory_new(recipe->fields.count + 1, sizeof *recorder->columns),
    };
    recorder->only_copies = recipe->fields.count &&
                            (recorder->writes_json || recipe->layout.counting) &&
                            !recipe->layout.meta && !recipe->paths->meta_keys && !recipe->where &&
                            !recipe->options.window && !recipe->needs_a_field;
    json_selection_init(&recorder->selection, &recipe->paths->selector);
    survey_init(&recorder->survey, recipe->paths);
    json_index_init(&recorder->meta_index);
}

void recorder_reset(struct recorder *recorder, size_t keep)
{
    json_selection_reset(&recorder->selection, keep);
    buffer_reset(&recorder->meta, keep);
    buffer_reset(&recorder->whole, keep);
    json_index_reset(&recorder->meta_index, keep);
}

void recorder_free(struct recorder *recorder)
{
    struct recipe *recipe = recorder->recipe;

    pthread_mutex_lock(&recipe->survey_lock);
    survey_merge(&recipe->survey, &recorder->survey);
    pthread_mutex_unlock(&recipe->survey_lock);

    recorder_reset(recorder, 0);
    survey_free(&recorder->survey);
    json_selection_free(&recorder->selection);
    filter_free(recorder->filter);
    free(recorder->columns);
    stencil_free(&recorder->stencil);
}

static bool can_place(const struct window *window, const struct message *message)
{
    return message->time != NO_TIME || !window_needs_time(window);
}

bool recorder_passes_over(const struct recorder *recorder, const struct message *message)
{
    const struct window *window = recorder->recipe->options.window;

    return window && can_place(window, message) && !window_holds(window, message);
}

static struct bytes encoding_of(const struct body *body)
{
    return body->kind == BODY_JSON   ? BYTES("json")
           : body->kind == BODY_TEXT ? BYTES("text")
                                     : BYTES("binary");
}

static void write_body(const struct body *body, struct buffer *out)
{
    if (body->kind == BODY_JSON)
        json_node_write(body->node, out);
    else if (body->kind == BODY_TEXT)
        json_write_utf8(out, body->bytes);
    else
        json_write_binary(out, body->bytes);
}

[[gnu::noinline]]
static enum unwrapped select_meta(struct recorder *recorder, const struct message *message,
                                  const struct body *body)
{
    recorder->meta.size = 0;
    meta_write(&recorder->meta, recorder->recipe->paths->meta_keys, message, encoding_of(body));
    buffer_add_byte(&recorder->meta, '}');
    if (json_index_scan(&recorder->meta_index, buffer_view(&recorder->meta)).status != JSON_VALID)
        return REJECT(recorder->error, "the headers are past the limit of nesting %d deep",
                      JSON_MAX_DEPTH);
    json_select(&recorder->selection, SLOT_META, json_root(&recorder->meta_index));
    return UNWRAP_DONE;
}

/* Null holds any path: it is what a tombstone or a message without a body is. */
static bool holds_paths(const struct recipe *recipe, const struct body *body)
{
    const uint8_t opener = body->kind == BODY_JSON ? *json_node_start(body->node) : 0;

    return (opener == '{' && recipe->takes_objects) || (opener == '[' && recipe->takes_arrays) ||
           opener == 'n' || (!recipe->takes_objects && !recipe->takes_arrays);
}

/* A condition on metadata alone may drop the message first. */
[[gnu::noinline]]
static enum unwrapped reject_shape(struct recorder *recorder, const struct body *body)
{
    const struct recipe *recipe = recorder->recipe;

    if (recorder->filter && !recipe->where_reads_body &&
        !filter_accepts(recorder->filter, recorder->selection.values))
        return UNWRAP_DONE;
    if (body->kind != BODY_JSON)
        return unwrap_not_json(body, recorder->error);

    const uint8_t opener = *json_node_start(body->node);
    if (opener == '{')
        return REJECT(recorder->error, "the body is an object, but the paths lead into an array");
    if (opener == '"')
        return REJECT(recorder->error, "the body is a lone JSON string, with no fields; if it "
                                       "holds JSON, --body '$' reads that");
    if (opener != '[')
        return REJECT(recorder->error, "the body is a lone JSON value, with no fields");
    if (recipe->plan.explode.selector)
        return REJECT(recorder->error,
                      "an element is itself an array, but the paths ask for names; "
                      "add [*][*] to the path of --explode");
    return REJECT(recorder->error, "the body is an array, but the paths ask for names; "
                                   "--explode '$' makes a record of each element");
}

static void select_body(struct recorder *recorder, const struct body *body)
{
    if (LIKELY(body->kind == BODY_JSON)) {
        json_select(&recorder->selection, SLOT_BODY, body->node);
    } else if (recorder->selection.selector->places[SLOT_BODY].wanted) {
        recorder->whole.size = 0;
        write_body(body, &recorder->whole);
        recorder->selection.values[SLOT_BODY] = buffer_view(&recorder->whole);
    }
}

[[gnu::noinline]]
static void survey_record(struct recorder *recorder, const struct body *body)
{
    if (!survey_add(&recorder->survey, recorder->selection.values))
        return;
    if (body->kind == BODY_JSON)
        survey_sample(&recorder->survey, "", body->node);
    if (recorder->recipe->paths->meta_keys)
        survey_sample(&recorder->survey, "@", json_root(&recorder->meta_index));
}

static bool has_body_field(const struct fields *fields, const struct bytes *values)
{
    for (size_t i = 0; i < fields->count; i++)
        if (fields->items[i].path.in_body && path_matched(&fields->items[i].path, values))
            return true;
    return false;
}

static void write_json(struct recorder *recorder, const struct message *message,
                       const struct body *body)
{
    const struct recipe *recipe = recorder->recipe;
    struct buffer *out = recorder->out;

    if (recipe->layout.meta) {
        meta_write(out, META_ALL, message, encoding_of(body));
        buffer_add(out, BYTES(",\"body\":"));
    }
    if (recipe->fields.count)
        fields_write(&recipe->fields, recorder->selection.values, out);
    else
        write_body(body, out);
    if (recipe->layout.meta)
        buffer_add_byte(out, '}');
    buffer_add_byte(out, '\n');
}

static inline void write_columns(struct recorder *recorder, const struct bytes *values,
                                 struct buffer *out)
{
    const struct recipe *recipe = recorder->recipe;

    for (size_t i = 0; i < recipe->fields.count; i++)
        recorder->columns[i] = values[recipe->fields.items[i].path.slot];
    layout_write_fields(&recipe->layout, recorder->columns, out);
}

static void write_other(struct recorder *recorder, const struct body *body)
{
    if (recorder->recipe->fields.count) {
        write_columns(recorder, recorder->selection.values, recorder->out);
        return;
    }
    if (body->kind == BODY_JSON)
        json_node_write(body->node, recorder->out);
    else
        buffer_add(recorder->out, body->bytes);
    buffer_add_byte(recorder->out, '\n');
}

enum unwrapped recorder_take(void *context, const struct message *message, const struct body *body)
{
    struct recorder *recorder = context;
    const struct recipe *recipe = recorder->recipe;

    if (UNLIKELY(recipe->options.window)) {
        if (recorder_passes_over(recorder, message))
            return UNWRAP_DONE;
        if (!can_place(recipe->options.window, message))
            return REJECT(recorder->error, "the message has no time for --from or --until to "
                                           "compare with; use an offset, or -w on a field");
    }

    if (recipe->paths->count) {
        if (recipe->paths->meta_keys && select_meta(recorder, message, body) != UNWRAP_DONE)
            return UNWRAP_REJECT;
        if (UNLIKELY(!holds_paths(recipe, body)))
            return reject_shape(recorder, body);
        select_body(recorder, body);
        if (recorder->survey.unseen_count)
            survey_record(recorder, body);
        if (recorder->filter && !filter_accepts(recorder->filter, recorder->selection.values))
            return UNWRAP_DONE;
        if (recipe->needs_a_field)
            recorder->had_field |= has_body_field(&recipe->fields, recorder->selection.values);
    }

    if (recorder->writes_json)
        write_json(recorder, message, body);
    else
        write_other(recorder, body);
    if (UNLIKELY(recorder->out->size - recorder->start > recorder->most_output))
        return REJECT(recorder->error,
                      "the records of this message take more than %zu bytes; raise --max-size",
                      recorder->most_output);
    return UNWRAP_DONE;
}

static void write_model(void *context, const struct bytes *values, struct buffer *out)
{
    struct recorder *recorder = context;

    if (!recorder->writes_json) {
        write_columns(recorder, values, out);
        return;
    }
    fields_write(&recorder->recipe->fields, values, out);
    buffer_add_byte(out, '\n');
}

const struct stencil *recorder_stencil(struct recorder *recorder, const struct json_index *index)
{
    struct stencil *stencil = &recorder->stencil;

    if (stencil->shape_id != index->shape_id)
        stencil_make(stencil, &recorder->recipe->fields, &recorder->selection, index->shape_id,
                     write_model, recorder);
    return stencil->cuts.size ? stencil : nullptr;
}

void record_write_reject(struct buffer *out, const struct message *message, const char *cause)
{
    const unsigned keys = 1U << META_SOURCE | 1U << META_PARTITION | 1U << META_OFFSET |
                          1U << META_ID | 1U << META_HEADERS;

    meta_write(out, keys, message, NO_BYTES);
    buffer_add(out, BYTES(",\"error\":"));
    json_write_string(out, bytes_of(cause));
    buffer_add(out, BYTES(",\"base64\":"));
    if (message->body.data)
        json_write_base64(out, message->body);
    else
        buffer_add(out, json_null_text());
    buffer_add(out, BYTES("}\n"));
}
