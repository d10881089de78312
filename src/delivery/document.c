#include "delivery/document.h"

#include "base/io.h"
#include "delivery/spelling.h"
#include "json/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum { FORMAT_VERSION = 1, WRITE_SIZE = 256 * KIB };

#define ADVICE "restore it, or delete it to start again"

struct reading {
    const struct document *document;
    struct scroll scroll;
    struct spelling_room room;
};

/* Those before MEMBER_FROM must be there. */
enum member {
    MEMBER_VERSION,
    MEMBER_SOURCE,
    MEMBER_COMMIT,
    MEMBER_POSITIONS,
    MEMBER_UNCONFIRMED,
    MEMBER_FROM,
    MEMBER_OTHER
};

static const char *const keys[] = {
    [MEMBER_VERSION] = "version",         [MEMBER_SOURCE] = "source",
    [MEMBER_COMMIT] = "commit",           [MEMBER_POSITIONS] = "positions",
    [MEMBER_UNCONFIRMED] = "unconfirmed", [MEMBER_FROM] = "from",
};

static enum member member_of(struct bytes key)
{
    enum member member = 0;

    while (member < MEMBER_OTHER && !bytes_equal(key, bytes_of(keys[member])))
        member++;
    return member;
}

static struct reading begin_reading(const struct document *document)
{
    struct reading reading = {.document = document, .scroll = scroll_of_file(document->fd)};

    scroll_enter(&reading.scroll);
    return reading;
}

/* Damage outranks whatever was made of the damaged part. */
static int end_reading(struct reading *reading, int result, struct error *error)
{
    struct scroll *scroll = &reading->scroll;
    const char *path = reading->document->path;
    const bool sound = scroll_finish(scroll) || (result < 0 && !scroll->flawed);

    spelling_room_free(&reading->room);
    if ((errno = scroll->read_errno))
        return error_system(error, STATUS_OUTPUT, "cannot read %s", path);
    if (scroll->read == 0)
        return error_set(error, STATUS_CHECKPOINT,
                         "%s is not a checkpoint: the file is empty; " ADVICE, path);
    if (!sound)
        return error_set(
            error, STATUS_CHECKPOINT,
            "%s is damaged near byte %jd, or is not a checkpoint; name another file, " ADVICE, path,
            (intmax_t)scroll_place(scroll));
    return result;
}

static int refuse_key(const struct reading *reading, struct bytes key, const char *flaw,
                      struct error *error)
{
    return error_set(error, STATUS_CHECKPOINT,
                     "%s is not a checkpoint: the key \"%.*s\" is %s; name another file, " ADVICE,
                     reading->document->path, BYTES_SHOWN(key), flaw);
}

static int expect(const struct reading *reading, bool valid, struct error *error)
{
    return valid ? 0
                 : error_set(error, STATUS_CHECKPOINT,
                             "%s holds a position that is not valid; " ADVICE,
                             reading->document->path);
}

static int read_version(struct reading *reading, struct error *error)
{
    int64_t version;

    if (!bytes_to_int64(scroll_value(&reading->scroll), &version) || version < FORMAT_VERSION)
        return refuse_key(reading, BYTES("version"), "not a whole number from 1", error);
    if (version > FORMAT_VERSION)
        return error_set(error, STATUS_CHECKPOINT,
                         "%s has format version %" PRId64
                         ", newer than this brokercat reads; upgrade it",
                         reading->document->path, version);
    return 0;
}

static int read_source(struct reading *reading, struct error *error)
{
    const struct document *document = reading->document;
    const struct bytes source = spelling_read_name(scroll_value(&reading->scroll), &reading->room);

    if (!source.data)
        return refuse_key(reading, BYTES("source"), "not a string", error);
    if (!bytes_equal(source, bytes_of(document->source)))
        return error_set(error, STATUS_CHECKPOINT,
                         "%s is the checkpoint of %.*s, not of %s; give each source its own",
                         document->path, BYTES_SHOWN(source), document->source);
    return 0;
}

static bool read_from(struct reading *reading, struct bound *from)
{
    const struct bytes name = spelling_read_name(scroll_value(&reading->scroll), &reading->room);
    char *text = bytes_to_string(name);
    const bool valid = bound_parse(text, 0, from);

    free(text);
    return valid;
}

static int read_member(struct reading *reading, enum member member, struct state *state,
                       struct position_taker taker, struct error *error)
{
    struct scroll *scroll = &reading->scroll;

    switch (member) {
    case MEMBER_VERSION:
        return read_version(reading, error);
    case MEMBER_SOURCE:
        return read_source(reading, error);
    case MEMBER_COMMIT:
        return expect(reading,
                      bytes_to_int64(scroll_value(scroll), &state->commits) &&
                          state->commits >= 0 && state->commits <= INT64_MAX / 2,
                      error);
    case MEMBER_POSITIONS:
        return expect(reading, state_read_positions(scroll, taker), error);
    case MEMBER_UNCONFIRMED:
        return expect(reading, state_read_ids(scroll, &state->bookmark), error);
    case MEMBER_FROM:
        return expect(reading, read_from(reading, &state->from), error);
    case MEMBER_OTHER:
        break;
    }
    return 0;
}

int document_read(const struct document *document, struct state *state, struct position_taker taker,
                  struct error *error)
{
    struct reading reading = begin_reading(document);
    bool found[MEMBER_OTHER] = {};
    int result = 0;

    for (struct bytes key; result == 0 && scroll_key(&reading.scroll, &key);) {
        const enum member member = member_of(key);

        if (member == MEMBER_OTHER || found[member]) {
            result = refuse_key(&reading, key, "unknown or repeated", error);
        } else {
            found[member] = true;
            result = read_member(&reading, member, state, taker, error);
        }
    }
    for (enum member member = 0; result == 0 && member < MEMBER_FROM; member++)
        if (!found[member])
            result = refuse_key(&reading, bytes_of(keys[member]), "missing", error);
    return end_reading(&reading, result, error);
}

struct writing {
    int fd;
    struct buffer text;
    bool has_members; /* the object that is open */
    int write_errno;
};

static void flush(struct writing *writing)
{
    if (!writing->write_errno && io_write(writing->fd, buffer_view(&writing->text)) < 0)
        writing->write_errno = errno;
    writing->text.size = 0;
}

static void write_key(struct writing *writing, struct bytes name)
{
    if (writing->text.size >= WRITE_SIZE)
        flush(writing);
    buffer_add(&writing->text, writing->has_members ? BYTES(",\n    ") : BYTES("\n    "));
    spelling_write_name(&writing->text, name);
    buffer_add_byte(&writing->text, ':');
    writing->has_members = true;
}

static void close_object(struct writing *writing)
{
    buffer_add_string(&writing->text, writing->has_members ? "\n  }" : "}");
    writing->has_members = false;
}

static void write_head(struct buffer *out, const char *source, const struct state *state)
{
    buffer_format(out, "{\n  \"version\":%d,\n  \"source\":", FORMAT_VERSION);
    spelling_write_name(out, bytes_of(source));
    buffer_format(out, ",\n  \"commit\":%" PRId64, state->commits);
    if (state->from.kind == BOUND_OFFSET) {
        buffer_format(out, ",\n  \"from\":\"%" PRId64 "\"", state->from.value);
    } else if (state->from.kind == BOUND_TIME) {
        buffer_add_string(out, ",\n  \"from\":");
        json_write_time(out, state->from.value);
    }
}

static void copy_positions(struct reading *reading, const struct bookmark *changes,
                           struct writing *writing)
{
    scroll_enter(&reading->scroll);
    for (struct bytes key; scroll_key(&reading->scroll, &key);) {
        const struct bytes name = spelling_read_key(key, &reading->room);
        const struct bytes position = scroll_value(&reading->scroll);

        if (bookmark_find(changes, name))
            continue;
        write_key(writing, name);
        buffer_add(&writing->text, position);
    }
}

static void skip_ids(struct scroll *scroll)
{
    scroll_enter(scroll);
    for (struct bytes key; scroll_key(scroll, &key);)
        scroll_value(scroll);
}

static int copy_unchanged(const struct document *document, const struct bookmark *changes,
                          struct writing *writing, struct error *error)
{
    struct reading reading = begin_reading(document);

    for (struct bytes key; scroll_key(&reading.scroll, &key);) {
        if (member_of(key) == MEMBER_POSITIONS)
            copy_positions(&reading, changes, writing);
        else if (member_of(key) == MEMBER_UNCONFIRMED)
            skip_ids(&reading.scroll);
        else
            scroll_value(&reading.scroll);
    }
    return end_reading(&reading, 0, error);
}

static void write_changes(const struct bookmark *changes, struct writing *writing)
{
    for (struct table_entry *entry = changes->positions.first; entry; entry = entry->next) {
        const struct position *position = table_value(entry);

        if (position->offset == NO_OFFSET)
            continue;
        write_key(writing, entry->key);
        spelling_write_position(&writing->text, position);
    }
    close_object(writing);
    buffer_add_string(&writing->text, ",\n  \"unconfirmed\":{");
    for (struct table_entry *entry = changes->unconfirmed.first; entry; entry = entry->next) {
        write_key(writing, entry->key);
        buffer_add_int64(&writing->text, *(const int64_t *)table_value(entry) / NS_PER_SECOND);
    }
    close_object(writing);
    buffer_add_string(&writing->text, "\n}\n");
    flush(writing);
}

int document_write(const struct document *document, const struct state *state, int fd,
                   struct error *error)
{
    struct writing writing = {.fd = fd};

    write_head(&writing.text, document->source, state);
    buffer_add_string(&writing.text, ",\n  \"positions\":{");

    const int result =
        document->fd < 0 ? 0 : copy_unchanged(document, &state->bookmark, &writing, error);
    if (result == 0)
        write_changes(&state->bookmark, &writing);
    buffer_free(&writing.text);
    if ((errno = writing.write_errno))
        return error_system(error, STATUS_OUTPUT, "cannot write %s", document->path);
    return result;
}
