#include "source/pubsublite/endpoint.h"

#include "base/bytes.h"

char *lite_endpoint(const char *subscription, struct error *error)
{
    enum { LOCATION_PLACE = 4, ZONE_SUFFIX_SIZE = 2 };
    struct bytes rest = bytes_of(subscription), location = NO_BYTES;

    for (int place = 0; place < LOCATION_PLACE; place++)
        location = bytes_split(&rest, '/');

    /* It becomes part of a host's name, which the credentials are sent to. */
    const char *text = (const char *)location.data;
    if (strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-") != location.size ||
        !memchr(text, '-', location.size)) {
        error_set(error, STATUS_USAGE,
                  "'%.*s' is no region or zone; give one such as us-central1-a",
                  BYTES_SHOWN(location));
        return nullptr;
    }
    if (location.size > ZONE_SUFFIX_SIZE && text[location.size - ZONE_SUFFIX_SIZE] == '-')
        location.size -= ZONE_SUFFIX_SIZE;
    return string_format("%.*s-pubsublite.googleapis.com", BYTES_SHOWN(location));
}
