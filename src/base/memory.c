#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

void *memory_check(void *allocated)
{
    if (allocated)
        return allocated;
    fputs("brokercat: out of memory\n", stderr);
    _exit(EX_SOFTWARE);
}

void *memory_new(size_t count, size_t item_size)
{
    return memory_check(calloc(MAX(count, 1), item_size));
}

void *memory_resize(void *items, size_t count, size_t item_size)
{
    return memory_check(reallocarray(items, MAX(count, 1), item_size));
}

void *memory_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (items && needed <= *capacity)
        return items;
    *capacity = MAX(MAX(needed, 8), *capacity * 2);
    return memory_resize(items, *capacity, item_size);
}

char *string_copy(const char *text)
{
    return memory_check(strdup(text));
}

char *string_format(const char *format, ...)
{
    char *text = nullptr;
    va_list arguments;

    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return memory_check(length < 0 ? nullptr : text);
}

void string_wipe(char *text)
{
    if (text)
        explicit_bzero(text, strlen(text));
    free(text);
}
