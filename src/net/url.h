/* SCHEME://[USER[:PASSWORD]@]HOSTS[/PATH], as people type it. */
#ifndef NET_URL_H
#define NET_URL_H

#include "base/bytes.h"
#include "base/error.h"

struct url {
    char *scheme;
    char *user, *password; /* unescaped; nullptr if absent */
    char *hosts;           /* as typed; may be empty */
    char *path;            /* as typed, without the first slash; may be empty */
};

struct host {
    char *name; /* an IPv6 address has lost its brackets */
    uint16_t port;
};

struct hosts {
    struct host *items;
    size_t count;
};

bool url_is_url(const char *text);

/* Where the password lies in `text`, which passed `url_is_url`. It may hold / + = and @. */
struct bytes url_find_password(const char *text);

/* `text` passed `url_is_url`. */
void url_parse(const char *text, struct url *url);
void url_free(struct url *url);

/* Undoes %XX, into a new string for the caller to free. %00 stays as it is. */
char *url_unescape(struct bytes text);

/* HOST[:PORT][,HOST[:PORT]]... Failure is a usage error. */
int hosts_parse(const char *list, uint16_t default_port, struct hosts *hosts, struct error *error);
void hosts_free(struct hosts *hosts);

/* True of "localhost" and of loopback addresses. Asks no resolver. */
bool host_is_loopback(const char *name);

#endif
