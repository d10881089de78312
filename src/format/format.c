#include "format/format.h"

#include "base/arena.h"
#include "format/chart.h"
#include "format/delimited.h"
#include "format/grid.h"
#include "format/terminal.h"
#include "format/totals.h"
#include "json/writer.h"

#include <stdlib.h>

/* The columns that counting adds; the last only to running totals. */
static const char *const ADDED_NAMES[] = {"count", "time"};

static size_t added_count(const struct layout *layout)
{
    if (!layout->counting)
        return 0;
    return layout->every_ms == MS_NEVER ? 1 : 2;
}

static struct bytes name_at(const struct layout *layout, size_t index)
{
    return index < layout->count ? layout->names[index]
                                 : bytes_of(ADDED_NAMES[index - layout->count]);
}

static int check_counting(const struct layout *layout, struct error *error)
{
    if (layout->meta)
        return error_set(
            error, STATUS_USAGE,
            "-m does not go with --count-by; count by @source, @partition or the like");
    if (layout->every_ms <= 0)
        return error_set(error, STATUS_USAGE, "--every needs a time above 0, such as 5s");
    for (size_t i = 0; i < layout->count; i++)
        for (size_t added = 0; added < added_count(layout); added++)
            if (bytes_equal(layout->names[i], bytes_of(ADDED_NAMES[added])))
                return error_set(error, STATUS_USAGE,
                                 "--count-by adds '%s' itself; rename that field with NAME=PATH",
                                 ADDED_NAMES[added]);
    return 0;
}

int layout_check(const struct layout *layout, struct error *error)
{
    if ((layout->format == FORMAT_CSV || layout->format == FORMAT_TSV) && layout->count == 0)
        return error_set(error, STATUS_USAGE, "--format %s needs its columns; name them with -f",
                         layout->format == FORMAT_CSV ? "csv" : "tsv");
    if (layout->rejects_among_records && (layout->counting || layout->format != FORMAT_NDJSON))
        return error_set(error, STATUS_USAGE,
                         "--rejects - does not go with %s; give the rejects a file of their own",
                         layout->counting ? "--count-by" : "this --format");
    if (layout->counting)
        return check_counting(layout, error);
    if (layout->meta && !layout_takes_json(layout))
        return error_set(error, STATUS_USAGE,
                         "-m does not go with this --format; list the metadata in -f, as in "
                         "-f '@offset,@time,body=$'");
    return 0;
}

void layout_write_header(const struct layout *layout, struct buffer *out)
{
    if (layout->format != FORMAT_CSV)
        return;

    const size_t count = layout->count + added_count(layout);
    struct bytes *names = memory_new(count, sizeof *names);
    struct buffer json = {}, line = {};
    struct arena arena = {};

    for (size_t i = 0; i < count; i++) {
        json.size = 0;
        json_write_string(&json, name_at(layout, i));
        names[i] = arena_copy(&arena, buffer_view(&json));
    }
    delimited_write_csv(names, count, layout->to_terminal ? &line : out);
    terminal_write(buffer_view(&line), out);
    free(names);
    buffer_free(&json);
    buffer_free(&line);
    arena_free(&arena);
}

static struct view *counting_view(const struct layout *layout)
{
    if (layout->to_terminal && layout->format == FORMAT_NDJSON && terminal_can_redraw())
        return chart_view(layout);

    const size_t count = layout->count + added_count(layout);
    struct bytes *names = memory_new(count, sizeof *names);

    for (size_t i = 0; i < count; i++)
        names[i] = name_at(layout, i);
    return totals_view((struct layout){.format = layout->format,
                                       .names = names,
                                       .count = count,
                                       .to_terminal = layout->to_terminal},
                       layout->every_ms);
}

struct view *layout_view(const struct layout *layout)
{
    if (layout->counting)
        return counting_view(layout);
    if (layout->format == FORMAT_TABLE)
        return grid_view(layout->to_terminal);
    return layout->to_terminal ? terminal_view() : nullptr;
}

bool layout_takes_json(const struct layout *layout)
{
    return !layout->counting && (layout->format == FORMAT_NDJSON || layout->format == FORMAT_TABLE);
}

void layout_write_fields(const struct layout *layout, const struct bytes *values,
                         struct buffer *out)
{
    if (layout->counting)
        delimited_write_json(values, layout->count, out);
    else if (layout->format == FORMAT_CSV)
        delimited_write_csv(values, layout->count, out);
    else if (layout->format == FORMAT_TSV)
        delimited_write_tsv(values, layout->count, out);
    else
        delimited_write_raw(values, layout->count, out);
}
