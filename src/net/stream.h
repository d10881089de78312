/* A TCP connection, plain or TLS, that never blocks once it is open. One thread uses it. */
#ifndef NET_STREAM_H
#define NET_STREAM_H

#include "base/buffer.h"
#include "base/wait.h"
#include "net/tls.h"

#include <sys/types.h>

struct stream_target {
    const char *host; /* a name or an address, without brackets */
    uint16_t port;
    bool tls; /* the chain and the host name are always checked */
    struct tls_files files;
    const char *alpn;       /* a protocol that the server must agree to, such as "h2", or nullptr */
    bool proxied;           /* tunnel TLS through $https_proxy, unless $no_proxy says otherwise */
    const char *if_not_tls; /* advice for when the server does not speak TLS, or nullptr */
};

struct stream;

/* Resolves, connects and shakes hands. The error begins with HOST:PORT. It is ERROR_TRANSIENT
 * unless trying again cannot help, as with a certificate that is refused. */
struct stream *stream_open(const struct stream_target *target, struct deadline deadline,
                           struct error *error);
void stream_close(struct stream *stream);

/* HOST:PORT, for messages. The errors of reading and writing do not include it. */
const char *stream_name(const struct stream *stream);

int stream_fd(const struct stream *stream);

/* What to poll for. On any event, try both reading and writing: TLS may need one for the other. */
short stream_events(const struct stream *stream, bool reading, bool writing);

/* True if `stream_read` has bytes that poll() cannot see. Never so after it returned 0. */
bool stream_has_pending(const struct stream *stream);

/* These return how many bytes were moved, 0 if none can be now, or -1. The end of the stream is
 * an ERROR_TRANSIENT. Bytes that were not written must be offered again, from any address. */
ssize_t stream_read(struct stream *stream, void *room, size_t size, struct error *error);
ssize_t stream_write(struct stream *stream, struct bytes data, struct error *error);

/* Writes what can be written now, and drops that from `out`. */
int stream_send(struct stream *stream, struct buffer *out, struct error *error);

#endif
