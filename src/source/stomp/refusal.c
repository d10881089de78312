#include "source/stomp/refusal.h"

#define TRY_AGAIN STATUS_UNREACHABLE

static const char login_advice[] = "check the user in the URL, and the password in --secret-file, "
                                   "--secret-cmd or $BROKERCAT_SECRET";
static const char rights_advice[] = "have the user given the right to read it";

/* The first phrase that the text holds decides. AMQ codes are those of Artemis. */
static const struct meaning {
    const char *phrase;
    enum status status;
    const char *advice;
} meanings[] = {
    {"NOT_FOUND - no queue", STATUS_NO_SOURCE, nullptr},
    {"does not exist", STATUS_NO_SOURCE, "check the name"},
    {"or password is invalid", STATUS_DENIED, login_advice},
    {"Access refused for user", STATUS_DENIED, login_advice},
    {"Missing login or passcode", STATUS_DENIED, login_advice},
    {"Security Error", STATUS_DENIED, login_advice},
    {"AMQ229031", STATUS_DENIED, login_advice},
    {"Virtual host", STATUS_DENIED, "check -X vhost, and the user's rights there"},
    {"not authorized", STATUS_DENIED, rights_advice},
    {"ACCESS_REFUSED", STATUS_DENIED, rights_advice},
    {"does not have permission", STATUS_DENIED, rights_advice},
    {"InvalidSelector", STATUS_USAGE, "correct -X selector"},
    {"Invalid filter", STATUS_USAGE, "correct -X selector"},
    {"already connected", TRY_AGAIN, "another run has this -X durable or client-id"},
    {"is shutting down", TRY_AGAIN, nullptr},
    {"BrokerStopped", TRY_AGAIN, nullptr},
    {"CONNECTION_FORCED", TRY_AGAIN, nullptr},
    {"uthentication", STATUS_DENIED, login_advice},
};

static void add_redacted(struct buffer *out, struct bytes text, struct bytes secret)
{
    const uint8_t *found;

    while (secret.size && text.size &&
           (found = memmem(text.data, text.size, secret.data, secret.size))) {
        buffer_add(out, bytes_between(text.data, found));
        buffer_add_string(out, "***");
        text = bytes_between(found + secret.size, bytes_end(text));
    }
    buffer_add(out, text);
}

/* The `message` header and the body's first line, or only that line if it repeats the header, as
 * the start of a Java stack trace does. */
static void gather_text(const struct stomp_frame *frame, struct buffer *text)
{
    struct buffer scratch = {};
    struct bytes body = frame->body;
    const struct bytes summary = frame_unescape(frame_find(frame, "message"), &scratch);
    const struct bytes detail = bytes_trim(bytes_split(&body, '\n'));

    if (summary.size && !memmem(detail.data, detail.size, summary.data, summary.size)) {
        buffer_add(text, summary);
        buffer_add_string(text, detail.size ? ": " : "");
    }
    buffer_add(text, detail);
    buffer_free(&scratch);
}

int refusal_explain(const struct stomp_frame *frame, bool working, const char *secret,
                    struct error *error)
{
    struct meaning meaning = {.status = working ? TRY_AGAIN : STATUS_FAILED};
    struct buffer text = {}, shown = {};

    gather_text(frame, &text);
    for (size_t i = COUNT_OF(meanings); i-- > 0;)
        if (strstr(buffer_string(&text), meanings[i].phrase))
            meaning = meanings[i];
    add_redacted(&shown, buffer_view(&text), bytes_of(secret));

    error_set(error, meaning.status, "the broker says: %.400s", buffer_string(&shown));
    if (meaning.status == TRY_AGAIN)
        error->kind = ERROR_TRANSIENT;
    if (meaning.advice)
        error_advise(error, "%s", meaning.advice);
    buffer_free(&text);
    buffer_free(&shown);
    return -1;
}

int refusal_name_protocol(struct bytes greeting, struct error *error)
{
    static const char stomp_port[] = "use the broker's STOMP port, usually 61613";
    const char *protocol = "something other than STOMP";

    if (bytes_start_with(greeting, BYTES("\x15\x03")))
        return error_set(error, STATUS_UNREACHABLE, "this port speaks TLS; use stomp+ssl://");
    if (memmem(greeting.data, greeting.size, "\001ActiveMQ", strlen("\001ActiveMQ")))
        protocol = "OpenWire";
    else if (bytes_start_with(greeting, BYTES("AMQP")))
        protocol = "AMQP";
    else if (bytes_start_with(greeting, BYTES("HTTP/")))
        protocol = "HTTP";
    return error_set(error, STATUS_UNREACHABLE, "this port speaks %s; %s", protocol, stomp_port);
}
