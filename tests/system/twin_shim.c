/* Preloaded, it gives every file one inode number and no birth time, as a shared volume may. */
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int statx(int dirfd, const char *path, int flags, unsigned mask, struct statx *buf)
{
    const int result = (int)syscall(SYS_statx, dirfd, path, flags, mask, buf);

    if (result == 0) {
        buf->stx_ino = 7;
        buf->stx_mask &= ~(unsigned)STATX_BTIME;
    }
    return result;
}
