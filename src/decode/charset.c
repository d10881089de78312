#include "decode/charset.h"

#include <errno.h>

const char *charset_by_mark(struct bytes start)
{
    if (bytes_start_with(start, BYTES("\xff\xfe\0\0")))
        return "UTF-32LE";
    if (bytes_start_with(start, BYTES("\0\0\xfe\xff")))
        return "UTF-32BE";
    if (bytes_start_with(start, BYTES("\xff\xfe")))
        return "UTF-16LE";
    return bytes_start_with(start, BYTES("\xfe\xff")) ? "UTF-16BE" : nullptr;
}

struct bytes charset_declared(const struct message *message)
{
    for (struct bytes rest = message->content_type; rest.data;) {
        struct bytes value = bytes_split(&rest, ';');

        if (!bytes_equal_nocase(bytes_trim(bytes_split(&value, '=')), BYTES("charset")))
            continue;
        value = bytes_trim(value);
        return value.size >= 2 && value.data[0] == '"' ? bytes_at(value.data + 1, value.size - 2)
                                                       : value;
    }
    return message->content_encoding;
}

int charset_open(struct charset *charset, const char *name, struct error *error)
{
    *charset = (struct charset){name, iconv_open("UTF-8", name)};
    if ((intptr_t)charset->converter == -1)
        return error_system(error, STATUS_FAILED, "cannot convert from %s", name);
    return 0;
}

void charset_close(struct charset *charset)
{
    iconv_close(charset->converter);
}

int charset_convert(const struct charset *charset, struct bytes *input, size_t room,
                    struct buffer *out, struct error *error)
{
    if (input->size == 0)
        return 0;

    char *from = (char *)input->data, *to = (char *)buffer_reserve(out, room);
    const size_t result = iconv(charset->converter, &from, &input->size, &to, &room);

    input->data = (const uint8_t *)from;
    out->size = (size_t)((uint8_t *)to - out->data);
    if (result == (size_t)-1 && errno == EILSEQ)
        return error_set(error, STATUS_BAD_DATA, "the text is not valid %s", charset->name);
    return 0;
}

const struct charset *charset_cache_find(struct charset_cache *cache, struct bytes name)
{
    if (bytes_equal_nocase(name, BYTES("utf-16")))
        name = BYTES("UTF-16LE");
    else if (bytes_equal_nocase(name, BYTES("utf-32")))
        name = BYTES("UTF-32LE");

    /* To iconv, an empty name is the locale's, and what follows a slash is an instruction. */
    if (!name.size || !name.data[0] || memchr(name.data, '/', name.size))
        return nullptr;
    if (!bytes_equal(name, buffer_view(&cache->name))) {
        struct error ignored;

        charset_cache_free(cache);
        buffer_add(&cache->name, name);
        cache->open = charset_open(&cache->charset, buffer_string(&cache->name), &ignored) == 0;
    }
    if (!cache->open)
        return nullptr;
    iconv(cache->charset.converter, nullptr, nullptr, nullptr, nullptr);
    return &cache->charset;
}

void charset_cache_free(struct charset_cache *cache)
{
    if (cache->open)
        charset_close(&cache->charset);
    buffer_free(&cache->name);
    cache->open = false;
}
