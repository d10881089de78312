#include "delivery/salvage.h"

#include "base/io.h"
#include "delivery/durable.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* What of the lines lies in a file from `start`. */
struct trace {
    size_t size;
    bool has_holes; /* a power cut can keep a file's length and lose some of its blocks */
    bool is_last;   /* nobody has written after it */
};

static int find_trace(int fd, off_t start, struct bytes lines, struct trace *trace)
{
    struct buffer found = {};
    const int result = io_read_at(fd, start, lines.size + 1, &found);

    *trace = (struct trace){};
    for (; trace->size < MIN(found.size, lines.size); trace->size++) {
        const uint8_t byte = found.data[trace->size];

        if (byte != lines.data[trace->size] && byte != '\0')
            break;
        trace->has_holes |= byte != lines.data[trace->size];
    }
    trace->is_last = trace->size == found.size;
    buffer_free(&found);
    return result;
}

/* How much to count as written: to the end of a torn line if we can finish it, else to its start.
 */
static size_t whole_size(struct bytes lines, const struct trace *trace)
{
    const uint8_t *end = nullptr;

    if (trace->size && trace->is_last)
        end = memchr(lines.data + trace->size - 1, '\n', lines.size - trace->size + 1);
    else if (trace->size)
        end = memrchr(lines.data, '\n', trace->size);
    return end ? (size_t)(end + 1 - lines.data) : 0;
}

/* What a file must show to count as ours. A mark at the start fits any file, a stranger's NULs look
 * like holes, and an inode is used again. */
enum evidence { MARK_SUFFICES, NO_HOLES, SOME_LINES_AND_NO_HOLES };

/* Returns 1 if the mark lies in this file, and then takes what the file has off `*lines`. */
static int mend(const char *path, const struct ledger_mark *mark, enum evidence evidence,
                struct bytes *lines, struct error *error)
{
    const int fd = open(path, O_RDWR | O_CLOEXEC);
    struct trace trace = {};
    int result = fd >= 0 && ledger_mark_fits(fd, mark);

    if (result && find_trace(fd, mark->length, *lines, &trace) < 0)
        result = error_system(error, STATUS_OUTPUT, "cannot read %s", path);

    const size_t whole = whole_size(*lines, &trace);
    if (result > 0 && evidence != MARK_SUFFICES &&
        (trace.has_holes || (!whole && evidence == SOME_LINES_AND_NO_HOLES)))
        result = 0;
    if (result > 0 && whole) {
        const size_t sound = trace.has_holes ? 0 : MIN(trace.size, whole);
        const struct bytes missing = bytes_at(lines->data + sound, whole - sound);

        lseek(fd, mark->length + (off_t)sound, SEEK_SET);
        if (durable_write(fd, path, missing, error) < 0)
            result = -1;
        *lines = bytes_after(*lines, whole);
    }
    if (fd >= 0)
        close(fd);
    return result;
}

static bool is_before(struct timespec a, struct timespec b)
{
    return a.tv_sec < b.tv_sec || (a.tv_sec == b.tv_sec && a.tv_nsec < b.tv_nsec);
}

/* Such a mark fits any file that we start. */
static bool is_at_start(const struct ledger *ledger, const struct append *append)
{
    return append->mark.length <= (int64_t)ledger->header.size;
}

/* As logrotate names one: with a number or a date. But out2 is likely another job's. */
static bool is_named_as_copy(const char *entry, const char *name)
{
    const size_t size = strlen(name);

    if (strncmp(entry, name, size) != 0)
        return false;

    const size_t separators = strspn(entry + size, ".-_");
    return strspn(entry + size + separators, "0123456789") >= (separators ? 1 : strlen("YYYYMMDD"));
}

/* The marked file under a new name, or a copy of it. */
static int mend_rotated(const struct ledger *ledger, const struct stat *current,
                        struct append *append, struct timespec since, struct error *error)
{
    char *folder = realpath(ledger->path, nullptr);
    char *name = folder ? strrchr(folder, '/') : nullptr;
    int result = 0;

    if (!name)
        return 0;
    *name++ = '\0';

    DIR *listing = opendir(*folder ? folder : "/");
    for (const struct dirent *entry; listing && result == 0 && (entry = readdir(listing));) {
        char *path = string_format("%s/%s", folder, entry->d_name);
        struct stat file;

        if (lstat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_ino != current->st_ino) {
            const bool is_renamed = file.st_ino == append->mark.inode;
            const bool is_copy =
                is_named_as_copy(entry->d_name, name) && !is_before(file.st_mtim, since);
            const enum evidence evidence = !is_at_start(ledger, append) ? MARK_SUFFICES
                                           : is_renamed                 ? NO_HOLES
                                                                        : SOME_LINES_AND_NO_HOLES;

            if (is_renamed || is_copy)
                result = mend(path, &append->mark, evidence, &append->lines, error);
        }
        free(path);
    }
    if (listing)
        closedir(listing);
    free(folder);
    return result;
}

int salvage(const struct ledger *ledger, struct append *append, struct timespec since,
            struct error *error)
{
    const size_t before = append->lines.size;
    struct stat current;

    if (fstat(ledger->fd, &current) < 0)
        return error_system(error, STATUS_OUTPUT, "cannot examine %s", ledger->path);

    const bool same_inode = current.st_ino == append->mark.inode;
    const bool is_telling = !is_at_start(ledger, append);
    /* In doubt it is: a line in two files is better than one in none. */
    const bool is_untouched = same_inode && !is_before(since, current.st_mtim);
    int found = same_inode || is_telling || !is_before(current.st_mtim, since)
                    ? mend(ledger->path, &append->mark, MARK_SUFFICES, &append->lines, error)
                    : 0;
    if (found < 0 || append->lines.size < before || (found && (is_telling || is_untouched)))
        return MIN(found, 0);

    const int rotated = mend_rotated(ledger, &current, append, since, error);
    if (rotated < 0)
        return -1;
    /* Had the file just been truncated, the append went to its start. */
    if (same_inode && !found && !is_before(current.st_mtim, since) &&
        mend(ledger->path, &(struct ledger_mark){}, MARK_SUFFICES, &append->lines, error) < 0)
        return -1;
    if (!rotated && append->lines.size == before)
        notes_warn(ledger->notes,
                   "%s is not as an interrupted run left it; if it was rotated, the last lines of "
                   "the old file may be repeated in it",
                   ledger->path);
    return 0;
}

int salvage_header(const struct ledger *ledger, struct error *error)
{
    struct bytes header = ledger->header;
    struct stat file;

    if (fstat(ledger->fd, &file) < 0 || file.st_size > (off_t)header.size)
        return 0;
    return mend(ledger->path, &(struct ledger_mark){}, MARK_SUFFICES, &header, error) < 0 ? -1 : 0;
}
