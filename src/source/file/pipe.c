#include "source/file/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* The most that Linux allows by default. With the usual 64 KiB both ends mostly take turns. */
    PIPE_SIZE = MIB,
    /* A pause makes the reader scan an unfinished value again, so a long one earns some patience:
     * a millisecond for this many bytes. */
    BYTES_PER_MS = 64 * KIB,
};

struct pipe_input {
    struct input input;
    int fd;
    const char *name;
    struct feed *feed;
    const struct reader *reader;
    bool ended;
};

bool pipe_is_at(const char *path)
{
    struct stat status;

    return strcmp(path, "-") == 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

/* 1 if a read will not block, 0 if the time ran out. */
static int await_bytes(const struct pipe_input *pipe, int64_t at_ms, struct error *error)
{
    if (poll(&(struct pollfd){.fd = pipe->fd, .events = POLLIN}, 1, 0) > 0)
        return 1;
    return feed_await_news(pipe->feed, pipe->fd, at_ms, error);
}

static int read_pipe(struct input *input, int64_t, size_t room, struct buffer *out,
                     struct error *error)
{
    struct pipe_input *pipe = (struct pipe_input *)input;
    const int64_t patience_ms = (int64_t)(reader_waiting(pipe->reader).size / BYTES_PER_MS);
    const int ready = await_bytes(pipe, clock_after(patience_ms), error);

    if (ready <= 0)
        return ready;

    const ssize_t got = read(pipe->fd, buffer_reserve(out, room), room);
    if (got < 0 && errno != EAGAIN && errno != EINTR)
        return error_system(error, STATUS_NO_SOURCE, "cannot read %s", pipe->name);
    pipe->ended = got == 0;
    out->size += (size_t)MAX(got, 0);
    return got > 0;
}

int pipe_read(int fd, const char *name, struct reader *reader, struct feed *feed,
              struct error *error)
{
    struct pipe_input pipe = {{read_pipe}, fd, name, feed, reader, false};

    fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
    while (!pipe.ended)
        if (await_bytes(&pipe, MS_NEVER, error) < 0 || reader_read(reader, &pipe.input, error) < 0)
            return -1;
    return reader_end(reader, ENDING_FINAL, error);
}
