#include "base/io.h"
#include "net/dial.h"
#include "suite.h"

#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

/* A proxy on loopback that gives one answer to one request. */
struct proxy {
    int listener;
    const char *answer;
    char request[1024];
    pthread_t thread;
};

static void *serve(void *argument)
{
    struct proxy *proxy = argument;
    const int fd = accept(proxy->listener, nullptr, nullptr);
    size_t size = 0;
    char byte;

    while (!strstr(proxy->request, "\r\n\r\n") && size + 1 < sizeof proxy->request &&
           read(fd, &byte, 1) == 1)
        proxy->request[size++] = byte;
    io_write(fd, bytes_of(proxy->answer));
    while (read(fd, &byte, 1) == 1)
        io_write(fd, bytes_at(&byte, 1));
    close(fd);
    return nullptr;
}

static void start(struct proxy *proxy, const char *answer)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;

    *proxy = (struct proxy){.listener = socket(AF_INET, SOCK_STREAM, 0), .answer = answer};
    ck_assert_int_eq(bind(proxy->listener, (struct sockaddr *)&address, size), 0);
    listen(proxy->listener, 1);
    getsockname(proxy->listener, (struct sockaddr *)&address, &size);

    char *url = string_format("http://me:MARKER@127.0.0.1:%d", ntohs(address.sin_port));
    clearenv();
    setenv("https_proxy", url, 1);
    free(url);
    pthread_create(&proxy->thread, nullptr, serve, proxy);
}

static void stop(struct proxy *proxy)
{
    pthread_join(proxy->thread, nullptr);
    close(proxy->listener);
}

static struct deadline within(int64_t duration_ms)
{
    return (struct deadline){clock_after(duration_ms), -1};
}

START_TEST(a_tunnel_carries_bytes)
{
    struct proxy proxy;
    struct error error;
    char byte = 0;

    start(&proxy, "HTTP/1.1 200 OK\r\n\r\n");

    const int fd = dial("127.0.0.1:1", true, within(30000), &error);
    ck_assert_int_ge(fd, 0);
    io_write(fd, BYTES("x"));
    deadline_wait(within(30000), fd, POLLIN, &error);
    ck_assert(read(fd, &byte, 1) == 1 && byte == 'x');
    close(fd);
    stop(&proxy);
    ck_assert(bytes_start_with(bytes_of(proxy.request), BYTES("CONNECT 127.0.0.1:1 ")));
}
END_TEST

START_TEST(the_proxy_is_used_only_when_it_should_be)
{
    struct proxy proxy;
    struct error error;

    start(&proxy, "HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n");
    ck_assert_int_eq(dial("127.0.0.1:1", false, within(30000), &error), -1);
    ck_assert_ptr_nonnull(strstr(error.text, "Connection refused"));
    setenv("no_proxy", "127.0.0.1", 1);
    ck_assert_int_eq(dial("127.0.0.1:1", true, within(30000), &error), -1);
    ck_assert_ptr_nonnull(strstr(error.text, "Connection refused"));
    unsetenv("no_proxy");
    ck_assert_int_eq(dial("127.0.0.1:1", true, within(30000), &error), -1);
    ck_assert(error.status == STATUS_DENIED && !strstr(error.text, "MARKER"));
    stop(&proxy);
}
END_TEST

START_TEST(waiting_ends_in_time_or_on_request)
{
    struct proxy proxy;
    struct error error;
    struct bell cancel;

    start(&proxy, "");
    ck_assert_int_eq(dial("127.0.0.1:1", true, within(300), &error), -1);
    ck_assert_int_eq(error.kind, ERROR_TRANSIENT);
    bell_open(&cancel, &error);
    bell_ring(&cancel);
    ck_assert_int_eq(dial("127.0.0.1:1", true, (struct deadline){MS_NEVER, cancel.fd}, &error), -1);
    ck_assert_int_eq(error.kind, ERROR_CANCELLED);
    bell_close(&cancel);
    stop(&proxy);
}
END_TEST

SUITE(a_tunnel_carries_bytes, the_proxy_is_used_only_when_it_should_be,
      waiting_ends_in_time_or_on_request)
