#include "source/google/name.h"

#include "base/buffer.h"

#include <ctype.h>
#include <stdlib.h>

static bool is_id(struct bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (!isalnum(text.data[i]) && !strchr("-_.~+%:", text.data[i]))
            return false;
    }
    return text.size > 0;
}

static char *fill_in(struct bytes pattern, struct bytes text, bool is_whole)
{
    struct buffer name = {};
    bool fits = true;

    while (pattern.data && fits) {
        const struct bytes wanted = bytes_split(&pattern, '/');
        const bool wants_id = bytes_equal(wanted, BYTES("*"));
        struct bytes part = wanted;

        if (wants_id || is_whole)
            part = text.data ? bytes_split(&text, '/') : NO_BYTES;
        fits = wants_id ? is_id(part) : bytes_equal(part, wanted);
        if (name.size)
            buffer_add_byte(&name, '/');
        buffer_add(&name, part);
    }

    char *result = fits && !text.size ? bytes_to_string(buffer_view(&name)) : nullptr;
    buffer_free(&name);
    return result;
}

char *google_name_parse(const char *pattern, struct bytes text)
{
    char *name = fill_in(bytes_of(pattern), text, false);

    return name ? name : fill_in(bytes_of(pattern), text, true);
}

char *google_name_of_url(const char *pattern, const struct url *url, const char *usage,
                         struct error *error)
{
    char *text = string_format("%s/%s", url->hosts, url->path);
    char *name = url->user && *url->user ? nullptr : google_name_parse(pattern, bytes_of(text));

    if (!name)
        error_set(error, STATUS_USAGE, "the URL must have the form %s", usage);
    free(text);
    return name;
}

const char *google_name_id(const char *name)
{
    const char *slash = strrchr(name, '/');

    return slash ? slash + 1 : name;
}
