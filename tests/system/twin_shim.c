/* Preloaded, it gives every file one inode number and no birth time, as a shared volume may. */
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int statx(int folder_fd, const char *path, int flags, unsigned mask, struct statx *status)
{
    const int result = (int)syscall(SYS_statx, folder_fd, path, flags, mask, status);

    if (result == 0) {
        status->stx_ino = 7;
        status->stx_mask &= ~(unsigned)STATX_BTIME;
    }
    return result;
}
