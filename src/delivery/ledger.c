#include "delivery/ledger.h"

#include "base/io.h"
#include "base/memory.h"
#include "decode/charset.h"
#include "delivery/durable.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { GUARD_SIZE = 256 };

/* A larger write takes huge pages for the cache, which a virtual machine may first have to fetch
 * back from its host. */
enum { WRITE_SIZE = 512 * KIB, WRITES_A_FLUSH = 2 };

/* A spreadsheet that saved the file may have added a byte-order mark and CRs. */
void ledger_check_header(const struct ledger *ledger)
{
    const struct bytes wanted = bytes_at(ledger->header.data, ledger->header.size - 1);
    const size_t most = UTF8_MARK.size + ledger->header.size;
    uint8_t *room = memory_new(most, 1);
    const ssize_t got = pread(ledger->fd, room, most, 0);
    struct bytes start = bytes_at(room, (size_t)MAX(got, 0));

    if (bytes_start_with(start, UTF8_MARK))
        start = bytes_after(start, UTF8_MARK.size);
    start.size = MIN(start.size, ledger->header.size);
    if (start.size && start.data[start.size - 1] == '\r')
        start.size--;
    if (!bytes_start_with(ledger->header, start))
        notes_warn(ledger->notes,
                   "%s does not open with the header %.*s, so the new rows may not fit its "
                   "columns; use its -f, or another file",
                   ledger->path, BYTES_SHOWN(wanted));
    free(room);
}

int ledger_open(struct ledger *ledger, struct error *error)
{
    /* Without O_APPEND, a write after another program's truncation would leave a hole. */
    ledger->fd = open(ledger->path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, ledger->mode);
    ledger->length = 0;
    if (ledger->fd < 0)
        return error_system(error, STATUS_OUTPUT, "cannot write %s", ledger->path);
    if (durable_lock(ledger->fd, ledger->path, error) < 0)
        return -1;
    return ledger->syncs ? durable_sync_name(ledger->path, error) : 0;
}

void ledger_close(struct ledger *ledger)
{
    io_close(&ledger->fd);
}

/* A file that was only renamed is kept until another takes its name or SIGHUP comes: creating the
 * new one unasked would race with logrotate, which wants to. */
static bool is_replaced(const struct ledger *ledger, const struct stat *ours)
{
    struct stat named;

    return ours->st_nlink == 0 || (stat(ledger->path, &named) == 0 &&
                                   (named.st_ino != ours->st_ino || named.st_dev != ours->st_dev));
}

static int follow_rotation(struct ledger *ledger, struct stat *file, struct error *error)
{
    if (ledger->fd >= 0 && fstat(ledger->fd, file) == 0 && !is_replaced(ledger, file))
        return 0;
    /* Its last lines may still await their commit. */
    if (ledger->fd >= 0 && ledger->syncs && durable_sync(ledger->fd, ledger->path, error) < 0)
        return -1;
    ledger_close(ledger);
    if (ledger_open(ledger, error) < 0)
        return -1;
    if (fstat(ledger->fd, file) < 0)
        return error_system(error, STATUS_OUTPUT, "cannot examine %s", ledger->path);
    return 0;
}

/* The bytes before `length`; fewer than asked for if the file has shrunk. */
static struct bytes read_guard(int fd, int64_t length, uint8_t room[GUARD_SIZE])
{
    const int64_t size = MIN(length, GUARD_SIZE);
    const ssize_t got = pread(fd, room, (size_t)size, length - size);

    return bytes_at(room, got < 0 ? 0 : (size_t)got);
}

bool ledger_mark_fits(int fd, const struct ledger_mark *mark)
{
    uint8_t room[GUARD_SIZE];
    const struct bytes guard = read_guard(fd, mark->length, room);

    return (int64_t)guard.size == MIN(mark->length, GUARD_SIZE) &&
           bytes_crc(0, guard) == mark->guard;
}

/* What must come before the next line of a file that ends with `tail`. */
static struct bytes find_lead(const struct ledger *ledger, struct bytes tail)
{
    const size_t length = (size_t)ledger->length;

    if (length < ledger->header.size &&
        bytes_equal(tail, bytes_at(ledger->header.data + length - tail.size, tail.size)))
        return bytes_after(ledger->header, length);
    return tail.size && tail.data[tail.size - 1] != '\n' ? BYTES("\n") : NO_BYTES;
}

int ledger_prepare(struct ledger *ledger, struct ledger_mark *mark, struct error *error)
{
    uint8_t room[GUARD_SIZE];
    struct stat file;

    if (follow_rotation(ledger, &file, error) < 0)
        return -1;
    if (file.st_size < ledger->length)
        notes_warn(ledger->notes,
                   "%s was truncated, and lines written between a copy and the truncation are in "
                   "neither file; rotate it by renaming and SIGHUP",
                   ledger->path);
    ledger->length = file.st_size;

    struct bytes guard = read_guard(ledger->fd, ledger->length, room);
    const struct bytes lead = find_lead(ledger, guard);
    if (lead.size) {
        /* The mark must not rest on bytes that a power cut could take. */
        if (ledger_append(ledger, lead, error) < 0 ||
            (ledger->syncs && durable_sync(ledger->fd, ledger->path, error) < 0))
            return -1;
        guard = read_guard(ledger->fd, ledger->length, room);
    }
    *mark = (struct ledger_mark){file.st_ino, ledger->length, bytes_crc(0, guard)};
    return 0;
}

/* A full disk takes part of a write. The piece of a line is ours, and will be written again. */
static int cut_torn_line(const struct ledger *ledger, struct bytes lines)
{
    const off_t end = lseek(ledger->fd, 0, SEEK_CUR);
    struct stat file;

    if (fstat(ledger->fd, &file) < 0 || file.st_size != end || end <= ledger->length ||
        end - ledger->length > (off_t)lines.size)
        return 0;

    const uint8_t *last = memrchr(lines.data, '\n', (size_t)(end - ledger->length));
    return ftruncate(ledger->fd, ledger->length + (last ? last + 1 - lines.data : 0));
}

/* The disk takes the first pieces while the rest are written. */
static int write_for_sync(int fd, struct bytes lines)
{
    for (size_t count = 1; lines.size; count++) {
        const struct bytes piece = bytes_at(lines.data, MIN(lines.size, WRITE_SIZE));

        if (io_write(fd, piece) < 0)
            return -1;
        lines = bytes_after(lines, piece.size);
        if (count % WRITES_A_FLUSH == 0 || !lines.size)
            durable_hasten(fd);
    }
    return 0;
}

int ledger_append(struct ledger *ledger, struct bytes lines, struct error *error)
{
    if ((ledger->syncs ? write_for_sync : io_write)(ledger->fd, lines) == 0) {
        ledger->length += (int64_t)lines.size;
        return 0;
    }
    error_system(error, STATUS_OUTPUT, "cannot write %s", ledger->path);
    return cut_torn_line(ledger, lines) < 0 ? error_advise(error, "its last line is torn") : -1;
}
