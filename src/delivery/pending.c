#include "delivery/pending.h"

#include "base/io.h"
#include "delivery/durable.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* A line with the checksum of the rest, a line of JSON, then the lines of each lane. */
enum { PIECE_HEAD, PIECE_LANES, PIECE_COUNT = PIECE_LANES + LANE_COUNT, SUM_SIZE = 9 };

static const char *const lane_keys[] = {[LANE_REJECTS] = "rejects", [LANE_OUTPUT] = "output"};

static void write_sum(const struct bytes pieces[PIECE_COUNT], char sum[SUM_SIZE + 1])
{
    uint32_t crc = bytes_crc(0, bytes_after(pieces[PIECE_HEAD], SUM_SIZE));

    for (size_t i = PIECE_LANES; i < PIECE_COUNT; i++)
        if (pieces[i].size)
            crc = bytes_crc(crc, pieces[i]);
    snprintf(sum, SUM_SIZE + 1, "%08" PRIx32 "\n", crc);
}

static void lay_out(struct checkpoint *checkpoint, const struct pending *pending,
                    struct bytes pieces[PIECE_COUNT])
{
    struct buffer *head = &checkpoint->text;
    char sum[SUM_SIZE + 1];

    head->size = 0;
    buffer_format(head, "%*s{", SUM_SIZE, "");
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        const struct append *append = &pending->appends[lane];

        buffer_format(head,
                      "\"%s\":{\"size\":%zu,\"inode\":%" PRId64 ",\"length\":%" PRId64
                      ",\"guard\":%" PRIu32 "},",
                      lane_keys[lane], append->lines.size, (int64_t)append->mark.inode,
                      append->mark.length, append->mark.guard);
        pieces[PIECE_LANES + lane] = append->lines;
    }
    buffer_add_string(head, "\"then\":");
    state_write_commit(pending->commit, pending->change, NO_BYTES, head);
    buffer_add_string(head, "}\n");
    pieces[PIECE_HEAD] = buffer_view(head);
    write_sum(pieces, sum);
    memcpy(head->data, sum, SUM_SIZE);
}

const char *pending_path(const struct checkpoint *checkpoint, int64_t commit)
{
    return checkpoint->paths[commit % 2 ? PART_PENDING_ODD : PART_PENDING_EVEN];
}

struct stage stage_of(struct checkpoint *checkpoint)
{
    return (struct stage){checkpoint, {-1, -1}};
}

void stage_close(struct stage *stage)
{
    for (size_t i = 0; i < COUNT_OF(stage->fds); i++)
        io_close(&stage->fds[i]);
}

struct layout {
    const char *path;
    struct bytes pieces[PIECE_COUNT];
};

static int write_pieces(const struct layout *layout, int fd, struct error *error)
{
    for (size_t i = 0; i < PIECE_COUNT; i++)
        if (io_write(fd, layout->pieces[i]) < 0)
            return error_system(error, STATUS_OUTPUT, "cannot write %s", layout->path);
    return 0;
}

int pending_write(struct stage *stage, const struct pending *pending, struct error *error)
{
    struct checkpoint *checkpoint = stage->checkpoint;
    struct layout layout = {.path = pending_path(checkpoint, pending->commit)};
    int *fd = &stage->fds[pending->commit % 2];

    if (!checkpoint->exists && checkpoint_fold(checkpoint, error) < 0)
        return -1;
    if (*fd < 0 && (*fd = durable_open(layout.path, 0, error)) < 0)
        return -1;
    /* Writing over the same blocks spares the file system's own journal. */
    lseek(*fd, 0, SEEK_SET);
    lay_out(checkpoint, pending, layout.pieces);
    if (write_pieces(&layout, *fd, error) < 0)
        return -1;
    durable_hasten(*fd);
    return 0;
}

int pending_sync(const struct stage *stage, const struct pending *pending, struct error *error)
{
    return durable_sync(stage->fds[pending->commit % 2],
                        pending_path(stage->checkpoint, pending->commit), error);
}

static int fill(const void *context, int fd, struct error *error)
{
    const struct layout *layout = context;

    return write_pieces(layout, fd, error) < 0 ? -1 : durable_sync(fd, layout->path, error);
}

int pending_replace(struct checkpoint *checkpoint, const struct pending *pending,
                    struct error *error)
{
    struct layout layout = {.path = pending_path(checkpoint, pending->commit)};

    lay_out(checkpoint, pending, layout.pieces);
    return durable_replace(layout.path, checkpoint->paths[PART_NEW], fill, &layout, error);
}

/* The removal needs no sync: that of the folder precedes a run's first commit. */
int pending_drop_ahead(const struct checkpoint *checkpoint, struct error *error)
{
    const char *path = pending_path(checkpoint, checkpoint->state.commits + 2);

    if (unlink(path) < 0 && errno != ENOENT)
        return error_system(error, STATUS_OUTPUT, "cannot remove %s", path);
    return 0;
}

/* Leaves the lines with only their size. */
static bool read_append(struct scroll *scroll, struct append *append)
{
    int64_t size = -1, inode = 0, length = -1, guard = 0;
    bool sound = true;

    scroll_enter(scroll);
    for (struct bytes key; sound && scroll_key(scroll, &key);)
        sound = bytes_to_int64(scroll_value(scroll), bytes_equal(key, BYTES("size"))     ? &size
                                                     : bytes_equal(key, BYTES("inode"))  ? &inode
                                                     : bytes_equal(key, BYTES("length")) ? &length
                                                                                         : &guard);
    *append = (struct append){{(uint64_t)inode, length, (uint32_t)guard}, {NULL, (size_t)size}};
    return sound && size >= 0 && length >= 0;
}

static bool read_head(struct bytes line, struct pending *pending)
{
    struct scroll scroll = scroll_of_text(line);
    struct buffer confirmed = {0};
    bool sound = true;

    pending->commit = 0;
    scroll_enter(&scroll);
    for (struct bytes key; sound && scroll_key(&scroll, &key);) {
        const bool is_output = bytes_equal(key, bytes_of(lane_keys[LANE_OUTPUT]));

        if (bytes_equal(key, BYTES("then")))
            sound = (pending->commit = state_read_commit(&scroll, pending->change, &confirmed)) > 0;
        else
            sound = read_append(&scroll, &pending->appends[is_output ? LANE_OUTPUT : LANE_REJECTS]);
    }
    buffer_free(&confirmed);
    return scroll_finish(&scroll) && sound && pending->commit;
}

bool pending_parse(struct bytes text, struct pending *pending)
{
    struct bytes rest = bytes_after(text, MIN(text.size, SUM_SIZE));
    const struct bytes line = bytes_split(&rest, '\n');
    char sum[SUM_SIZE + 1];

    if (!rest.data || !read_head(line, pending))
        return false;

    struct bytes pieces[PIECE_COUNT] = {bytes_between(text.data, rest.data)};
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        struct bytes *lines = &pending->appends[lane].lines;

        if (lines->size > rest.size)
            return false;
        pieces[PIECE_LANES + lane] = *lines = bytes_at(rest.data, lines->size);
        rest = bytes_after(rest, lines->size);
    }
    write_sum(pieces, sum);
    return bytes_start_with(text, bytes_of(sum));
}

int pending_read(const struct checkpoint *checkpoint, struct pending *pending, struct buffer *room,
                 struct timespec *written, struct error *error)
{
    const int64_t next = checkpoint->state.commits + 1;
    const char *path = pending_path(checkpoint, next);
    struct stat file;

    if (stat(path, &file) < 0)
        return errno == ENOENT ? 0 : error_system(error, STATUS_OUTPUT, "cannot read %s", path);
    if (io_read_file(path, (size_t)file.st_size, STATUS_OUTPUT, room, error) < 0)
        return -1;
    *written = file.st_mtim;
    return room->size && pending_parse(buffer_view(room), pending) && pending->commit == next;
}
