#include "source/stomp/stomp.h"

#include "source/retry.h"
#include "source/stomp/census.h"
#include "source/stomp/listing.h"
#include "source/stomp/login.h"
#include "source/stomp/subscriber.h"

#include <stdlib.h>

struct stomp {
    struct source source;
    struct stomp_plan plan;
};

/* What lasts from one connection to the next. */
struct session {
    const struct stomp_plan *plan;
    struct retry retry;
    struct intake intake;
    struct stomp_link link;
    struct login_history logins;
    bool was_connected;
    bool names_checked;
    bool declare;
    size_t status_count; /* rows that --status has given */
};

typedef int session_work(struct session *session, struct error *error);

static int log_in(struct session *session, struct error *error)
{
    struct secret *secret = session->plan->request->secret;
    const struct deadline deadline = retry_deadline(&session->retry);
    struct feed *feed = session->intake.feed;
    struct login_history *logins = &session->logins;

    if (stomp_login(&session->link, session->plan, feed, logins, deadline.at_ms, error) == 0)
        return 0;
    /* A password that worked before may have been rotated. */
    if (error->status != STATUS_DENIED || !session->was_connected || !secret_can_renew(secret) ||
        secret_renew(secret, deadline, error) < 0)
        return -1;
    return stomp_login(&session->link, session->plan, feed, logins, deadline.at_ms, error);
}

/* Takes the news that a queue does not exist. True if it is to be created. */
static bool excuse_missing(const struct stomp_plan *plan, struct error *error)
{
    if (!plan->may_create)
        error_advise(error, "check the name, or let -X missing=create make it");
    else if (!settings_is(&plan->request->settings, "missing", "create"))
        notes_warn(plan->request->notes, "%s; creating it", error->text);
    return plan->may_create;
}

static int check_names(struct session *session, struct error *error)
{
    const struct stomp_plan *plan = session->plan;
    const bool asked = settings_is(&plan->request->settings, "missing", "create");

    if (session->names_checked || asked || plan->topic || !session->link.dialect->browses)
        return 0;
    session->names_checked = true;
    if (census_check(&session->link, plan, error) < 0 && !excuse_missing(plan, error))
        return -1;
    return session->link.stream ? 0 : log_in(session, error);
}

static int read_messages(struct session *session, struct error *error)
{
    const struct stomp_plan *plan = session->plan;
    struct stomp_link *link = &session->link;

    if (plan->fleeting && session->was_connected)
        notes_warn(plan->request->notes,
                   "reconnected; what was published meanwhile is missed without -X durable");
    if (plan->topic || plan->request->consume || !link->dialect->browses)
        return subscriber_run(link, &session->intake, session->declare, error);

    int result = listing_read(link, &session->intake, error);
    if (result < 0 && error->status == STATUS_BAD_DATA) {
        intake_doubt(&session->intake, error);
        result = 0;
    }
    if (result == 0 || error->kind == ERROR_CANCELLED) {
        struct error ignored;

        feed_flush(link->feed);
        link_leave(link, LINK_COURTESY_MS, &ignored);
    }
    return result;
}

static int report_status(struct session *session, struct error *error)
{
    const struct stomp_plan *plan = session->plan;
    struct stomp_link *link = &session->link;
    struct error ignored;

    for (; session->status_count < plan->name_count; session->status_count++) {
        const struct bytes name = bytes_of(plan->names[session->status_count]);
        const struct position *saved = bookmark_find(&plan->request->bookmark, name);
        struct status_row row = {name, NO_PARTITION, NO_OFFSET, NO_OFFSET, NO_OFFSET, NO_OFFSET};

        if (link->dialect->browses && !plan->topic &&
            listing_count(link, plan, session->status_count, &row.lag, error) < 0)
            return -1;
        if (saved)
            row.position = saved->offset;
        if (row.lag != NO_OFFSET) {
            row.first = saved ? saved->offset : 0;
            row.end = row.first + row.lag;
        }
        feed_add_status(link->feed, &row);
    }
    link_leave(link, LINK_COURTESY_MS, &ignored);
    return 0;
}

/* RabbitMQ tells of a missing queue by closing the connection. */
static void consider_declaring(struct session *session, struct error *error)
{
    if (error->status != STATUS_NO_SOURCE || session->declare ||
        session->link.dialect->broker != BROKER_RABBITMQ || !excuse_missing(session->plan, error))
        return;
    session->declare = true;
    error->kind = ERROR_TRANSIENT;
}

static int connect_and_work(struct session *session, session_work *work, struct error *error)
{
    if (log_in(session, error) < 0)
        return -1;
    retry_connected(&session->retry);

    const int result = check_names(session, error) < 0 ? -1 : work(session, error);
    if (result < 0 && session->link.stream) {
        error_prefix(error, "%s", stream_name(session->link.stream));
        consider_declaring(session, error);
        if (session->plan->convert && error->kind == ERROR_TRANSIENT)
            error_advise(error, "a broker without XStream and Jettison hangs up on -X convert");
    }
    session->was_connected = true;
    link_close(&session->link);
    return result;
}

static int work_with_retries(struct source *source, struct feed *feed, session_work *work,
                             struct error *error)
{
    const struct stomp_plan *plan = &((struct stomp *)source)->plan;
    struct session session = {.plan = plan, .retry = retry_begin(plan->request, feed)};
    int result;

    intake_init(&session.intake, plan, feed);
    do
        result = connect_and_work(&session, work, error);
    while (result < 0 && retry_after(&session.retry, error) == 0);
    if (result == 0)
        result = intake_finish(&session.intake, error);
    intake_free(&session.intake);
    return result;
}

static int stomp_run(struct source *source, struct feed *feed, struct error *error)
{
    return work_with_retries(source, feed, read_messages, error);
}

static int stomp_status(struct source *source, struct feed *feed, struct error *error)
{
    return work_with_retries(source, feed, report_status, error);
}

static void stomp_free(struct source *source)
{
    plan_free(&((struct stomp *)source)->plan);
    free(source->identity);
    free(source);
}

static struct source *stomp_open(const struct request *request, struct error *error)
{
    struct stomp *stomp = memory_new(1, sizeof *stomp);

    if (plan_make(&stomp->plan, request, error) < 0) {
        stomp_free(&stomp->source);
        return nullptr;
    }
    stomp->source.shape = stomp->plan.fleeting ? SHAPE_TOPIC : SHAPE_QUEUE;
    stomp->source.identity = plan_identity(&stomp->plan);
    return &stomp->source;
}

#define STOMP_SOURCE(name, what)                                                                   \
    {                                                                                              \
        .scheme = (name),                                                                          \
        .usage = name "://[USER@]HOST[:PORT][,HOST...]/{queue|topic}/NAME[,NAME]",                 \
        .summary = (what),                                                                         \
        .settings = stomp_settings,                                                                \
        .open = stomp_open,                                                                        \
        .run = stomp_run,                                                                          \
        .status = stomp_status,                                                                    \
        .free = stomp_free,                                                                        \
    }

const struct source_type stomp_source = STOMP_SOURCE("stomp", "ActiveMQ, Artemis and RabbitMQ");
const struct source_type stomp_ssl_source = STOMP_SOURCE("stomp+ssl", "the same over TLS");
