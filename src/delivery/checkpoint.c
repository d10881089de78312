#include "delivery/checkpoint.h"

#include "base/io.h"
#include "delivery/durable.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LARGEST_FILE = 1024 * MIB,
    SMALL_DOCUMENT = 256 * KIB, /* kept within FOLD_MS of the truth, for people who read it */
    FOLD_MS = 1000,
    LONG_JOURNAL = 4 * MIB,
    /* The journal's positions are in memory too. Many are folded at this part of the document. */
    MANY_POSITIONS = 4096,
    PART_OF_DOCUMENT = 8,
};

void checkpoint_init(struct checkpoint *checkpoint, const char *path)
{
    static const char *const endings[PART_COUNT] = {
        [PART_DOCUMENT] = "",
        [PART_JOURNAL] = ".journal",
        [PART_PENDING_EVEN] = ".pending0",
        [PART_PENDING_ODD] = ".pending1",
        [PART_NEW] = ".new",
        [PART_LOCK] = ".lock",
    };
    char *real = realpath(path, nullptr); /* renaming onto a link would replace the link */

    *checkpoint = (struct checkpoint){.lock_fd = -1, .journal_fd = -1, .folded_at = clock_ms()};
    for (enum checkpoint_part part = 0; part < PART_COUNT; part++)
        checkpoint->paths[part] = string_format("%s%s", real ? real : path, endings[part]);
    checkpoint->document = (struct document){.path = checkpoint->paths[PART_DOCUMENT], .fd = -1};
    bookmark_init_change(&checkpoint->state.bookmark);
    free(real);
}

void checkpoint_free(struct checkpoint *checkpoint)
{
    for (enum checkpoint_part part = 0; part < PART_COUNT; part++)
        free(checkpoint->paths[part]);
    io_close(&checkpoint->document.fd);
    io_close(&checkpoint->journal_fd);
    io_close(&checkpoint->lock_fd);
    bookmark_free(&checkpoint->state.bookmark);
    buffer_free(&checkpoint->text);
}

static bool is_absent(const char *path)
{
    return access(path, F_OK) < 0 && errno == ENOENT;
}

static int read_journal(const char *path, struct buffer *out, struct error *error)
{
    if (is_absent(path) || io_read_file(path, LARGEST_FILE, STATUS_OUTPUT, out, error) == 0)
        return 0;
    /* The run that owns it may have just removed it. */
    return is_absent(path) ? 0 : -1;
}

/* It stays open, so that the next one can be made from it even if someone deletes it. */
static int open_document(struct checkpoint *checkpoint, struct error *error)
{
    struct document *document = &checkpoint->document;
    struct stat file;

    io_close(&document->fd);
    document->fd = open(document->path, O_RDONLY | O_CLOEXEC);
    if (document->fd < 0 || fstat(document->fd, &file) < 0)
        return error_system(error, STATUS_OUTPUT, "cannot read %s", document->path);
    checkpoint->exists = true;
    checkpoint->document_size = (size_t)file.st_size;
    return 0;
}

static int replay_journal(struct checkpoint *checkpoint, struct bytes rest, struct error *error)
{
    for (size_t number = 1; rest.size; number++) {
        const struct bytes line = bytes_split(&rest, '\n');

        /* A crash leaves the last line unfinished, and a power cut may leave a hole in it. */
        if (!rest.data || (rest.size == 0 && memchr(line.data, '\0', line.size)))
            break;
        if (!state_replay(&checkpoint->state, line))
            return error_set(error, STATUS_CHECKPOINT,
                             "line %zu of %s is damaged or belongs to another checkpoint; delete "
                             "that file to go on from an earlier position",
                             number, checkpoint->paths[PART_JOURNAL]);
    }
    return 0;
}

int checkpoint_read(struct checkpoint *checkpoint, const char *source, struct position_taker taker,
                    struct error *error)
{
    struct buffer journal = {};
    int result = 0;

    checkpoint->document.source = source;
    if (is_absent(checkpoint->document.path))
        return 0;
    /* The journal comes first: should a run fold meanwhile, the newer document covers it. */
    if (read_journal(checkpoint->paths[PART_JOURNAL], &journal, error) < 0 ||
        open_document(checkpoint, error) < 0 ||
        document_read(&checkpoint->document, &checkpoint->state, taker, error) < 0 ||
        replay_journal(checkpoint, buffer_view(&journal), error) < 0)
        result = -1;
    bookmark_show(&checkpoint->state.bookmark, taker);
    checkpoint->journal_size = journal.size;
    buffer_free(&journal);
    return result;
}

/* Returns whether there was any. */
static bool remove_companions(const struct checkpoint *checkpoint)
{
    bool found = false;

    for (enum checkpoint_part part = PART_JOURNAL; part <= PART_PENDING_ODD; part++)
        found |= unlink(checkpoint->paths[part]) == 0;
    return found;
}

int checkpoint_open(struct checkpoint *checkpoint, const char *source, struct position_taker taker,
                    struct error *error)
{
    const char *path = checkpoint->paths[PART_DOCUMENT];

    /* The document is replaced, so its own lock would not last; this file is never deleted. */
    checkpoint->lock_fd =
        open(checkpoint->paths[PART_LOCK], O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, MODE_PRIVATE);
    if (checkpoint->lock_fd < 0)
        return error_system(error, STATUS_OUTPUT, "cannot create %s", checkpoint->paths[PART_LOCK]);
    if (durable_lock(checkpoint->lock_fd, path, error) < 0 ||
        checkpoint_read(checkpoint, source, taker, error) < 0)
        return -1;
    /* Whoever deleted the document meant to start again. */
    if (!checkpoint->exists)
        return remove_companions(checkpoint) ? durable_sync_name(path, error) : 0;
    /* A killed run may have left its last commit unsynced, or a torn line to append to. */
    return checkpoint->journal_size ? checkpoint_fold(checkpoint, error) : 0;
}

int checkpoint_reset(struct checkpoint *checkpoint, const struct bookmark *first,
                     struct error *error)
{
    io_close(&checkpoint->document.fd);
    bookmark_free(&checkpoint->state.bookmark);
    bookmark_merge(&checkpoint->state.bookmark, first);
    return checkpoint->exists ? checkpoint_fold(checkpoint, error) : 0;
}

static int fill_document(const void *context, int fd, struct error *error)
{
    const struct checkpoint *checkpoint = context;

    if (document_write(&checkpoint->document, &checkpoint->state, fd, error) < 0)
        return -1;
    return durable_sync(fd, checkpoint->document.path, error);
}

int checkpoint_fold(struct checkpoint *checkpoint, struct error *error)
{
    const char *journal = checkpoint->paths[PART_JOURNAL];

    state_expire(&checkpoint->state, time_now());
    if (durable_replace(checkpoint->document.path, checkpoint->paths[PART_NEW], fill_document,
                        checkpoint, error) < 0 ||
        open_document(checkpoint, error) < 0)
        return -1;
    bookmark_drop_positions(&checkpoint->state.bookmark);
    /* Not truncated: a power cut could then mix new lines with the old blocks. If it undoes the
     * removal, the commit numbers show that the lines are old. */
    io_close(&checkpoint->journal_fd);
    if (unlink(journal) < 0 && errno != ENOENT)
        return error_system(error, STATUS_OUTPUT, "cannot remove %s", journal);
    checkpoint->journal_size = 0;
    checkpoint->folded_at = clock_ms();
    return 0;
}

int64_t checkpoint_fold_due(const struct checkpoint *checkpoint)
{
    const size_t longest = checkpoint->state.bookmark.positions.count > MANY_POSITIONS
                               ? checkpoint->document_size / PART_OF_DOCUMENT
                               : MAX(checkpoint->document_size, LONG_JOURNAL);

    if (checkpoint->journal_size > longest)
        return 0;
    if (checkpoint->journal_size && checkpoint->document_size <= SMALL_DOCUMENT)
        return checkpoint->folded_at + FOLD_MS;
    return MS_NEVER;
}

static int append_commit(struct checkpoint *checkpoint, struct error *error)
{
    const char *path = checkpoint->paths[PART_JOURNAL];
    const struct bytes line = buffer_view(&checkpoint->text);

    if (checkpoint->journal_fd < 0)
        checkpoint->journal_fd = durable_open(path, O_APPEND, error);
    if (checkpoint->journal_fd < 0)
        return -1;
    checkpoint->journal_size += line.size;
    return durable_write(checkpoint->journal_fd, path, line, error);
}

int checkpoint_commit(struct checkpoint *checkpoint, const struct bookmark *change,
                      struct bytes confirmed, struct error *error)
{
    if (bookmark_is_empty(change) && !confirmed.size)
        return 0;
    checkpoint->text.size = 0;
    state_write_commit(checkpoint->state.commits + 1, change, confirmed, &checkpoint->text);
    buffer_add_byte(&checkpoint->text, '\n');
    state_apply(&checkpoint->state, change, confirmed);
    return checkpoint->exists ? append_commit(checkpoint, error)
                              : checkpoint_fold(checkpoint, error);
}

int checkpoint_close(struct checkpoint *checkpoint, struct error *error)
{
    if ((checkpoint->journal_size || !checkpoint->exists) && checkpoint_fold(checkpoint, error) < 0)
        return -1;
    remove_companions(checkpoint);
    return 0;
}
