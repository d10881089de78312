/* Preloaded into the binary by crash.py.
 *
 * Each change to a file in $CRASH_FOLDER is a step. At step $CRASH_STEP the process is killed, in
 * the middle of a write or before any other change; with $CRASH_ERRNO the step fails instead.
 * A sync copies what it would make durable to $CRASH_DISK, from which crash.py plays a power cut.
 * The first sync of pending lines takes $CRASH_STALL_MS, and then as long as $CRASH_HOLD exists.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Time for the other threads to do what they must not, such as acknowledge. */
enum { LAST_MICROSECONDS = 5000 };

static atomic_long steps;
static atomic_int failing_fd = -1;

static long setting(const char *name)
{
    const char *text = getenv(name);

    return text ? strtol(text, nullptr, 10) : 0;
}

static bool is_watched_path(const char *path)
{
    const char *folder = getenv("CRASH_FOLDER");

    return folder && strncmp(path, folder, strlen(folder)) == 0;
}

static bool is_watched(int fd, char path[PATH_MAX])
{
    char link[64];

    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    memset(path, 0, PATH_MAX);
    return readlink(link, path, PATH_MAX - 1) > 0 && is_watched_path(path);
}

static bool is_chosen_step(void)
{
    return ++steps == setting("CRASH_STEP");
}

static int strike(void)
{
    if (setting("CRASH_ERRNO") == 0) {
        usleep(LAST_MICROSECONDS);
        kill(getpid(), SIGKILL);
    }
    errno = (int)setting("CRASH_ERRNO");
    return -1;
}

static void name_on_disk(char path[PATH_MAX], const char *kind, ino_t inode)
{
    snprintf(path, PATH_MAX, "%s/%s-%lu", getenv("CRASH_DISK"), kind, (unsigned long)inode);
}

/* A link keeps the file, and so its number, after it has been replaced or deleted. */
static void keep_inode(int folder, const char *name, ino_t inode)
{
    char kept[PATH_MAX];

    name_on_disk(kept, "inode", inode);
    linkat(folder, name, AT_FDCWD, kept, 0);
}

static void record_names(const char *path, int out)
{
    DIR *folder = opendir(path);

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (entry->d_type == DT_DIR)
            continue;
        keep_inode(dirfd(folder), entry->d_name, entry->d_ino);
        dprintf(out, "%lu %s\n", (unsigned long)entry->d_ino, entry->d_name);
    }
    if (folder)
        closedir(folder);
}

static void record_contents(const char *path, const struct stat *file, int out)
{
    const int in = open(path, O_RDONLY);

    keep_inode(AT_FDCWD, path, file->st_ino);
    sendfile(out, in, nullptr, (size_t)file->st_size);
    close(in);
}

static int sync_to_disk(int fd, long call)
{
    char path[PATH_MAX], partial[PATH_MAX], record[PATH_MAX];
    struct stat file;

    if (!is_watched(fd, path) || fstat(fd, &file) < 0)
        return (int)syscall(call, fd);
    if (is_chosen_step())
        return strike();
    name_on_disk(partial, "partial", 0);
    name_on_disk(record, S_ISDIR(file.st_mode) ? "names" : "synced", file.st_ino);

    const int out = open(partial, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (S_ISDIR(file.st_mode))
        record_names(path, out);
    else
        record_contents(path, &file, out);
    close(out);
    return renameat(AT_FDCWD, partial, AT_FDCWD, record);
}

static void stall(void)
{
    const char *hold = getenv("CRASH_HOLD");

    usleep((useconds_t)setting("CRASH_STALL_MS") * 1000);
    while (hold && access(hold, F_OK) == 0)
        usleep(1000);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved
int fsync(int fd)
{
    return sync_to_disk(fd, SYS_fsync);
}

int fdatasync(int fd)
{
    static atomic_flag has_stalled = ATOMIC_FLAG_INIT;
    char path[PATH_MAX];

    if (is_watched(fd, path) && strstr(path, ".pending") && !atomic_flag_test_and_set(&has_stalled))
        stall();
    return sync_to_disk(fd, SYS_fdatasync);
}

ssize_t write(int fd, const void *data, size_t size)
{
    char path[PATH_MAX];

    if (fd == failing_fd)
        return strike();
    if (is_watched(fd, path) && is_chosen_step()) {
        failing_fd = fd;
        size = size * (size_t)setting("CRASH_PERCENT") / 100;
    }
    return syscall(SYS_write, fd, data, size);
}

int rename(const char *from, const char *to)
{
    return is_watched_path(to) && is_chosen_step() ? strike()
                                                   : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int unlink(const char *path)
{
    return is_watched_path(path) && is_chosen_step() ? strike() : unlinkat(AT_FDCWD, path, 0);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
