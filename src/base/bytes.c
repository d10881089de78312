#include "base/bytes.h"

#include "base/memory.h"

#include <isa-l/crc.h>

static int ascii_lower(uint8_t byte)
{
    return byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte;
}

static bool is_space(uint8_t byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

bool bytes_equal_nocase(struct bytes a, struct bytes b)
{
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++)
        if (ascii_lower(a.data[i]) != ascii_lower(b.data[i]))
            return false;
    return true;
}

int bytes_compare(struct bytes a, struct bytes b)
{
    const size_t shared = MIN(a.size, b.size);
    const int order = shared ? memcmp(a.data, b.data, shared) : 0;

    return order ? order : (a.size > b.size) - (a.size < b.size);
}

struct bytes bytes_trim(struct bytes view)
{
    while (view.size && is_space(view.data[0]))
        view = bytes_after(view, 1);
    while (view.size && is_space(view.data[view.size - 1]))
        view.size--;
    return view;
}

struct bytes bytes_split(struct bytes *rest, char separator)
{
    const struct bytes all = *rest;
    const uint8_t *found = all.size ? memchr(all.data, separator, all.size) : nullptr;

    *rest = found ? bytes_between(found + 1, bytes_end(all)) : NO_BYTES;
    return found ? bytes_between(all.data, found) : all;
}

bool bytes_to_int64(struct bytes text, int64_t *number)
{
    const bool negative = bytes_start_with(text, BYTES("-"));
    uint64_t value = 0;

    if (text.size == (size_t)negative)
        return false;
    for (size_t i = negative; i < text.size; i++) {
        const unsigned digit = (unsigned)text.data[i] - '0';

        if (digit > 9 || value > INT64_MAX / 10)
            return false;
        value = value * 10 + digit;
    }
    if (value > (uint64_t)INT64_MAX + negative)
        return false;
    *number = (int64_t)(negative ? -value : value);
    return true;
}

char *bytes_to_string(struct bytes view)
{
    char *text = memory_new(view.size + 1, 1);

    if (view.size)
        memcpy(text, view.data, view.size);
    return text;
}

uint32_t bytes_crc(uint32_t crc, struct bytes view)
{
    return view.size ? crc32_gzip_refl(crc, view.data, view.size) : crc;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

uint64_t bytes_hash(uint64_t seed, struct bytes key)
{
    uint64_t hash = mix(seed, key.size), word = 0;

    if (key.size < sizeof word) {
        for (size_t i = 0; i < key.size; i++)
            word = word << 8 | key.data[i];
    } else {
        for (size_t at = 0; at + sizeof word < key.size; at += sizeof word) {
            memcpy(&word, key.data + at, sizeof word);
            hash = mix(hash, word);
        }
        memcpy(&word, bytes_end(key) - sizeof word, sizeof word);
    }
    return mix(mix(hash, word), 0);
}
