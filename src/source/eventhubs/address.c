#include "source/eventhubs/address.h"

#include "net/http.h"

#include <ctype.h>
#include <stdlib.h>

/* The heartbeat is that of Microsoft's clients: the service refuses one that it finds too short. */
enum { TLS_PORT = 5671, CLEAR_PORT = 5672, HEARTBEAT_MS = 60 * 1000 };

/* Far above any tier's limit. A smaller --max-size makes rejects, for which events must be held. */
constexpr size_t HELD_SIZE = 65 * MIB;

static bool same_name(const char *a, const char *b)
{
    return bytes_equal_nocase(bytes_of(a), bytes_of(b));
}

/* Azure's names have no case, and those here go into the checkpoint's identity. */
static char *lower(char *name)
{
    for (char *at = name; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return name;
}

static int parse_host(struct bytes text, bool tls, char **name, uint16_t *port, struct error *error)
{
    char *list = bytes_to_string(text);
    struct hosts hosts = {};
    int result = hosts_parse(list, tls ? TLS_PORT : CLEAR_PORT, &hosts, error);

    if (result == 0 && hosts.count != 1)
        result = error_set(error, STATUS_USAGE, "a hub has one host, not a list of them");
    if (result == 0) {
        *name = lower(string_copy(hosts.items[0].name));
        *port = hosts.items[0].port;
    }
    hosts_free(&hosts);
    free(list);
    return result;
}

/* Takes SCHEME:// off `*url`. Absent if there is none. */
static struct bytes take_scheme(struct bytes *url)
{
    const uint8_t *end = memmem(url->data, url->size, "://", 3);
    const struct bytes scheme = end ? bytes_between(url->data, end) : NO_BYTES;

    if (end)
        *url = bytes_after(*url, scheme.size + 3);
    return scheme;
}

static int read_endpoint(const char *endpoint, struct address *address, struct error *error)
{
    struct bytes rest = bytes_of(endpoint);
    const struct bytes scheme = take_scheme(&rest);
    const struct bytes host = bytes_split(&rest, '/');

    address->tls = !scheme.data || bytes_equal_nocase(scheme, BYTES("https"));
    if (rest.size || !(address->tls || bytes_equal_nocase(scheme, BYTES("http"))))
        return error_set(error, STATUS_USAGE,
                         "-X endpoint takes HOST[:PORT], or http://HOST[:PORT] for cleartext");
    return parse_host(host, address->tls, &address->gateway, &address->port, error);
}

static int host_from_url(const char *text, struct address *address, struct error *error)
{
    if (parse_host(bytes_of(text), true, &address->host, &address->port, error) != 0)
        return -1;
    if (strpbrk(address->host, ".:") || host_is_loopback(address->host))
        return 0;

    char *name = address->host;
    address->host = string_format("%s.servicebus.windows.net", name);
    free(name);
    return 0;
}

/* True if the URL has that host, or the first label of it. */
static bool url_names(const char *in_url, const char *endpoint)
{
    const size_t size = strlen(in_url);

    return strncasecmp(in_url, endpoint, size) == 0 && strchr(".:", endpoint[size]);
}

static int find_host(const struct url *url, const struct azure_string *string,
                     struct address *address, struct error *error)
{
    if (!string->endpoint && same_name(url->scheme, "iothub"))
        return error_set(error, STATUS_USAGE,
                         "iothub:// needs the hub's connection string as the secret");
    if (!string->endpoint && !*url->hosts)
        return error_set(error, STATUS_USAGE,
                         "no namespace; give a connection string as the secret, or write "
                         "eventhubs://NAMESPACE/HUB");
    if (!string->endpoint)
        return host_from_url(url->hosts, address, error);
    if (*url->hosts && !url_names(url->hosts, string->endpoint))
        return error_set(error, STATUS_USAGE,
                         "the URL names the namespace %s, but the connection string is for %s; "
                         "to name only a hub, write eventhubs:///HUB",
                         url->hosts, string->endpoint);
    return parse_host(bytes_of(string->endpoint), address->tls, &address->host, &address->port,
                      error);
}

static int find_hub(const struct url *url, const struct azure_string *string,
                    struct address *address, struct error *error)
{
    struct bytes rest = bytes_of(url->path);
    const struct bytes in_url = bytes_split(&rest, '/');
    struct bytes hub = in_url.size ? in_url : bytes_of(string->hub);

    if (rest.size)
        return error_set(error, STATUS_USAGE,
                         "the URL takes only the hub's name; choose a consumer group with "
                         "-X group=NAME, and partitions with -p");
    if (address->is_iot_hub) {
        if (in_url.size)
            return error_set(error, STATUS_USAGE, "an IoT Hub has one stream; write iothub://");
        rest = bytes_of(address->host);
        hub = bytes_split(&rest, '.');
    }
    if (!hub.size)
        return error_set(error, STATUS_USAGE, "no hub is named; write eventhubs://%s/HUB",
                         url->hosts);
    if (string->hub && !address->is_iot_hub && !bytes_equal_nocase(hub, bytes_of(string->hub)))
        return error_set(error, STATUS_USAGE,
                         "the URL names the hub %.*s, but the connection string is for %s; leave "
                         "it out of the URL",
                         BYTES_SHOWN(hub), string->hub);
    address->hub = lower(bytes_to_string(hub));
    return 0;
}

static const char *host_to_dial(const struct address *address)
{
    return address->gateway ? address->gateway : address->host;
}

static int check_cleartext(const struct address *address, struct error *error)
{
    return address->tls ? 0 : http_check_cleartext(host_to_dial(address), error);
}

int address_find(const struct request *request, const struct azure_string *string,
                 struct address *address, struct error *error)
{
    const char *endpoint = settings_text(&request->settings, "endpoint");

    *address =
        (struct address){.is_iot_hub = string->service == AZURE_IOT_HUB, .tls = !string->emulator};
    if (find_host(&request->url, string, address, error) < 0 ||
        find_hub(&request->url, string, address, error) < 0 ||
        (endpoint && read_endpoint(endpoint, address, error) < 0))
        return -1;
    return check_cleartext(address, error);
}

int address_redirect(const struct address *from, struct bytes host_name, struct bytes url,
                     struct address *to, struct error *error)
{
    *to = (struct address){.tls = from->tls};

    const bool is_url = url.size && take_scheme(&url).data;
    const struct bytes host = is_url ? bytes_split(&url, '/') : NO_BYTES;
    const struct bytes hub = is_url && url.data ? bytes_split(&url, '/') : NO_BYTES;
    if (!hub.size || parse_host(host, to->tls, &to->host, &to->port, error) < 0)
        return error_set(error, STATUS_FAILED,
                         "the redirect names no hub; use the hub's Event Hub-compatible "
                         "connection string");
    to->hub = bytes_to_string(hub);
    if (host_name.size) {
        free(to->host);
        to->host = bytes_to_string(host_name);
    }
    if (from->gateway) {
        to->gateway = string_copy(from->gateway);
        to->port = from->port;
    }
    return check_cleartext(to, error);
}

void address_free(struct address *address)
{
    free(address->host);
    free(address->hub);
    free(address->gateway);
    *address = (struct address){};
}

struct amqp_options address_options(const struct address *address, const struct request *request)
{
    const struct settings *settings = &request->settings;

    return (struct amqp_options){
        .target = {.host = host_to_dial(address),
                   .port = address->port,
                   .tls = address->tls,
                   .files = {.ca = settings_text(settings, "ca-file")},
                   .proxied = true,
                   .if_not_tls = "for an emulator, add UseDevelopmentEmulator=true to the "
                                 "connection string"},
        .host_name = address->host,
        .heartbeat_ms = settings_number(settings, "heartbeat", HEARTBEAT_MS),
        .most = MAX(HELD_SIZE, request->max_size + MIB),
    };
}
