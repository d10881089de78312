#include "source/reader/cutter.h"

#include "decode/charset.h"
#include "source/reader/foreign.h"
#include "source/reader/recognise.h"
#include "source/reader/values.h"
#include "json/lines.h"
#include "json/scan.h"

#include <inttypes.h>

enum {
    /* Up to here a message past --max-size can be held, and so be kept as a reject. */
    LEAST_LIMIT = 4 * MIB,
    /* For the line end or comma that must be seen after the longest message. */
    LIMIT_SLACK = 64,
    VALUES_CHUNK_SIZE = 256 * KIB,
};

/* The first `size` pending bytes, which hold `count` messages. */
struct chunk {
    enum framing framing;
    struct bytes body;
    size_t count, size;
};

void cutter_free(struct cutter *cutter)
{
    inlet_free(&cutter->inlet);
    avro_header_free(&cutter->header);
    buffer_free(&cutter->values);
    buffer_free(&cutter->stamp);
}

void cutter_start(struct cutter *cutter, const struct subject *subject)
{
    inlet_drop(&cutter->inlet, inlet_pending(&cutter->inlet).size);
    cutter->subject = *subject;
    cutter->byte = 0;
    cutter->searched = cutter->needed = 0;
    cutter->has_header = false;
    if (subject->place->byte == 0 && subject->place->wanted == 0)
        subject->place->layout = LAYOUT_UNKNOWN;
}

int64_t cutter_next_byte(const struct cutter *cutter)
{
    const struct place *place = cutter->subject.place;
    const bool needs_header = place->layout == LAYOUT_AVRO && !cutter->has_header;

    return MAX(cutter->byte, needs_header ? place->header_byte : place->byte);
}

static void pass(struct cutter *cutter, size_t size)
{
    struct place *place = cutter->subject.place;

    inlet_drop(&cutter->inlet, size);
    cutter->byte += (int64_t)size;
    cutter->searched = 0;
    place->byte = MAX(place->byte, cutter->byte);
}

static void add_parcel(struct cutter *cutter, struct chunk chunk)
{
    const struct subject *subject = &cutter->subject;
    const struct place *place = subject->place;
    struct parcel *parcel = feed_add(cutter->feed);
    struct batch *batch = feed_batch(cutter->feed);

    if (chunk.framing == FRAMING_VALUES)
        chunk.body = arena_copy(&batch->arena, chunk.body);
    else
        inlet_lend(&cutter->inlet, chunk.size, batch);
    if (chunk.framing == FRAMING_AVRO_BLOCK)
        parcel->container = avro_container_hold(&cutter->header, batch);
    parcel->message.body = chunk.body;
    parcel->message.source = arena_copy(&batch->arena, subject->name);
    parcel->message.partition = subject->partition;
    parcel->message.offset = place->offset;
    parcel->framing = chunk.framing;
    parcel->count = chunk.count;
    parcel->skip = (size_t)MAX(place->wanted - place->offset, 0);
    parcel->byte = cutter->byte;
    parcel->end_byte = cutter->byte + (int64_t)chunk.size;
    if (subject->stream.data) {
        place_write_stamp(place, &cutter->stamp);
        parcel->stream = arena_copy(&batch->arena, subject->stream);
        parcel->stamp = arena_copy(&batch->arena, buffer_view(&cutter->stamp));
    }
}

static void hand_on(struct cutter *cutter, struct chunk chunk)
{
    struct place *place = cutter->subject.place;
    const int64_t next_offset = place->offset + (int64_t)chunk.count;

    if (chunk.count && next_offset > place->wanted && !cutter->subject.counting)
        add_parcel(cutter, chunk);
    place->offset = next_offset;
    pass(cutter, chunk.size);
}

static size_t limit_of(const struct cutter *cutter)
{
    return MAX(cutter->request->max_size, LEAST_LIMIT);
}

static int refuse_length(const struct cutter *cutter, struct bytes message, struct error *error)
{
    const bool may_explode = message.data[0] == '[' && !cutter->request->explodes_body;

    return error_set(error, STATUS_BAD_DATA, "a message is longer than --max-size (%zu bytes); %s",
                     cutter->request->max_size,
                     may_explode ? "if the file is one array, --explode '$' reads its elements"
                                 : "raise that to read it and what follows");
}

/* The steps below return 1 if another step may get further, 0 if more bytes are needed, or -1. */

/* Scanning again only when the text has doubled keeps the time linear. */
static int await_rest(struct cutter *cutter, struct bytes pending, struct error *error)
{
    const size_t most = limit_of(cutter) + LIMIT_SLACK;

    if (pending.size >= most)
        return refuse_length(cutter, pending, error);
    cutter->needed = MIN(2 * pending.size, most);
    return 0;
}

/* Line by line, such a file gives scraps, and none of their rejects names the real fault. */
static void warn_of_broken_opening(const struct cutter *cutter, struct bytes pending)
{
    const struct bytes text = json_skip_space(pending), name = cutter->subject.name;
    struct bytes rest = text;

    if (!json_opens(text.data[0]) || bytes_trim(bytes_split(&rest, '\n')).size > 1 ||
        cutter->subject.counting)
        return;

    const struct piece first = values_first(text);
    const size_t unread = first.kind == PIECE_BROKEN ? text.size - first.size : 0;
    notes_warn(cutter->request->notes,
               "%.*s: byte %" PRId64 ": the JSON that opens the file is not valid here, so the "
               "file is read line by line",
               (int)name.size, (const char *)name.data,
               cutter->byte + (int64_t)(pending.size - unread));
}

static int recognise_layout(struct cutter *cutter, struct bytes pending, enum ending ending,
                            struct error *error)
{
    const struct request *request = cutter->request;
    const bool complete = ending == ENDING_FINAL || (ending == ENDING_QUIET && request->has_schema);
    const size_t blank = pending.size - json_skip_space(pending).size;
    const uint8_t *blank_end = memrchr(pending.data, '\n', blank);
    struct place *place = cutter->subject.place;

    if (blank_end && !request->has_schema) {
        pass(cutter, (size_t)(blank_end + 1 - pending.data));
        return 1;
    }
    place->layout = recognise_text(pending, complete, request);
    if (place->layout == LAYOUT_LINES)
        warn_of_broken_opening(cutter, pending);
    return place->layout == LAYOUT_UNKNOWN ? await_rest(cutter, pending, error) : 1;
}

static int recognise_start(struct cutter *cutter, struct bytes pending, enum ending ending,
                           struct error *error)
{
    if (avro_is_container(pending)) {
        cutter->subject.place->layout = LAYOUT_AVRO;
        return 1;
    }
    if (bytes_start_with(pending, UTF8_MARK)) {
        pass(cutter, UTF8_MARK.size);
        return 1;
    }

    const int result = foreign_check(pending, ending != ENDING_OPEN, error);
    return result > 0 ? recognise_layout(cutter, pending, ending, error) : result;
}

static bool ends_last_line(struct bytes line, enum ending ending)
{
    if (ending != ENDING_QUIET)
        return ending == ENDING_FINAL;
    line = bytes_trim(line);
    return line.size && json_opens(line.data[0]) && values_first(line).message.size == line.size;
}

static int cut_lines(struct cutter *cutter, struct bytes pending, enum ending ending,
                     struct error *error)
{
    const struct bytes unsearched = bytes_after(pending, cutter->searched);
    const uint8_t *line_end = memrchr(unsearched.data, '\n', unsearched.size);
    const size_t most = limit_of(cutter) + strlen("\r");

    if (pending.size > most && !memchr(pending.data, '\n', most + 1))
        return refuse_length(cutter, pending, error);
    if (!line_end && !ends_last_line(pending, ending)) {
        cutter->searched = pending.size;
        return 0;
    }

    const struct bytes lines = line_end ? bytes_between(pending.data, line_end + 1) : pending;
    hand_on(cutter, (struct chunk){FRAMING_LINES, lines, lines_count(lines), lines.size});
    return 1;
}

static struct piece next_piece(const struct cutter *cutter, struct bytes text, enum ending ending)
{
    if (cutter->subject.place->layout == LAYOUT_ARRAY)
        return values_next_element(text, ending == ENDING_FINAL);
    return values_next(text, ending == ENDING_FINAL);
}

/* An element goes as an array of one, for the workers to explode like any other. */
static void add_value(struct buffer *values, struct piece piece)
{
    if (piece.kind == PIECE_ELEMENT)
        buffer_add_byte(values, '[');
    buffer_add(values, piece.message);
    if (piece.kind == PIECE_ELEMENT)
        buffer_add_byte(values, ']');
    buffer_add_byte(values, '\0');
}

/* Gathers valid values until the chunk is full, or up to a piece of another kind. */
static struct chunk gather_values(struct cutter *cutter, struct bytes pending, enum ending ending,
                                  struct piece *piece)
{
    struct chunk chunk = {.framing = FRAMING_VALUES};

    buffer_reset(&cutter->values, 4 * VALUES_CHUNK_SIZE);
    for (; chunk.size < MIN(pending.size, VALUES_CHUNK_SIZE); chunk.size += piece->size) {
        *piece = next_piece(cutter, bytes_after(pending, chunk.size), ending);
        if (piece->kind == PIECE_BLANK)
            continue;
        if ((piece->kind != PIECE_VALUE && piece->kind != PIECE_ELEMENT) ||
            piece->message.size > limit_of(cutter))
            break;
        add_value(&cutter->values, *piece);
        chunk.count++;
    }
    chunk.body = buffer_view(&cutter->values);
    return chunk;
}

static int cut_values(struct cutter *cutter, struct bytes pending, enum ending ending,
                      struct error *error)
{
    struct piece piece = {};
    const struct chunk chunk = gather_values(cutter, pending, ending, &piece);

    if (chunk.size) {
        hand_on(cutter, chunk);
        return 1;
    }
    if (piece.kind == PIECE_UNFINISHED)
        return await_rest(cutter, pending, error);
    if (piece.kind == PIECE_BROKEN)
        return error_set(error, STATUS_BAD_DATA,
                         "the next element of the array is not valid JSON at byte %" PRId64,
                         cutter->byte + (int64_t)piece.size);
    if (piece.message.size > limit_of(cutter))
        return refuse_length(cutter, pending, error);
    hand_on(cutter, (struct chunk){FRAMING_SINGLE, piece.message, 1, piece.size});
    return 1;
}

static int cut_avro(struct cutter *cutter, struct bytes pending, struct error *error)
{
    struct avro_block block = {};
    size_t size;

    /* No block opens with this letter, which would be a negative count: `cat *.avro` came here. */
    if (cutter->has_header && pending.data[0] == 'O') {
        if (pending.size < AVRO_MAGIC_SIZE)
            return 0;
        if (avro_is_container(pending)) {
            cutter->subject.place->header_byte = cutter->byte;
            cutter->has_header = false;
        }
    }

    const size_t most = limit_of(cutter);
    const int result = cutter->has_header
                           ? avro_block_read(&cutter->header, pending, most, &block, &size, error)
                           : avro_header_read(&cutter->header, pending, most, &size, error);
    if (result == 0)
        cutter->needed = size;
    if (result > 0) {
        hand_on(cutter, (struct chunk){FRAMING_AVRO_BLOCK, block.data, block.count, size});
        cutter->has_header = true;
    }
    return result;
}

static int cut_datum(struct cutter *cutter, struct bytes pending, enum ending ending,
                     struct error *error)
{
    if (pending.size > limit_of(cutter))
        return refuse_length(cutter, pending, error);
    if (ending != ENDING_OPEN)
        hand_on(cutter, (struct chunk){FRAMING_SINGLE, pending, 1, pending.size});
    return 0;
}

static int step(struct cutter *cutter, enum ending ending, struct error *error)
{
    const struct bytes pending = inlet_pending(&cutter->inlet);
    const size_t delivered = (size_t)(cutter_next_byte(cutter) - cutter->byte);

    cutter->needed = 0;
    if (pending.size == 0)
        return 0;
    if (delivered) {
        pass(cutter, MIN(delivered, pending.size));
        return 1;
    }
    switch (cutter->subject.place->layout) {
    case LAYOUT_LINES:
        return cut_lines(cutter, pending, ending, error);
    case LAYOUT_VALUES:
    case LAYOUT_ARRAY:
        return cut_values(cutter, pending, ending, error);
    case LAYOUT_AVRO:
        return cut_avro(cutter, pending, error);
    case LAYOUT_DATUM:
        return cut_datum(cutter, pending, ending, error);
    default:
        return (cutter->byte ? recognise_layout : recognise_start)(cutter, pending, ending, error);
    }
}

int cutter_cut(struct cutter *cutter, enum ending ending, struct error *error)
{
    int result;

    while ((result = step(cutter, ending, error)) > 0)
        continue;
    return result;
}

int cutter_check_end(const struct cutter *cutter, struct error *error)
{
    const enum layout layout = cutter->subject.place->layout;

    if (inlet_pending(&cutter->inlet).size == 0)
        return 0;
    if (layout == LAYOUT_AVRO)
        return error_set(error, STATUS_BAD_DATA, "the file is cut short inside this Avro %s",
                         cutter->has_header ? "block" : "header");
    if (layout == LAYOUT_ARRAY)
        return error_set(error, STATUS_BAD_DATA, "the file is cut short inside its array");
    return 0;
}
