#include "format/delimited.h"

#include "query/numeral.h"
#include "json/value.h"

/* A semicolon or a tab is the separator in some spreadsheets. */
static const bool CSV_NEEDS_QUOTES[UINT8_MAX + 1] = {['"'] = true,  [','] = true,  [';'] = true,
                                                     ['\t'] = true, ['\n'] = true, ['\r'] = true};

static const uint8_t TSV_ESCAPES[UINT8_MAX + 1] = {
    ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['\\'] = '\\'};

/* `text` is absent for null. */
typedef void cell_writer(struct bytes text, struct buffer *out);

static bool starts_formula(struct bytes text)
{
    struct numeral number;
    size_t at = 0;

    while (at < text.size && text.data[at] <= ' ')
        at++;
    if (text.data[0] == '\t' || text.data[0] == '\r')
        return true;
    if (at == text.size)
        return false;
    if (text.data[at] == '-')
        return !numeral_parse(text, &number);
    return text.data[at] == '=' || text.data[at] == '+' || text.data[at] == '@';
}

static void write_csv_quoted(struct bytes text, bool is_formula, struct buffer *out)
{
    uint8_t *at = buffer_reserve(out, 2 * text.size + 3);

    *at++ = '"';
    if (is_formula)
        *at++ = '\'';
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"')
            *at++ = '"';
        *at++ = text.data[i];
    }
    *at++ = '"';
    out->size = (size_t)(at - out->data);
}

static void write_csv_cell(struct bytes text, struct buffer *out)
{
    if (!text.data)
        return;

    const bool is_formula = text.size && starts_formula(text);
    bool needs_quotes = is_formula || text.size == 0;
    uint8_t *room = buffer_reserve(out, text.size);

    for (size_t i = 0; i < text.size; i++) {
        room[i] = text.data[i];
        needs_quotes |= CSV_NEEDS_QUOTES[text.data[i]];
    }
    if (needs_quotes)
        write_csv_quoted(text, is_formula, out);
    else
        out->size += text.size;
}

static void write_tsv_cell(struct bytes text, struct buffer *out)
{
    uint8_t *at = buffer_reserve(out, 2 * text.size);

    for (size_t i = 0; i < text.size; i++) {
        const uint8_t byte = text.data[i], escape = TSV_ESCAPES[byte];

        if (UNLIKELY(escape))
            *at++ = '\\';
        *at++ = escape ? escape : byte;
    }
    out->size = (size_t)(at - out->data);
    if (!text.data)
        buffer_add(out, BYTES("\\N"));
}

static void write_raw_cell(struct bytes text, struct buffer *out)
{
    buffer_add(out, text);
}

static inline void write_line(const struct bytes *values, size_t count, uint8_t separator,
                              cell_writer *write_cell, struct buffer *out)
{
    struct buffer scratch = {};

    for (size_t i = 0; i < count; i++) {
        const enum json_kind kind = json_kind_of(values[i]);

        if (kind == JSON_IS_STRING)
            write_cell(json_text_of(values[i], &scratch), out);
        else
            write_cell(kind == JSON_IS_NULL ? NO_BYTES : values[i], out);
        buffer_add_byte(out, i + 1 < count ? separator : '\n');
    }
    if (scratch.data)
        buffer_free(&scratch);
}

void delimited_write_csv(const struct bytes *values, size_t count, struct buffer *out)
{
    if (count == 1 && json_kind_of(values[0]) == JSON_IS_NULL)
        buffer_add(out, BYTES("\"\"\n")); /* readers skip a blank line */
    else
        write_line(values, count, ',', write_csv_cell, out);
}

void delimited_write_tsv(const struct bytes *values, size_t count, struct buffer *out)
{
    write_line(values, count, '\t', write_tsv_cell, out);
}

void delimited_write_raw(const struct bytes *values, size_t count, struct buffer *out)
{
    write_line(values, count, '\t', write_raw_cell, out);
}

void delimited_write_json(const struct bytes *values, size_t count, struct buffer *out)
{
    for (size_t i = 0; i < count; i++) {
        const struct bytes value = values[i].data ? values[i] : json_null_text();

        *bytes_copy_padded(buffer_reserve(out, value.size + 1), value) =
            i + 1 < count ? '\t' : '\n';
        out->size += value.size + 1;
    }
}
