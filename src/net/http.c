#include "net/http.h"

#include "deferred/curl.h"
#include "net/url.h"

#include <stdlib.h>

constexpr size_t DEFAULT_MOST = MIB;
constexpr long RECEIVE_SIZE = 256 * 1024;
constexpr int64_t LONGEST_POLL_MS = 60000;

struct http {
    char *ca_file;
    CURLM *multi; /* nullptr until the first request */
};

/* Where a URL leads. */
struct target {
    CURLU *url;
    char *host; /* with the port, if the URL names one */
    bool direct;
};

struct exchange {
    struct http_reply reply; /* first, so that a reply leads back here */
    struct http *http;
    struct target target;
    CURL *easy;
    struct curl_slist *headers;
    size_t most;
    bool too_large, done;
    CURLcode result;
    char detail[CURL_ERROR_SIZE];
};

int http_check_cleartext(const char *host, struct error *error)
{
    if (host_is_loopback(host))
        return 0;
    return error_set(error, STATUS_USAGE,
                     "credentials go in cleartext only to a loopback address, not to %s; use TLS",
                     host);
}

static void target_free(struct target *target)
{
    curl_url_cleanup(target->url);
    free(target->host);
}

/* For the caller to free; empty if the URL has no such part. */
static char *url_part(CURLU *url, CURLUPart which)
{
    char *part = nullptr;

    curl_url_get(url, which, &part, 0);
    char *copy = string_copy(part ? part : "");
    curl_free(part);
    return copy;
}

/* The checks read the very parse that libcurl will use, so the two cannot disagree on the host. */
static int target_parse(struct target *target, const char *url, enum http_trust trust,
                        struct error *error)
{
    target->url = curl_url();

    const CURLUcode code =
        curl_url_set(target->url, CURLUPART_URL, url, CURLU_PATH_AS_IS | CURLU_DISALLOW_USER);
    if (code != CURLUE_OK)
        return error_set(error, STATUS_USAGE, "not an http:// or https:// URL: %s",
                         curl_url_strerror(code));

    char *scheme = url_part(target->url, CURLUPART_SCHEME);
    char *host = url_part(target->url, CURLUPART_HOST);
    char *port = url_part(target->url, CURLUPART_PORT);
    const bool cleartext = strcmp(scheme, "http") == 0;
    const char *name = host + (*host == '[');
    int result = 0;

    target->host = string_format("%s%s%s", host, *port ? ":" : "", port);
    host[strcspn(host, "]")] = '\0';
    target->direct = trust == HTTP_METADATA || host_is_loopback(name);
    if (!cleartext && strcmp(scheme, "https") != 0)
        result = error_set(error, STATUS_USAGE, "not an http:// or https:// URL");
    else if (cleartext && trust == HTTP_SECRET)
        result = http_check_cleartext(name, error);
    free(scheme);
    free(host);
    free(port);
    return result;
}

int http_check_url(const char *url, enum http_trust trust, struct error *error)
{
    struct target target = {};
    const int result = target_parse(&target, url, trust, error);

    target_free(&target);
    return result;
}

struct http *http_new(const char *ca_file)
{
    struct http *http = memory_new(1, sizeof *http);

    http->ca_file = ca_file ? string_copy(ca_file) : nullptr;
    return http;
}

void http_free(struct http *http)
{
    if (!http)
        return;
    if (http->multi) {
        curl_multi_cleanup(http->multi);
        curl_global_cleanup();
    }
    free(http->ca_file);
    free(http);
}

static bool has_control_character(const char *text)
{
    for (; *text; text++)
        if ((uint8_t)*text < ' ' || *text == '\x7f')
            return true;
    return false;
}

static int add_header(struct exchange *exchange, const char *name, const char *prefix,
                      const char *value, struct error *error)
{
    if (!value)
        return 0;
    if (has_control_character(name) || strpbrk(name, ":; ") || has_control_character(value))
        return error_set(error, STATUS_USAGE,
                         "a line end or other control character cannot go into the HTTP header %s",
                         name);

    /* To libcurl "Name:" removes a header, and "Name;" is an empty one. */
    char *line = string_format("%s%s%s%s", name, *value ? ": " : ";", *value ? prefix : "", value);
    struct curl_slist *headers = curl_slist_append(exchange->headers, line);

    string_wipe(line);
    if (!headers)
        return error_set(error, STATUS_FAILED, "out of memory");
    exchange->headers = headers;
    return 0;
}

static int add_headers(struct exchange *exchange, const struct http_request *request,
                       struct error *error)
{
    for (size_t i = 0; i < request->header_count; i++)
        if (add_header(exchange, request->headers[i].name, "", request->headers[i].value, error))
            return -1;
    return add_header(exchange, "Authorization", "Bearer ", request->bearer, error);
}

static size_t receive(char *data, size_t size, size_t count, void *context)
{
    struct exchange *exchange = context;

    exchange->too_large = size * count > exchange->most - exchange->reply.body.size;
    if (exchange->too_large)
        return 0;
    buffer_add(&exchange->reply.body, bytes_at(data, size * count));
    return size * count;
}

static void configure_connection(struct exchange *exchange)
{
    CURL *easy = exchange->easy;

    curl_easy_setopt(easy, CURLOPT_CURLU, exchange->target.url);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, RECEIVE_SIZE);
    /* Or abandoning an exchange would wait for a slow resolver. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    /* Downloads are faster on connections of their own, and one that breaks takes no other. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    if (exchange->target.direct)
        curl_easy_setopt(easy, CURLOPT_PROXY, "");
    if (exchange->http->ca_file) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, exchange->http->ca_file);
        curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
    }
}

static void configure_request(struct exchange *exchange, const struct http_request *request)
{
    CURL *easy = exchange->easy;

    curl_easy_setopt(easy, CURLOPT_PRIVATE, exchange);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, exchange->detail);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, PACKAGE_NAME "/" PACKAGE_VERSION);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, exchange->headers);
    if (request->user) {
        curl_easy_setopt(easy, CURLOPT_USERNAME, request->user);
        curl_easy_setopt(easy, CURLOPT_PASSWORD, request->password ? request->password : "");
    }
    if (request->body.data) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, request->body.data);
    }
}

static int launch(struct exchange *exchange, const struct http_request *request,
                  struct error *error)
{
    struct http *http = exchange->http;

    /* The global set-up counts its callers, and is safe from any thread since libcurl 7.84. */
    if (!http->multi && curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK)
        http->multi = curl_multi_init();
    exchange->easy = http->multi ? curl_easy_init() : nullptr;
    if (exchange->easy) {
        configure_connection(exchange);
        configure_request(exchange, request);
        if (curl_multi_add_handle(http->multi, exchange->easy) == CURLM_OK)
            return 0;
    }
    return error_set(error, STATUS_FAILED, "cannot start libcurl");
}

struct http_reply *http_start(struct http *http, const struct http_request *request,
                              struct error *error)
{
    struct exchange *exchange = memory_new(1, sizeof *exchange);
    const enum http_trust trust = request->user || request->bearer ? HTTP_SECRET : request->trust;

    exchange->http = http;
    exchange->most = request->most ? request->most : DEFAULT_MOST;
    if (target_parse(&exchange->target, request->url, trust, error) ||
        add_headers(exchange, request, error) || launch(exchange, request, error)) {
        http_reply_free(&exchange->reply);
        return nullptr;
    }
    return &exchange->reply;
}

void http_reply_free(struct http_reply *reply)
{
    struct exchange *exchange = (struct exchange *)reply;

    if (!reply)
        return;
    if (exchange->easy) {
        curl_multi_remove_handle(exchange->http->multi, exchange->easy);
        curl_easy_cleanup(exchange->easy);
    }
    curl_slist_free_all(exchange->headers);
    target_free(&exchange->target);
    buffer_wipe(&reply->body);
    free(exchange);
}

static void collect_results(struct http *http)
{
    int left;

    for (const CURLMsg *message; (message = curl_multi_info_read(http->multi, &left));) {
        char *context = nullptr;

        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &context);
        struct exchange *exchange = (void *)context;
        exchange->done = true;
        exchange->result = message->data.result;
    }
}

/* Moves every exchange of the client as far as it goes without blocking. */
static int advance(struct exchange *exchange, struct error *error)
{
    int running;
    const CURLMcode code = curl_multi_perform(exchange->http->multi, &running);

    if (code != CURLM_OK)
        return error_set(error, STATUS_FAILED, "libcurl: %s", curl_multi_strerror(code));
    collect_results(exchange->http);
    curl_easy_getinfo(exchange->easy, CURLINFO_RESPONSE_CODE, &exchange->reply.status);
    return 0;
}

static int await_activity(struct exchange *exchange, struct deadline deadline, struct error *error)
{
    struct curl_waitfd cancel = {.fd = deadline.cancel_fd, .events = CURL_WAIT_POLLIN};
    const int64_t left_ms = deadline.at_ms - clock_ms();

    if (left_ms <= 0)
        return error_transient(error, "%s: timed out", exchange->target.host);

    const CURLMcode code = curl_multi_poll(exchange->http->multi, &cancel, cancel.fd >= 0,
                                           (int)MIN(left_ms, LONGEST_POLL_MS), nullptr);
    if (code != CURLM_OK)
        return error_set(error, STATUS_FAILED, "libcurl: %s", curl_multi_strerror(code));
    return cancel.revents ? error_cancelled(error) : 0;
}

static int status_error(const char *who, long status, struct error *error)
{
    if (status == 408 || status == 429 || status >= 500)
        return error_transient(error, "%s answered %ld", who, status);
    if (status == 401 || status == 403 || status == 407)
        return error_set(error, STATUS_DENIED, "%s answered %ld", who, status);
    error_set(error, status == 404 ? STATUS_NO_SOURCE : STATUS_FAILED, "%s answered %ld", who,
              status);
    return status / 100 == 3 ? error_advise(error, "redirects are not followed") : -1;
}

static int check_result(const struct exchange *exchange, struct error *error)
{
    const char *host = exchange->target.host;
    long tunnel_status = 0;

    if (exchange->result == CURLE_OK)
        return 0;
    curl_easy_getinfo(exchange->easy, CURLINFO_HTTP_CONNECTCODE, &tunnel_status);
    if (tunnel_status >= 300) {
        status_error("the proxy", tunnel_status, error);
        return error_prefix(error, "%s", host);
    }

    /* libcurl quotes a proxy's URL that it cannot use, password and all. */
    const char *cause = *exchange->detail && !strchr(exchange->detail, '@')
                            ? exchange->detail
                            : curl_easy_strerror(exchange->result);
    switch (exchange->result) {
    case CURLE_PEER_FAILED_VERIFICATION:
        return error_set(error, STATUS_UNREACHABLE, "%s: cannot trust its certificate: %s", host,
                         cause);
    case CURLE_SSL_CACERT_BADFILE:
        return error_set(error, STATUS_USAGE, "cannot load certificate authorities: %s", cause);
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
        return error_set(error, STATUS_UNREACHABLE, "%s does not speak HTTP: %s", host, cause);
    default:
        return error_transient(error, "%s: %s", host, cause);
    }
}

int http_read_all(struct http_reply *reply, struct deadline deadline, struct error *error)
{
    struct exchange *exchange = (struct exchange *)reply;

    do {
        if (advance(exchange, error))
            return -1;
        if (exchange->too_large)
            return error_set(error, STATUS_UNREACHABLE, "the reply of %s is larger than %zu bytes",
                             exchange->target.host, exchange->most);
        if (exchange->done)
            return check_result(exchange, error);
    } while (await_activity(exchange, deadline, error) == 0);
    return -1;
}

struct http_reply *http_fetch(struct http *http, const struct http_request *request,
                              struct deadline deadline, struct error *error)
{
    struct http_reply *reply = http_start(http, request, error);

    if (reply && http_read_all(reply, deadline, error) == 0)
        return reply;
    http_reply_free(reply);
    return nullptr;
}

const char *http_reply_header(const struct http_reply *reply, const char *name)
{
    const struct exchange *exchange = (const struct exchange *)reply;
    struct curl_header *header;

    if (curl_easy_header(exchange->easy, name, 0, CURLH_HEADER, -1, &header) != CURLHE_OK)
        return nullptr;
    return header->value;
}

int http_check_status(const struct http_reply *reply, struct error *error)
{
    const struct exchange *exchange = (const struct exchange *)reply;

    return reply->status / 100 == 2 ? 0 : status_error(exchange->target.host, reply->status, error);
}

static bool is_unreserved(uint8_t byte)
{
    const uint8_t lower = byte | 0x20;

    return (lower >= 'a' && lower <= 'z') || (byte >= '0' && byte <= '9') || byte == '-' ||
           byte == '.' || byte == '_' || byte == '~';
}

void http_escape(struct buffer *out, struct bytes text, const char *kept)
{
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t byte = text.data[i];

        if (is_unreserved(byte) || (byte && strchr(kept, byte)))
            buffer_add_byte(out, byte);
        else
            buffer_format(out, "%%%02X", byte);
    }
}

void http_add_parameter(struct buffer *out, const char *name, const char *value)
{
    if (out->size && out->data[out->size - 1] != '?')
        buffer_add_byte(out, '&');
    http_escape(out, bytes_of(name), "");
    buffer_add_byte(out, '=');
    http_escape(out, bytes_of(value), "");
}
