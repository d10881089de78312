/* A gRPC client: any number of calls to one server, on as many connections as they need.
 *
 * One thread uses it, and nothing moves except in `grpc_serve`. A call that is not read from holds
 * the server back, so memory is bounded by the calls' windows and a few larger replies. */
#ifndef NET_GRPC_CHANNEL_H
#define NET_GRPC_CHANNEL_H

#include "net/grpc/frame.h"
#include "net/grpc/status.h"
#include "net/http.h"
#include "net/stream.h"

enum { GRPC_SMALLEST_WINDOW = 16 * KIB };

struct grpc_options {
    const char *path;                  /* /PACKAGE.SERVICE/METHOD */
    const struct http_header *headers; /* with names in lower case */
    size_t header_count;
    /* A call that streams takes any number of requests, and has no end of its own. Any other takes
     * one, and ends with GRPC_DEADLINE_EXCEEDED when the deadline of `grpc_start` passes. */
    bool streams;
};

struct grpc_channel;
struct grpc_call;

/* Reaches no server. `target` must outlive it. A connection is pinged after `keepalive_ms` of
 * silence, and has failed after as long again; 0 means never. */
struct grpc_channel *grpc_channel_new(const struct stream_target *target, int64_t keepalive_ms);

/* These need all calls to have been freed. After the second, the next call connects anew. */
void grpc_channel_free(struct grpc_channel *channel);
void grpc_disconnect(struct grpc_channel *channel);

/* HOST:PORT */
const char *grpc_channel_name(const struct grpc_channel *channel);

/* Sends what is due, waits until something comes or `until` ends, and takes what came. A
 * connection that fails ends its calls with GRPC_UNAVAILABLE. */
void grpc_serve(struct grpc_channel *channel, struct deadline until);

/* The same, but it is a failure if the deadline has ended. */
int grpc_wait(struct grpc_channel *channel, struct deadline deadline, struct error *error);

/* Waits for a sign of life from each connection. One that gives none in time has failed. */
void grpc_probe(struct grpc_channel *channel, struct deadline deadline);

/* Blocks only if it must connect. */
struct grpc_call *grpc_start(struct grpc_channel *channel, const struct grpc_options *options,
                             struct deadline deadline, struct error *error);

/* Cancels the call unless it has ended. nullptr is harmless. */
void grpc_call_free(struct grpc_call *call);

/* Counts from 0, in the order in which calls were started; and the number of the next. */
uint64_t grpc_call_number(const struct grpc_call *call);
uint64_t grpc_next_number(const struct grpc_channel *channel);

/* How many bytes the server may send ahead of `grpc_drop`. */
void grpc_set_window(struct grpc_call *call, size_t window);

void grpc_send(struct grpc_call *call, const ProtobufCMessage *request);

/* Returns 1 and the next reply, or 0 if none is there. It stays, valid until the channel is next
 * served, until `grpc_drop` makes room for more. */
int grpc_peek(struct grpc_call *call, struct bytes *packed, struct error *error);
void grpc_drop(struct grpc_call *call);

/* True if a reply, or a part of one, has come and has not been dropped. */
bool grpc_is_receiving(const struct grpc_call *call);

/* nullptr until the call ends. There may still be replies to take then. */
const struct grpc_status *grpc_ending(const struct grpc_call *call);

#endif
