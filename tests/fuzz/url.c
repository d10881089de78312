#include "net/url.h"
#include "base/window.h"

#include <assert.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Any argument: as a URL, and as the value of --from, -p or --idle. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = bytes_to_string(bytes_at(data, size));
    struct window window = {};
    int64_t duration_ms;

    if (url_is_url(text)) {
        struct hosts hosts;
        struct error error;
        struct url url;

        url_parse(text, &url);
        assert(!url.password == !url_find_password(text).data);
        if (hosts_parse(url.hosts, 1, &hosts, &error) == 0)
            hosts_free(&hosts);
        url_free(&url);
    }
    bound_parse(text, time_from_civil(2027, 1, 1, 0, 0, 0), &window.from);
    window_add_partitions(&window, text);
    duration_parse(text, &duration_ms);
    window_free(&window);
    free(text);
    return 0;
}
