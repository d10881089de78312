/* A borrowed view of bytes. `data == nullptr` means absent, which differs from empty. */
#ifndef BASE_BYTES_H
#define BASE_BYTES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct bytes {
    const uint8_t *data;
    size_t size;
};

/* Vector code may read this far past the end of a "padded" view, whatever lies there. Every view
 * into a buffer, an arena or a batch is padded; a literal or an argument is not. */
enum { BYTES_PADDING = 64 };

#define BYTES(literal) ((struct bytes){(const uint8_t *)("" literal), sizeof(literal) - 1})
#define NO_BYTES ((struct bytes){nullptr, 0})

/* The arguments for "%.*s", cut to a length that suits a message. */
#define BYTES_SHOWN(view)                                                                          \
    (int)((view).size < 200 ? (view).size : 200), (view).data ? (const char *)(view).data : ""

static inline struct bytes bytes_at(const void *data, size_t size)
{
    return (struct bytes){data, size};
}

static inline struct bytes bytes_between(const uint8_t *start, const uint8_t *end)
{
    return (struct bytes){start, (size_t)(end - start)};
}

/* nullptr gives NO_BYTES. */
static inline struct bytes bytes_of(const char *text)
{
    return text ? bytes_at(text, strlen(text)) : NO_BYTES;
}

static inline const uint8_t *bytes_end(struct bytes view)
{
    return view.data + view.size;
}

static inline struct bytes bytes_after(struct bytes view, size_t count)
{
    return (struct bytes){view.data + count, view.size - count};
}

static inline bool bytes_start_with(struct bytes view, struct bytes prefix)
{
    return view.size >= prefix.size &&
           (prefix.size == 0 || memcmp(view.data, prefix.data, prefix.size) == 0);
}

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && bytes_start_with(a, b);
}

/* Returns the end of the copy. Both sides are padded, so a short copy can be of a fixed size, which
 * needs no call. */
static inline uint8_t *bytes_copy_padded(uint8_t *to, struct bytes from)
{
    enum { SHORT = BYTES_PADDING / 2 };

    if (__builtin_expect(from.size <= SHORT, 1))
        memcpy(to, from.data, SHORT);
    else
        memcpy(to, from.data, from.size);
    return to + from.size;
}

/* ASCII case only. */
bool bytes_equal_nocase(struct bytes a, struct bytes b);

/* Byte order, like memcmp; a prefix sorts first. */
int bytes_compare(struct bytes a, struct bytes b);

/* Without spaces, tabs and line ends on either side. */
struct bytes bytes_trim(struct bytes view);

/* Takes what precedes the next `separator` off `*rest`. The last piece leaves `*rest` absent, so
 * `while (rest.data)` visits every piece. */
struct bytes bytes_split(struct bytes *rest, char separator);

/* A whole decimal number with an optional minus sign. False on anything else, or on overflow. */
bool bytes_to_int64(struct bytes text, int64_t *number);

/* A new C string, for the caller to free. */
char *bytes_to_string(struct bytes view);

/* Fast and not stable, so for tables in memory. */
uint64_t bytes_hash(uint64_t seed, struct bytes key);

/* CRC-32 as in gzip, continued from `crc` (0 to begin). Stable, so fit for files. */
uint32_t bytes_crc(uint32_t crc, struct bytes view);

#endif
