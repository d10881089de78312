#include "format/cell.h"

#include "format/terminal.h"
#include "json/utf8.h"
#include "json/value.h"

#include <wchar.h>

enum { NARROWEST = 8 };

void typesetter_open(struct typesetter *setter)
{
    *setter = (struct typesetter){.utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)};
}

void typesetter_close(struct typesetter *setter)
{
    if (setter->utf8)
        freelocale(setter->utf8);
    buffer_free(&setter->unescaped);
    buffer_free(&setter->shown);
    arena_free(&setter->cells);
}

void typesetter_reset(struct typesetter *setter)
{
    arena_reset(&setter->cells);
}

/* Takes a character off `*text`. */
static size_t take_width(const struct typesetter *setter, struct bytes *text)
{
    uint32_t code;

    *text = bytes_after(*text, utf8_decode(*text, &code));
    if (code < 0x80)
        return 1;

    const locale_t before = uselocale(setter->utf8);
    const int width = wcwidth((wchar_t)code);
    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}

static bool is_plain(struct bytes text)
{
    bool plain = true;

    for (size_t i = 0; i < text.size; i++)
        plain &= text.data[i] >= ' ' && text.data[i] <= '~';
    return plain;
}

static void write_on_one_line(struct bytes text, struct buffer *out)
{
    size_t start = 0;

    for (size_t i = 0; i < text.size; i++) {
        const uint8_t byte = text.data[i];

        if (byte == '\t' || byte == '\n' || byte == '\r') {
            terminal_write(bytes_at(text.data + start, i - start), out);
            buffer_add_string(out, byte == '\t' ? "\\t" : byte == '\n' ? "\\n" : "\\r");
            start = i + 1;
        }
    }
    terminal_write(bytes_after(text, start), out);
}

struct cell cell_of_text(struct typesetter *setter, struct bytes text)
{
    if (is_plain(text))
        return (struct cell){text, text.size};
    setter->shown.size = 0;
    write_on_one_line(text, &setter->shown);

    struct cell cell = {arena_copy(&setter->cells, buffer_view(&setter->shown)), 0};
    for (struct bytes rest = cell.text; rest.size;)
        cell.width += take_width(setter, &rest);
    return cell;
}

struct cell cell_of_value(struct typesetter *setter, struct bytes value)
{
    if (json_kind_of(value) != JSON_IS_STRING)
        return cell_of_text(setter, value);

    const struct bytes text = json_text_of(value, &setter->unescaped);
    const bool is_in_value = text.data == value.data + 1;
    return cell_of_text(setter, is_in_value ? text : arena_copy(&setter->cells, text));
}

void cell_write_spaces(size_t count, struct buffer *out)
{
    memset(buffer_reserve(out, count), ' ', count);
    out->size += count;
}

static void write_cut(const struct typesetter *setter, struct bytes text, size_t width,
                      struct buffer *out)
{
    struct bytes rest = text;
    const uint8_t *cut = text.data;
    size_t left = width - 1;

    for (size_t next; (next = take_width(setter, &rest)) <= left; left -= next)
        cut = rest.data;
    buffer_add(out, bytes_between(text.data, cut));
    buffer_add(out, BYTES("…"));
    cell_write_spaces(left, out);
}

void cell_write(const struct typesetter *setter, struct cell cell, size_t width, bool to_right,
                struct buffer *out)
{
    if (cell.width <= width) {
        cell_write_spaces(to_right ? width - cell.width : 0, out);
        buffer_add(out, cell.text);
        cell_write_spaces(to_right ? 0 : width - cell.width, out);
    } else if (width > 0) {
        write_cut(setter, cell.text, width, out);
    }
}

void span_cover(struct span *span, struct cell cell, struct bytes value)
{
    span->width = MAX(span->width, cell.width);
    if (json_kind_of(value) == JSON_IS_NUMBER)
        span->least = MAX(span->least, cell.width);
}

static size_t narrowed(struct span span, size_t widest)
{
    return MIN(span.width, MAX(span.least, widest));
}

static size_t total_of(const struct span *spans, size_t count, size_t widest)
{
    size_t total = 0;

    for (size_t i = 0; i < count; i++)
        total += narrowed(spans[i], widest) + (i ? CELL_GAP : 0);
    return total;
}

size_t spans_fit(struct span *spans, size_t count, size_t room)
{
    size_t kept = MIN(count, room / CELL_GAP + 1), widest = room;

    for (size_t i = 0; i < kept; i++)
        spans[i].least = MIN(spans[i].least, room);
    while (kept > 1 && total_of(spans, kept, NARROWEST) > room)
        kept--;
    while (total_of(spans, kept, widest) > room)
        widest--;

    size_t spare = room - total_of(spans, kept, widest);
    for (size_t i = 0; i < kept; i++) {
        const bool gets_one = spare && narrowed(spans[i], widest + 1) > narrowed(spans[i], widest);

        spans[i].width = narrowed(spans[i], widest) + gets_one;
        spare -= gets_one;
    }
    return kept;
}
