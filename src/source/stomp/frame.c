#include "source/stomp/frame.h"

constexpr size_t MOST_HEAD_SIZE = MIB;

static const char *const commands[] = {
    [STOMP_MESSAGE] = "MESSAGE",
    [STOMP_RECEIPT] = "RECEIPT",
    [STOMP_ERROR] = "ERROR",
    [STOMP_CONNECTED] = "CONNECTED",
};

#define NAME(literal) {(const uint8_t *)(literal), sizeof(literal) - 1}

static const struct bytes known_names[HEADER_COUNT] = {
    [HEADER_ACK] = NAME("ack"),
    [HEADER_CONTENT_ENCODING] = NAME("content-encoding"),
    [HEADER_CONTENT_LENGTH] = NAME("content-length"),
    [HEADER_CONTENT_TYPE] = NAME("content-type"),
    [HEADER_DESTINATION] = NAME("destination"),
    [HEADER_MESSAGE_ID] = NAME("message-id"),
    [HEADER_PERSISTENT] = NAME("persistent"),
    [HEADER_SUBSCRIPTION] = NAME("subscription"),
    [HEADER_TIMESTAMP] = NAME("timestamp"),
};

size_t frame_count_beats(struct bytes input)
{
    size_t count = 0;

    while (count < input.size && (input.data[count] == '\n' || input.data[count] == '\r'))
        count++;
    return count;
}

/* Takes a line off `*rest`, without its end. Absent if no line is whole. */
static struct bytes take_line(struct bytes *rest)
{
    const uint8_t *start = rest->data;
    const uint8_t *end = rest->size ? memchr(start, '\n', rest->size) : nullptr;

    if (!end)
        return NO_BYTES;
    *rest = bytes_between(end + 1, bytes_end(*rest));
    return bytes_between(start, end > start && end[-1] == '\r' ? end - 1 : end);
}

static void split_header(struct bytes line, struct bytes *name, struct bytes *value)
{
    const uint8_t *colon = memchr(line.data, ':', line.size);

    *name = colon ? bytes_between(line.data, colon) : line;
    *value = bytes_after(line, colon ? name->size + 1 : line.size);
}

bool frame_next_header(struct bytes *lines, struct bytes *name, struct bytes *value)
{
    const struct bytes line = take_line(lines);

    if (line.data)
        split_header(line, name, value);
    return line.data != nullptr;
}

/* The command that `input` opens with as far as it goes, or -1. */
static int match_command(struct bytes input)
{
    for (int command = 0; command < (int)COUNT_OF(commands); command++) {
        const size_t size = strlen(commands[command]);

        if (memcmp(input.data, commands[command], MIN(size, input.size)) == 0 &&
            (input.size <= size || frame_count_beats(bytes_at(input.data + size, 1))))
            return command;
    }
    return -1;
}

static void note_header(struct stomp_frame *frame, struct bytes line)
{
    struct bytes name, value;

    split_header(line, &name, &value);
    for (size_t i = 0; i < HEADER_COUNT; i++)
        if (bytes_equal(name, known_names[i]) && !frame->known[i].data)
            frame->known[i] = value;
}

/* Leaves `frame->body` as all that follows the head. Returns as `frame_parse` does. */
static int parse_head(struct bytes input, struct stomp_frame *frame, struct error *error)
{
    const int command = match_command(input);
    struct bytes rest = bytes_at(input.data, MIN(input.size, MOST_HEAD_SIZE));

    if (command < 0)
        return error_set(error, STATUS_BAD_DATA, "the server sent what is not a STOMP frame");
    *frame = (struct stomp_frame){.command = (enum stomp_command)command};

    struct bytes line = take_line(&rest);
    const uint8_t *first = rest.data;
    for (size_t count = 0; line.data && (line = take_line(&rest)).size; count++) {
        if (count == FRAME_MOST_HEADERS)
            return error_set(error, STATUS_BAD_DATA, "a message has over %d headers",
                             FRAME_MOST_HEADERS);
        note_header(frame, line);
    }
    if (!line.data && input.size >= MOST_HEAD_SIZE)
        return error_set(error, STATUS_BAD_DATA, "a message has over 1 MiB of headers");
    if (!line.data)
        return 0;
    frame->headers = bytes_between(first, line.data);
    frame->body = bytes_between(rest.data, bytes_end(input));
    return 1;
}

/* --max-size is for messages: a small one must not hide the text of an ERROR. */
static size_t body_limit(const struct frame_parser *parser, const struct stomp_frame *frame)
{
    return frame->command == STOMP_MESSAGE ? parser->max_body : MOST_HEAD_SIZE;
}

static int refuse_size(const struct frame_parser *parser, struct error *error)
{
    return error_set(error, STATUS_BAD_DATA,
                     "a message is larger than %zu bytes; raise --max-size to read it",
                     parser->max_body);
}

static int cut_by_length(struct frame_parser *parser, size_t head_size, struct stomp_frame *frame,
                         struct error *error)
{
    int64_t length;

    if (!bytes_to_int64(bytes_trim(frame->known[HEADER_CONTENT_LENGTH]), &length) || length < 0)
        return error_set(error, STATUS_BAD_DATA, "a frame's content-length is not a length");
    if ((uint64_t)length > body_limit(parser, frame))
        return refuse_size(parser, error);
    if (frame->body.size <= (size_t)length) {
        parser->needed = head_size + (size_t)length + 1;
        return 0;
    }
    if (frame->body.data[length] != '\0')
        return error_set(error, STATUS_BAD_DATA, "a frame does not end at its content-length");
    frame->body.size = (size_t)length;
    return 1;
}

/* ActiveMQ can send text that holds a NUL without a length. Only what follows gives that away. */
static bool is_false_end(const struct frame_parser *parser, struct bytes after)
{
    if (parser->newline_follows && after.data[0] != '\n')
        return true;
    return match_command(bytes_after(after, frame_count_beats(after))) < 0;
}

static int cut_at_nul(struct frame_parser *parser, struct stomp_frame *frame, struct error *error)
{
    const struct bytes all = frame->body;
    const uint8_t *nul = memchr(all.data + parser->searched, '\0', all.size - parser->searched);
    const bool is_message = frame->command == STOMP_MESSAGE;

    frame->body.size = parser->searched = nul ? (size_t)(nul - all.data) : all.size;
    if (frame->body.size > body_limit(parser, frame))
        return refuse_size(parser, error);
    if (!nul)
        return 0;

    const struct bytes after = bytes_between(nul + 1, bytes_end(all));
    if (is_message && parser->newline_follows && !after.size)
        return 0;
    if (is_message && is_false_end(parser, after))
        return error_set(error, STATUS_BAD_DATA,
                         "a text message holds a NUL, which STOMP cannot carry; take it off with "
                         "another client, and have such messages sent as bytes");
    return 1;
}

int frame_parse(struct frame_parser *parser, struct bytes input, struct stomp_frame *frame,
                struct error *error)
{
    if (!input.size || input.size < parser->needed)
        return 0;

    int result = parse_head(input, frame, error);
    if (result > 0) {
        const size_t head_size = input.size - frame->body.size;

        result = frame->known[HEADER_CONTENT_LENGTH].data
                     ? cut_by_length(parser, head_size, frame, error)
                     : cut_at_nul(parser, frame, error);
        frame->size = head_size + frame->body.size + 1;
    }
    if (result != 0)
        parser->needed = parser->searched = 0;
    return result;
}

struct bytes frame_find(const struct stomp_frame *frame, const char *name)
{
    struct bytes lines = frame->headers, found, value;

    while (frame_next_header(&lines, &found, &value))
        if (bytes_equal(found, bytes_of(name)))
            return value;
    return NO_BYTES;
}

static const char plain[4] = {'\\', ':', '\n', '\r'};
static const char coded[4] = {'\\', 'c', 'n', 'r'};

struct bytes frame_unescape(struct bytes text, struct buffer *scratch)
{
    if (!text.size || !memchr(text.data, '\\', text.size))
        return text;
    scratch->size = 0;

    uint8_t *const start = buffer_reserve(scratch, text.size), *out = start;
    for (size_t i = 0; i < text.size; i++) {
        const bool escapes = text.data[i] == '\\' && i + 1 < text.size;
        const char *code = escapes ? memchr(coded, text.data[i + 1], sizeof coded) : nullptr;

        /* An escape that STOMP does not define stays as it is. */
        *out++ = code ? (uint8_t)plain[code - coded] : text.data[i];
        i += code != nullptr;
    }
    scratch->size = (size_t)(out - start);
    return buffer_view(scratch);
}

void frame_escape(struct buffer *out, struct bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        const char *special = memchr(plain, text.data[i], sizeof plain);

        if (special)
            buffer_add_byte(out, '\\');
        buffer_add_byte(out, special ? (uint8_t)coded[special - plain] : text.data[i]);
    }
}

void frame_begin(struct buffer *out, const char *command)
{
    buffer_add_string(out, command);
}

static void add_name(struct buffer *out, const char *name)
{
    buffer_add_byte(out, '\n');
    buffer_add_string(out, name);
    buffer_add_byte(out, ':');
}

void frame_add(struct buffer *out, const char *name, const char *value)
{
    if (!value)
        return;
    add_name(out, name);
    frame_escape(out, bytes_of(value));
}

void frame_add_escaped(struct buffer *out, const char *name, struct bytes value)
{
    add_name(out, name);
    buffer_add(out, value);
}

void frame_add_number(struct buffer *out, const char *name, int64_t value)
{
    add_name(out, name);
    buffer_add_int64(out, value);
}

void frame_end(struct buffer *out)
{
    buffer_add(out, BYTES("\n\n\0"));
}
