#include "source/file/path.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

char *path_join(const char *folder, const char *name)
{
    const size_t folder_size = strlen(folder), name_size = strlen(name) + 1;
    char *path = memory_resize(nullptr, folder_size + 1 + name_size, 1);
    char *end = mempcpy(path, folder, folder_size);

    if (folder_size && end[-1] != '/')
        *end++ = '/';
    memcpy(end, name, name_size);
    return path;
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

char *path_folder(const char *path)
{
    const size_t size = (size_t)(path_name(path) - path);

    return size ? bytes_to_string(bytes_at(path, size)) : string_copy(".");
}

char *path_follow_link(const char *path)
{
    char text[PATH_MAX] = {};

    if (readlink(path, text, sizeof text - 1) < 0)
        return nullptr;
    return string_format("%.*s%s", text[0] == '/' ? 0 : (int)(path_name(path) - path), path, text);
}

char *path_resolve(const char *path)
{
    char *real = realpath(path, nullptr);

    if (real)
        return real;

    char *folder = path_folder(path);
    char *real_folder = realpath(folder, nullptr);
    real = path_join(real_folder ? real_folder : folder, path_name(path));
    free(real_folder);
    free(folder);
    return real;
}
