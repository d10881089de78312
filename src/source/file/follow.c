#include "source/file/follow.h"

#include "base/io.h"
#include "source/file/pipe.h"
#include "source/file/watch.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_HELD = 128,
    LEAST_POLL_MS = 1000,
    /* Polling rests this many times as long as it works. */
    POLL_REST = 20,
    /* Even with no event lost, a daily walk lets the accounts forget deleted files. */
    WALK_MS = 24 * 60 * 60 * 1000,
};

/* A named file is kept open, so that the last lines of one that is rotated away are not lost. Its
 * writer may go on for a while, so it stays open beside its successor. */
struct held {
    int fds[2]; /* the older first; -1 if none */
    char *real;
};

struct follower {
    struct visitor *visitor;
    struct watch watch;
    struct walk walk;
    struct table held;       /* named path: struct held */
    struct table unfinished; /* path: bool, whether the user named it */
    struct table unreadable; /* paths, so that each write to one does not repeat the complaint */
    int64_t revisit_at, walk_at;
    bool starting; /* the first walk has not ended */
};

static void note_unfinished(struct follower *follower, const struct found *found)
{
    if (!follower->visitor->unfinished)
        return;
    *(bool *)table_put(&follower->unfinished, bytes_of(found->path), nullptr) |= found->named;
    follower->revisit_at = MIN(follower->revisit_at, clock_after(QUIET_MS));
}

static bool is_same_file(int fd, const struct stat *status)
{
    struct stat other;

    return fstat(fd, &other) == 0 && other.st_ino == status->st_ino &&
           other.st_dev == status->st_dev;
}

static void hold(struct follower *follower, const struct found *found)
{
    struct held *held = table_find(&follower->held, bytes_of(found->path));
    struct stat status;

    if ((!held && follower->held.count == MOST_HELD) || stat(found->path, &status) < 0 ||
        !S_ISREG(status.st_mode))
        return;
    if (!held) {
        held = table_put(&follower->held, bytes_of(found->path), nullptr);
        held->fds[0] = held->fds[1] = -1;
    }
    if (is_same_file(held->fds[1], &status))
        return;
    io_close(&held->fds[0]);
    free(held->real);
    *held = (struct held){{held->fds[1], open(found->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)},
                          string_copy(found->real)};
}

static int read_held(struct follower *follower, const char *path, struct error *error)
{
    struct held *held = table_find(&follower->held, bytes_of(path));

    for (size_t i = 0; held && i < COUNT_OF(held->fds); i++) {
        const struct found found = {.path = path, .real = held->real, .named = true};
        struct stat status;

        if (held->fds[i] < 0 || fstat(held->fds[i], &status) < 0)
            continue;
        if (visit_open(follower->visitor, &found, held->fds[i], error) < 0)
            return -1;
        note_unfinished(follower, &found);
        /* Or a deleted file would keep its space on the disk. */
        if (status.st_nlink == 0)
            io_close(&held->fds[i]);
    }
    return 0;
}

static int on_file(void *context, const struct found *found, struct error *error)
{
    struct follower *follower = context;

    follower->watch.has_links |= found->linked;
    if (found->named)
        hold(follower, found);
    if (found->linked || table_find(&follower->held, bytes_of(found->path)))
        watch_file(&follower->watch, found->path, found->named);

    const int result = visit_found(follower->visitor, &follower->walk, found, error);
    note_unfinished(follower, found);
    return result;
}

static int on_folder(void *context, const struct found *found, struct error *)
{
    struct follower *follower = context;

    follower->watch.has_links |= found->linked;
    watch_folder(&follower->watch, found->path);
    return 0;
}

static void begin_walk(struct follower *follower)
{
    const struct visitor *visitor = follower->visitor;

    walk_free(&follower->walk);
    follower->walk = (struct walk){.on_file = on_file,
                                   .on_folder = on_folder,
                                   .context = follower,
                                   .notes = visitor->request->notes,
                                   .reported = &follower->unreadable,
                                   .may_vanish = !follower->starting};
}

static int look_at(struct follower *follower, const char *path, bool named, struct error *error)
{
    if (named && read_held(follower, path, error) < 0)
        return -1;
    return walk_path(&follower->walk, path, named, error);
}

/* Pipes are read once, in their turn, and not followed. */
static int look_at_named(struct follower *follower, const char *path, struct error *error)
{
    const bool once = pipe_is_at(path);

    if (once && !follower->starting)
        return 0;
    if (strcmp(path, "-") == 0)
        return visit_stdin(follower->visitor, error);
    if (!once)
        watch_name(&follower->watch, path);
    return look_at(follower, path, true, error);
}

static int look_at_all(struct follower *follower, struct error *error)
{
    struct visitor *visitor = follower->visitor;
    const int64_t began = clock_ms();

    follower->watch.may_be_misled = false;
    begin_walk(follower);
    for (size_t i = 0; i < visitor->request->file_count; i++)
        if (look_at_named(follower, visitor->request->files[i], error) < 0)
            return -1;
    if (follower->starting && visit_check_partitions(visitor, error) < 0)
        return -1;

    const int64_t rest_ms = follower->starting ? 0 : POLL_REST * (clock_ms() - began);
    follower->walk_at = clock_after(MAX(rest_ms, LEAST_POLL_MS));
    follower->starting = false;
    return visit_sweep(visitor, &follower->walk, error);
}

/* Takes over the table. */
static int look_at_each(struct follower *follower, struct table paths, struct error *error)
{
    int result = 0;

    for (struct table_entry *entry = paths.first; entry && result == 0; entry = entry->next) {
        const char *path = (const char *)entry->key.data;

        begin_walk(follower);
        result = *(bool *)table_value(entry) ? look_at_named(follower, path, error)
                                             : look_at(follower, path, false, error);
    }
    table_free(&paths);
    return result;
}

static int look_at_changes(struct follower *follower, struct error *error)
{
    struct table changes = TABLE_OF(bool);

    if (watch_take(&follower->watch, &changes))
        return look_at_each(follower, changes, error);
    table_free(&changes);
    return look_at_all(follower, error);
}

static int revisit(struct follower *follower, struct error *error)
{
    const struct table unfinished = follower->unfinished;

    follower->unfinished = TABLE_OF(bool);
    follower->revisit_at = MS_NEVER;
    return look_at_each(follower, unfinished, error);
}

static int follow_step(struct follower *follower, struct error *error)
{
    struct feed *feed = follower->visitor->feed;
    const bool may_miss = follower->watch.partial || follower->watch.may_be_misled;
    const int64_t walk_at = follower->walk_at + (may_miss ? 0 : WALK_MS);

    if (clock_ms() >= walk_at)
        return look_at_all(follower, error);
    if (clock_ms() >= follower->revisit_at)
        return revisit(follower, error);

    const int news =
        feed_await_news(feed, follower->watch.fd, MIN(walk_at, follower->revisit_at), error);
    return news > 0 ? look_at_changes(follower, error) : news;
}

static void follower_close(struct follower *follower)
{
    for (struct table_entry *entry = follower->held.first; entry; entry = entry->next) {
        struct held *held = table_value(entry);

        io_close(&held->fds[0]);
        io_close(&held->fds[1]);
        free(held->real);
    }
    table_free(&follower->held);
    table_free(&follower->unfinished);
    table_free(&follower->unreadable);
    walk_free(&follower->walk);
    watch_close(&follower->watch);
}

int follow_paths(struct visitor *visitor, struct error *error)
{
    struct follower follower = {.visitor = visitor,
                                .held = TABLE_OF(struct held),
                                .unfinished = TABLE_OF(bool),
                                .revisit_at = MS_NEVER,
                                .starting = true};

    watch_open(&follower.watch);
    int result = look_at_all(&follower, error);
    if (follower.watch.partial)
        notes_log(visitor->request->notes, "inotify cannot tell of every change here; polling");
    while (result == 0)
        result = follow_step(&follower, error);
    follower_close(&follower);
    return result;
}
