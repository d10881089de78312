#include "net/grpc/channel.h"

#include "net/grpc/connection.h"

#include <inttypes.h>
#include <nghttp2/nghttp2.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* A reply that is larger than its call's window needs a loan from this, which all calls share.
     * One that is larger still comes alone. */
    LOAN_FUND = 8 * MIB,
    LONGEST_TIMEOUT_MS = 99'999'999, /* grpc-timeout takes eight digits */
};

struct grpc_channel {
    const struct stream_target *target;
    char *name;
    int64_t keepalive_ms;

    struct grpc_connection **connections;
    struct pollfd *watched; /* one for each connection, and one more */
    size_t connection_count;

    TAILQ_HEAD(, grpc_call) calls; /* in their turn for a loan */
    uint64_t next_number;
    size_t lent;
    bool asked_for_loan; /* a large reply is let in only while somebody is there to take it */
};

struct grpc_channel *grpc_channel_new(const struct stream_target *target, int64_t keepalive_ms)
{
    struct grpc_channel *channel = memory_new(1, sizeof *channel);

    channel->target = target;
    channel->name =
        string_format(strchr(target->host, ':') ? "[%s]:%u" : "%s:%u", target->host, target->port);
    channel->keepalive_ms = keepalive_ms;
    channel->watched = memory_new(1, sizeof *channel->watched);
    TAILQ_INIT(&channel->calls);
    return channel;
}

void grpc_disconnect(struct grpc_channel *channel)
{
    while (channel->connection_count)
        grpc_connection_close(channel->connections[--channel->connection_count]);
}

void grpc_channel_free(struct grpc_channel *channel)
{
    if (!channel)
        return;
    grpc_disconnect(channel);
    free(channel->connections);
    free(channel->watched);
    free(channel->name);
    free(channel);
}

const char *grpc_channel_name(const struct grpc_channel *channel)
{
    return channel->name;
}

/* Serving */

static bool needs_loan(const struct grpc_call *call)
{
    return !call->loan && call->connection && grpc_frames_first_size(&call->replies) > call->window;
}

static void lend(struct grpc_channel *channel)
{
    for (struct grpc_call *call = TAILQ_FIRST(&channel->calls); call;
         call = TAILQ_NEXT(call, in_channel)) {
        const size_t size = grpc_frames_first_size(&call->replies);

        if (!needs_loan(call))
            continue;
        if (channel->lent && channel->lent + size > LOAN_FUND)
            return;
        call->loan = size;
        channel->lent += size;
    }
}

static void repay(struct grpc_call *call)
{
    struct grpc_channel *channel = call->channel;

    if (!call->loan)
        return;
    channel->lent -= call->loan;
    channel->asked_for_loan = false;
    call->loan = 0;
    grpc_frames_shrink(&call->replies);
    TAILQ_REMOVE(&channel->calls, call, in_channel);
    TAILQ_INSERT_TAIL(&channel->calls, call, in_channel);
}

/* Returns when to look again: at once if a call has just expired. */
static int64_t expire_calls(struct grpc_channel *channel)
{
    const int64_t now = clock_ms();
    int64_t next = MS_NEVER;

    for (struct grpc_call *call = TAILQ_FIRST(&channel->calls); call;
         call = TAILQ_NEXT(call, in_channel)) {
        if (!call->connection)
            continue;
        next = MIN(next, call->expires_at);
        if (call->expires_at <= now)
            grpc_connection_end(call, GRPC_DEADLINE_EXCEEDED, "timed out");
    }
    return next;
}

void grpc_serve(struct grpc_channel *channel, struct deadline until)
{
    const size_t count = channel->connection_count;
    const int64_t expiry = expire_calls(channel);
    int64_t wake_at = MIN(until.at_ms, expiry);

    if (channel->asked_for_loan)
        lend(channel);
    channel->asked_for_loan = false;
    for (size_t i = 0; i < count; i++) {
        const int64_t at = grpc_connection_prepare(channel->connections[i], &channel->watched[i]);

        wake_at = MIN(wake_at, at);
    }
    channel->watched[count] = (struct pollfd){.fd = until.cancel_fd, .events = POLLIN};

    /* Should poll() fail, the reads find nothing and the caller comes back. */
    const int timeout = clock_timeout(wake_at);
    if (timeout)
        poll(channel->watched, count + 1, timeout);

    channel->connection_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct grpc_connection *connection = channel->connections[i];

        grpc_connection_receive(connection);
        if (grpc_connection_is_spent(connection))
            grpc_connection_close(connection);
        else
            channel->connections[channel->connection_count++] = connection;
    }
}

int grpc_wait(struct grpc_channel *channel, struct deadline deadline, struct error *error)
{
    if (deadline_cancelled(deadline))
        return error_cancelled(error);
    if (clock_ms() >= deadline.at_ms)
        return error_transient(error, "%s: timed out", channel->name);
    grpc_serve(channel, deadline);
    return 0;
}

static bool awaits_ping(const struct grpc_channel *channel)
{
    for (size_t i = 0; i < channel->connection_count; i++) {
        if (grpc_connection_awaits_ping(channel->connections[i]))
            return true;
    }
    return false;
}

void grpc_probe(struct grpc_channel *channel, struct deadline deadline)
{
    for (size_t i = 0; i < channel->connection_count; i++)
        grpc_connection_ping(channel->connections[i], deadline.at_ms);
    while (awaits_ping(channel) && !deadline_cancelled(deadline))
        grpc_serve(channel, deadline);
}

/* Starting a call */

static struct grpc_connection *find_connection(struct grpc_channel *channel,
                                               struct deadline deadline, struct error *error)
{
    const size_t count = channel->connection_count;

    for (size_t i = 0; i < count; i++) {
        if (grpc_connection_has_room(channel->connections[i]))
            return channel->connections[i];
    }

    struct grpc_connection *connection =
        grpc_connection_open(channel->target, channel->keepalive_ms, deadline, error);
    if (!connection)
        return nullptr;
    channel->connections =
        memory_resize(channel->connections, count + 1, sizeof *channel->connections);
    channel->watched = memory_resize(channel->watched, count + 2, sizeof *channel->watched);
    return channel->connections[channel->connection_count++] = connection;
}

static int check_headers(const struct grpc_options *options, struct error *error)
{
    for (size_t i = 0; i < options->header_count; i++) {
        const struct bytes value = bytes_of(options->headers[i].value);

        if (value.data && !nghttp2_check_header_value(value.data, value.size))
            return error_set(error, STATUS_USAGE, "the header %s cannot hold a control character",
                             options->headers[i].name);
    }
    return 0;
}

static int send_headers(struct grpc_connection *connection, struct grpc_call *call,
                        const struct grpc_options *options, struct error *error)
{
    const int64_t left_ms = call->expires_at - clock_ms();
    char timeout[24];

    snprintf(timeout, sizeof timeout, "%" PRId64 "m", MAX(left_ms, 1));

    const struct http_header fixed[] = {
        {":method", "POST"},
        {":scheme", call->channel->target->tls ? "https" : "http"},
        {":path", options->path},
        {":authority", call->channel->name},
        {"te", "trailers"},
        {"grpc-timeout", left_ms <= LONGEST_TIMEOUT_MS ? timeout : nullptr},
        {"content-type", "application/grpc"},
        {"user-agent", PACKAGE_NAME "/" PACKAGE_VERSION},
    };
    const size_t count = COUNT_OF(fixed) + options->header_count;
    struct http_header *all = memory_new(count, sizeof *all);

    for (size_t i = 0; i < count; i++)
        all[i] = i < COUNT_OF(fixed) ? fixed[i] : options->headers[i - COUNT_OF(fixed)];

    const int result = grpc_connection_start(connection, call, all, count, error);
    free(all);
    return result;
}

struct grpc_call *grpc_start(struct grpc_channel *channel, const struct grpc_options *options,
                             struct deadline deadline, struct error *error)
{
    struct grpc_connection *connection =
        check_headers(options, error) < 0 ? nullptr : find_connection(channel, deadline, error);

    if (!connection)
        return nullptr;

    struct grpc_call *call = memory_new(1, sizeof *call);
    *call = (struct grpc_call){
        .streams = options->streams,
        .expires_at = options->streams ? MS_NEVER : deadline.at_ms,
        .channel = channel,
        .number = channel->next_number++,
        .window = GRPC_SMALLEST_WINDOW,
    };
    grpc_status_init(&call->status);
    TAILQ_INSERT_TAIL(&channel->calls, call, in_channel);
    if (send_headers(connection, call, options, error) == 0)
        return call;
    grpc_call_free(call);
    return nullptr;
}

/* Using a call */

void grpc_call_free(struct grpc_call *call)
{
    if (!call)
        return;
    grpc_connection_end(call, GRPC_CANCELLED, "cancelled");
    call->channel->lent -= call->loan;
    TAILQ_REMOVE(&call->channel->calls, call, in_channel);
    grpc_frames_free(&call->requests);
    grpc_frames_free(&call->replies);
    grpc_status_free(&call->status);
    free(call);
}

uint64_t grpc_call_number(const struct grpc_call *call)
{
    return call->number;
}

uint64_t grpc_next_number(const struct grpc_channel *channel)
{
    return channel->next_number;
}

void grpc_set_window(struct grpc_call *call, size_t window)
{
    call->window = MAX(window, GRPC_SMALLEST_WINDOW);
}

void grpc_send(struct grpc_call *call, const ProtobufCMessage *request)
{
    grpc_frames_pack(&call->requests, request);
    grpc_connection_resume(call);
}

int grpc_peek(struct grpc_call *call, struct bytes *packed, struct error *error)
{
    const int result = grpc_frames_peek(&call->replies, packed, error);

    call->channel->asked_for_loan |= result == 0 && needs_loan(call);
    return result < 0 ? error_prefix(error, "%s", call->channel->name) : result;
}

void grpc_drop(struct grpc_call *call)
{
    grpc_frames_drop(&call->replies);
    repay(call);
}

bool grpc_is_receiving(const struct grpc_call *call)
{
    return grpc_frames_size(&call->replies) > 0;
}

const struct grpc_status *grpc_ending(const struct grpc_call *call)
{
    return call->connection ? nullptr : &call->status;
}
