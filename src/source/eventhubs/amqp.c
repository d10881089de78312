#include "source/eventhubs/amqp.h"

#include "deferred/proton.h"
#include "source/eventhubs/condition.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>

enum { FRAME_SIZE = 64 * 1024 };

struct amqp {
    struct stream *stream;
    pn_connection_driver_t driver;
    size_t most;
    size_t closing; /* sessions that we have closed and the server has not */
    uint64_t serial;
    int64_t tick_at_ms;
    bool opened;
};

static struct amqp *amqp_of(pn_session_t *session)
{
    return pn_connection_get_context(pn_session_connection(session));
}

static int explain(pn_condition_t *condition, struct error *error)
{
    if (!pn_condition_is_set(condition))
        return error_transient(error, "closed by the server");
    return condition_explain(bytes_of(pn_condition_get_name(condition)), 0,
                             bytes_of(pn_condition_get_description(condition)), error);
}

/* Proton's own findings, which are not the service's words. */
static int explain_transport(struct amqp *amqp, struct error *error)
{
    pn_condition_t *condition = pn_transport_condition(amqp->driver.transport);
    const struct bytes name = bytes_of(pn_condition_get_name(condition));

    if (bytes_equal(name, BYTES("amqp:resource-limit-exceeded")))
        return error_transient(error, "the server has fallen silent");
    if (bytes_equal(name, BYTES("amqp:connection:framing-error")) && !amqp->opened)
        return error_set(error, STATUS_UNREACHABLE,
                         "the server does not speak AMQP 1.0; check the port, and whether it "
                         "wants TLS");
    return explain(condition, error);
}

static void discard(pn_link_t *handle)
{
    char unwanted[4096];

    while (pn_link_recv(handle, unwanted, sizeof unwanted) > 0)
        continue;
}

/* Each frame is taken from Proton as it comes, since Proton never shrinks a buffer. */
static int receive(struct amqp *amqp, pn_delivery_t *delivery, struct error *error)
{
    pn_link_t *handle = pn_delivery_link(delivery);
    struct amqp_link *link = pn_link_get_context(handle);
    const bool aborted = pn_delivery_aborted(delivery);
    const size_t size = pn_delivery_pending(delivery);

    if (link && !aborted) {
        if (size > amqp->most - link->message.size)
            return error_set(error, STATUS_FAILED,
                             "a message is larger than %zu bytes; raise --max-size", amqp->most);
        pn_link_recv(handle, (char *)buffer_reserve(&link->message, size), size);
        link->message.size += size;
    } else if (!aborted) {
        discard(handle);
    }
    if (pn_delivery_partial(delivery) && !aborted)
        return 0;
    if (!pn_delivery_settled(delivery))
        pn_delivery_update(delivery, PN_ACCEPTED);
    pn_delivery_settle(delivery);
    if (!link)
        return 0;

    const int result = aborted ? 0 : link->take(link->owner, buffer_view(&link->message), error);
    buffer_reset(&link->message, FRAME_SIZE);
    return result;
}

static int receive_all(struct amqp *amqp, pn_link_t *handle, struct error *error)
{
    for (pn_delivery_t *delivery; (delivery = pn_link_current(handle));) {
        const bool last = pn_delivery_partial(delivery) && !pn_delivery_aborted(delivery);

        if (receive(amqp, delivery, error) < 0)
            return -1;
        if (last)
            break;
    }
    return 0;
}

static int settle_sent(pn_delivery_t *delivery, struct error *error)
{
    if (pn_delivery_remote_state(delivery) == PN_REJECTED)
        return explain(pn_disposition_condition(pn_delivery_remote(delivery)), error);
    if (pn_delivery_settled(delivery))
        pn_delivery_settle(delivery);
    return 0;
}

static int end_link(pn_link_t *handle, pn_condition_t *condition, struct error *error)
{
    struct amqp_link *link = pn_link_get_context(handle);

    if (!link)
        return 0;
    amqp_detach(link);
    explain(condition, error);
    return link->ended(link->owner, condition, error);
}

static int end_session(struct amqp *amqp, pn_session_t *session, struct error *error)
{
    const int result =
        end_link(pn_session_get_context(session), pn_session_remote_condition(session), error);

    pn_session_free(session);
    amqp->closing--;
    return result;
}

static int handle_event(struct amqp *amqp, pn_event_t *event, struct error *error)
{
    switch (pn_event_type(event)) {
    case PN_DELIVERY:
        if (pn_link_is_sender(pn_event_link(event)))
            return settle_sent(pn_event_delivery(event), error);
        return receive_all(amqp, pn_event_link(event), error);
    case PN_LINK_REMOTE_CLOSE:
    case PN_LINK_REMOTE_DETACH:
        return end_link(pn_event_link(event), pn_link_remote_condition(pn_event_link(event)),
                        error);
    case PN_SESSION_REMOTE_CLOSE:
        if (!pn_session_get_context(pn_event_session(event)))
            return 0;
        return end_session(amqp, pn_event_session(event), error);
    case PN_CONNECTION_REMOTE_OPEN:
        amqp->opened = true;
        return 0;
    case PN_CONNECTION_REMOTE_CLOSE:
        return explain(pn_connection_remote_condition(amqp->driver.connection), error);
    case PN_TRANSPORT_ERROR:
    case PN_TRANSPORT_CLOSED:
        return explain_transport(amqp, error);
    default:
        return 0;
    }
}

static int handle_events(struct amqp *amqp, struct error *error)
{
    for (pn_event_t *event; (event = pn_connection_driver_next_event(&amqp->driver));)
        if (handle_event(amqp, event, error) < 0)
            return -1;
    return 0;
}

static ssize_t read_some(struct amqp *amqp, struct error *error)
{
    const pn_rwbytes_t room = pn_connection_driver_read_buffer_sized(&amqp->driver, FRAME_SIZE);
    const ssize_t size = room.size ? stream_read(amqp->stream, room.start, room.size, error) : 0;

    if (size > 0)
        pn_connection_driver_read_done(&amqp->driver, (size_t)size);
    return size;
}

static int write_all(struct amqp *amqp, struct error *error)
{
    for (;;) {
        const pn_bytes_t due = pn_connection_driver_write_buffer(&amqp->driver);
        const ssize_t size =
            due.size ? stream_write(amqp->stream, bytes_at(due.start, due.size), error) : 0;

        if (size <= 0)
            return (int)size;
        pn_connection_driver_write_done(&amqp->driver, (size_t)size);
    }
}

int amqp_serve(struct amqp *amqp, struct error *error)
{
    const ssize_t size = read_some(amqp, error);

    if (size < 0)
        return -1;

    const int64_t tick_at_ms = pn_transport_tick(amqp->driver.transport, clock_ms());
    amqp->tick_at_ms = tick_at_ms ? tick_at_ms : MS_NEVER;
    if (handle_events(amqp, error) < 0)
        return -1;

    /* A server that has hung up may have said why, so a failed write waits for the last read. */
    if (write_all(amqp, error) < 0 && size == 0)
        return -1;
    return handle_events(amqp, error) < 0 ? -1 : size > 0;
}

void amqp_wait(struct amqp *amqp, struct deadline until)
{
    const bool writing = pn_connection_driver_write_buffer(&amqp->driver).size > 0;
    struct pollfd fds[] = {
        {.fd = stream_fd(amqp->stream), .events = stream_events(amqp->stream, true, writing)},
        {.fd = until.cancel_fd, .events = POLLIN},
    };

    poll(fds, COUNT_OF(fds), clock_timeout(MIN(until.at_ms, amqp->tick_at_ms)));
}

int amqp_step(struct amqp *amqp, struct deadline deadline, struct error *error)
{
    if (deadline_cancelled(deadline))
        return error_cancelled(error);
    if (clock_ms() >= deadline.at_ms)
        return error_transient(error, "the server did not answer in time");

    const int served = amqp_serve(amqp, error);
    if (served == 0)
        amqp_wait(amqp, deadline);
    return served < 0 ? -1 : 0;
}

static void configure_transport(pn_transport_t *transport, const struct amqp_options *options)
{
    pn_sasl_t *sasl = pn_sasl(transport);

    /* Variables such as PN_TRACE_FRM would have it print our tokens. */
    pn_logger_reset_mask(pn_transport_logger(transport), PN_SUBSYSTEM_ALL, PN_LEVEL_ALL);
    pn_transport_set_max_frame(transport, FRAME_SIZE);
    /* Proton announces half of its limit. */
    pn_transport_set_idle_timeout(transport, (pn_millis_t)(2 * options->heartbeat_ms));
    pn_sasl_allowed_mechs(sasl, options->user ? "PLAIN" : "ANONYMOUS");
    /* It cannot see the TLS beneath it. */
    pn_sasl_set_allow_insecure_mechs(sasl, true);
}

static void configure_connection(struct amqp *amqp, const struct amqp_options *options)
{
    pn_connection_t *connection = amqp->driver.connection;
    char *container = string_format("brokercat-%" PRIx64, (uint64_t)time_now());

    pn_connection_set_context(connection, amqp);
    pn_connection_set_container(connection, container);
    pn_connection_set_hostname(connection, options->host_name);
    if (options->user) {
        pn_connection_set_user(connection, options->user);
        pn_connection_set_password(connection, options->password);
    }
    pn_connection_open(connection);
    free(container);
}

struct amqp *amqp_open(const struct amqp_options *options, struct deadline deadline,
                       struct error *error)
{
    struct stream *stream = stream_open(&options->target, deadline, error);

    if (!stream)
        return nullptr;

    struct amqp *amqp = memory_new(1, sizeof *amqp);
    amqp->stream = stream;
    amqp->most = options->most;
    if (pn_connection_driver_init(&amqp->driver, nullptr, nullptr) != 0)
        memory_check(nullptr);
    configure_transport(amqp->driver.transport, options);
    configure_connection(amqp, options);
    pn_connection_driver_bind(&amqp->driver);
    while (!amqp->opened) {
        if (amqp_step(amqp, deadline, error) < 0) {
            error_prefix(error, "%s", stream_name(stream));
            amqp_close(amqp);
            return nullptr;
        }
    }
    return amqp;
}

void amqp_close(struct amqp *amqp)
{
    struct error ignored; /* saying goodbye is a courtesy */

    if (!amqp)
        return;
    for (pn_link_t *handle = pn_link_head(amqp->driver.connection, 0); handle;
         handle = pn_link_next(handle, 0))
        if (pn_link_get_context(handle))
            amqp_detach(pn_link_get_context(handle));
    pn_connection_close(amqp->driver.connection);
    if (amqp->opened)
        write_all(amqp, &ignored);
    pn_connection_driver_destroy(&amqp->driver);
    stream_close(amqp->stream);
    free(amqp);
}

static pn_link_t *attach(struct amqp_link *link, pn_session_t *session,
                         pn_link_t *(*make)(pn_session_t *, const char *))
{
    const char *container = pn_connection_get_container(pn_session_connection(session));
    char *name = string_format("%s-%" PRIu64, container, amqp_of(session)->serial++);

    link->handle = make(session, name);
    pn_link_set_context(link->handle, link);
    pn_link_open(link->handle);
    free(name);
    return link->handle;
}

/* Each receiver has a session of its own, as in Microsoft's clients. */
void amqp_attach_receiver(struct amqp *amqp, struct amqp_link *link, const char *address)
{
    pn_session_t *session = pn_session(amqp->driver.connection);

    pn_session_open(session);

    pn_link_t *handle = attach(link, session, pn_receiver);
    pn_session_set_context(session, handle);
    pn_terminus_set_address(pn_link_source(handle), address);
    pn_terminus_set_address(pn_link_target(handle), pn_link_name(handle));
}

void amqp_attach_sender(struct amqp_link *link, const struct amqp_link *replies,
                        const char *address)
{
    pn_link_t *handle = attach(link, pn_link_session(replies->handle), pn_sender);

    pn_terminus_set_address(pn_link_source(handle), pn_link_name(handle));
    pn_terminus_set_address(pn_link_target(handle), address);
}

void amqp_detach(struct amqp_link *link)
{
    if (!link->handle)
        return;
    pn_link_set_context(link->handle, nullptr);
    pn_link_close(link->handle);
    if (pn_link_is_receiver(link->handle)) {
        pn_session_t *session = pn_link_session(link->handle);

        pn_session_close(session);
        amqp_of(session)->closing++;
    }
    link->handle = nullptr;
    buffer_free(&link->message);
}

bool amqp_is_detaching(const struct amqp *amqp)
{
    return amqp->closing > 0;
}

void amqp_send(struct amqp_link *link, struct bytes message)
{
    const uint64_t tag = amqp_of(pn_link_session(link->handle))->serial++;

    pn_delivery(link->handle, pn_dtag((const char *)&tag, sizeof tag));
    pn_link_send(link->handle, (const char *)message.data, message.size);
    pn_link_advance(link->handle);
}
