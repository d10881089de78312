#include "base/base64.h"

#include "deferred/openssl.h"

#include <b64/cdecode.h>

/* Both libraries count in int. A piece is whole groups, of three bytes and of four letters. */
enum { PIECE_SIZE = 12 * MIB, MOST_PADDING = 2 };

void base64_encode(struct buffer *out, struct bytes data)
{
    buffer_reserve(out, (data.size + 2) / 3 * 4);
    while (data.size) {
        const size_t size = MIN(data.size, PIECE_SIZE);

        out->size += (size_t)EVP_EncodeBlock(out->data + out->size, data.data, (int)size);
        data = bytes_after(data, size);
    }
}

void base64_encode_url(struct buffer *out, struct bytes data)
{
    const size_t start = out->size;

    base64_encode(out, data);
    out->size -= (3 - data.size % 3) % 3;
    for (uint8_t *at = out->data + start; at < out->data + out->size; at++)
        *at = *at == '+' ? '-' : *at == '/' ? '_' : *at;
}

/* OpenSSL reads '=' anywhere as a zero and drops some bytes at either end, hence the checks. */
static bool decode_canonical(struct buffer *out, struct bytes text)
{
    if (text.size % 4 || text.size == 0 || text.size > INT32_MAX)
        return false;

    const size_t padding = text.size - base64_unpadded(text).size;
    const size_t size = text.size / 4 * 3;

    if (EVP_DecodeBlock(buffer_reserve(out, size), text.data, (int)text.size) != (int)size ||
        memchr(text.data, '=', text.size - padding))
        return false;
    out->size += size - padding;
    return true;
}

static bool is_letter(uint8_t byte)
{
    return (uint8_t)((byte | 0x20) - 'a') < 26 || (uint8_t)(byte - '0') < 10 || byte == '+' ||
           byte == '/';
}

/* Copies the letters alone, in the standard alphabet: libb64 would skip foreign bytes silently. */
static bool gather_letters(struct bytes text, uint8_t *letters, size_t *count)
{
    size_t padding = 0;

    *count = 0;
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t byte = text.data[i] == '-' ? '+' : text.data[i] == '_' ? '/' : text.data[i];

        if (is_letter(byte) && !padding)
            letters[(*count)++] = byte;
        else if (byte == '=')
            padding++;
        else if (byte != '\r' && byte != '\n')
            return false;
    }
    return *count % 4 != 1 &&
           (!padding || (padding <= MOST_PADDING && (*count + padding) % 4 == 0));
}

static bool decode_loose(struct buffer *out, struct bytes text)
{
    /* The letters wait behind the room for what they decode to. */
    const size_t room = text.size / 4 * 3 + 3;
    uint8_t *letters = buffer_reserve(out, room + text.size) + room;
    base64_decodestate state;
    size_t count;

    if (!gather_letters(text, letters, &count))
        return false;
    base64_init_decodestate(&state);
    for (size_t done = 0; done < count; done += PIECE_SIZE)
        out->size += (size_t)base64_decode_block((const char *)letters + done,
                                                 (int)MIN(count - done, PIECE_SIZE),
                                                 (char *)out->data + out->size, &state);
    return true;
}

bool base64_decode(struct buffer *out, struct bytes text)
{
    return decode_canonical(out, text) || decode_loose(out, text);
}
