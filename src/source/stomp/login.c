#include "source/stomp/login.h"

#include "source/stomp/refusal.h"

enum {
    /* So that one host which swallows packets leaves time for the others. */
    LONGEST_TURN_MS = 5000,
    MISSED_BEATS = 3,
};

struct attempt {
    const struct stomp_plan *plan;
    struct feed *feed;
    const struct host *host;
    struct login_history *history;
    int64_t give_up_at;
    bool doubles_backslashes;
};

struct credential {
    const char *header, *what, *value;
};

enum { CREDENTIAL_COUNT = 4 };

static void list_credentials(const struct stomp_plan *plan,
                             struct credential list[CREDENTIAL_COUNT])
{
    list[0] = (struct credential){"host", "-X vhost", plan->vhost ? plan->vhost : "/"};
    list[1] = (struct credential){"login", "user", plan->request->url.user};
    list[2] = (struct credential){"passcode", "password", secret_text(plan->request->secret)};
    list[3] = (struct credential){"client-id", "-X durable or client-id", plan->client_id};
}

/* The first credential that holds one of the characters, or nullptr. */
static const char *credential_with(const struct stomp_plan *plan, const char *characters)
{
    struct credential list[CREDENTIAL_COUNT];

    list_credentials(plan, list);
    for (size_t i = 0; i < CREDENTIAL_COUNT; i++)
        if (list[i].value && strpbrk(list[i].value, characters))
            return list[i].what;
    return nullptr;
}

static void write_connect(const struct attempt *attempt, struct buffer *out)
{
    const int64_t heartbeat_ms = attempt->plan->heartbeat_ms;
    struct credential list[CREDENTIAL_COUNT];

    list_credentials(attempt->plan, list);
    frame_begin(out, "CONNECT");
    frame_add(out, "accept-version", "1.1,1.2");
    frame_add_number(out, "heart-beat", heartbeat_ms);
    buffer_add_byte(out, ',');
    buffer_add_int64(out, heartbeat_ms);
    for (size_t i = 0; i < CREDENTIAL_COUNT; i++) {
        if (!list[i].value)
            continue;
        frame_add(out, list[i].header, "");
        for (const char *letter = list[i].value; *letter; letter++) {
            if (*letter == '\\' && attempt->doubles_backslashes)
                buffer_add_byte(out, '\\');
            buffer_add_byte(out, (uint8_t)*letter);
        }
    }
    frame_end(out);
}

/* The interval that both sides accept, or 0 for none. */
static int64_t agree_on(int64_t ours, struct bytes theirs)
{
    int64_t interval;

    if (!ours || !bytes_to_int64(bytes_trim(theirs), &interval) || interval <= 0)
        return 0;
    return MAX(ours, MIN(interval, INT32_MAX));
}

static void agree_on_heartbeats(struct stomp_link *link, int64_t ours, struct bytes theirs)
{
    if (!theirs.data)
        return;

    const int64_t incoming = agree_on(ours, bytes_split(&theirs, ','));
    const int64_t outgoing = theirs.data ? agree_on(ours, theirs) : 0;
    if (incoming)
        link->silence_ms = MISSED_BEATS * incoming;
    if (outgoing)
        link->beat_ms = (outgoing + 1) / 2;
}

/* STOMP 1.1 has no escape for it, and takes that of 1.2 for a fatal error. */
static bool needs_carriage_return(const struct stomp_plan *plan)
{
    for (size_t i = 0; i < plan->name_count; i++)
        if (strchr(plan->names[i], '\r'))
            return true;
    return (plan->selector && strchr(plan->selector, '\r')) ||
           (plan->durable && strchr(plan->durable, '\r'));
}

static int accept_terms(struct stomp_link *link, const struct stomp_plan *plan,
                        const struct stomp_frame *frame, struct error *error)
{
    const struct bytes version = bytes_trim(frame_find(frame, "version"));
    const struct bytes server = frame_find(frame, "server");

    link->acks_by_id = bytes_equal(version, BYTES("1.2"));
    if (!link->acks_by_id && !bytes_equal(version, BYTES("1.1")))
        return error_set(error, STATUS_UNREACHABLE,
                         "the broker speaks neither STOMP 1.1 nor 1.2; upgrade it");
    if (!link->acks_by_id && needs_carriage_return(plan))
        return error_set(error, STATUS_USAGE,
                         "the broker speaks STOMP 1.1, which cannot carry the carriage return in "
                         "a name or -X selector; take it out");
    link->dialect = dialect_find(server);
    link->parser.newline_follows = link->dialect->broker == BROKER_ACTIVEMQ &&
                                   bytes_start_with(link_unread(link), BYTES("\n"));
    agree_on_heartbeats(link, plan->heartbeat_ms, frame_find(frame, "heart-beat"));
    notes_log(plan->request->notes, "connected to %s: %.*s, STOMP %.*s", stream_name(link->stream),
              BYTES_SHOWN(server), BYTES_SHOWN(version));
    return dialect_check(link->dialect, plan, error);
}

/* ActiveMQ now and then hangs up before its ERROR frame has been sent. */
static int explain_silence(const struct attempt *attempt, struct error *error)
{
    if (attempt->history->refuser == attempt->host)
        return error_advise(error, "before that, %s", attempt->history->refusal.text);
    return error_advise(error, "check that this is a STOMP port, and whether it wants %s",
                        attempt->plan->tls ? "-X cert-file" : "stomp+ssl://");
}

static int greet(struct stomp_link *link, const struct attempt *attempt, struct error *error)
{
    const struct stomp_plan *plan = attempt->plan;
    struct stomp_frame frame;

    write_connect(attempt, &link->out);
    if (link_receive(link, attempt->give_up_at - clock_ms(), &frame, error) < 0) {
        if (error->status == STATUS_BAD_DATA)
            return refusal_name_protocol(link_unread(link), error);
        return error->kind == ERROR_TRANSIENT ? explain_silence(attempt, error) : -1;
    }
    if (frame.command != STOMP_CONNECTED) {
        refusal_explain(&frame, false, secret_text(plan->request->secret), error);
        attempt->history->refuser = attempt->host;
        attempt->history->refusal = *error;
        return -1;
    }
    attempt->history->refuser = nullptr;
    return accept_terms(link, plan, &frame, error);
}

static int try_once(struct stomp_link *link, const struct attempt *attempt, struct error *error)
{
    const struct stomp_plan *plan = attempt->plan;
    const struct stream_target target = {
        .host = attempt->host->name,
        .port = attempt->host->port,
        .tls = plan->tls,
        .files = plan->files,
        .if_not_tls = "use stomp://, or the broker's port for STOMP over TLS",
    };
    struct stream *stream =
        stream_open(&target, feed_deadline(attempt->feed, attempt->give_up_at), error);

    if (!stream)
        return -1;
    link_open(link, stream, attempt->feed, plan->request->max_size);
    if (greet(link, attempt, error) == 0)
        return 0;
    error_prefix(error, "%s", stream_name(stream));
    link_close(link);
    return -1;
}

/* The standard has no escapes in CONNECT, yet ActiveMQ and RabbitMQ undo them there. */
static int try_host(struct stomp_link *link, struct attempt attempt, struct error *error)
{
    attempt.doubles_backslashes = true;
    if (try_once(link, &attempt, error) == 0)
        return 0;
    if (error->status != STATUS_DENIED || !credential_with(attempt.plan, "\\"))
        return -1;

    struct error second;
    attempt.doubles_backslashes = false;
    return try_once(link, &attempt, &second);
}

int stomp_login(struct stomp_link *link, const struct stomp_plan *plan, struct feed *feed,
                struct login_history *history, int64_t give_up_at, struct error *error)
{
    const char *unsafe = credential_with(plan, "\r\n");
    const size_t count = plan->hosts.count;
    struct error earlier;

    if (unsafe)
        return error_set(error, STATUS_USAGE, "the %s holds a line end, which STOMP cannot send",
                         unsafe);
    for (size_t tried = 0; tried < count; tried++, history->host = (history->host + 1) % count) {
        const int64_t share_ms = (give_up_at - clock_ms()) / (int64_t)(count - tried);
        const struct attempt attempt = {
            .plan = plan,
            .feed = feed,
            .host = &plan->hosts.items[history->host],
            .history = history,
            .give_up_at = clock_after(count > 1 ? MIN(share_ms, LONGEST_TURN_MS) : share_ms),
        };

        if (try_host(link, attempt, error) == 0)
            return 0;
        if (error->kind != ERROR_TRANSIENT)
            return -1;
        if (tried) {
            error_advise(&earlier, "%s", error->text);
            *error = earlier;
        }
        earlier = *error;
    }
    return -1;
}
