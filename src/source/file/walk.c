#include "source/file/walk.h"

#include "base/arena.h"
#include "source/file/path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct entry {
    const char *name;
    unsigned char type; /* DT_ */
};

struct listing {
    struct entry *entries;
    size_t count, capacity;
    struct arena names;
};

/* A folder that was entered. That also tells of those below it, so most are forgotten on leaving.
 */
struct stay {
    dev_t device;
    bool is_done;
    const char *at; /* until then, the entries before this one have been walked */
};

static int enter(struct walk *walk, struct found found, unsigned char type, struct error *error);

void walk_free(struct walk *walk)
{
    table_free(&walk->folders);
    free(walk->folder);
    free(walk->real_folder);
}

void walk_fail(struct walk *walk, const struct found *found)
{
    const bool vanished = errno == ENOENT && (!found->named || walk->may_vanish);
    struct error error;
    bool is_new = true;

    if (vanished)
        return;
    walk->incomplete = true;
    error_system(&error, STATUS_NO_SOURCE, "cannot read %s", found->path);
    if (walk->reported)
        table_put(walk->reported, bytes_of(found->path), &is_new);
    if (walk->notes && is_new)
        notes_fail(walk->notes, &error);
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct entry *)a)->name, ((const struct entry *)b)->name);
}

static int list_folder(DIR *folder, struct listing *listing)
{
    const struct dirent *entry;

    for (errno = 0; (entry = readdir(folder)); errno = 0) {
        if (entry->d_name[0] == '.')
            continue;

        const struct bytes name = bytes_at(entry->d_name, strlen(entry->d_name) + 1);
        listing->entries = memory_grow(listing->entries, &listing->capacity, listing->count + 1,
                                       sizeof *listing->entries);
        listing->entries[listing->count++] =
            (struct entry){(const char *)arena_copy(&listing->names, name).data, entry->d_type};
    }
    if (errno)
        return -1;
    if (listing->count)
        qsort(listing->entries, listing->count, sizeof *listing->entries, compare_entries);
    return 0;
}

static int walk_entries(struct walk *walk, const struct found *found, DIR *folder,
                        struct stay *stay, struct error *error)
{
    struct listing listing = {};
    const bool is_listed = list_folder(folder, &listing) == 0;
    int result = 0;

    if (!is_listed) {
        walk_fail(walk, found);
        listing.count = 0;
    }
    for (size_t i = 0; i < listing.count && result == 0; i++) {
        const struct entry *entry = &listing.entries[i];
        char *path = path_join(found->path, entry->name);
        char *real = path_join(found->real, entry->name);
        const struct found inner = {dirfd(folder), entry->name, path, real, false, false};

        stay->at = entry->name;
        result = enter(walk, inner, entry->type, error);
        free(path);
        free(real);
    }
    stay->is_done = is_listed;
    free(listing.entries);
    arena_free(&listing.names);
    return result;
}

enum standing { STANDING_UNKNOWN, STANDING_NEXT, STANDING_ENTERED };

/* A mount may be missing from its folder's listing, so nothing is inferred across one. */
static enum standing standing_of(const struct walk *walk, struct bytes folder, dev_t device)
{
    struct bytes below = NO_BYTES;
    const struct stay *stay;

    while (!(stay = table_find(&walk->folders, folder))) {
        const uint8_t *slash = memrchr(folder.data, '/', folder.size);

        if (!slash || folder.size == 1 || slash[1] == '.')
            return STANDING_UNKNOWN;
        below = bytes_between(slash + 1, bytes_end(folder));
        folder = bytes_between(folder.data, MAX(slash, folder.data + 1));
    }
    if (below.data && stay->device != device)
        return STANDING_UNKNOWN;

    const int order = below.data && !stay->is_done ? bytes_compare(below, bytes_of(stay->at)) : -1;
    return order < 0 ? STANDING_ENTERED : order == 0 ? STANDING_NEXT : STANDING_UNKNOWN;
}

static DIR *open_folder(const struct found *found, struct stat *status)
{
    const int fd = openat(found->folder_fd, found->entry, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 || fstat(fd, status) < 0 ? nullptr : fdopendir(fd);

    if (!folder && fd >= 0)
        close(fd);
    return folder;
}

static int stay_in(struct walk *walk, const struct found *found, DIR *folder, struct stay *stay,
                   struct error *error)
{
    if (!folder) {
        walk_fail(walk, found);
        return 0;
    }
    /* Told first, so that a watch sees whatever the listing misses. */
    if (walk->on_folder && walk->on_folder(walk->context, found, error) < 0)
        return -1;
    return walk_entries(walk, found, folder, stay, error);
}

static int walk_folder(struct walk *walk, const struct found *found, struct error *error)
{
    const struct bytes real = bytes_at(found->real, strlen(found->real));
    struct stat status = {};
    DIR *folder = open_folder(found, &status);
    const enum standing standing = standing_of(walk, real, status.st_dev);
    int result = 0;

    if (standing != STANDING_ENTERED) {
        walk->folders.value_size = sizeof(struct stay);

        struct stay *stay = table_put(&walk->folders, real, nullptr);
        *stay = (struct stay){.device = status.st_dev, .at = ""};
        result = stay_in(walk, found, folder, stay, error);
        if (stay->is_done && standing == STANDING_NEXT)
            table_remove(&walk->folders, real);
    }
    if (folder)
        closedir(folder);
    return result;
}

/* DT_UNKNOWN if it cannot be told. */
static unsigned char type_of(const struct found *found, int flags)
{
    struct stat status;

    if (fstatat(found->folder_fd, found->entry, &status, flags) < 0)
        return DT_UNKNOWN;
    return (unsigned char)IFTODT(status.st_mode);
}

static int enter(struct walk *walk, struct found found, unsigned char type, struct error *error)
{
    char *target = nullptr;
    int result = 0;

    if (type == DT_UNKNOWN)
        type = type_of(&found, AT_SYMLINK_NOFOLLOW);
    if (type == DT_LNK) {
        found.real = target = path_resolve(found.path);
        found.linked = true;
        type = type_of(&found, 0);
    }
    if (type == DT_UNKNOWN && (errno != ELOOP || found.named))
        walk_fail(walk, &found);
    else if (type == DT_DIR)
        result = walk_folder(walk, &found, error);
    else if (type == DT_REG || found.named)
        result = walk->on_file(walk->context, &found, error);
    free(target);
    return result;
}

static char *resolve(struct walk *walk, const char *path)
{
    const char *name = path_name(path);

    if (name[0] == '\0' || name[0] == '.')
        return path_resolve(path);

    char *folder = path_folder(path);
    if (!walk->folder || strcmp(folder, walk->folder) != 0) {
        free(walk->real_folder);
        walk->real_folder = path_resolve(folder);
    }
    free(walk->folder);
    walk->folder = folder;
    return path_join(walk->real_folder, name);
}

int walk_path(struct walk *walk, const char *path, bool named, struct error *error)
{
    char *real = resolve(walk, path);
    const struct found found = {AT_FDCWD, path, path, real, named, false};
    const int result = enter(walk, found, DT_UNKNOWN, error);

    free(real);
    return result;
}
