#include "net/dial.h"

#include "deferred/curl.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_POLL_MS = 1000, HTTP_PROXY_LOGIN = 407, HTTP_FORBIDDEN = 403 };

/* We ask libcurl for http://, so that it leaves TLS to us; it would then read $http_proxy. */
static const char *find_proxy(void)
{
    static const char *const names[] = {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *proxy = getenv(names[i]);

        if (proxy && *proxy)
            return proxy;
    }
    return "";
}

static CURL *prepare(const char *authority, const char *proxy)
{
    CURL *call = curl_easy_init();
    char *url = string_format("http://%s", authority);

    curl_easy_setopt(call, CURLOPT_URL, url);
    curl_easy_setopt(call, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(call, CURLOPT_PROXY, proxy);
    curl_easy_setopt(call, CURLOPT_HTTPPROXYTUNNEL, 1L);
    curl_easy_setopt(call, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(call, CURLOPT_TCP_KEEPALIVE, 1L);
#if LIBCURL_VERSION_NUM >= 0x075700
    /* Or giving up would wait for a resolver that hangs. */
    curl_easy_setopt(call, CURLOPT_QUICK_EXIT, 1L);
#endif
    free(url);
    return call;
}

static int drive(CURLM *driver, struct deadline deadline, CURLcode *result, struct error *error)
{
    struct curl_waitfd cancel = {.fd = deadline.cancel_fd, .events = CURL_WAIT_POLLIN};
    int running;

    while (curl_multi_perform(driver, &running) == CURLM_OK && running) {
        const int left = clock_timeout(deadline.at_ms);

        if (deadline_cancelled(deadline))
            return error_cancelled(error);
        if (left == 0)
            return error_transient(error, "no answer in time; check the address and any firewall");
        curl_multi_poll(driver, &cancel, cancel.fd >= 0,
                        left < 0 ? LONGEST_POLL_MS : MIN(left, LONGEST_POLL_MS), nullptr);
    }

    const CURLMsg *done = curl_multi_info_read(driver, &running);
    *result = done ? done->data.result : CURLE_FAILED_INIT;
    return 0;
}

/* libcurl's own texts may quote the proxy's URL, and so its password. */
static int explain(CURL *call, CURLcode result, bool has_proxy, struct error *error)
{
    long cause = 0, reply = 0;

    curl_easy_getinfo(call, CURLINFO_OS_ERRNO, &cause);
    curl_easy_getinfo(call, CURLINFO_HTTP_CONNECTCODE, &reply);
    if (reply == HTTP_PROXY_LOGIN || reply == HTTP_FORBIDDEN)
        return error_set(error, STATUS_DENIED,
                         "the proxy refused the tunnel with HTTP %ld; check $https_proxy", reply);
    if (reply)
        return error_transient(error, "the proxy answered HTTP %ld", reply);
    if (result == CURLE_URL_MALFORMAT)
        return error_set(error, STATUS_USAGE, "not a host name");
    if (result == CURLE_COULDNT_RESOLVE_HOST)
        return error_transient(error, "cannot resolve the host name; check its spelling");
    return error_transient(error, "%s; check %s",
                           cause ? strerror((int)cause) : curl_easy_strerror(result),
                           has_proxy ? "$https_proxy and $no_proxy"
                                     : "the host and port, and that the server is running");
}

static int take_socket(CURL *call, struct error *error)
{
    curl_socket_t lent = CURL_SOCKET_BAD;

    curl_easy_getinfo(call, CURLINFO_ACTIVESOCKET, &lent);
    if (lent == CURL_SOCKET_BAD)
        return error_transient(error, "the server closed the connection");

    const int fd = fcntl(lent, F_DUPFD_CLOEXEC, 0);
    return fd < 0 ? error_system(error, STATUS_FAILED, "cannot keep the socket") : fd;
}

int dial(const char *authority, bool proxied, struct deadline deadline, struct error *error)
{
    const char *proxy = proxied ? find_proxy() : "";

    if (strpbrk(authority, "/?#@"))
        return error_set(error, STATUS_USAGE, "not a host name");
    if (strncasecmp(proxy, "https://", strlen("https://")) == 0)
        return error_set(error, STATUS_USAGE,
                         "cannot tunnel through an https:// proxy; give its http:// address in "
                         "$https_proxy (the tunnel still carries TLS)");

    CURLM *driver = curl_multi_init();
    CURL *call = prepare(authority, proxy);
    CURLcode result = CURLE_OK;
    int fd = -1;

    curl_multi_add_handle(driver, call);
    if (drive(driver, deadline, &result, error) == 0)
        fd = result == CURLE_OK ? take_socket(call, error) : explain(call, result, *proxy, error);
    curl_multi_remove_handle(driver, call);
    curl_easy_cleanup(call);
    curl_multi_cleanup(driver);
    return fd;
}
