/* Preloaded, it makes each read that starts a file slow, as a distant or sleeping disk is. */
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's are reserved
ssize_t pread(int fd, void *room, size_t size, off_t at)
{
    if (at == 0)
        usleep(300 * 1000);
    return syscall(SYS_pread64, fd, room, size, at);
}
