/* One of Google's gRPC services: its endpoint, the credentials, and its failures in plain words.
 * After `google_open`, only the source's thread uses it. */
#ifndef SOURCE_GOOGLE_SERVICE_H
#define SOURCE_GOOGLE_SERVICE_H

#include "auth/google.h"
#include "net/grpc/channel.h"
#include "source/source.h"
#include "source/tls_settings.h"

/* The rows of a source's table that `google_open` reads. */
/* clang-format off */
#define GOOGLE_SETTINGS                                                                            \
    {"endpoint", "HOST[:PORT]", "in place of Google's; http://HOST:PORT means without TLS"},       \
    {"auth", "metadata", "take tokens from the metadata server of this Google Cloud machine"},     \
    TLS_SETTINGS,                                                                                  \
    {"heartbeat", "MS", "ping after this much silence, and reconnect after as much again"}
/* clang-format on */

enum { GOOGLE_CLIENT_ID_SIZE = 16 };

struct google_defaults {
    const char *host;
    const char *emulator; /* HOST:PORT, or nullptr. It is reached without TLS or credentials. */
    int64_t heartbeat_ms;
};

struct google_service {
    const struct request *request;
    struct hosts hosts;
    struct stream_target target;
    int64_t heartbeat_ms;
    struct grpc_channel *channel;
    struct arena reply;
    char client_id[GOOGLE_CLIENT_ID_SIZE + 1]; /* tells this run from other readers */

    struct google_auth *auth; /* nullptr if we go without */
    struct error why_no_auth;
    bool token_on_trial;  /* it was renewed after a refusal, and no call has worked since */
    uint64_t token_since; /* the number of the first call that carried it */
};

struct google_method {
    const char *path;
    const ProtobufCMessageDescriptor *reply; /* nullptr if it is only peeked at */
    const char *routing_key; /* the name of the resource in x-goog-request-params, or nullptr */
    const char *role;        /* that grants it */
    bool streams;
};

/* Zeroed, it is no call. */
struct google_call {
    struct grpc_call *grpc;
    const struct google_method *method;
    const char *resource; /* must outlive the call */
    int64_t partition;    /* for routing, or NO_PARTITION */
    int64_t started_ms;
    bool answered;
};

/* Reaches no server. Follow it with `google_close` even if it fails. */
int google_open(struct google_service *service, const struct request *request,
                struct google_defaults defaults, struct error *error);
void google_close(struct google_service *service);

static inline struct google_call google_call_of(const struct google_method *method,
                                                const char *resource, int64_t partition)
{
    return (struct google_call){.method = method, .resource = resource, .partition = partition};
}

/* Starts a call that `google_call_of` has described, or starts it again, with its first request. */
int google_start(struct google_service *service, struct google_call *call,
                 const ProtobufCMessage *request, struct deadline deadline, struct error *error);
void google_cancel(struct google_call *call);

/* Returns 1 and the next reply, which lasts until the service's next, or 0 if none has come.
 * Returns -1 once the call has ended and has no more: ERROR_TRANSIENT if another may work. */
int google_take(struct google_service *service, struct google_call *call, void **reply,
                struct error *error);

/* The same for a caller that reads the packed reply itself, and then calls `grpc_drop`. */
int google_peek(struct google_service *service, struct google_call *call, struct bytes *packed,
                struct error *error);

/* Returns -1, for a reply that makes no sense. */
int google_fail_on_reply(const struct google_call *call, struct error *error);

/* Frees the last reply early, in case it was large. */
static inline void google_drop_reply(struct google_service *service)
{
    arena_reset(&service->reply);
}

/* Waits for the next reply. */
void *google_await(struct google_service *service, struct google_call *call,
                   struct deadline deadline, struct error *error);

/* Starts the call, waits for its first reply, and cancels it. */
void *google_ask(struct google_service *service, struct google_call call,
                 const ProtobufCMessage *request, struct deadline deadline, struct error *error);

/* Google ends healthy streams now and then. True if that is how `error` ended this one, so that it
 * may be started again at once. */
bool google_ended_routinely(const struct google_call *call, const struct error *error);

#endif
