/* What counts as a message in FRAMING_LINES: a line that is not all space, tab and CR.
 * The last line needs no line end. */
#ifndef JSON_LINES_H
#define JSON_LINES_H

#include "base/bytes.h"

/* `text` is padded. */
size_t lines_count(struct bytes text);

/* Takes the next such line off `*rest`, and returns it without its LF or CRLF. Absent at the end.
 */
static inline struct bytes lines_next(struct bytes *rest)
{
    while (rest->size) {
        const uint8_t *newline = memchr(rest->data, '\n', rest->size);
        struct bytes line = bytes_between(rest->data, newline ? newline : bytes_end(*rest));

        *rest = bytes_after(*rest, line.size + (newline != nullptr));
        if (line.size && (line.data[0] > ' ' || bytes_trim(line).size)) {
            line.size -= line.data[line.size - 1] == '\r';
            return line;
        }
    }
    return NO_BYTES;
}

#endif
