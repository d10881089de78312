/* RFC 8259 a byte at a time, sharing nothing with the scanner, to judge each kernel by. */
#ifndef TESTS_JSON_MODEL_H
#define TESTS_JSON_MODEL_H

#include "json/lines.h"
#include "json/simd/kernel.h"
#include "json/utf8.h"

struct model {
    struct bytes rest;
    struct buffer compact;
    size_t depth;
};

static bool model_take(struct model *model, const char *set)
{
    if (!model->rest.size || !model->rest.data[0] || !strchr(set, model->rest.data[0]))
        return false;
    buffer_add_byte(&model->compact, model->rest.data[0]);
    model->rest = bytes_after(model->rest, 1);
    return true;
}

static bool model_take_token(struct model *model, const char *set)
{
    while (model_take(model, " \t\r\n"))
        model->compact.size--;
    return model_take(model, set);
}

static bool model_digits(struct model *model)
{
    size_t count = 0;

    while (model_take(model, "0123456789"))
        count++;
    return count;
}

static bool model_escape(struct model *model)
{
    size_t digits = 0;

    if (!model_take(model, "u"))
        return model_take(model, "\"\\/bfnrt");
    while (digits < 4 && model_take(model, "0123456789abcdefABCDEF"))
        digits++;
    return digits == 4;
}

static bool model_string_end(struct model *model)
{
    while (!model_take(model, "\"")) {
        if (model_take(model, "\\")) {
            if (!model_escape(model))
                return false;
            continue;
        }

        uint32_t code;
        const size_t size = utf8_decode(model->rest, &code);
        if (!size || code < ' ')
            return false;
        buffer_add(&model->compact, bytes_at(model->rest.data, size));
        model->rest = bytes_after(model->rest, size);
    }
    return true;
}

static bool model_word(struct model *model)
{
    static const char *const literals[] = {"true", "false", "null"};

    for (size_t i = 0; i < COUNT_OF(literals); i++) {
        if (bytes_start_with(model->rest, bytes_of(literals[i]))) {
            buffer_add_string(&model->compact, literals[i]);
            model->rest = bytes_after(model->rest, strlen(literals[i]));
            return true;
        }
    }
    model_take(model, "-");
    if (!model_take(model, "0") && !model_digits(model))
        return false;
    if (model_take(model, ".") && !model_digits(model))
        return false;
    if (!model_take(model, "eE"))
        return true;
    model_take(model, "+-");
    return model_digits(model);
}

static bool model_value(struct model *model)
{
    if (model_take_token(model, "\""))
        return model_string_end(model);

    const bool object = model_take(model, "{");
    if (!object && !model_take(model, "["))
        return model_word(model);
    if (++model->depth > JSON_MAX_DEPTH)
        return false;
    for (bool first = true; !model_take_token(model, object ? "}" : "]"); first = false) {
        if (!first && !model_take(model, ","))
            return false;
        if (object && !(model_take_token(model, "\"") && model_string_end(model) &&
                        model_take_token(model, ":")))
            return false;
        if (!model_value(model))
            return false;
    }
    model->depth--;
    return true;
}

/* Writes a node from the index alone, which gives compact JSON only if every mark is right. */
static void model_rebuild(struct json_node node, struct buffer *out)
{
    const uint8_t opener = *json_node_start(node);

    if (!json_opens(opener)) {
        buffer_add(out, json_node_text(node));
        return;
    }
    buffer_add_byte(out, opener);

    size_t count = 0;
    JSON_FOR_EACH_ELEMENT (item, node) {
        if (count++)
            buffer_add_byte(out, opener == '{' && count % 2 == 0 ? ':' : ',');
        model_rebuild(item, out);
    }
    buffer_add_byte(out, opener == '{' ? '}' : ']');
}

static bool model_agrees_on_value(struct json_index *index, struct bytes compact)
{
    struct buffer written = {}, rebuilt = {};

    json_node_write(json_root(index), &written);
    model_rebuild(json_root(index), &rebuilt);

    const bool agrees =
        bytes_equal(buffer_view(&written), compact) && bytes_equal(buffer_view(&rebuilt), compact);
    buffer_free(&written);
    buffer_free(&rebuilt);
    return agrees;
}

/* Whether all of the padded `text` is one value to the index's kernel just when it is to the model.
 * The index may hold a shape. */
static bool model_agrees(struct json_index *index, struct bytes text, bool *valid)
{
    struct model model = {.rest = text};
    const struct json_scan scan = json_index_scan(index, text);
    const struct json_scan bare = index->kernel->scan(text, nullptr);
    const struct json_scan portable = kernel_portable.scan(text, nullptr);

    *valid = model_value(&model) && !json_skip_space(model.rest).size;

    const bool accepted =
        scan.status == JSON_VALID && !json_skip_space(bytes_after(text, scan.end)).size;
    const bool agrees = accepted == *valid && scan.status == bare.status && scan.end == bare.end &&
                        scan.status == portable.status && scan.end == portable.end &&
                        (!*valid || model_agrees_on_value(index, buffer_view(&model.compact)));
    buffer_free(&model.compact);
    return agrees;
}

static void model_teach(struct json_index *index, struct bytes value)
{
    for (size_t i = 0; value.size && !index->repeats && i < 8; i++)
        json_index_scan(index, value);
}

/* The same for a new index, once it has taken the shapes of `before` and of its lines. */
static bool model_agrees_after(const struct kernel *kernel, struct bytes before, struct bytes text,
                               bool *valid)
{
    struct json_index index = {.kernel = kernel};

    model_teach(&index, before);
    for (struct bytes line; (line = lines_next(&before)).data;)
        json_index_scan(&index, line);

    const bool agrees = model_agrees(&index, text, valid);
    json_index_free(&index);
    return agrees;
}

/* Whether those lines of the padded `text` that the kernel takes to be like the first, `*count` of
 * them, are the ones that follow it, and valid, and rightly marked. */
static bool model_agrees_on_lines(const struct kernel *kernel, struct bytes text, size_t *count)
{
    struct json_index index = {.kernel = kernel};
    bool agrees = true;

    model_teach(&index, lines_next(&text));
    *count = json_index_scan_lines(&index, text);
    for (size_t line = 0; agrees && line < *count; line++) {
        struct model model = {.rest = lines_next(&text)};
        const struct bytes taken = json_index_turn_to(&index, line);

        agrees = taken.data == model.rest.data && taken.size == model.rest.size &&
                 model_value(&model) && !model.rest.size &&
                 model_agrees_on_value(&index, buffer_view(&model.compact));
        buffer_free(&model.compact);
    }
    json_index_free(&index);
    return agrees;
}

#endif
