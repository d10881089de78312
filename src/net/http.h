/* HTTP and HTTPS: whole exchanges, and several downloads at once.
 *
 * TLS always checks the chain and the host name. Proxies come from the environment, except for
 * loopback and metadata services. Redirects are never followed. A client and its replies belong to
 * one thread at a time. */
#ifndef NET_HTTP_H
#define NET_HTTP_H

#include "base/wait.h"

struct http_header {
    const char *name;
    const char *value; /* nullptr leaves the header out. Control characters are refused. */
};

enum http_trust {
    HTTP_SECRET,   /* it carries credentials, so cleartext may go only to loopback */
    HTTP_PUBLIC,   /* it carries none */
    HTTP_METADATA, /* to this machine's metadata service: cleartext, and never through a proxy */
};

/* Everything is copied. Errors name the host alone, since the rest of a URL may be a secret. */
struct http_request {
    const char *url; /* already escaped */
    const struct http_header *headers;
    size_t header_count;
    struct bytes body;           /* POST if present, else GET; a form unless a header says other */
    const char *user, *password; /* basic authentication, if `user` is not nullptr */
    const char *bearer;          /* a token, or nullptr */
    enum http_trust trust;
    size_t most; /* of the body; 0 means 1 MiB */
};

struct http_reply {
    long status;        /* 0 until the headers have come */
    struct buffer body; /* what has come */
};

/* Keeps connections for reuse. It costs nothing until the first request. */
struct http;

/* `ca_file` replaces the system's authorities; it may be nullptr. */
struct http *http_new(const char *ca_file);

/* Its replies must be freed first. */
void http_free(struct http *http);

/* A whole exchange. Any status is a reply: see `http_check_status`. nullptr if none came: that is
 * ERROR_TRANSIENT where the network may recover. A body larger than `most` is a failure. */
struct http_reply *http_fetch(struct http *http, const struct http_request *request,
                              struct deadline deadline, struct error *error);

/* Begins an exchange without blocking. It advances whenever any reply of this client is waited
 * for. */
struct http_reply *http_start(struct http *http, const struct http_request *request,
                              struct error *error);

/* Waits until `body` is complete, as `http_fetch` does. What came before a failure stays there, and
 * running out of time leaves the exchange usable. */
int http_read_all(struct http_reply *reply, struct deadline deadline, struct error *error);

/* The value of a reply header, or nullptr. Valid until the next call on this reply. */
const char *http_reply_header(const struct http_reply *reply, const char *name);

/* 0 for a status of 2xx. Otherwise "HOST answered 503": STATUS_DENIED for 401 and 403,
 * STATUS_NO_SOURCE for 404, ERROR_TRANSIENT for 408, 429 and 5xx, else STATUS_FAILED. */
int http_check_status(const struct http_reply *reply, struct error *error);

/* Abandons the exchange if it is not complete, and wipes the body. */
void http_reply_free(struct http_reply *reply);

/* The usage errors that a request for `url` would meet. Reaches no server. */
int http_check_url(const char *url, enum http_trust trust, struct error *error);

/* The rule for every protocol: a usage error unless credentials may go to `host` without TLS. */
int http_check_cleartext(const char *host, struct error *error);

/* Adds `text` with all but letters, digits, -._~ and the characters of `kept` as %XX. */
void http_escape(struct buffer *out, struct bytes text, const char *kept);

/* Adds NAME=VALUE, escaped, to a form or query; after & unless `out` is empty or ends in ?. */
void http_add_parameter(struct buffer *out, const char *name, const char *value);

#endif
