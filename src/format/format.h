/* The forms that output can take, and the one place that chooses among them. */
#ifndef FORMAT_FORMAT_H
#define FORMAT_FORMAT_H

#include "format/view.h"

enum format { FORMAT_NDJSON, FORMAT_CSV, FORMAT_TSV, FORMAT_TABLE, FORMAT_RAW };

/* Constant during a run, and shared by all threads. */
struct layout {
    enum format format;
    const struct bytes *names; /* of the columns of -f or --count-by, as plain text */
    size_t count;              /* 0 without either option */
    bool counting;             /* --count-by */
    int64_t every_ms;          /* when counting: MS_NEVER for totals at the end alone */
    bool meta;                 /* -m */
    bool rejects_among_records;
    bool to_terminal;
};

/* Refuses a format that does not go with the other options. */
int layout_check(const struct layout *layout, struct error *error);

/* Adds the line that opens a file of these records, if the format has one. */
void layout_write_header(const struct layout *layout, struct buffer *out);

/* A new view, if the lines must pass through one; else nullptr. `layout` outlives it. */
struct view *layout_view(const struct layout *layout);

/* Whether workers write ordinary lines of JSON. Otherwise they use `layout_write_fields`, or
 * without columns (--format raw) write the body as it is and a line end. */
bool layout_takes_json(const struct layout *layout);

/* Adds a line. `values` has compact JSON text for each column, or an absent view. */
void layout_write_fields(const struct layout *layout, const struct bytes *values,
                         struct buffer *out);

#endif
