#include "net/stream.h"

#include "deferred/openssl.h"
#include "net/dial.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

struct stream {
    int fd;
    char *name;
    SSL *tls; /* nullptr if plain */
    const char *if_not_tls;
    short read_needs, write_needs; /* poll events */
    bool starved;                  /* the last read gave nothing */
    bool broken;
    struct error ending; /* of a TLS read, kept until the bytes before it have been taken */
};

static int fail(struct stream *stream, int cause, struct error *error)
{
    stream->broken = true;
    return error_transient(error, "%s",
                           cause ? strerror(cause) : "the server closed the connection");
}

static void before_tls_call(void)
{
    ERR_clear_error();
    errno = 0;
}

/* After an OpenSSL call that did not succeed: 0 if it must wait for `*needs`, else -1. */
static int after_tls_call(struct stream *stream, int result, short *needs, struct error *error)
{
    const int cause = errno;

    switch (SSL_get_error(stream->tls, result)) {
    case SSL_ERROR_WANT_READ:
        *needs = POLLIN;
        return 0;
    case SSL_ERROR_WANT_WRITE:
        *needs = POLLOUT;
        return 0;
    case SSL_ERROR_ZERO_RETURN:
        return fail(stream, 0, error);
    case SSL_ERROR_SYSCALL:
        return fail(stream, cause, error);
    default:
        stream->broken = true;
        return tls_explain(stream->tls, stream->if_not_tls, error);
    }
}

static int check_protocol(const struct stream *stream, const char *alpn, struct error *error)
{
    const uint8_t *agreed;
    unsigned size;

    SSL_get0_alpn_selected(stream->tls, &agreed, &size);
    if (!alpn || bytes_equal(bytes_at(agreed, size), bytes_of(alpn)))
        return 0;
    return error_set(error, STATUS_UNREACHABLE,
                     "the server does not offer the protocol %s; check the endpoint and any proxy",
                     alpn);
}

static int shake_hands(struct stream *stream, const struct stream_target *target,
                       struct deadline deadline, struct error *error)
{
    stream->tls = tls_new(&target->files, target->host, target->alpn, error);
    if (!stream->tls)
        return -1;
    SSL_set_fd(stream->tls, stream->fd);
    for (;;) {
        short needs = 0;

        before_tls_call();
        const int result = SSL_connect(stream->tls);
        if (result == 1)
            return check_protocol(stream, target->alpn, error);
        if (after_tls_call(stream, result, &needs, error) < 0 ||
            deadline_wait(deadline, stream->fd, needs, error) < 0)
            break;
    }
    if (error->kind == ERROR_TRANSIENT) {
        error_prefix(error, "during the TLS handshake");
        if (target->if_not_tls)
            error_advise(error, "if this port is not for TLS, %s", target->if_not_tls);
    }
    return -1;
}

struct stream *stream_open(const struct stream_target *target, struct deadline deadline,
                           struct error *error)
{
    struct stream *stream = memory_new(1, sizeof *stream);

    stream->name = strchr(target->host, ':') ? string_format("[%s]:%u", target->host, target->port)
                                             : string_format("%s:%u", target->host, target->port);
    stream->if_not_tls = target->if_not_tls;
    stream->read_needs = POLLIN;
    stream->write_needs = POLLOUT;
    stream->fd = dial(stream->name, target->tls && target->proxied, deadline, error);
    if (stream->fd >= 0 && (!target->tls || shake_hands(stream, target, deadline, error) == 0))
        return stream;
    error_prefix(error, "%s", stream->name);
    stream_close(stream);
    return nullptr;
}

void stream_close(struct stream *stream)
{
    if (!stream)
        return;
    if (stream->tls && !stream->broken && SSL_is_init_finished(stream->tls))
        SSL_shutdown(stream->tls);
    SSL_free(stream->tls);
    if (stream->fd >= 0)
        close(stream->fd);
    free(stream->name);
    free(stream);
}

const char *stream_name(const struct stream *stream)
{
    return stream->name;
}

int stream_fd(const struct stream *stream)
{
    return stream->fd;
}

short stream_events(const struct stream *stream, bool reading, bool writing)
{
    return (short)((reading ? stream->read_needs : 0) | (writing ? stream->write_needs : 0));
}

bool stream_has_pending(const struct stream *stream)
{
    return stream->tls && !stream->starved &&
           (stream->ending.status || SSL_has_pending(stream->tls));
}

static ssize_t after_plain_call(struct stream *stream, ssize_t moved, struct error *error)
{
    if (moved > 0)
        return moved;
    if (moved < 0 && (errno == EAGAIN || errno == EINTR))
        return 0;
    return fail(stream, moved ? errno : 0, error);
}

/* OpenSSL gives a record a call, and some servers send a record a message. */
static ssize_t read_tls(struct stream *stream, uint8_t *room, size_t size, struct error *error)
{
    size_t total = 0, moved;

    stream->read_needs = POLLIN;
    before_tls_call();
    while (total < size && !stream->ending.status) {
        if (SSL_read_ex(stream->tls, room + total, size - total, &moved) != 1) {
            after_tls_call(stream, 0, &stream->read_needs, &stream->ending);
            break;
        }
        total += moved;
    }
    if (total || !stream->ending.status)
        return (ssize_t)total;
    *error = stream->ending;
    return -1;
}

ssize_t stream_read(struct stream *stream, void *room, size_t size, struct error *error)
{
    const ssize_t moved = stream->tls
                              ? read_tls(stream, room, size, error)
                              : after_plain_call(stream, recv(stream->fd, room, size, 0), error);

    stream->starved = moved <= 0;
    /* A server with Nagle's algorithm would wait 40 ms for our delayed TCP acknowledgement. */
    if (moved > 0 && (size_t)moved < size && !stream_has_pending(stream))
        setsockopt(stream->fd, IPPROTO_TCP, TCP_QUICKACK, &(const int){1}, sizeof(int));
    return moved;
}

ssize_t stream_write(struct stream *stream, struct bytes data, struct error *error)
{
    size_t moved;

    if (!data.size)
        return 0;
    if (!stream->tls)
        return after_plain_call(stream, send(stream->fd, data.data, data.size, MSG_NOSIGNAL),
                                error);
    stream->write_needs = POLLOUT;
    before_tls_call();
    if (SSL_write_ex(stream->tls, data.data, data.size, &moved) == 1)
        return (ssize_t)moved;
    return after_tls_call(stream, 0, &stream->write_needs, error);
}

int stream_send(struct stream *stream, struct buffer *out, struct error *error)
{
    size_t sent = 0;
    ssize_t moved = 1;

    while (moved > 0 && sent < out->size) {
        moved = stream_write(stream, bytes_after(buffer_view(out), sent), error);
        sent += (size_t)MAX(moved, 0);
    }
    buffer_drop(out, sent);
    return moved < 0 ? -1 : 0;
}
