/* Growable bytes. A zeroed buffer is empty and ready; growing moves the bytes.
 *
 * BYTES_PADDING bytes past `capacity` are always there to read or to overwrite. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/bytes.h"
#include "base/memory.h"

struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
};

/* Leaves the buffer empty and ready. */
void buffer_free(struct buffer *buffer);

/* The same, for one that held a secret. */
void buffer_wipe(struct buffer *buffer);

/* Empties the buffer, and gives its memory back if there is `keep` of it or more. */
void buffer_reset(struct buffer *buffer, size_t keep);

void buffer_grow(struct buffer *buffer, size_t extra);

/* Room for `extra` more bytes. Write there, then add to `size`. */
static inline uint8_t *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (UNLIKELY(!buffer->data || buffer->capacity - buffer->size < extra))
        buffer_grow(buffer, extra);
    return buffer->data + buffer->size;
}

static inline void buffer_add(struct buffer *buffer, struct bytes view)
{
    uint8_t *room = buffer_reserve(buffer, view.size);

    if (view.size)
        memcpy(room, view.data, view.size);
    buffer->size += view.size;
}

static inline void buffer_add_byte(struct buffer *buffer, uint8_t byte)
{
    *buffer_reserve(buffer, 1) = byte;
    buffer->size++;
}

static inline void buffer_add_string(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, bytes_of(text));
}

static inline struct bytes buffer_view(const struct buffer *buffer)
{
    return (struct bytes){buffer->data, buffer->size};
}

void buffer_add_int64(struct buffer *buffer, int64_t number);
void buffer_add_with_commas(struct buffer *buffer, int64_t count);
[[gnu::format(printf, 2, 3)]]
void buffer_format(struct buffer *buffer, const char *format, ...);

/* Removes the first `count` bytes. */
void buffer_drop(struct buffer *buffer, size_t count);

/* The contents as a C string, valid until the next change. */
const char *buffer_string(struct buffer *buffer);

#endif
