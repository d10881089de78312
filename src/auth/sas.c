#include "auth/sas.h"

#include "base/base64.h"
#include "deferred/openssl.h"
#include "net/http.h"
#include "net/url.h"

#include <inttypes.h>
#include <stdlib.h>

void sas_digest(struct bytes key, struct bytes text, struct buffer *out)
{
    uint8_t digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;

    HMAC(EVP_sha256(), key.data, (int)key.size, text.data, text.size, digest, &size);
    base64_encode(out, bytes_at(digest, size));
}

void sas_write(const char *key_name, struct bytes key, const char *resource, int64_t expires,
               struct buffer *out)
{
    struct buffer text = {}, digest = {};

    http_escape(&text, bytes_of(resource), "");
    buffer_format(out, SAS_PREFIX "sr=%s", buffer_string(&text));
    buffer_format(&text, "\n%" PRId64, expires / NS_PER_SECOND);
    sas_digest(key, buffer_view(&text), &digest);
    http_add_parameter(out, "sig", buffer_string(&digest));
    buffer_format(out, "&se=%" PRId64, expires / NS_PER_SECOND);
    http_add_parameter(out, "skn", key_name);
    buffer_free(&text);
    buffer_wipe(&digest);
}

struct bytes sas_field(struct bytes token, const char *name)
{
    if (bytes_start_with(token, BYTES(SAS_PREFIX)))
        token = bytes_after(token, strlen(SAS_PREFIX));
    while (token.data) {
        struct bytes value = bytes_split(&token, '&');

        if (bytes_equal(bytes_split(&value, '='), bytes_of(name)))
            return value;
    }
    return NO_BYTES;
}

/* Event Hubs counts seconds, and Storage writes a date. */
int64_t sas_expiry(struct bytes token)
{
    const struct bytes field = sas_field(token, "se");
    int64_t seconds;

    if (!field.data)
        return NO_TIME;
    if (bytes_to_int64(field, &seconds))
        return time_from_parts(seconds, 0);

    char *text = url_unescape(field);
    const int64_t time = time_parse(bytes_of(text));
    free(text);
    return time;
}
