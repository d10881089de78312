#include "net/grpc/connection.h"

#include <inttypes.h>
#include <nghttp2/nghttp2.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_CALLS = 100, /* what Google's front ends carry */
    READ_SIZE = 128 * KIB,
    READS_AT_ONCE = 64,
    /* Only the calls' own windows hold the server back, so one full call cannot block another. */
    CONNECTION_WINDOW = 1024 * MIB,
};

struct grpc_connection {
    struct stream *stream;
    nghttp2_session *session;
    struct buffer unsent;
    LIST_HEAD(, grpc_call) calls;
    size_t call_count;
    bool greeted; /* the server's SETTINGS have come */
    bool failed;
    int64_t keepalive_ms;
    int64_t heard_at;
    bool pinged;
    int64_t answer_by; /* if pinged */
};

/* Calls */

void grpc_connection_end(struct grpc_call *call, enum grpc_code code, const char *message)
{
    struct grpc_connection *connection = call->connection;

    if (!connection)
        return;
    grpc_status_assume(&call->status, code, message);
    LIST_REMOVE(call, in_connection);
    connection->call_count--;
    call->connection = nullptr;

    nghttp2_session *session = connection->session;
    nghttp2_session_set_stream_user_data(session, call->stream_id, nullptr);
    if (nghttp2_session_get_stream_local_close(session, call->stream_id) != 1 ||
        nghttp2_session_get_stream_remote_close(session, call->stream_id) != 1)
        nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, call->stream_id, NGHTTP2_CANCEL);
}

void grpc_connection_resume(struct grpc_call *call)
{
    if (call->connection)
        nghttp2_session_resume_data(call->connection->session, call->stream_id);
}

/* Lets the server send what the call has room for, once that is twice what it may send now. */
static void open_window(nghttp2_session *session, const struct grpc_call *call)
{
    const int64_t room =
        (int64_t)(call->window + call->loan) - (int64_t)grpc_frames_size(&call->replies);
    const int64_t allowed = nghttp2_session_get_stream_local_window_size(session, call->stream_id);

    if (allowed >= 0 && room > allowed * 2)
        nghttp2_submit_window_update(session, NGHTTP2_FLAG_NONE, call->stream_id,
                                     (int32_t)(room - allowed));
}

/* What nghttp2 calls */

static ssize_t on_send_data(nghttp2_session *session, int32_t id, uint8_t *room, size_t most,
                            uint32_t *flags, nghttp2_data_source *, void *)
{
    struct grpc_call *call = nghttp2_session_get_stream_user_data(session, id);

    if (!call || !grpc_frames_size(&call->requests))
        return NGHTTP2_ERR_DEFERRED;

    const size_t size = grpc_frames_remove(&call->requests, room, most);
    if (!call->streams && !grpc_frames_size(&call->requests))
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)size;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name_data,
                     size_t name_size, const uint8_t *value_data, size_t value_size, uint8_t,
                     void *)
{
    struct grpc_call *call = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    const struct bytes name = bytes_at(name_data, name_size);
    const struct bytes value = bytes_at(value_data, value_size);

    if (!call)
        return 0;
    if (bytes_equal(name, BYTES(":status")))
        bytes_to_int64(value, &call->http_status);
    else if (bytes_equal(name, BYTES("content-type")))
        call->answered = bytes_start_with(value, BYTES("application/grpc"));
    else
        grpc_status_read(&call->status, name, value);
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t, int32_t id, const uint8_t *data, size_t size,
                   void *)
{
    struct grpc_call *call = nghttp2_session_get_stream_user_data(session, id);

    if (call)
        grpc_frames_add(&call->replies, bytes_at(data, size));
    return nghttp2_session_consume_connection(session, size);
}

static void refuse_answer(struct grpc_call *call)
{
    char message[80];

    snprintf(message, sizeof message, "it answered with HTTP %" PRId64 " and not with gRPC",
             call->http_status);
    grpc_connection_end(call, grpc_code_of_http(call->http_status), message);
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct grpc_connection *connection = context;
    struct grpc_call *call = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    const uint8_t type = frame->hd.type;

    connection->greeted |= type == NGHTTP2_SETTINGS;
    if (!call || (type != NGHTTP2_HEADERS && type != NGHTTP2_DATA))
        return 0;
    if (call->http_status > 200 || (call->http_status == 200 && !call->answered))
        refuse_answer(call);
    else if (frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        grpc_connection_end(call, GRPC_INTERNAL, "the call ended without a status");
    return 0;
}

static int on_close(nghttp2_session *session, int32_t id, uint32_t http2_error, void *)
{
    struct grpc_call *call = nghttp2_session_get_stream_user_data(session, id);
    char message[80];

    if (call) {
        snprintf(message, sizeof message, "the call was reset with %s",
                 nghttp2_http2_strerror(http2_error));
        grpc_connection_end(call, grpc_code_of_reset(http2_error), message);
    }
    return 0;
}

/* Moving bytes */

static void fail(struct grpc_connection *connection, const struct error *error)
{
    connection->failed = true;
    while (!LIST_EMPTY(&connection->calls))
        grpc_connection_end(LIST_FIRST(&connection->calls), GRPC_UNAVAILABLE, error->text);
}

static int http2_failure(ssize_t result, struct error *error)
{
    return error_transient(error, "HTTP/2 failed: %s", nghttp2_strerror((int)result));
}

static int gather_output(struct grpc_connection *connection, struct error *error)
{
    const uint8_t *data;
    ssize_t size;

    while ((size = nghttp2_session_mem_send(connection->session, &data)) > 0)
        buffer_add(&connection->unsent, bytes_at(data, (size_t)size));
    return size < 0 ? http2_failure(size, error) : 0;
}

static int transmit(struct grpc_connection *connection, struct error *error)
{
    /* A new call has no window to open until its headers have gone. */
    if (gather_output(connection, error) < 0)
        return -1;
    for (const struct grpc_call *call = LIST_FIRST(&connection->calls); call;
         call = LIST_NEXT(call, in_connection))
        open_window(connection->session, call);
    if (gather_output(connection, error) < 0 ||
        (connection->unsent.size &&
         stream_send(connection->stream, &connection->unsent, error) < 0))
        return -1;
    if (!nghttp2_session_want_read(connection->session))
        return error_transient(error, "the server %s",
                               connection->greeted ? "ended the HTTP/2 session"
                                                   : "does not speak HTTP/2");
    return 0;
}

static int read_input(struct grpc_connection *connection, struct error *error)
{
    uint8_t input[READ_SIZE];

    for (int reads = 0; reads < READS_AT_ONCE; reads++) {
        const ssize_t size = stream_read(connection->stream, input, sizeof input, error);

        if (size <= 0)
            return (int)size;
        connection->heard_at = clock_ms();
        connection->pinged = false;

        const ssize_t used = nghttp2_session_mem_recv(connection->session, input, (size_t)size);
        if (used < 0)
            return http2_failure(used, error);
    }
    return 0;
}

/* Keeping alive */

void grpc_connection_ping(struct grpc_connection *connection, int64_t answer_by)
{
    if (!connection->pinged)
        nghttp2_submit_ping(connection->session, NGHTTP2_FLAG_NONE, nullptr);
    connection->pinged = true;
    connection->answer_by = answer_by;
}

bool grpc_connection_awaits_ping(const struct grpc_connection *connection)
{
    return connection->pinged && !connection->failed;
}

static int64_t silence_ends_at(const struct grpc_connection *connection)
{
    if (connection->pinged)
        return connection->answer_by;
    /* Servers hang up on clients that keep pinging a connection with no calls. */
    return connection->keepalive_ms && connection->call_count
               ? connection->heard_at + connection->keepalive_ms
               : MS_NEVER;
}

static int keep_alive(struct grpc_connection *connection, struct error *error)
{
    if (clock_ms() < silence_ends_at(connection))
        return 0;
    if (connection->pinged)
        return error_transient(error, "the server went silent, and did not answer a ping");
    grpc_connection_ping(connection, clock_after(connection->keepalive_ms));
    return 0;
}

int64_t grpc_connection_prepare(struct grpc_connection *connection, struct pollfd *watched)
{
    const size_t call_count = connection->call_count;
    struct error error;

    if (!connection->failed && transmit(connection, &error) < 0)
        fail(connection, &error);
    *watched = (struct pollfd){
        .fd = stream_fd(connection->stream),
        .events = stream_events(connection->stream, true, connection->unsent.size > 0),
    };
    if (connection->failed || connection->call_count < call_count ||
        stream_has_pending(connection->stream))
        return 0;
    return silence_ends_at(connection);
}

void grpc_connection_receive(struct grpc_connection *connection)
{
    struct error error;

    if (!connection->failed &&
        (read_input(connection, &error) < 0 || keep_alive(connection, &error) < 0))
        fail(connection, &error);
}

/* Opening and closing */

static int begin_session(struct grpc_connection *connection)
{
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, GRPC_SMALLEST_WINDOW},
        {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, READ_SIZE},
    };
    nghttp2_session_callbacks *callbacks = nullptr;
    nghttp2_option *option = nullptr;
    const bool made = !nghttp2_session_callbacks_new(&callbacks) && !nghttp2_option_new(&option);

    if (made) {
        nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
        nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
        nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
        nghttp2_option_set_no_auto_window_update(option, true);
        nghttp2_session_client_new2(&connection->session, callbacks, connection, option);
    }
    nghttp2_option_del(option);
    nghttp2_session_callbacks_del(callbacks);
    if (!connection->session || nghttp2_submit_settings(connection->session, NGHTTP2_FLAG_NONE,
                                                        settings, COUNT_OF(settings)) < 0)
        return -1;
    return nghttp2_session_set_local_window_size(connection->session, NGHTTP2_FLAG_NONE, 0,
                                                 CONNECTION_WINDOW);
}

static int greet(struct grpc_connection *connection, struct deadline deadline, struct error *error)
{
    if (begin_session(connection) < 0)
        return error_set(error, STATUS_FAILED, "out of memory");
    while (!connection->greeted) {
        if (transmit(connection, error) < 0 ||
            deadline_wait(deadline, stream_fd(connection->stream),
                          stream_events(connection->stream, true, connection->unsent.size > 0),
                          error) < 0 ||
            read_input(connection, error) < 0)
            return -1;
    }
    return 0;
}

struct grpc_connection *grpc_connection_open(const struct stream_target *target,
                                             int64_t keepalive_ms, struct deadline deadline,
                                             struct error *error)
{
    struct stream *stream = stream_open(target, deadline, error);

    if (!stream)
        return nullptr;

    struct grpc_connection *connection = memory_new(1, sizeof *connection);
    connection->stream = stream;
    connection->keepalive_ms = keepalive_ms;
    if (greet(connection, deadline, error) == 0)
        return connection;
    error_prefix(error, "%s", stream_name(stream));
    if (!target->tls)
        error_advise(error, "check that it serves gRPC without TLS");
    grpc_connection_close(connection);
    return nullptr;
}

void grpc_connection_close(struct grpc_connection *connection)
{
    struct error error;

    /* The server can then tell that we left from a network that broke. */
    if (connection->greeted && !connection->failed) {
        nghttp2_session_terminate_session(connection->session, NGHTTP2_NO_ERROR);
        transmit(connection, &error);
    }
    nghttp2_session_del(connection->session);
    stream_close(connection->stream);
    buffer_free(&connection->unsent);
    free(connection);
}

static bool takes_calls(const struct grpc_connection *connection)
{
    return !connection->failed && nghttp2_session_check_request_allowed(connection->session);
}

bool grpc_connection_has_room(const struct grpc_connection *connection)
{
    const uint32_t most = nghttp2_session_get_remote_settings(
        connection->session, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);

    return takes_calls(connection) && connection->call_count < MIN(most, MOST_CALLS);
}

bool grpc_connection_is_spent(const struct grpc_connection *connection)
{
    return !connection->call_count && !takes_calls(connection);
}

int grpc_connection_start(struct grpc_connection *connection, struct grpc_call *call,
                          const struct http_header *headers, size_t header_count,
                          struct error *error)
{
    const nghttp2_data_provider requests = {.read_callback = on_send_data};
    nghttp2_nv *fields = memory_new(header_count, sizeof *fields);
    size_t count = 0;

    for (const struct http_header *header = headers; header < headers + header_count; header++) {
        if (header->value)
            fields[count++] =
                (nghttp2_nv){(uint8_t *)header->name, (uint8_t *)header->value,
                             strlen(header->name), strlen(header->value), NGHTTP2_NV_FLAG_NONE};
    }
    call->stream_id =
        nghttp2_submit_request(connection->session, nullptr, fields, count, &requests, call);
    free(fields);
    if (call->stream_id < 0)
        return http2_failure(call->stream_id, error);
    call->connection = connection;
    LIST_INSERT_HEAD(&connection->calls, call, in_connection);
    connection->call_count++;
    return 0;
}
