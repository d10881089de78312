#include "format/chart.h"

#include "format/bars.h"
#include "format/terminal.h"

#include <stdlib.h>

enum {
    FRAME_MS = 100,
    GROUPS_PER_MS = 2000, /* frames come slower when there is much to sort */
    REPAIR_MS = 1000,     /* an unchanged frame is sent again, in case it was written over */
    RATE_SPAN_MS = 5000,
    SAMPLE_COUNT = 50,
    OTHER_LINES = 3, /* the cursor's, the heading and the summary */
};

#define ERASE_LINE_END "\033[K"
#define ERASE_BELOW "\033[J"
#define CURSOR_UP "\033[%zuA"

struct sample {
    int64_t at_ms, total;
};

struct chart {
    struct view view;
    const struct layout *layout;
    struct counter *counter;
    struct typesetter setter;
    int64_t start_ms, due_ms, repair_ms;
    struct sample samples[SAMPLE_COUNT]; /* oldest first */
    struct buffer frame, on_screen;
    struct terminal_size size; /* when that was drawn */
};

static double rate_since(struct sample then, struct sample now)
{
    return (double)((now.total - then.total) * MS_PER_SECOND) /
           (double)MAX(1, now.at_ms - then.at_ms);
}

static double recent_rate(struct chart *chart, struct sample now)
{
    const int64_t every_ms = chart->layout->every_ms;
    const int64_t span_ms = every_ms == MS_NEVER ? RATE_SPAN_MS : every_ms;
    struct sample *samples = chart->samples, *newest = &samples[SAMPLE_COUNT - 1];
    const struct sample *then = samples;

    while (then < newest && now.at_ms - then->at_ms > span_ms)
        then++;

    const double rate = rate_since(*then, now);
    if (now.at_ms - newest->at_ms >= span_ms / SAMPLE_COUNT) {
        memmove(samples, samples + 1, (SAMPLE_COUNT - 1) * sizeof *samples);
        *newest = now;
    }
    return rate;
}

static struct bars bars_of(struct chart *chart, struct terminal_size size)
{
    /* Terminals differ on what follows a character in the last column. */
    return (struct bars){.names = chart->layout->names,
                         .name_count = chart->layout->count,
                         .ranking = counter_rank(chart->counter),
                         .width = MAX(size.columns - 1, 1)};
}

/* The cursor rests on a blank line above the chart. From there the chart is found again however a
 * resize has wrapped it, and warnings and the echo of keys land above it. */
static void show_frame(const struct buffer *frame, size_t rows, struct buffer *out)
{
    size_t count = 0;

    buffer_add(out, BYTES("\r" ERASE_LINE_END));
    for (struct bytes rest = buffer_view(frame); rest.size && count + 1 < rows; count++) {
        buffer_add(out, BYTES("\n\r"));
        buffer_add(out, bytes_split(&rest, '\n'));
        buffer_add(out, BYTES(ERASE_LINE_END));
    }
    buffer_add(out, BYTES(ERASE_BELOW "\r"));
    if (count)
        buffer_format(out, CURSOR_UP, count);
}

static int add(struct view *view, struct bytes lines, struct buffer *, struct error *error)
{
    return counter_add(((struct chart *)view)->counter, lines, error);
}

static int64_t tick(struct view *view, struct buffer *out)
{
    struct chart *chart = (struct chart *)view;
    const int64_t now_ms = clock_ms();

    if (now_ms < chart->due_ms)
        return chart->due_ms;

    const struct terminal_size size = terminal_size();
    struct bars bars = bars_of(chart, size);

    bars.most_shown = MAX(size.rows, OTHER_LINES) - OTHER_LINES;
    bars.rate = recent_rate(chart, (struct sample){now_ms, bars.ranking.total});
    chart->frame.size = 0;
    bars_draw(&bars, &chart->setter, &chart->frame);
    if (now_ms >= chart->repair_ms || size.columns != chart->size.columns ||
        size.rows != chart->size.rows ||
        !bytes_equal(buffer_view(&chart->frame), buffer_view(&chart->on_screen))) {
        show_frame(&chart->frame, size.rows, out);
        chart->size = size;
        chart->repair_ms = now_ms + REPAIR_MS;
        chart->on_screen.size = 0;
        buffer_add(&chart->on_screen, buffer_view(&chart->frame));
    }
    return chart->due_ms = now_ms + FRAME_MS + (int64_t)bars.ranking.count / GROUPS_PER_MS;
}

/* Leaves every group as ordinary lines, which scroll. */
static void finish(struct view *view, struct buffer *out)
{
    struct chart *chart = (struct chart *)view;
    struct bars bars = bars_of(chart, terminal_size());
    const struct sample start = {chart->start_ms, 0}, end = {clock_ms(), bars.ranking.total};

    if (chart->on_screen.size)
        buffer_add(out, BYTES("\r" ERASE_LINE_END "\n" ERASE_BELOW));
    bars.most_shown = SIZE_MAX;
    bars.rate = end.at_ms - start.at_ms < FRAME_MS ? -1 : rate_since(start, end);
    bars_draw(&bars, &chart->setter, out);
}

static void destroy(struct view *view)
{
    struct chart *chart = (struct chart *)view;

    counter_free(chart->counter);
    typesetter_close(&chart->setter);
    buffer_free(&chart->frame);
    buffer_free(&chart->on_screen);
    free(chart);
}

struct view *chart_view(const struct layout *layout)
{
    struct chart *chart = memory_new(1, sizeof *chart);

    *chart = (struct chart){.view = {add, tick, finish, destroy, nullptr},
                            .layout = layout,
                            .counter = counter_new(),
                            .start_ms = clock_ms(),
                            .due_ms = clock_after(FRAME_MS)};
    for (size_t i = 0; i < SAMPLE_COUNT; i++)
        chart->samples[i].at_ms = chart->start_ms;
    typesetter_open(&chart->setter);
    return &chart->view;
}
