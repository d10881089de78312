/* STOMP 1.1 and 1.2 frames: from bytes, and to bytes. */
#ifndef SOURCE_STOMP_FRAME_H
#define SOURCE_STOMP_FRAME_H

#include "base/buffer.h"
#include "base/error.h"

enum stomp_command { STOMP_MESSAGE, STOMP_RECEIPT, STOMP_ERROR, STOMP_CONNECTED };

/* The headers that every message is asked for, found in the one pass that finds the body. */
enum stomp_header {
    HEADER_ACK,
    HEADER_CONTENT_ENCODING,
    HEADER_CONTENT_LENGTH,
    HEADER_CONTENT_TYPE,
    HEADER_DESTINATION,
    HEADER_MESSAGE_ID,
    HEADER_PERSISTENT,
    HEADER_SUBSCRIPTION,
    HEADER_TIMESTAMP,
    HEADER_COUNT,
};

enum { FRAME_MOST_HEADERS = 4096 };

/* Views into the input. Headers are still escaped, and of a repeated one the first counts. */
struct stomp_frame {
    enum stomp_command command;
    struct bytes headers; /* whole lines */
    struct bytes known[HEADER_COUNT];
    struct bytes body;
    size_t size; /* up to and including its NUL */
};

struct frame_parser {
    size_t max_body;
    bool newline_follows; /* the server ends each frame with NUL and LF */

    /* What earlier calls learnt of an unfinished frame, so that time stays linear. */
    size_t needed, searched;
};

/* How many bytes of line ends, which are heartbeats, open `input`. */
size_t frame_count_beats(struct bytes input);

/* Reads the frame that opens `input`, which begins with no heartbeat. Returns 1, or 0 if it must
 * be called again with more of the same input, or -1 with STATUS_BAD_DATA. */
int frame_parse(struct frame_parser *parser, struct bytes input, struct stomp_frame *frame,
                struct error *error);

/* Takes the first header off `*lines`. False if there is none. */
bool frame_next_header(struct bytes *lines, struct bytes *name, struct bytes *value);

/* Absent if there is none. Both the name and the value are in escaped form. */
struct bytes frame_find(const struct stomp_frame *frame, const char *name);

/* `text` itself if it has no escape, else a view of `scratch`, which it empties first. */
struct bytes frame_unescape(struct bytes text, struct buffer *scratch);

void frame_escape(struct buffer *out, struct bytes text);

/* A frame without a body is its command, any headers, and the end. */
void frame_begin(struct buffer *out, const char *command);
void frame_add(struct buffer *out, const char *name, const char *value); /* nothing for nullptr */
void frame_add_escaped(struct buffer *out, const char *name, struct bytes value);
void frame_add_number(struct buffer *out, const char *name, int64_t value);
void frame_end(struct buffer *out);

#endif
