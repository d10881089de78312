#include "source/file/own.h"

#include "base/memory.h"
#include "source/file/path.h"

#include <stdlib.h>
#include <sys/sysmacros.h>
#include <unistd.h>

void own_files_open(struct own_files *own, const char *const *paths)
{
    *own = (struct own_files){};
    for (; paths && *paths; paths++) {
        char *real = path_resolve(*paths);

        table_put(&own->paths, bytes_of(real), nullptr);
        free(real);
    }
    fstat(STDOUT_FILENO, &own->outputs[0]);
    fstat(STDERR_FILENO, &own->outputs[1]);
}

void own_files_close(struct own_files *own)
{
    table_free(&own->paths);
}

bool own_files_hold(const struct own_files *own, const char *real, const struct statx *status)
{
    const dev_t device = makedev(status->stx_dev_major, status->stx_dev_minor);

    if (!S_ISREG(status->stx_mode))
        return false;
    for (size_t i = 0; i < COUNT_OF(own->outputs); i++)
        if (own->outputs[i].st_ino == status->stx_ino && own->outputs[i].st_dev == device)
            return true;
    return table_find(&own->paths, bytes_of(real));
}
