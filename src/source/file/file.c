#include "source/file/file.h"

#include "source/file/follow.h"
#include "source/file/path.h"
#include "source/file/pipe.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

struct files {
    struct source source;
    const struct request *request;
    struct slab_pool *pool;
    bool only_pipes;
};

struct tour {
    struct visitor *visitor;
    struct walk walk;
};

static int check_pipe_options(const struct request *request, struct error *error)
{
    const char *option = nullptr;

    if (request->status)
        option = "--status";
    else if (request->tail != NO_TAIL)
        option = "--tail";
    else if (request->window.from.kind == BOUND_LATEST)
        option = "--from latest";
    if (request->window.range_count)
        return error_set(error, STATUS_USAGE,
                         "-p goes by the names of files, which stdin or a pipe lacks; name them");
    if (!option)
        return 0;
    return error_set(error, STATUS_USAGE,
                     "%s needs the end of the input, which stdin or a pipe does not tell; name the "
                     "file",
                     option);
}

static bool is_own(const struct request *request, const char *path)
{
    struct own_files own;
    struct statx status;

    if (statx(AT_FDCWD, path, 0, STATX_BASIC_STATS, &status) < 0)
        return false;
    own_files_open(&own, request->own_files);

    char *real = path_resolve(path);
    const bool held = own_files_hold(&own, real, &status);
    free(real);
    own_files_close(&own);
    return held;
}

/* Stdin is read until it ends, which it never would if it were also written. */
static int check_stdin(const struct request *request, struct error *error)
{
    for (size_t i = 0; i < request->file_count; i++)
        if (strcmp(request->files[i], "-") == 0 && is_own(request, "/dev/stdin"))
            return error_set(error, STATUS_USAGE,
                             "stdin is both read and written; write to another file");
    return 0;
}

/* Of several paths, one that is wrong spoils only itself. With one, nothing is worth starting. */
static int check_only_path(const struct request *request, struct error *error)
{
    const char *path = request->files[0];

    if (access(path, F_OK) < 0)
        return error_system(error, STATUS_NO_SOURCE, "cannot read %s", path);
    if (is_own(request, path))
        return error_set(error, STATUS_USAGE, "%s is both read and written; write to another file",
                         path);
    return 0;
}

static struct source *files_open(const struct request *request, struct error *error)
{
    size_t pipes = 0;

    for (size_t i = 0; i < request->file_count; i++)
        pipes += pipe_is_at(request->files[i]);
    if (pipes ? check_pipe_options(request, error) || check_stdin(request, error)
              : request->file_count == 1 && check_only_path(request, error))
        return nullptr;

    struct files *files = memory_new(1, sizeof *files);
    files->source.shape = pipes ? SHAPE_STREAM : SHAPE_FILES;
    files->source.identity = string_copy("file");
    files->request = request;
    files->pool = slab_pool_new();
    files->only_pipes = pipes == request->file_count;
    return &files->source;
}

static void files_free(struct source *source)
{
    struct files *files = (struct files *)source;

    slab_pool_free(files->pool);
    free(source->identity);
    free(files);
}

static int add_size(void *context, const struct found *found, struct error *error)
{
    struct visitor *visitor = context;
    struct stat status;

    if (fstatat(found->folder_fd, found->entry, &status, 0) == 0)
        visitor->total += status.st_size;
    return feed_state(visitor->feed) == FEED_OPEN ? 0 : error_cancelled(error);
}

static int visit(void *context, const struct found *found, struct error *error)
{
    struct tour *tour = context;

    return visit_found(tour->visitor, &tour->walk, found, error);
}

static int walk_all(struct visitor *visitor, struct walk *walk, struct error *error)
{
    const struct request *request = visitor->request;
    int result = 0;

    for (size_t i = 0; i < request->file_count && result == 0; i++)
        result = strcmp(request->files[i], "-") == 0
                     ? visit_stdin(visitor, error)
                     : walk_path(walk, request->files[i], true, error);
    walk_free(walk);
    return result;
}

/* Every file gets its start before any is read, so a run that stops early has fixed them all. */
static int settle_paths(struct visitor *visitor, struct error *error)
{
    struct tour tour = {visitor, {.on_file = visit, .context = &tour}};

    if (walk_all(visitor, &tour.walk, error) < 0 || visit_check_partitions(visitor, error) < 0)
        return -1;
    visitor->done = 0;
    return accounts_settle(&visitor->accounts, error);
}

static int read_paths(const struct files *files, struct visitor *visitor, struct error *error)
{
    const struct request *request = files->request;
    struct walk sizing = {.on_file = add_size, .context = visitor};
    struct tour tour = {visitor, {.on_file = visit, .context = &tour, .notes = request->notes}};

    if (request->shows_progress && files->source.shape == SHAPE_FILES &&
        walk_all(visitor, &sizing, error) < 0)
        return -1;
    if (walk_all(visitor, &tour.walk, error) < 0 || visit_check_partitions(visitor, error) < 0)
        return -1;
    return visit_sweep(visitor, &tour.walk, error);
}

static int files_run(struct source *source, struct feed *feed, struct error *error)
{
    const struct files *files = (struct files *)source;
    const struct request *request = files->request;
    struct visitor visitor;
    int result = visitor_open(&visitor, request, feed, files->pool, error);

    if (result == 0 && visitor.accounts.unsettled && accounts_are_kept(&visitor.accounts))
        result = settle_paths(&visitor, error);
    if (result == 0)
        result = request->follow && !request->status && !files->only_pipes
                     ? follow_paths(&visitor, error)
                     : read_paths(files, &visitor, error);
    visitor_close(&visitor);
    return result;
}

const struct source_type file_source = {
    .usage = "FILE, DIR or -",
    .summary = "Avro containers, Capture and IoT Hub files, JSON or text lines; gzip or zstd too",
    .settings = (const struct setting[]){{}},
    .open = files_open,
    .run = files_run,
    .status = files_run,
    .free = files_free,
};
