#include "source/kafka/client.h"

#include <limits.h>

/* librdkafka's blocking calls cannot be cancelled, so each gets only a slice of the time. The first
 * outlasts a waiting fetch, and they grow for the sake of slow links. */
enum { FIRST_SLICE_MS = 600, LONGEST_SLICE_MS = 4800, PAUSE_MS = 50 };

/* For the lines of -v, librdkafka's own threads call this. A broker's reason for refusing a login
 * may repeat the secret, which only the source's thread can blot out, so it is left to that. */
static void log_line(const rd_kafka_t *handle, int, const char *facility, const char *text)
{
    const struct kafka_client *client = rd_kafka_opaque(handle);
    const char *reason = strstr(text, "authentication error");

    notes_log(client->login->request->notes, "librdkafka: %s: %.*s%s", facility,
              reason ? (int)(reason - text) : INT_MAX, text, reason ? "refused" : "");
}

static void ring(rd_kafka_t *, void *bell)
{
    bell_ring(bell);
}

rd_kafka_queue_t *kafka_client_watch(struct kafka_client *client, rd_kafka_queue_t *queue)
{
    rd_kafka_queue_cb_event_enable(queue, ring, client->bell);
    return queue;
}

int kafka_client_open(struct kafka_client *client, const rd_kafka_conf_t *config, const char *group,
                      struct error *error)
{
    rd_kafka_conf_t *own = rd_kafka_conf_dup(config);
    const int token_events =
        client->login->proof >= PROOF_TOKEN ? RD_KAFKA_EVENT_OAUTHBEARER_TOKEN_REFRESH : 0;
    char cause[512];

    rd_kafka_conf_set_opaque(own, client);
    rd_kafka_conf_set_log_cb(own, log_line);
    rd_kafka_conf_set_events(own, RD_KAFKA_EVENT_ERROR | RD_KAFKA_EVENT_REBALANCE | token_events);
    if (kafka_config_set(own, "group.id", group, error) == 0 &&
        kafka_login_apply(client->login, own, error) == 0) {
        client->handle = rd_kafka_new(RD_KAFKA_CONSUMER, own, cause, sizeof cause);
        if (!client->handle)
            error_set(error, STATUS_USAGE, "librdkafka refuses the options: %s", cause);
    }
    if (!client->handle) {
        rd_kafka_conf_destroy(own);
        return -1;
    }
    client->events = kafka_client_watch(client, rd_kafka_queue_get_main(client->handle));
    client->trouble.status = STATUS_OK;
    return 0;
}

void kafka_client_close(struct kafka_client *client)
{
    if (!client->handle)
        return;
    rd_kafka_queue_destroy(client->events);
    rd_kafka_destroy_flags(client->handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    client->handle = nullptr;
}

static enum status status_of(rd_kafka_resp_err_t code)
{
    switch (code) {
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
    case RD_KAFKA_RESP_ERR_SASL_AUTHENTICATION_FAILED:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_SASL_MECHANISM:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
        return STATUS_DENIED;
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR_INVALID_MSG:
        return STATUS_BAD_DATA;
    case RD_KAFKA_RESP_ERR__FATAL:
    case RD_KAFKA_RESP_ERR__INVALID_ARG:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE:
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT:
    case RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL:
    case RD_KAFKA_RESP_ERR_INVALID_GROUP_ID:
    case RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
    case RD_KAFKA_RESP_ERR_GROUP_MAX_SIZE_REACHED:
    case RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID:
        return STATUS_FAILED;
    default:
        return STATUS_UNREACHABLE;
    }
}

int kafka_error(rd_kafka_resp_err_t code, const char *text, struct error *error)
{
    if (!text)
        text = rd_kafka_err2str(code);
    if (status_of(code) == STATUS_UNREACHABLE)
        return error_transient(error, "%s", text);
    return error_set(error, status_of(code), "%s", text);
}

rd_kafka_resp_err_t kafka_first_error(rd_kafka_resp_err_t code,
                                      const rd_kafka_topic_partition_list_t *list)
{
    for (int i = 0; i < list->cnt && !code; i++)
        code = list->elems[i].err;
    return code;
}

static int take_error(struct kafka_client *client, rd_kafka_event_t *event,
                      struct deadline deadline, struct error *error)
{
    const rd_kafka_resp_err_t code = rd_kafka_event_error(event);
    const char *text = rd_kafka_event_error_string(event);

    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN && client->trouble.status) {
        *error = client->trouble;
        return -1;
    }
    if (rd_kafka_event_error_is_fatal(event))
        return error_set(error, STATUS_FAILED, "%s", text);

    /* librdkafka has one code for a certificate that is wrong and a handshake that was cut. */
    if (code == RD_KAFKA_RESP_ERR__SSL && strstr(text, "certificate verify failed"))
        return error_set(error, STATUS_UNREACHABLE,
                         "%s; to trust a private authority, use -X ca-file", text);

    kafka_error(code, text, error);
    kafka_login_conceal(client->login, error);
    if (error->kind == ERROR_TRANSIENT && code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
        client->trouble = *error;
        return 0;
    }
    if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION && kafka_login_renew(client->login, deadline))
        error->kind = ERROR_TRANSIENT;
    return -1;
}

static int serve_until(struct kafka_client *client, struct deadline deadline, struct error *error)
{
    int result = 0;

    for (rd_kafka_event_t *event;
         result == 0 && (event = rd_kafka_queue_poll(client->events, 0));) {
        if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_ERROR)
            result = take_error(client, event, deadline, error);
        else if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_OAUTHBEARER_TOKEN_REFRESH)
            result = kafka_login_give_token(client->login, client->handle, deadline, error);
        rd_kafka_event_destroy(event);
    }
    return result;
}

int kafka_client_serve(struct kafka_client *client, struct error *error)
{
    const struct deadline deadline = {clock_after(client->login->request->timeout_ms), -1};

    return serve_until(client, deadline, error);
}

int kafka_client_ask(struct kafka_client *client, kafka_question *question, void *context,
                     struct deadline deadline, struct error *error)
{
    if (serve_until(client, deadline, error) < 0)
        return -1;
    for (int64_t slice_ms = FIRST_SLICE_MS;; slice_ms = MIN(2 * slice_ms, LONGEST_SLICE_MS)) {
        const int timeout_ms = clock_timeout(MIN(clock_after(slice_ms), deadline.at_ms));
        const rd_kafka_resp_err_t code = question(client->handle, context, MAX(timeout_ms, 1));

        if (!code) {
            client->trouble.status = STATUS_OK;
            return 0;
        }
        if (serve_until(client, deadline, error) < 0)
            return -1;
        kafka_error(code, nullptr, error);
        if (error->kind != ERROR_TRANSIENT)
            return -1;
        if (client->trouble.status)
            *error = client->trouble;
        if (clock_ms() >= deadline.at_ms)
            return -1;
        if (!deadline_sleep((struct deadline){clock_after(PAUSE_MS), deadline.cancel_fd}))
            return error_cancelled(error);
    }
}
