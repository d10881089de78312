#include "source/reader/recognise.h"

#include "base/base64.h"
#include "source/reader/values.h"
#include "json/scan.h"

/* Under --explode '$', a longer array is not held whole. */
enum { LONGEST_HELD_ARRAY = MIB };

static bool has_line_end(struct bytes text)
{
    return memchr(text.data, '\n', text.size);
}

/* True of a line that bare Avro is unlikely to be: a JSON object, array or string, or base64. */
static bool is_encoded(struct bytes line)
{
    if (json_opens(line.data[0]) || line.data[0] == '"')
        return values_first(line).kind == PIECE_VALUE;

    struct buffer decoded = {};
    const bool is_base64 = base64_decode(&decoded, line);
    buffer_free(&decoded);
    return is_base64;
}

/* With a schema, a file may be one binary message, in which a line end means nothing. */
static enum layout lines_or_datum(struct bytes text, bool complete, const struct request *request)
{
    if (!request->has_schema)
        return LAYOUT_LINES;
    if (!complete && !has_line_end(text))
        return LAYOUT_UNKNOWN;
    return is_encoded(bytes_trim(bytes_split(&text, '\n'))) ? LAYOUT_LINES : LAYOUT_DATUM;
}

static bool is_long_array(struct bytes text)
{
    return text.data[0] == '[' && text.size > LONGEST_HELD_ARRAY &&
           values_first(bytes_at(text.data, LONGEST_HELD_ARRAY)).kind == PIECE_UNFINISHED;
}

enum layout recognise_text(struct bytes text, bool complete, const struct request *request)
{
    text = json_skip_space(text);
    if (text.size == 0)
        return LAYOUT_UNKNOWN;
    if (!json_opens(text.data[0]))
        return lines_or_datum(text, complete, request);
    if (request->explodes_body && is_long_array(text))
        return LAYOUT_ARRAY;

    const struct piece first = values_first(text);
    if (first.kind == PIECE_VALUE)
        return has_line_end(first.message) ? LAYOUT_VALUES : LAYOUT_LINES;
    if (first.kind == PIECE_UNFINISHED && !complete)
        return LAYOUT_UNKNOWN;
    return lines_or_datum(text, complete, request);
}
