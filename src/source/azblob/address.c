#include "source/azblob/address.h"

#include "net/http.h"

#include <stdlib.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789"

static bool is_made_of(const char *name, const char *letters)
{
    return *name && name[strspn(name, letters)] == '\0';
}

static int read_account(struct blob_address *address, const struct url *url,
                        const struct azure_string *secret, struct error *error)
{
    address->account = string_copy(*url->hosts || !secret->name ? url->hosts : secret->name);
    if (url->user || !is_made_of(address->account, NAME_LETTERS))
        return error_set(error, STATUS_USAGE,
                         "give azblob://ACCOUNT/CONTAINER[/PREFIX], with the name of the storage "
                         "account alone; another host goes in -X endpoint");
    if (secret->name && strcmp(secret->name, address->account) != 0)
        return error_set(error, STATUS_USAGE,
                         "the connection string is for the account %s, not for %s", secret->name,
                         address->account);
    return 0;
}

static int read_container(struct blob_address *address, const struct url *url, struct error *error)
{
    struct bytes rest = bytes_of(url->path);

    if (strchr(url->path, '?'))
        return error_set(error, STATUS_USAGE,
                         "a SAS is a secret: give it with --secret-file or BROKERCAT_SECRET, not "
                         "in the URL (a ? in a name is %%3F)");
    address->container = url_unescape(bytes_split(&rest, '/'));
    address->prefix = url_unescape(rest.data ? rest : BYTES(""));
    if (!is_made_of(address->container, NAME_LETTERS "-$"))
        return error_set(error, STATUS_USAGE,
                         "give azblob://ACCOUNT/CONTAINER[/PREFIX]; the name of a container has "
                         "lower-case letters, digits and dashes");
    return 0;
}

/* For the caller to free. */
static char *choose_endpoint(const struct request *request, const struct azure_string *secret,
                             const char *account)
{
    const char *given = settings_text(&request->settings, "endpoint");

    if (given)
        return string_format("%s%s", strstr(given, "://") ? "" : "https://", given);
    if (secret->endpoint)
        return string_copy(secret->endpoint);
    return string_format("https://%s.blob.core.windows.net", account);
}

/* An emulator has no host name for each account, and takes that from the path. */
static bool is_emulator(const char *authority)
{
    struct hosts hosts = {};
    struct error ignored;
    const bool loopback =
        hosts_parse(authority, 1, &hosts, &ignored) == 0 && host_is_loopback(hosts.items[0].name);

    hosts_free(&hosts);
    return loopback;
}

static int read_endpoint(struct blob_address *address, const char *endpoint, struct error *error)
{
    const char *scheme_end = strstr(endpoint, "://");

    if (!scheme_end || strpbrk(endpoint, "?#"))
        return error_set(error, STATUS_USAGE,
                         "the endpoint must be a URL with no query, such as "
                         "https://ACCOUNT.blob.core.windows.net");
    if (http_check_url(endpoint, HTTP_SECRET, error) < 0)
        return -1;

    const size_t scheme_size = (size_t)(scheme_end - endpoint) + strlen("://");
    const char *path = strchrnul(endpoint + scheme_size, '/');
    int size = (int)strlen(path);
    while (size && path[size - 1] == '/')
        size--;
    address->origin = bytes_to_string(bytes_at(endpoint, (size_t)(path - endpoint)));
    if (size == 0 && is_emulator(address->origin + scheme_size))
        address->path = string_format("/%s/%s", address->account, address->container);
    else
        address->path = string_format("%.*s/%s", size, path, address->container);
    return 0;
}

int blob_address_parse(struct blob_address *address, const struct request *request,
                       const struct azure_string *secret, struct error *error)
{
    *address = (struct blob_address){};
    if (read_container(address, &request->url, error) < 0 ||
        read_account(address, &request->url, secret, error) < 0)
        return -1;

    char *endpoint = choose_endpoint(request, secret, address->account);
    const int result = read_endpoint(address, endpoint, error);
    free(endpoint);
    return result;
}

void blob_address_free(struct blob_address *address)
{
    free(address->account);
    free(address->container);
    free(address->prefix);
    free(address->origin);
    free(address->path);
}
