#include "format/bars.h"

#include <stdlib.h>

enum { SHARE_WIDTH = sizeof "100.0%" - 1, LONGEST_BAR = 60, EIGHTHS = 8 };

static const char *const BLOCKS[EIGHTHS + 1] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};

struct drawing {
    const struct bars *bars;
    struct typesetter *setter;
    size_t shown;
    struct span *spans; /* of the labels */
    size_t labels;      /* how many there is room for */
    size_t count_width, bar_width;
    bool has_shares;
    struct buffer text;
};

static struct cell count_cell(struct drawing *drawing, int64_t count)
{
    drawing->text.size = 0;
    buffer_add_with_commas(&drawing->text, count);
    return cell_of_text(drawing->setter, buffer_view(&drawing->text));
}

static void measure_labels(struct drawing *drawing)
{
    const struct bars *bars = drawing->bars;

    for (size_t i = 0; i < bars->name_count; i++)
        drawing->spans[i].width = cell_of_text(drawing->setter, bars->names[i]).width;
    for (size_t i = 0; i < drawing->shown; i++) {
        struct bytes row = ranking_at(&bars->ranking, i).row;

        for (struct span *span = drawing->spans; row.data; span++) {
            const struct bytes value = bytes_split(&row, '\t');

            span_cover(span, cell_of_value(drawing->setter, value), value);
        }
        typesetter_reset(drawing->setter);
    }
}

static size_t less(size_t room, size_t used)
{
    return room > used ? room - used : 0;
}

/* Counts come first, then labels; the bars get a quarter at least of what the numbers leave. */
static void share_out_width(struct drawing *drawing)
{
    const struct bars *bars = drawing->bars;
    const size_t largest =
        drawing->shown ? count_cell(drawing, ranking_at(&bars->ranking, 0).count).width : 0;

    drawing->count_width = MIN(MAX(largest, strlen("count")), bars->width);

    size_t room = less(bars->width, drawing->count_width + CELL_GAP);
    drawing->has_shares = room > 4 * SHARE_WIDTH;
    room = less(room, drawing->has_shares ? SHARE_WIDTH + CELL_GAP : 0);
    drawing->labels = room ? spans_fit(drawing->spans, bars->name_count, room - room / 4) : 0;
    for (size_t i = 0; i < drawing->labels; i++)
        room = less(room, drawing->spans[i].width + CELL_GAP);
    drawing->bar_width = MIN(room, LONGEST_BAR);
}

static void draw_label(struct drawing *drawing, size_t index, struct cell cell, struct buffer *out)
{
    cell_write(drawing->setter, cell, drawing->spans[index].width, false, out);
    cell_write_spaces(CELL_GAP, out);
}

static void draw_heading(struct drawing *drawing, struct buffer *out)
{
    for (size_t i = 0; i < drawing->labels; i++)
        draw_label(drawing, i, cell_of_text(drawing->setter, drawing->bars->names[i]), out);
    cell_write(drawing->setter, cell_of_text(drawing->setter, BYTES("count")), drawing->count_width,
               true, out);
    buffer_add_byte(out, '\n');
}

static void draw_bar(size_t width, double part, struct buffer *out)
{
    const size_t eighths = MAX(1, (size_t)(part * (double)(width * EIGHTHS) + 0.5));

    cell_write_spaces(CELL_GAP, out);
    for (size_t i = 0; i < eighths / EIGHTHS; i++)
        buffer_add_string(out, BLOCKS[EIGHTHS]);
    buffer_add_string(out, BLOCKS[eighths % EIGHTHS]);
}

static void draw_group(struct drawing *drawing, struct tally group, struct buffer *out)
{
    const struct ranking *ranking = &drawing->bars->ranking;

    for (size_t i = 0; i < drawing->labels; i++)
        draw_label(drawing, i, cell_of_value(drawing->setter, bytes_split(&group.row, '\t')), out);
    cell_write(drawing->setter, count_cell(drawing, group.count), drawing->count_width, true, out);
    if (drawing->has_shares)
        buffer_format(out, "%*.1f%%", CELL_GAP + SHARE_WIDTH - 1,
                      100 * (double)group.count / (double)ranking->total);
    if (drawing->bar_width)
        draw_bar(drawing->bar_width, (double)group.count / (double)ranking_at(ranking, 0).count,
                 out);
    buffer_add_byte(out, '\n');
    typesetter_reset(drawing->setter);
}

static void add_amount(struct buffer *out, int64_t amount, const char *noun)
{
    buffer_add_with_commas(out, amount);
    buffer_format(out, " %s%s", noun, amount == 1 ? "" : "s");
}

static void draw_summary(struct drawing *drawing, struct buffer *out)
{
    const struct bars *bars = drawing->bars;
    struct buffer *text = &drawing->text;

    text->size = 0;
    add_amount(text, bars->ranking.total, "record");
    buffer_add_string(text, " in ");
    add_amount(text, (int64_t)bars->ranking.count, "group");
    if (drawing->shown < bars->ranking.count)
        buffer_format(text, " (%zu shown)", drawing->shown);
    if (bars->rate >= 10) {
        buffer_add_string(text, ", ");
        buffer_add_with_commas(text, (int64_t)(bars->rate + 0.5));
        buffer_add_string(text, "/s");
    } else if (bars->rate >= 0) {
        buffer_format(text, ", %.1f/s", bars->rate);
    }
    cell_write(drawing->setter, cell_of_text(drawing->setter, buffer_view(text)),
               MIN(text->size, bars->width), false, out);
    buffer_add_byte(out, '\n');
}

void bars_draw(const struct bars *bars, struct typesetter *setter, struct buffer *out)
{
    struct drawing drawing = {.bars = bars,
                              .setter = setter,
                              .shown = MIN(bars->ranking.count, bars->most_shown),
                              .spans = memory_new(bars->name_count, sizeof(struct span))};

    measure_labels(&drawing);
    share_out_width(&drawing);
    draw_heading(&drawing, out);
    for (size_t i = 0; i < drawing.shown; i++)
        draw_group(&drawing, ranking_at(&bars->ranking, i), out);
    draw_summary(&drawing, out);
    typesetter_reset(setter);
    free(drawing.spans);
    buffer_free(&drawing.text);
}
