#include "net/url.h"

#include "base/buffer.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

static size_t scheme_length(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || text[length] == '+')
        length++;
    return length;
}

static const char *after_scheme(const char *text)
{
    return text + scheme_length(text) + strlen("://");
}

bool url_is_url(const char *text)
{
    const size_t length = scheme_length(text);

    return length > 0 && bytes_start_with(bytes_of(text + length), BYTES("://"));
}

/* The @ that ends USER[:PASSWORD], or nullptr. People paste passwords unescaped, so where a colon
 * may have begun one, it is the last @ that leaves a host and a path behind it. */
static const char *find_login_end(const char *rest)
{
    const size_t before_slash = strcspn(rest, "/");
    const char *colon = memrchr(rest, ':', before_slash);
    const char *plain = memrchr(rest, '@', before_slash);

    if (!colon || (plain && !memchr(rest, ':', (size_t)(plain - rest))))
        return plain;

    const char *last_slash = strrchr(rest, '/');
    const char *at = last_slash ? memrchr(rest, '@', (size_t)(last_slash - rest)) : plain;
    if (at)
        return at;

    const char *past_digits = colon + 1 + strspn(colon + 1, "0123456789");
    const bool is_port = past_digits > colon + 1 && strchr("/,]", *past_digits);
    return is_port ? nullptr : strrchr(rest, '@');
}

struct bytes url_find_password(const char *text)
{
    const char *rest = after_scheme(text);
    const char *end = find_login_end(rest);
    struct bytes login = end ? bytes_at(rest, (size_t)(end - rest)) : NO_BYTES;

    if (end)
        bytes_split(&login, ':');
    return login;
}

void url_parse(const char *text, struct url *url)
{
    const char *rest = after_scheme(text);
    const char *login_end = find_login_end(rest);

    *url = (struct url){.scheme = bytes_to_string(bytes_at(text, scheme_length(text)))};
    for (char *letter = url->scheme; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (login_end) {
        struct bytes login = bytes_at(rest, (size_t)(login_end - rest));

        url->user = url_unescape(bytes_split(&login, ':'));
        url->password = login.data ? url_unescape(login) : nullptr;
        rest = login_end + 1;
    }

    struct bytes path = bytes_of(rest);
    url->hosts = bytes_to_string(bytes_split(&path, '/'));
    url->path = bytes_to_string(path);
}

void url_free(struct url *url)
{
    free(url->scheme);
    free(url->user);
    string_wipe(url->password);
    free(url->hosts);
    free(url->path);
    *url = (struct url){};
}

char *url_unescape(struct bytes text)
{
    char *plain = memory_new(text.size + 1, 1);
    size_t size = 0;

    for (size_t i = 0; i < text.size; i++) {
        const uint8_t *at = text.data + i;
        long escaped = 0;

        if (at[0] == '%' && text.size - i > 2 && isxdigit(at[1]) && isxdigit(at[2]))
            escaped = strtol((const char[]){(char)at[1], (char)at[2], '\0'}, nullptr, 16);
        plain[size++] = (char)(escaped ? escaped : at[0]);
        i += escaped ? 2 : 0;
    }
    return plain;
}

static bool is_host_name(struct bytes name, const char *punctuation)
{
    for (size_t i = 0; i < name.size; i++)
        if (!isalnum(name.data[i]) && !strchr(punctuation, name.data[i]))
            return false;
    return name.size > 0;
}

/* The text is not repeated: a mistyped URL may have left part of a password here. */
static int parse_host(struct bytes text, struct host *host, struct error *error)
{
    const bool bracketed = bytes_start_with(text, BYTES("["));
    struct bytes port = bytes_after(text, bracketed);
    const struct bytes name = bytes_split(&port, bracketed ? ']' : ':');
    int64_t number = host->port;

    if (!is_host_name(name, bracketed ? ":.%" : "-._") ||
        (bracketed && (!port.data || bytes_split(&port, ':').size)))
        return error_set(
            error, STATUS_USAGE,
            "a host name is missing or not valid; write HOST, HOST:PORT or [IPV6]:PORT");
    if ((port.data && !bytes_to_int64(port, &number)) || number < 1 || number > UINT16_MAX)
        return error_set(error, STATUS_USAGE, "a port must be a number from 1 to 65535");
    *host = (struct host){bytes_to_string(name), (uint16_t)number};
    return 0;
}

int hosts_parse(const char *list, uint16_t default_port, struct hosts *hosts, struct error *error)
{
    *hosts = (struct hosts){};
    for (struct bytes rest = bytes_of(list); rest.data;) {
        struct host host = {.port = default_port};

        if (parse_host(bytes_split(&rest, ','), &host, error) < 0) {
            hosts_free(hosts);
            return -1;
        }
        hosts->items = memory_resize(hosts->items, hosts->count + 1, sizeof host);
        hosts->items[hosts->count++] = host;
    }
    return 0;
}

void hosts_free(struct hosts *hosts)
{
    for (size_t i = 0; i < hosts->count; i++)
        free(hosts->items[i].name);
    free(hosts->items);
    *hosts = (struct hosts){};
}

bool host_is_loopback(const char *name)
{
    struct in_addr four;
    struct in6_addr six;

    if (inet_pton(AF_INET, name, &four) == 1)
        return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, name, &six) == 1)
        return IN6_IS_ADDR_LOOPBACK(&six);
    return strcasecmp(name, "localhost") == 0;
}
