#include "delivery/pending.h"

#include "base/io.h"
#include "delivery/durable.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* A line with a checksum, a line of JSON, then the lines of each lane. The first two are the head.
 */
enum { SUM_SIZE = 9 };

static const char *const lane_keys[] = {[LANE_REJECTS] = "rejects", [LANE_OUTPUT] = "output"};

static uint32_t crc_of_lines(const struct pending *pending)
{
    uint32_t crc = 0;

    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        crc = bytes_crc(crc, pending->appends[lane].lines);
    return crc;
}

static void write_sum(uint32_t lines_crc, struct bytes head, char sum[SUM_SIZE + 1])
{
    snprintf(sum, SUM_SIZE + 1, "%08" PRIx32 "\n",
             bytes_crc(lines_crc, bytes_after(head, SUM_SIZE)));
}

/* The start of the head, which has the same size whatever the marks are. */
static void write_appends(const struct pending *pending, struct buffer *out)
{
    buffer_format(out, "%*s{", SUM_SIZE, "");
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        const struct append *append = &pending->appends[lane];

        buffer_format(out,
                      "\"%s\":{\"size\":%zu,\"inode\":%20" PRId64 ",\"length\":%20" PRId64
                      ",\"guard\":%10" PRIu32 "},",
                      lane_keys[lane], append->lines.size, (int64_t)append->mark.inode,
                      append->mark.length, append->mark.guard);
    }
}

static void draft_head(struct stage *stage, const struct pending *pending)
{
    stage->head.size = 0;
    write_appends(pending, &stage->head);
    buffer_add_string(&stage->head, "\"then\":");
    state_write_commit(pending->commit, pending->change, NO_BYTES, &stage->head);
    buffer_add_string(&stage->head, "}\n");
    stage->crc = crc_of_lines(pending);
}

static void complete_head(struct stage *stage, const struct pending *pending)
{
    struct buffer start = {};
    char sum[SUM_SIZE + 1];

    write_appends(pending, &start);
    memcpy(stage->head.data, start.data, start.size);
    buffer_free(&start);
    write_sum(stage->crc, buffer_view(&stage->head), sum);
    memcpy(stage->head.data, sum, SUM_SIZE);
}

const char *pending_path(const struct checkpoint *checkpoint, int64_t commit)
{
    return checkpoint->paths[commit % 2 ? PART_PENDING_ODD : PART_PENDING_EVEN];
}

struct stage stage_of(struct checkpoint *checkpoint)
{
    return (struct stage){checkpoint, .fds = {-1, -1}};
}

void stage_close(struct stage *stage)
{
    for (size_t i = 0; i < COUNT_OF(stage->fds); i++)
        io_close(&stage->fds[i]);
    buffer_free(&stage->head);
}

static int put_lines(const struct stage *stage, const struct pending *pending, int fd,
                     struct error *error)
{
    const char *path = pending_path(stage->checkpoint, pending->commit);

    lseek(fd, (off_t)stage->head.size, SEEK_SET);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        if (durable_put(fd, path, pending->appends[lane].lines, error) < 0)
            return -1;
    return 0;
}

static int put_head(const struct stage *stage, const struct pending *pending, int fd,
                    struct error *error)
{
    lseek(fd, 0, SEEK_SET);
    return durable_put(fd, pending_path(stage->checkpoint, pending->commit),
                       buffer_view(&stage->head), error);
}

/* Writing over the same blocks spares the file system's own journal. */
int pending_write_lines(struct stage *stage, const struct pending *pending, struct error *error)
{
    struct checkpoint *checkpoint = stage->checkpoint;
    int *fd = &stage->fds[pending->commit % 2];

    if (!checkpoint->exists && checkpoint_fold(checkpoint, error) < 0)
        return -1;
    if (*fd < 0 && (*fd = durable_open(pending_path(checkpoint, pending->commit), 0, error)) < 0)
        return -1;
    draft_head(stage, pending);
    if (put_lines(stage, pending, *fd, error) < 0)
        return -1;
    durable_hasten(*fd);
    return 0;
}

int pending_write_head(struct stage *stage, const struct pending *pending, struct error *error)
{
    complete_head(stage, pending);
    return put_head(stage, pending, stage->fds[pending->commit % 2], error);
}

int pending_sync(const struct stage *stage, const struct pending *pending, struct error *error)
{
    return durable_sync(stage->fds[pending->commit % 2],
                        pending_path(stage->checkpoint, pending->commit), error);
}

struct replacement {
    const struct stage *stage;
    const struct pending *pending;
    const char *path;
};

static int fill(const void *context, int fd, struct error *error)
{
    const struct replacement *next = context;

    if (put_lines(next->stage, next->pending, fd, error) < 0 ||
        put_head(next->stage, next->pending, fd, error) < 0)
        return -1;
    return durable_sync(fd, next->path, error);
}

int pending_replace(struct stage *stage, const struct pending *pending, struct error *error)
{
    const struct replacement next = {stage, pending,
                                     pending_path(stage->checkpoint, pending->commit)};

    draft_head(stage, pending);
    complete_head(stage, pending);
    return durable_replace(next.path, stage->checkpoint->paths[PART_NEW], fill, &next, error);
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
    *append = (struct append){{(uint64_t)inode, length, (uint32_t)guard}, {nullptr, (size_t)size}};
    return sound && size >= 0 && length >= 0;
}

static bool read_head(struct bytes line, struct pending *pending)
{
    struct scroll scroll = scroll_of_text(line);
    struct buffer confirmed = {};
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

    const struct bytes head = bytes_between(text.data, rest.data);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        struct bytes *lines = &pending->appends[lane].lines;

        if (lines->size > rest.size)
            return false;
        *lines = bytes_at(rest.data, lines->size);
        rest = bytes_after(rest, lines->size);
    }
    write_sum(crc_of_lines(pending), head, sum);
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
