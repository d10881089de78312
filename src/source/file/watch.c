#include "source/file/watch.h"

#include "base/memory.h"
#include "source/file/path.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    /* IN_ATTRIB also tells that a file was deleted, or has become readable. */
    CHANGES = IN_CREATE | IN_MODIFY | IN_MOVED_TO | IN_ATTRIB,
    REMOVALS = IN_DELETE | IN_MOVED_FROM,
    MOST_LINKS = 40, /* that Linux follows in one path */
    EVENTS_SIZE = 64 * KIB,
};

/* A target is a table of these: by the name of an entry, or "" for the watched file itself. */
struct change {
    char *path;
    bool named;
    bool leads_on; /* the entry is a link in a named path or in several, or where one leads */
};

void watch_open(struct watch *watch)
{
    *watch = (struct watch){.fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK),
                            .targets = TABLE_OF(struct table)};
    watch->partial = watch->fd < 0;
}

static void target_free(struct table *target)
{
    for (struct table_entry *entry = target->first; entry; entry = entry->next)
        free(((struct change *)table_value(entry))->path);
    table_free(target);
}

void watch_close(struct watch *watch)
{
    for (struct table_entry *entry = watch->targets.first; entry; entry = entry->next)
        target_free(table_value(entry));
    table_free(&watch->targets);
    archive_free(&watch->folders);
    if (watch->fd >= 0)
        close(watch->fd);
}

/* Where other machines write too, which inotify does not see. */
static bool is_shared(const char *path)
{
    static const uint32_t shared[] = {
        NFS_SUPER_MAGIC, CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC, FUSE_SUPER_MAGIC,
        V9FS_MAGIC,      CEPH_SUPER_MAGIC, AFS_FS_MAGIC,     OCFS2_SUPER_MAGIC,
    };
    struct statfs status;

    if (statfs(path, &status) < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if ((uint32_t)status.f_type == shared[i])
            return true;
    return false;
}

/* Returns the descriptor, or -1. Without IN_MASK_ADD, a watch is deaf while it is added again. */
static int add_watch(struct watch *watch, const char *path)
{
    const int descriptor = inotify_add_watch(watch->fd, path, CHANGES | REMOVALS | IN_MASK_ADD);

    if (descriptor > watch->newest) {
        watch->newest = descriptor;
        watch->partial |= is_shared(path);
    }
    return descriptor;
}

/* What has vanished meanwhile needs no watch: its folder has one. */
static int add_watch_if_there(struct watch *watch, const char *path)
{
    const int descriptor = add_watch(watch, path);

    watch->partial |= descriptor < 0 && errno != ENOENT;
    return descriptor;
}

static struct change *add_path(struct watch *watch, int descriptor, const char *entry,
                               const char *path, bool named)
{
    bool added;
    struct table *target =
        table_put(&watch->targets, bytes_at(&descriptor, sizeof descriptor), &added);

    if (added)
        *target = TABLE_OF(struct change);

    struct change *change = table_put(target, bytes_of(entry), nullptr);
    free(change->path);
    change->path = string_copy(path);
    change->named = named;
    return change;
}

static void forget_folder(struct watch *watch, int descriptor)
{
    archive_remove(&watch->folders, archive_find_id(&watch->folders, descriptor));
    archive_tidy(&watch->folders);
}

void watch_folder(struct watch *watch, const char *path)
{
    const int descriptor = add_watch_if_there(watch, path);

    if (descriptor < 0)
        return;
    forget_folder(watch, descriptor);
    archive_put(&watch->folders, bytes_of(path), descriptor, ID_TAKEN_OVER, NO_BYTES);
}

void watch_file(struct watch *watch, const char *path, bool named)
{
    const int descriptor = add_watch_if_there(watch, path);

    if (descriptor >= 0)
        add_path(watch, descriptor, "", path, named);
}

/* The links that a named path goes through. */
struct way {
    const char *named;
    size_t links_left;
};

static void watch_way(struct watch *watch, struct way *way, const char *path);

/* Watches for the entry that the first `size` bytes of the path lead to, if it is the last one or a
 * link, and then for wherever that link leads. */
static void watch_entry(struct watch *watch, struct way *way, const char *path, size_t size,
                        bool is_last)
{
    char *entry = bytes_to_string(bytes_at(path, size)), *folder = path_folder(entry);
    char *target = path_follow_link(entry);

    if (is_last || target) {
        const int descriptor = add_watch(watch, folder);

        if (descriptor >= 0)
            add_path(watch, descriptor, path_name(entry), way->named, true)->leads_on |=
                target || path != way->named;
        watch->partial |= descriptor < 0;
    }
    if (target && way->links_left) {
        way->links_left--;
        watch_way(watch, way, target);
    }
    free(target);
    free(folder);
    free(entry);
}

static void watch_way(struct watch *watch, struct way *way, const char *path)
{
    size_t size = strlen(path);

    while (size > 1 && path[size - 1] == '/')
        size--;
    for (size_t at = 1; at < size; at++)
        if (path[at] == '/' && path[at - 1] != '/')
            watch_entry(watch, way, path, at, false);
    watch_entry(watch, way, path, size, true);
}

void watch_name(struct watch *watch, const char *path)
{
    watch_way(watch, &(struct way){path, MOST_LINKS}, path);
}

static void add_change(struct table *changes, const char *path, bool named)
{
    *(bool *)table_put(changes, bytes_of(path), nullptr) |= named;
}

static void add_entry(struct table *changes, const struct archive *folders, size_t folder,
                      const char *entry)
{
    struct buffer name = {};

    archive_name(folders, folder, &name);

    char *path = path_join(buffer_string(&name), entry);
    add_change(changes, path, false);
    free(path);
    buffer_free(&name);
}

static void take_event(struct watch *watch, const struct inotify_event *event,
                       struct table *changes)
{
    const struct bytes key = bytes_at(&event->wd, sizeof event->wd);
    const char *entry = event->len ? event->name : "";
    const size_t folder = archive_find_id(&watch->folders, event->wd);
    struct table *target = table_find(&watch->targets, key);
    const struct change *change = target ? table_find(target, bytes_of(entry)) : nullptr;

    if (event->mask & (REMOVALS | IN_MOVED_TO) && (folder || change))
        watch->may_be_misled |= watch->has_links;
    if (event->mask & (REMOVALS | IN_MOVED_TO | IN_CREATE) && change)
        watch->may_be_misled |= change->leads_on;
    if (event->mask & REMOVALS)
        return;
    if (change)
        add_change(changes, change->path, change->named);
    if (folder && entry[0] && entry[0] != '.')
        add_entry(changes, &watch->folders, folder, entry);
    if (!(event->mask & IN_IGNORED))
        return;
    forget_folder(watch, event->wd);
    if (target)
        target_free(target);
    table_remove(&watch->targets, key);
}

bool watch_take(struct watch *watch, struct table *changes)
{
    alignas(struct inotify_event) char events[EVENTS_SIZE];
    const ssize_t size = read(watch->fd, events, sizeof events);
    bool complete = true;

    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const struct inotify_event *)(events + at);

        complete &= !(event->mask & IN_Q_OVERFLOW);
        take_event(watch, event, changes);
        at += (ssize_t)(sizeof *event + event->len);
    }
    return complete;
}
