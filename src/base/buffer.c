#include "base/buffer.h"

#include <stdarg.h>
#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){};
}

void buffer_wipe(struct buffer *buffer)
{
    if (buffer->data)
        explicit_bzero(buffer->data, buffer->capacity);
    buffer_free(buffer);
}

void buffer_reset(struct buffer *buffer, size_t keep)
{
    if (buffer->capacity >= keep)
        buffer_free(buffer);
    buffer->size = 0;
}

void buffer_grow(struct buffer *buffer, size_t extra)
{
    size_t needed;

    if (ckd_add(&needed, buffer->size + BYTES_PADDING, extra))
        needed = SIZE_MAX;
    size_t allocated = buffer->data ? buffer->capacity + BYTES_PADDING : 0;
    buffer->data = memory_grow(buffer->data, &allocated, needed, 1);
    buffer->capacity = allocated - BYTES_PADDING;
}

void buffer_add_int64(struct buffer *buffer, int64_t number)
{
    uint8_t digits[sizeof "-9223372036854775808"];
    uint8_t *const end = digits + sizeof digits;
    uint8_t *first = end;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;

    do
        *--first = (uint8_t)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--first = '-';
    buffer_add(buffer, bytes_between(first, end));
}

void buffer_add_with_commas(struct buffer *buffer, int64_t count)
{
    if (count < 1000) {
        buffer_add_int64(buffer, count);
    } else {
        buffer_add_with_commas(buffer, count / 1000);
        buffer_format(buffer, ",%03d", (int)(count % 1000));
    }
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const int length = vsnprintf(nullptr, 0, format, arguments);
    va_end(arguments);
    if (length <= 0)
        return;

    char *room = (char *)buffer_reserve(buffer, (size_t)length);
    va_start(arguments, format);
    vsnprintf(room, (size_t)length + 1, format, arguments);
    va_end(arguments);
    buffer->size += (size_t)length;
}

void buffer_drop(struct buffer *buffer, size_t count)
{
    buffer->size -= count;
    if (count && buffer->size)
        memmove(buffer->data, buffer->data + count, buffer->size);
}

const char *buffer_string(struct buffer *buffer)
{
    *buffer_reserve(buffer, 0) = '\0';
    return (const char *)buffer->data;
}
