#include "net/http.h"

#include "base/io.h"
#include "suite.h"

#include <netinet/in.h>
#include <pthread.h>
#include <unistd.h>

enum { DOWNLOADS = 3, SIZE = 300000, PATIENCE_MS = 60000 };

/* Answers one request with `sent` of the SIZE bytes that it announces. */
struct server {
    size_t sent;
    int listener;
    char *url;
    pthread_t thread;
};

static uint8_t byte_at(size_t offset)
{
    return (uint8_t)(offset % 251);
}

static void *serve(void *context)
{
    const struct server *server = context;
    const int fd = accept(server->listener, nullptr, nullptr);
    struct buffer text = {};

    while (!strstr(buffer_string(&text), "\r\n\r\n") && read(fd, buffer_reserve(&text, 1), 1) == 1)
        text.size++;
    text.size = 0;
    buffer_format(&text, "HTTP/1.1 200 OK\r\nETag: x1\r\nContent-Length: %d\r\n\r\n", SIZE);
    for (size_t i = 0; i < server->sent; i++)
        buffer_add_byte(&text, byte_at(i));
    io_write(fd, buffer_view(&text));
    buffer_free(&text);
    close(fd);
    return nullptr;
}

static struct http_reply *start(struct http *http, struct server *server, size_t sent, size_t most)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    struct error error;

    *server = (struct server){.sent = sent, .listener = socket(AF_INET, SOCK_STREAM, 0)};
    ck_assert_int_eq(bind(server->listener, (struct sockaddr *)&address, size), 0);
    ck_assert_int_eq(listen(server->listener, 1), 0);
    getsockname(server->listener, (struct sockaddr *)&address, &size);
    server->url = string_format("http://127.0.0.1:%d/?sig=marker", ntohs(address.sin_port));
    pthread_create(&server->thread, nullptr, serve, server);
    return http_start(http, &(struct http_request){.url = server->url, .most = most}, &error);
}

static void finish(struct server *server, struct http_reply *reply)
{
    pthread_join(server->thread, nullptr);
    close(server->listener);
    free(server->url);
    http_reply_free(reply);
}

static int drain(struct http_reply *reply, size_t *total, struct error *error)
{
    const int result = http_read_all(reply, (struct deadline){clock_after(PATIENCE_MS), -1}, error);

    for (*total = 0; *total < reply->body.size; ++*total)
        if (reply->body.data[*total] != byte_at(*total))
            ck_abort_msg("byte %zu differs", *total);
    return result;
}

START_TEST(downloads_run_side_by_side)
{
    struct http *http = http_new(nullptr);
    struct server servers[DOWNLOADS];
    struct http_reply *replies[DOWNLOADS];
    struct error error;
    size_t total;

    for (size_t i = 0; i < DOWNLOADS; i++)
        replies[i] = start(http, &servers[i], SIZE, SIZE);
    for (size_t i = 0; i < DOWNLOADS; i++) {
        ck_assert_int_eq(drain(replies[i], &total, &error), 0);
        ck_assert_uint_eq(total, SIZE);
        ck_assert_int_eq(http_check_status(replies[i], &error), 0);
        ck_assert_str_eq(http_reply_header(replies[i], "etag"), "x1");
        finish(&servers[i], replies[i]);
    }
    http_free(http);
}

START_TEST(a_cut_download_is_a_transient_failure)
{
    struct http *http = http_new(nullptr);
    struct server server;
    struct http_reply *reply = start(http, &server, 1000, SIZE);
    struct error error;
    size_t total;

    ck_assert_int_eq(drain(reply, &total, &error), -1);
    ck_assert_uint_eq(total, 1000);
    ck_assert_int_eq(error.kind, ERROR_TRANSIENT);
    ck_assert_ptr_null(strstr(error.text, "marker"));
    finish(&server, reply);
    http_free(http);
}

START_TEST(a_reply_past_its_limit_is_refused)
{
    struct http *http = http_new(nullptr);
    struct server server;
    struct http_reply *reply = start(http, &server, 1000, 999);
    struct error error;
    size_t total;

    ck_assert_int_eq(drain(reply, &total, &error), -1);
    ck_assert_ptr_nonnull(strstr(error.text, "larger than 999 bytes"));
    finish(&server, reply);
    http_free(http);
}

START_TEST(secrets_go_in_cleartext_only_to_loopback)
{
    static const char *const allowed[] = {"https://a.invalid", "http://localhost:1/x",
                                          "HTTP://127.9.9.9", "http://[::1]:1"};
    static const char *const refused[] = {
        "http://a.invalid",          "HTTP://a.invalid#@localhost",
        "http://localhost.invalid",  "http://localhost@a.invalid",
        "http://127.0.0.1.invalid",  "file:///dev/null",
        "http://localhost/\r\nA: b", "localhost"};
    struct error error;

    for (size_t i = 0; i < COUNT_OF(allowed); i++)
        ck_assert_msg(http_check_url(allowed[i], HTTP_SECRET, &error) == 0, "%s", allowed[i]);
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        ck_assert_msg(http_check_url(refused[i], HTTP_SECRET, &error) < 0, "%s", refused[i]);
    ck_assert_int_eq(http_check_url(refused[0], HTTP_PUBLIC, &error), 0);
}

START_TEST(parameters_stay_text)
{
    struct buffer form = {};

    http_add_parameter(&form, "a", "x&b=+ é~");
    http_add_parameter(&form, "c", "");
    http_escape(&form, BYTES("/@\0"), "/");
    assert_bytes(buffer_view(&form), "a=x%26b%3D%2B%20%C3%A9~&c=/%40%00");
    buffer_free(&form);
}

SUITE(downloads_run_side_by_side, a_cut_download_is_a_transient_failure,
      a_reply_past_its_limit_is_refused, secrets_go_in_cleartext_only_to_loopback,
      parameters_stay_text)
