/* Allocation that cannot fail.
 *
 * Running out of memory ends the process with status 70. That is safe: the commit order already
 * survives being killed at any instruction. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

constexpr size_t KIB = 1024;
constexpr size_t MIB = 1024 * KIB;

/* Passes on what a library allocated, unless that is nullptr. */
[[gnu::returns_nonnull]]
void *memory_check(void *allocated);

/* Zeroed room for `count` items. */
[[gnu::returns_nonnull]]
void *memory_new(size_t count, size_t item_size);
[[gnu::returns_nonnull]]
void *memory_resize(void *items, size_t count, size_t item_size);

/* Returns `items` with room for at least `needed`, growing `*capacity` geometrically. */
[[gnu::returns_nonnull]]
void *memory_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* New C strings, for the caller to free. */
[[gnu::returns_nonnull]]
char *string_copy(const char *text);
[[gnu::format(printf, 1, 2), gnu::returns_nonnull]]
char *string_format(const char *format, ...);

/* Frees a string that held a secret. */
void string_wipe(char *text);

#endif
