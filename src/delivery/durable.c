#include "delivery/durable.h"

#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

int durable_sync(int fd, const char *path, struct error *error)
{
    return fdatasync(fd) < 0 ? error_system(error, STATUS_OUTPUT, "cannot sync %s", path) : 0;
}

void durable_hasten(int fd)
{
    sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
}

int durable_sync_name(const char *path, struct error *error)
{
    char *real = realpath(path, nullptr);
    char *copy = real ? real : string_copy(path);
    const int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int result = 0;

    /* Some file systems cannot sync a folder, and a drop box cannot be opened. */
    if ((fd < 0 || fsync(fd) < 0) && errno != EINVAL && errno != EACCES)
        result = error_system(error, STATUS_OUTPUT, "cannot sync the folder of %s", path);
    if (fd >= 0)
        close(fd);
    free(copy);
    return result;
}

static int open_private(const char *path, int flags, struct error *error)
{
    const int fd = open(path, flags | O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, MODE_PRIVATE);

    return fd < 0 ? error_system(error, STATUS_OUTPUT, "cannot write %s", path) : fd;
}

int durable_open(const char *path, int flags, struct error *error)
{
    const int fd = open_private(path, flags, error);

    if (fd < 0 || durable_sync_name(path, error) == 0)
        return fd;
    close(fd);
    return -1;
}

int durable_put(int fd, const char *path, struct bytes data, struct error *error)
{
    return io_write(fd, data) < 0 ? error_system(error, STATUS_OUTPUT, "cannot write %s", path) : 0;
}

int durable_write(int fd, const char *path, struct bytes data, struct error *error)
{
    return durable_put(fd, path, data, error) < 0 ? -1 : durable_sync(fd, path, error);
}

int durable_replace(const char *path, const char *temporary, durable_filler *fill,
                    const void *context, struct error *error)
{
    const int fd = open_private(temporary, O_TRUNC, error);

    if (fd < 0)
        return -1;

    int result = fill(context, fd, error);
    close(fd);
    if (result == 0 && rename(temporary, path) < 0)
        result = error_system(error, STATUS_OUTPUT, "cannot replace %s", path);
    if (result == 0)
        return durable_sync_name(path, error);
    unlink(temporary);
    return -1;
}

int durable_lock(int fd, const char *path, struct error *error)
{
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return 0;
    if (errno == EWOULDBLOCK)
        return error_set(error, STATUS_LOCKED,
                         "another run is using %s; try again when it has ended", path);
    return error_system(error, STATUS_OUTPUT, "cannot lock %s", path);
}
