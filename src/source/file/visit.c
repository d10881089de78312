#include "source/file/visit.h"

#include "source/file/path.h"
#include "source/file/pipe.h"
#include "source/reader/capture.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

struct file_input {
    struct input input;
    struct visitor *visitor;
    const struct found *found;
    int fd;
    int64_t end;
};

static int examine(int folder_fd, const char *entry, struct statx *status)
{
    return statx(folder_fd, entry, *entry ? 0 : AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME,
                 status);
}

static uint64_t nanoseconds_of(struct statx_timestamp time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

/* The birth time tells a new file from the one whose inode it reuses. The device is left out, as
 * its number may change with every mount. */
static struct edition edition_of(const struct statx *status)
{
    const uint64_t spread = UINT64_C(0x9e3779b97f4a7c15);
    const uint64_t born = status->stx_mask & STATX_BTIME ? nanoseconds_of(status->stx_btime) : 0;

    return (struct edition){(int64_t)(status->stx_ino * spread + born), (int64_t)status->stx_size,
                            (int64_t)nanoseconds_of(status->stx_mtime)};
}

static bool is_there(const char *path, int64_t id)
{
    struct statx status;

    return examine(AT_FDCWD, path, &status) == 0 && edition_of(&status).id == id;
}

/* That of the nearest folder above the absolute path that still exists. */
static dev_t volume_of(const char *real)
{
    char *folder = string_copy(real);
    struct stat status = {};

    for (char *slash; (slash = strrchr(folder, '/')); *slash = '\0') {
        slash[1] = '\0';
        if (stat(folder, &status) == 0)
            break;
    }
    free(folder);
    return status.st_dev;
}

static bool may_be_same(const char *path, const char *before, int64_t id)
{
    struct statx status;
    char *real = path_resolve(before); /* a link that was left there may lead to this file */
    const bool is_another = strcmp(real, before) == 0 && examine(AT_FDCWD, before, &status) == 0 &&
                            edition_of(&status).id == id && status.stx_nlink <= 1;

    free(real);
    return !is_another && volume_of(path) == volume_of(before);
}

int visitor_open(struct visitor *visitor, const struct request *request, struct feed *feed,
                 struct slab_pool *pool, struct error *error)
{
    static const struct witness witness = {is_there, may_be_same};

    *visitor = (struct visitor){.request = request, .feed = feed, .pool = pool};
    visitor->reader = reader_new(request, feed, pool);
    own_files_open(&visitor->own, request->own_files);

    const int result = accounts_open(&visitor->accounts, request, feed, &witness, error);
    visitor->expects_finished = !accounts_are_empty(&visitor->accounts);
    return result;
}

void visitor_close(struct visitor *visitor)
{
    for (size_t i = 0; i < PARKED_READERS; i++) {
        buffer_free(&visitor->parked[i].name);
        reader_free(visitor->parked[i].reader);
    }
    reader_free(visitor->reader);
    own_files_close(&visitor->own);
    accounts_close(&visitor->accounts);
}

int visit_check_partitions(const struct visitor *visitor, struct error *error)
{
    if (visitor->request->window.range_count && visitor->met_plain_name &&
        !visitor->met_partition && accounts_are_empty(&visitor->accounts))
        return error_set(error, STATUS_USAGE,
                         "-p matches nothing: no file is named for a partition, as those of "
                         "Capture and IoT Hub are; leave it out");
    return 0;
}

int visit_sweep(struct visitor *visitor, const struct walk *walk, struct error *error)
{
    visitor->expects_finished = !accounts_are_empty(&visitor->accounts);
    return walk->incomplete ? 0 : accounts_sweep(&visitor->accounts, error);
}

static int read_file(struct input *input, int64_t at, size_t room, struct buffer *out,
                     struct error *error)
{
    const struct file_input *file = (struct file_input *)input;
    const struct visitor *visitor = file->visitor;

    if (at >= file->end)
        return 0;
    room = MIN(room, (size_t)(file->end - at));

    const ssize_t got = pread(file->fd, buffer_reserve(out, room), room, at);
    if (got < 0)
        return error_system(error, STATUS_NO_SOURCE, "cannot read %s", file->found->path);
    out->size += (size_t)got;
    feed_set_progress(visitor->feed, visitor->done + at + got, visitor->total);
    return got > 0;
}

static struct subject subject_of(const struct found *found)
{
    struct subject subject = {.name = bytes_of(found->path)};

    subject.partition = capture_name_parse(subject.name).partition;
    if (subject.partition == NO_PARTITION)
        subject.partition = capture_name_parse(bytes_of(found->real)).partition;
    return subject;
}

/* A reader that stands at the subject's place. Only a file that is seen to grow gets its own. */
static struct reader *reader_for(struct visitor *visitor, const struct subject *subject,
                                 const struct account *account, bool continues)
{
    const struct bytes name = accounts_name(&visitor->accounts);
    struct parked *parked = visitor->parked;
    size_t at = 0;

    while (at < PARKED_READERS - 1 && !bytes_equal(buffer_view(&parked[at].name), name))
        at++;

    const bool is_parked = account && bytes_equal(buffer_view(&parked[at].name), name);
    if (!is_parked && !(continues && visitor->request->follow)) {
        reader_start(visitor->reader, subject);
        return visitor->reader;
    }

    struct parked used = parked[at];
    if (!used.reader)
        used.reader = reader_new(visitor->request, visitor->feed, visitor->pool);
    used.name.size = 0;
    buffer_add(&used.name, name);
    memmove(parked + 1, parked, at * sizeof *parked);
    parked[0] = used;
    if (is_parked && continues && !account->reported)
        reader_continue(used.reader, subject);
    else
        reader_start(used.reader, subject);
    return used.reader;
}

/* Finds the place after the last message. Damage ends the count, and is left in `error`. */
static int count_messages(struct file_input *file, struct subject subject, enum ending ending,
                          struct place *end, struct error *error)
{
    struct reader *reader = file->visitor->reader;

    *end = *subject.place;
    subject.place = end;
    subject.counting = true;
    reader_start(reader, &subject);
    return reader_read(reader, &file->input, error) < 0 ? -1 : reader_end(reader, ending, error);
}

static int add_status(struct file_input *file, const struct subject *subject, struct error *error)
{
    struct place end;

    if (count_messages(file, *subject, ENDING_FINAL, &end, error) < 0) {
        if (error->status != STATUS_BAD_DATA)
            return -1;
        notes_fail(file->visitor->request->notes, error);
    }
    return accounts_add_status(&file->visitor->accounts, subject, place_next(subject->place),
                               place_next(&end), error);
}

static int skip_to_tail(struct file_input *file, const struct subject *subject, enum ending ending,
                        struct error *error)
{
    struct place end;

    if (count_messages(file, *subject, ending, &end, error) < 0 && error->status != STATUS_BAD_DATA)
        return -1;
    subject->place->wanted = MAX(place_next(&end) - file->visitor->request->tail, 0);
    subject->place->fingerprint = end.fingerprint;
    return 0;
}

static int read_regular(struct file_input *file, struct subject subject, struct edition edition,
                        struct error *error)
{
    struct visitor *visitor = file->visitor;
    const struct request *request = visitor->request;
    const enum ending ending = accounts_ending(&visitor->accounts, edition.version);
    const bool unsettled = visitor->accounts.unsettled;
    struct account *account = nullptr;
    struct place place = {};
    bool continues = false;

    subject.place = &place;
    if (accounts_are_kept(&visitor->accounts)) {
        account = accounts_claim(&visitor->accounts, bytes_of(file->found->real), edition,
                                 &file->input, &continues, error);
        if (!account)
            return -1;
        subject.place = &account->place;
        subject.stream = accounts_stream(&visitor->accounts);
    }
    if (request->status)
        return add_status(file, &subject, error);
    if (unsettled && continues)
        return 0;
    if (unsettled && request->tail != NO_TAIL) {
        if (skip_to_tail(file, &subject, ending, error) < 0)
            return -1;
        if (account)
            return accounts_record(&visitor->accounts, error);
    }
    subject.counting = unsettled && request->window.from.kind == BOUND_LATEST;

    const int result = accounts_read(&visitor->accounts, account,
                                     reader_for(visitor, &subject, account, continues),
                                     &file->input, ending, error);
    visitor->unfinished = account && !account_is_current(account, edition);
    return result;
}

static int read_once(struct visitor *visitor, int fd, const char *name, struct error *error)
{
    struct place place = {};

    reader_start(
        visitor->reader,
        &(struct subject){.name = bytes_of(name), .partition = NO_PARTITION, .place = &place});
    return pipe_read(fd, name, visitor->reader, visitor->feed, error);
}

/* One bad file does not end the run. */
static int tolerate(const struct visitor *visitor, int result, const struct error *error)
{
    if (result == 0 || (error->status != STATUS_BAD_DATA && error->status != STATUS_NO_SOURCE))
        return result;
    notes_fail(visitor->request->notes, error);
    return 0;
}

int visit_stdin(struct visitor *visitor, struct error *error)
{
    return tolerate(visitor, read_once(visitor, STDIN_FILENO, "-", error), error);
}

static void pass_over(struct visitor *visitor, const struct statx *status)
{
    visitor->done += (int64_t)status->stx_size;
    feed_set_progress(visitor->feed, visitor->done, visitor->total);
}

static bool needs_reading(struct visitor *visitor, const struct found *found,
                          const struct statx *status)
{
    const struct edition edition = edition_of(status);

    if (own_files_hold(&visitor->own, found->real, status))
        return false;
    return visitor->request->status ||
           !account_is_current(accounts_find(&visitor->accounts, bytes_of(found->real), edition),
                               edition);
}

static int read_open(struct visitor *visitor, const struct found *found, int fd,
                     const struct statx *status, struct error *error)
{
    const struct subject subject = subject_of(found);
    struct file_input file = {{read_file}, visitor, found, fd, (int64_t)status->stx_size};

    if (!S_ISREG(status->stx_mode))
        return found->named ? read_once(visitor, fd, found->path, error) : 0;
    if (!needs_reading(visitor, found, status))
        return 0;
    visitor->met_plain_name |= subject.partition == NO_PARTITION;
    visitor->met_partition |= subject.partition != NO_PARTITION;
    if (!window_has_partition(&visitor->request->window, subject.partition))
        return 0;
    /* The files of /proc and the like claim to be empty. */
    if (file.end == 0 && !accounts_are_kept(&visitor->accounts))
        file.end = INT64_MAX;
    return read_regular(&file, subject, edition_of(status), error);
}

int visit_open(struct visitor *visitor, const struct found *found, int fd, struct error *error)
{
    struct statx status;

    visitor->unfinished = false;
    if (examine(fd, "", &status) < 0)
        return tolerate(
            visitor, error_system(error, STATUS_NO_SOURCE, "cannot read %s", found->path), error);

    const int result = read_open(visitor, found, fd, &status, error);
    pass_over(visitor, &status);
    return tolerate(visitor, result, error);
}

int visit_found(struct visitor *visitor, struct walk *walk, const struct found *found,
                struct error *error)
{
    struct statx status;

    visitor->unfinished = false;
    if (feed_state(visitor->feed) != FEED_OPEN)
        return error_cancelled(error);
    /* A finished file costs one system call. */
    if (visitor->expects_finished && examine(found->folder_fd, found->entry, &status) == 0 &&
        !needs_reading(visitor, found, &status)) {
        pass_over(visitor, &status);
        return 0;
    }

    /* Or opening a FIFO would wait for its writer, deaf to signals. */
    const int fd =
        openat(found->folder_fd, found->entry, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0) {
        walk_fail(walk, found);
        return 0;
    }

    const int result = visit_open(visitor, found, fd, error);
    close(fd);
    return result;
}
