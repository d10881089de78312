#include "json/writer.h"

#include "base/base64.h"
#include "base/clock.h"
#include "json/simd/kernel.h"
#include "json/utf8.h"

static void write_escape(struct buffer *out, uint8_t byte)
{
    static const uint8_t letters[] = {['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f',
                                      ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\'};
    static const uint8_t hex[] = "0123456789abcdef";

    if (letters[byte])
        buffer_add(out, bytes_at((uint8_t[]){'\\', letters[byte]}, 2));
    else
        buffer_add(out,
                   bytes_at((uint8_t[]){'\\', 'u', '0', '0', hex[byte >> 4], hex[byte & 15]}, 6));
}

static void write_escaped(struct buffer *out, struct bytes text)
{
    const struct kernel *kernel = kernel_best();
    size_t done = 0;

    for (size_t block = 0; block < text.size; block += BLOCK_SIZE) {
        for (uint64_t found = kernel->find_unsafe(bytes_after(text, block)); found;
             found &= found - 1) {
            const size_t at = block + (size_t)__builtin_ctzll(found);

            buffer_add(out, bytes_at(text.data + done, at - done));
            write_escape(out, text.data[at]);
            done = at + 1;
        }
    }
    if (done < text.size)
        buffer_add(out, bytes_after(text, done));
}

/* Most strings need nothing but their quotes. */
static bool write_plain(struct buffer *out, struct bytes text)
{
    uint8_t *room = buffer_reserve(out, text.size + 2);

    if (!kernel_best()->copy_plain(text, room + 1))
        return false;
    room[0] = room[text.size + 1] = '"';
    out->size += text.size + 2;
    return true;
}

static void write_quoted(struct buffer *out, struct bytes text)
{
    buffer_add_byte(out, '"');
    write_escaped(out, text);
    buffer_add_byte(out, '"');
}

void json_write_utf8(struct buffer *out, struct bytes text)
{
    if (!write_plain(out, text))
        write_quoted(out, text);
}

void json_write_string(struct buffer *out, struct bytes text)
{
    if (write_plain(out, text))
        return;

    size_t valid = utf8_valid(text) ? text.size : utf8_valid_size(text);

    buffer_add_byte(out, '"');
    while (valid < text.size) {
        write_escaped(out, bytes_at(text.data, valid));
        utf8_encode(out, REPLACEMENT_CHARACTER);
        text = bytes_after(text, valid + 1);
        valid = utf8_valid_size(text);
    }
    write_escaped(out, text);
    buffer_add_byte(out, '"');
}

void json_write_text(struct buffer *out, struct bytes data)
{
    if (!data.data)
        buffer_add(out, BYTES("null"));
    else if (write_plain(out, data))
        return;
    else if (utf8_valid(data))
        write_quoted(out, data);
    else
        json_write_binary(out, data);
}

void json_write_base64(struct buffer *out, struct bytes data)
{
    buffer_add_byte(out, '"');

    const size_t done = kernel_best()->encode_base64(data, buffer_reserve(out, data.size / 3 * 4));
    out->size += done / 3 * 4;
    base64_encode(out, done ? bytes_after(data, done) : data);
    buffer_add_byte(out, '"');
}

void json_write_binary(struct buffer *out, struct bytes data)
{
    buffer_add(out, BYTES("{\"base64\":"));
    json_write_base64(out, data);
    buffer_add_byte(out, '}');
}

void json_write_time(struct buffer *out, int64_t time)
{
    if (time == NO_TIME) {
        buffer_add(out, BYTES("null"));
        return;
    }
    buffer_add_byte(out, '"');
    time_write(out, time);
    buffer_add_byte(out, '"');
}

void json_write_comma(struct buffer *out)
{
    if (out->size && out->data[out->size - 1] != '{' && out->data[out->size - 1] != '[')
        buffer_add_byte(out, ',');
}

void json_write_key(struct buffer *out, struct bytes name)
{
    json_write_comma(out);
    json_write_string(out, name);
    buffer_add_byte(out, ':');
}
