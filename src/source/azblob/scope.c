#include "source/azblob/scope.h"

#include <stdlib.h>

int scope_find_first(struct storage *storage, const char *prefix, struct page *page,
                     struct error *error)
{
    int result = storage_list(storage, prefix, nullptr, 1, page, error);

    while (result == 0 && page->count == 0 && page->marker)
        result = storage_list(storage, prefix, page->marker, 1, page, error);
    return result;
}

static bool is_folder(const char *prefix)
{
    return !*prefix || prefix[strlen(prefix) - 1] == '/';
}

static int narrow(struct scope *scope, struct storage *storage, struct page *page,
                  struct error *error)
{
    const char *given = storage->address.prefix;

    if (scope_find_first(storage, given, page, error) < 0)
        return -1;
    scope->one_blob = page->count && page->blobs[0].size && strcmp(page->blobs[0].name, given) == 0;
    if (scope->one_blob || page->count == 0)
        return 0;

    char *folder = string_format("%s/", given);
    const int result = scope_find_first(storage, folder, page, error);
    if (result == 0 && page->count) {
        free(scope->prefix);
        scope->prefix = string_copy(folder);
    }
    free(folder);
    return result;
}

int scope_find(struct scope *scope, struct storage *storage, struct error *error)
{
    struct page page = {};

    *scope = (struct scope){.prefix = string_copy(storage->address.prefix)};

    const int result = is_folder(scope->prefix) ? 0 : narrow(scope, storage, &page, error);
    page_free(&page);
    return result;
}

bool scope_holds(const struct scope *scope, const struct blob *blob)
{
    if (blob->size == 0 || !bytes_start_with(bytes_of(blob->name), bytes_of(scope->prefix)))
        return false;

    const char *rest = blob->name + strlen(scope->prefix);
    if (scope->one_blob)
        return !*rest;
    if (strstr(rest, "/."))
        return false;
    return is_folder(scope->prefix) ? *rest != '.' : *rest == '/' || !strchr(rest, '/');
}
