#include "delivery/uptake.h"

#include "base/io.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/ioctl.h>

enum { GRACE_MS = 100 };

struct written_group {
    struct bookmark change;
    uint64_t parcels;
    uint64_t end;     /* among all the bytes written */
    int64_t taken_at; /* MS_NEVER while some of it is unread */
};

void uptake_init(struct uptake *uptake, int fd)
{
    *uptake = (struct uptake){.fd = fd, .groups = FIFO_OF(struct written_group)};
}

void uptake_free(struct uptake *uptake)
{
    for (size_t i = 0; i < uptake->groups.count; i++)
        bookmark_free(&((struct written_group *)fifo_at(&uptake->groups, i))->change);
    fifo_free(&uptake->groups);
}

static uint64_t unread_size(const struct uptake *uptake)
{
    int size = 0;

    ioctl(uptake->fd, FIONREAD, &size);
    return (uint64_t)size;
}

bool uptake_offer(struct uptake *uptake, struct bytes *lines)
{
    struct pollfd pipe = {.fd = uptake->fd, .events = POLLOUT};

    if (poll(&pipe, 1, UPTAKE_SAMPLE_MS) <= 0)
        return true;

    /* POLLOUT promises room for PIPE_BUF alone, and O_NONBLOCK would leak to other processes. */
    const int capacity = unread_size(uptake) ? 0 : fcntl(uptake->fd, F_GETPIPE_SZ);
    struct bytes part = bytes_at(lines->data, MIN(lines->size, (size_t)MAX(capacity, PIPE_BUF)));
    const uint8_t *last_end = memrchr(part.data, '\n', part.size);
    if (last_end)
        part = bytes_between(part.data, last_end + 1);
    uptake->written += part.size;
    *lines = bytes_after(*lines, part.size);
    return io_write(uptake->fd, part) == 0;
}

void uptake_add(struct uptake *uptake, struct group *group)
{
    struct written_group *last =
        uptake->groups.count ? fifo_at(&uptake->groups, uptake->groups.count - 1) : nullptr;

    /* Groups without output must not pile up behind a reader that has stalled. */
    if (last && last->end == uptake->written) {
        bookmark_merge(&last->change, &group->change);
        last->parcels = group->parcels;
        return;
    }
    /* With nothing on its way to the reader, there is nothing to wait for. */
    const bool is_idle = !last && group->lines[LANE_OUTPUT].size == 0;
    *(struct written_group *)fifo_push(&uptake->groups) = (struct written_group){
        group->change, group->parcels, uptake->written, is_idle ? 0 : MS_NEVER};
    bookmark_init_change(&group->change);
}

bool uptake_collect(struct uptake *uptake, struct group *taken)
{
    /* In this order: the reader is seen alive after the time against which its grace is judged. */
    const uint64_t unread = unread_size(uptake);
    const int64_t now = clock_ms();
    struct pollfd pipe = {.fd = uptake->fd};

    if (poll(&pipe, 1, 0) > 0)
        return false;
    for (size_t i = 0; i < uptake->groups.count; i++) {
        struct written_group *group = fifo_at(&uptake->groups, i);

        if (group->taken_at == MS_NEVER && group->end + unread <= uptake->written)
            group->taken_at = now + GRACE_MS;
    }
    while (uptake->groups.count) {
        struct written_group *group = fifo_at(&uptake->groups, 0);

        if (group->taken_at > now)
            break;
        bookmark_merge(&taken->change, &group->change);
        taken->parcels = group->parcels;
        taken->used = true;
        bookmark_free(&group->change);
        fifo_pop(&uptake->groups, 1);
    }
    return true;
}
