#include "format/grid.h"

#include "base/table.h"
#include "format/cell.h"
#include "format/terminal.h"
#include "json/value.h"

#include <stdlib.h>

/* These keep the padding in proportion to the data. Off a terminal, a cell that is wider than
 * WIDEST_PADDED pushes its neighbours aside. A record with far fewer keys than there are columns
 * starts a new table. */
enum { WIDEST_PADDED = 100, SPARE_COLUMNS = 32, COLUMNS_PER_KEY = 4 };

struct column {
    struct span wanted;
    size_t width;  /* 0 if it is not shown */
    bool has_text; /* otherwise it is aligned to the right */
    bool to_right;
    struct cell cell; /* in the line being written */
};

struct item {
    struct column *column; /* nullptr ends a record */
    struct cell cell;
};

struct grid {
    struct view view;
    bool to_terminal, has_written;
    struct typesetter setter;
    struct table columns; /* by name */
    size_t hidden;        /* how many of the last columns find no room */
    struct item *items;   /* the records that are not yet written */
    size_t item_count, item_capacity;
    struct bytes *members; /* keys and values of one record, in turn */
    size_t member_capacity;
    struct buffer name;
};

/* Declares `entry`. */
#define FOR_EACH_COLUMN(grid)                                                                      \
    for (struct table_entry *entry = (grid)->columns.first; entry; entry = entry->next)

static struct column *column_of(struct table_entry *entry)
{
    return table_value(entry);
}

/* Gives each column its width, and tells whether any has changed. */
static bool lay_out(struct grid *grid)
{
    const size_t count = grid->columns.count;
    const size_t widest = grid->to_terminal ? SIZE_MAX : WIDEST_PADDED;
    struct span *spans = memory_new(count, sizeof *spans);
    size_t kept = count, i = 0;
    bool changed = false;

    FOR_EACH_COLUMN (grid)
        spans[i++] = column_of(entry)->wanted;
    if (grid->to_terminal)
        kept = spans_fit(spans, count, terminal_size().columns);
    i = 0;
    FOR_EACH_COLUMN (grid) {
        const size_t width = i < kept ? MIN(spans[i].width, widest) : 0;

        changed |= column_of(entry)->width != width;
        column_of(entry)->width = width;
        i++;
    }
    changed |= grid->hidden != count - kept;
    grid->hidden = count - kept;
    free(spans);
    return changed;
}

/* Writes the cells of the columns, and empties them. */
static void write_line(struct grid *grid, struct buffer *out)
{
    size_t end = out->size;

    FOR_EACH_COLUMN (grid) {
        struct column *column = column_of(entry);
        const struct cell cell = column->cell;
        const size_t width = grid->to_terminal ? column->width : MAX(column->width, cell.width);

        if (column->width == 0)
            break;
        cell_write(&grid->setter, cell, width, column->to_right, out);
        if (cell.text.size)
            end = out->size - (column->to_right || cell.width > width ? 0 : width - cell.width);
        cell_write_spaces(CELL_GAP, out);
        column->cell = (struct cell){};
    }
    out->size = end;
    buffer_add_byte(out, '\n');
}

static void write_heading(struct grid *grid, struct buffer *out)
{
    if (grid->has_written)
        buffer_add_byte(out, '\n');
    if (grid->hidden) {
        char *note = string_format("(no room for the last %zu of %zu columns)", grid->hidden,
                                   grid->columns.count);
        const struct cell cell = cell_of_text(&grid->setter, bytes_of(note));

        cell_write(&grid->setter, cell, MIN(cell.width, terminal_size().columns), false, out);
        buffer_add_byte(out, '\n');
        free(note);
    }
    FOR_EACH_COLUMN (grid) {
        column_of(entry)->cell = cell_of_text(&grid->setter, entry->key);
        column_of(entry)->to_right = !column_of(entry)->has_text;
    }
    write_line(grid, out);
    grid->has_written = true;
}

static void write_records(struct grid *grid, struct buffer *out)
{
    if (lay_out(grid))
        write_heading(grid, out);
    for (size_t i = 0; i < grid->item_count; i++) {
        if (grid->items[i].column)
            grid->items[i].column->cell = grid->items[i].cell;
        else
            write_line(grid, out);
    }
    grid->item_count = 0;
    typesetter_reset(&grid->setter);
}

static void add_item(struct grid *grid, struct item item)
{
    if (grid->item_count == grid->item_capacity)
        grid->items =
            memory_grow(grid->items, &grid->item_capacity, grid->item_count + 1, sizeof item);
    grid->items[grid->item_count++] = item;
}

static void add_member(struct grid *grid, struct bytes name, struct bytes value)
{
    const enum json_kind kind = json_kind_of(value);
    const struct cell cell = cell_of_value(&grid->setter, value);
    bool added;
    struct column *column = table_put(&grid->columns, name, &added);

    if (added)
        column->wanted.width = MAX(1, cell_of_text(&grid->setter, name).width);
    span_cover(&column->wanted, cell, value);
    column->has_text |= kind != JSON_IS_NUMBER && kind != JSON_IS_NULL;
    add_item(grid, (struct item){column, cell});
}

/* Returns how many keys it found. */
static size_t split_members(struct grid *grid, struct bytes object)
{
    for (size_t count = 0;; count++) {
        if (count == grid->member_capacity)
            grid->members = memory_grow(grid->members, &grid->member_capacity, count + 1,
                                        sizeof *grid->members);
        grid->members[count] = json_next_item(&object);
        if (!grid->members[count].data)
            return count / 2;
    }
}

static void add_record(struct grid *grid, struct bytes record, struct buffer *out)
{
    const size_t keys = json_kind_of(record) == JSON_IS_OBJECT ? split_members(grid, record) : 0;

    if (grid->columns.count > SPARE_COLUMNS + COLUMNS_PER_KEY * keys) {
        write_records(grid, out);
        table_free(&grid->columns);
    }
    for (size_t i = 0; i < keys; i++)
        add_member(grid, json_text_of(grid->members[2 * i], &grid->name), grid->members[2 * i + 1]);
    if (keys == 0)
        add_member(grid, BYTES("body"), record);
    add_item(grid, (struct item){});
}

static int add(struct view *view, struct bytes lines, struct buffer *out, struct error *)
{
    struct grid *grid = (struct grid *)view;

    if (!lines.size)
        return 0;
    while (lines.size)
        add_record(grid, bytes_split(&lines, '\n'), out);
    write_records(grid, out);
    return 0;
}

static void destroy(struct view *view)
{
    struct grid *grid = (struct grid *)view;

    typesetter_close(&grid->setter);
    table_free(&grid->columns);
    free(grid->items);
    free(grid->members);
    buffer_free(&grid->name);
    free(grid);
}

struct view *grid_view(bool to_terminal)
{
    struct grid *grid = memory_new(1, sizeof *grid);

    grid->view = (struct view){add, view_never_ticks, view_holds_nothing, destroy, nullptr};
    grid->to_terminal = to_terminal;
    grid->columns = TABLE_OF(struct column);
    typesetter_open(&grid->setter);
    return &grid->view;
}
