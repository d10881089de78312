#include "source/pubsub/errands.h"

#include "source/pubsub/pubsub.pb-c.h"

#include <stdlib.h>

enum {
    MOST_IDS = 2500, /* as many as Google's Go client sends */
    LARGEST_REQUEST = 500 * 1000,
    /* Under exactly-once delivery a failure names each id again, with its cause, in one header
     * of base64. */
    LARGEST_EXACTLY_ONCE_REQUEST = GRPC_LARGEST_HEADER / 2,
    COST_OF_AN_ID = 64,
    /* Large requests are few at a time, for the sake of memory. */
    CALLS_AT_ONCE = 6,
    EXACTLY_ONCE_CALLS_AT_ONCE = 32,
    FIRST_DELAY_MS = 50,
    LONGEST_DELAY_MS = 2000,
    PATIENCE_MS = 10000, /* with one call, and with all that are left at the end */
};

static const struct google_method acknowledge = {
    PUBSUB_PATH("Acknowledge"), &pubsub__empty__descriptor, "subscription", .role = PUBSUB_ROLE};
static const struct google_method modify_deadline = {PUBSUB_PATH("ModifyAckDeadline"),
                                                     &pubsub__empty__descriptor, "subscription",
                                                     .role = PUBSUB_ROLE};

/* It concerns those of its tickets that are still open. */
struct errand {
    struct errand *next;
    enum errand_kind kind;
    struct tickets tickets;
    struct google_call call;
    int64_t start_at, delay_ms;
    int64_t give_up_at; /* MS_NEVER until it fails */
};

struct errands {
    struct google_service *service;
    struct queue *queue;
    char *subscription;
    struct errand *first;
    size_t call_count;
    bool exactly_once;
    int64_t connect_at; /* after a failure to connect, no call starts sooner */
    struct error last_failure;
    size_t expired; /* acknowledgements that came too late */
};

struct errands *errands_new(struct google_service *service, struct queue *queue, char *subscription)
{
    struct errands *errands = memory_new(1, sizeof *errands);

    *errands = (struct errands){.service = service, .queue = queue, .subscription = subscription};
    error_transient(&errands->last_failure, "%s: timed out", grpc_channel_name(service->channel));
    return errands;
}

static void hang_up(struct errands *errands, struct errand *errand)
{
    errands->call_count -= errand->call.grpc != nullptr;
    google_cancel(&errand->call);
}

static void drop(struct errands *errands, struct errand **link)
{
    struct errand *errand = *link;

    hang_up(errands, errand);
    *link = errand->next;
    free(errand);
}

static void drop_all(struct errands *errands)
{
    while (errands->first)
        drop(errands, &errands->first);
}

void errands_free(struct errands *errands)
{
    drop_all(errands);
    if (errands->expired)
        notes_log(errands->service->request->notes,
                  "%zu acknowledgements came after their leases had ended", errands->expired);
    free(errands);
}

void errands_set_exactly_once(struct errands *errands, bool exactly_once)
{
    errands->exactly_once = exactly_once;
}

void errands_add(struct errands *errands, enum errand_kind kind, struct tickets tickets)
{
    struct errand **link = &errands->first;

    if (tickets.first >= tickets.end)
        return;
    for (; *link; link = &(*link)->next) {
        struct errand *errand = *link;

        if (!errand->call.grpc && errand->kind == kind && errand->tickets.end == tickets.first) {
            errand->tickets.end = tickets.end;
            return;
        }
    }
    *link = memory_new(1, sizeof **link);
    **link = (struct errand){
        .kind = kind, .tickets = tickets, .delay_ms = FIRST_DELAY_MS, .give_up_at = MS_NEVER};
}

/* Asking */

static void split(struct errand *errand, uint64_t ticket)
{
    struct errand *rest = memory_new(1, sizeof *rest);

    *rest = *errand;
    rest->tickets.first = errand->tickets.end = ticket;
    errand->next = rest;
}

/* Lists the ack ids that fit one request, and leaves the rest to a new errand. */
static size_t gather_ids(const struct errands *errands, struct errand *errand,
                         ProtobufCBinaryData *ids)
{
    const size_t most = errands->exactly_once ? LARGEST_EXACTLY_ONCE_REQUEST : LARGEST_REQUEST;
    size_t count = 0, size = 0;

    for (uint64_t ticket = errand->tickets.first; ticket < errand->tickets.end; ticket++) {
        const struct bytes id = queue_token(errands->queue, ticket);

        if (!id.data)
            continue;
        size += id.size + COST_OF_AN_ID;
        if (count == MOST_IDS || (count && size > most))
            split(errand, ticket);
        else
            ids[count++] = (ProtobufCBinaryData){id.size, (uint8_t *)id.data};
    }
    return count;
}

/* Returns 1 if there is nothing to ask for. */
static int start(struct errands *errands, struct errand *errand, struct error *error)
{
    ProtobufCBinaryData ids[MOST_IDS];
    const size_t count = gather_ids(errands, errand, ids);
    const bool acknowledges = errand->kind == ERRAND_ACKNOWLEDGE;
    Pubsub__TicketRequest request = PUBSUB__TICKET_REQUEST__INIT;

    if (count == 0)
        return 1;
    request.subscription = errands->subscription;
    request.ack_ids = request.modify_ack_ids = ids;
    *(acknowledges ? &request.n_ack_ids : &request.n_modify_ack_ids) = count;
    request.ack_deadline_seconds = errand->kind == ERRAND_EXTEND ? LEASE_SECONDS : 0;
    errand->call = google_call_of(acknowledges ? &acknowledge : &modify_deadline,
                                  errands->subscription, NO_PARTITION);

    /* Stopping the run must not cut this short. */
    const struct deadline deadline = {clock_after(PATIENCE_MS), -1};
    if (google_start(errands->service, &errand->call, &request.base, deadline, error) < 0) {
        errands->connect_at = clock_after(errand->delay_ms);
        return -1;
    }
    errands->call_count++;
    return 0;
}

/* Hearing */

static void close_tickets(struct errands *errands, const struct errand *errand,
                          void (*close)(struct queue *queue, uint64_t ticket))
{
    if (errand->kind != ERRAND_ACKNOWLEDGE)
        return;
    for (uint64_t ticket = errand->tickets.first; ticket < errand->tickets.end; ticket++)
        close(errands->queue, ticket);
}

/* Voids the tickets that the server says are of no more use. False if it named none of ours. */
static bool sort_out(struct errands *errands, const struct errand *errand,
                     const struct grpc_status *status)
{
    bool named = false;

    for (uint64_t ticket = errand->tickets.first; ticket < errand->tickets.end; ticket++) {
        const struct bytes id = queue_token(errands->queue, ticket);
        const char *cause = id.data ? grpc_status_metadata(status, id) : nullptr;

        named |= cause != nullptr;
        if (cause && !bytes_start_with(bytes_of(cause), BYTES("TRANSIENT_"))) {
            queue_void(errands->queue, ticket);
            errands->expired += errand->kind == ERRAND_ACKNOWLEDGE;
        }
    }
    return named;
}

/* Returns 1 if the errand is done, and 0 if it has no answer yet. */
static int hear(struct errands *errands, struct errand *errand, struct error *error)
{
    void *reply;
    const int result = google_take(errands->service, &errand->call, &reply, error);

    /* Otherwise Pub/Sub may deliver a message again although it took the acknowledgement. */
    if (result > 0)
        close_tickets(errands, errand, errands->exactly_once ? queue_confirm : queue_retire);
    if (result >= 0)
        return result;

    const struct grpc_status *status = grpc_ending(errand->call.grpc);
    if (sort_out(errands, errand, status))
        return error_transient(error, "%s", error->text);
    if (status->code != GRPC_INVALID_ARGUMENT)
        return -1;

    /* Some of the ids have expired. Their messages come again, and count as duplicates. */
    notes_log(errands->service->request->notes, "%s", error->text);
    close_tickets(errands, errand, queue_void);
    return 1;
}

static int fail_to_acknowledge(const struct errands *errands, struct error *error)
{
    *error = errands->last_failure;
    error->kind = ERROR_FATAL;
    error_prefix(error, "cannot acknowledge");
    return error_advise(error, "Pub/Sub will deliver those messages again");
}

/* Takes a failure. Returns 0 if the errand is put off, and 1 if the run goes on without it. */
static int put_off(struct errands *errands, struct errand *errand, struct error *error)
{
    const struct request *request = errands->service->request;

    hang_up(errands, errand);
    if (error->kind != ERROR_TRANSIENT)
        return -1;
    errands->last_failure = *error;
    errand->give_up_at = MIN(errand->give_up_at, clock_after(request->timeout_ms));
    if (clock_ms() < errand->give_up_at) {
        errand->start_at = clock_after(errand->delay_ms);
        errand->delay_ms = MIN(2 * errand->delay_ms, LONGEST_DELAY_MS);
        return 0;
    }
    if (errand->kind == ERRAND_ACKNOWLEDGE && !request->follow)
        return fail_to_acknowledge(errands, error);
    notes_log(request->notes, "%s; those messages will come again", error->text);
    close_tickets(errands, errand, queue_void);
    return 1;
}

static int64_t due_at(const struct errands *errands, const struct errand *errand)
{
    const size_t most = errands->exactly_once ? EXACTLY_ONCE_CALLS_AT_ONCE : CALLS_AT_ONCE;

    return errand->call.grpc || errands->call_count >= most
               ? MS_NEVER
               : MAX(errand->start_at, errands->connect_at);
}

static int advance(struct errands *errands, struct errand *errand, struct error *error)
{
    int result = 0;

    if (errand->call.grpc)
        result = hear(errands, errand, error);
    else if (due_at(errands, errand) <= clock_ms())
        result = start(errands, errand, error);
    return result < 0 ? put_off(errands, errand, error) : result;
}

int errands_run(struct errands *errands, int64_t *wake_at_ms, struct error *error)
{
    for (struct errand **link = &errands->first; *link;) {
        const int result = advance(errands, *link, error);

        if (result == 0)
            link = &(*link)->next;
        else
            drop(errands, link);
        if (result < 0)
            return -1;
    }
    for (const struct errand *errand = errands->first; errand; errand = errand->next)
        *wake_at_ms = MIN(*wake_at_ms, due_at(errands, errand));
    return 0;
}

static bool owes_acknowledgement(const struct errands *errands)
{
    const struct errand *errand = errands->first;

    while (errand && errand->kind != ERRAND_ACKNOWLEDGE)
        errand = errand->next;
    return errand != nullptr;
}

int errands_finish(struct errands *errands, struct error *error)
{
    const int64_t give_up_at = clock_after(MIN(errands->service->request->timeout_ms, PATIENCE_MS));

    while (errands->first && clock_ms() < give_up_at) {
        struct deadline until = {give_up_at, -1};

        if (errands_run(errands, &until.at_ms, error) < 0)
            return -1;
        if (errands->first)
            grpc_serve(errands->service->channel, until);
    }

    const bool failed = owes_acknowledgement(errands);
    drop_all(errands);
    return failed ? fail_to_acknowledge(errands, error) : 0;
}
