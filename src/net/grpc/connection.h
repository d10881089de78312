/* One HTTP/2 connection and the calls on it. Only channel.c uses this. */
#ifndef NET_GRPC_CONNECTION_H
#define NET_GRPC_CONNECTION_H

#include "net/grpc/channel.h"

#include <poll.h>
#include <sys/queue.h>

struct grpc_connection;

struct grpc_call {
    struct grpc_frames requests, replies;
    bool streams; /* more requests may follow */
    struct grpc_status status;
    int64_t expires_at;

    /* The channel's. */
    struct grpc_channel *channel;
    TAILQ_ENTRY(grpc_call) in_channel;
    uint64_t number;
    size_t window, loan; /* together, the most that `replies` may hold */

    /* The connection's. */
    struct grpc_connection *connection; /* nullptr once the call has ended */
    LIST_ENTRY(grpc_call) in_connection;
    int32_t stream_id;
    int64_t http_status;
    bool answered; /* the server has shown that it speaks gRPC */
};

/* Returns once the server has shown that it speaks HTTP/2. */
struct grpc_connection *grpc_connection_open(const struct stream_target *target,
                                             int64_t keepalive_ms, struct deadline deadline,
                                             struct error *error);

/* Its calls must have ended. */
void grpc_connection_close(struct grpc_connection *connection);

/* False while it has all the calls it can carry, and after a GOAWAY or a failure. */
bool grpc_connection_has_room(const struct grpc_connection *connection);

/* True if it has no calls and will take no more. */
bool grpc_connection_is_spent(const struct grpc_connection *connection);

int grpc_connection_start(struct grpc_connection *connection, struct grpc_call *call,
                          const struct http_header *headers, size_t header_count,
                          struct error *error);

/* Sends what it can, and says what to wait for. Returns the time at which to go on regardless. */
int64_t grpc_connection_prepare(struct grpc_connection *connection, struct pollfd *watched);

/* Takes what has come. A failure ends the calls. */
void grpc_connection_receive(struct grpc_connection *connection);

/* The connection fails if nothing has come by that steady time. */
void grpc_connection_ping(struct grpc_connection *connection, int64_t answer_by);
bool grpc_connection_awaits_ping(const struct grpc_connection *connection);

/* These do nothing to a call that has ended. */
void grpc_connection_resume(struct grpc_call *call);
void grpc_connection_end(struct grpc_call *call, enum grpc_code code, const char *message);

#endif
