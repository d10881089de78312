#include "source/google/service.h"

#include "source/heap.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { HTTP_PORT = 80, HTTPS_PORT = 443, HEALTHY_STREAM_MS = 1000 };

/* Opening */

static bool take_prefix(struct bytes *text, struct bytes prefix)
{
    if (text->size < prefix.size || !bytes_equal_nocase(bytes_at(text->data, prefix.size), prefix))
        return false;
    *text = bytes_after(*text, prefix.size);
    return true;
}

static int parse_endpoint(struct google_service *service, struct bytes text, bool tls,
                          struct error *error)
{
    if (take_prefix(&text, BYTES("http://")))
        tls = false;
    else if (take_prefix(&text, BYTES("https://")))
        tls = true;

    char *address = bytes_to_string(bytes_split(&text, '/'));
    const int result =
        text.size || strpbrk(address, ",@")
            ? error_set(error, STATUS_USAGE, "give one HOST[:PORT], with no user and no path")
            : hosts_parse(address, tls ? HTTPS_PORT : HTTP_PORT, &service->hosts, error);
    free(address);
    if (result < 0)
        return -1;
    service->target = (struct stream_target){
        .host = service->hosts.items[0].name,
        .port = service->hosts.items[0].port,
        .tls = tls,
        .alpn = "h2",
        .proxied = true,
        .if_not_tls = "begin -X endpoint with http:// if it is an emulator",
    };
    return 0;
}

static int choose_files(struct google_service *service, struct error *error)
{
    const struct tls_files files = tls_settings_read(&service->request->settings);

    service->target.files = files;
    if (!service->target.tls && (files.ca || files.cert || files.key))
        return error_set(error, STATUS_USAGE,
                         "-X ca-file, cert-file and key-file need TLS, which this endpoint lacks");
    return tls_check_files(&files, error);
}

static int choose_credentials(struct google_service *service, bool emulated, struct error *error)
{
    const struct request *request = service->request;
    const bool use_metadata = settings_is(&request->settings, "auth", "metadata");

    if (emulated) {
        error_set(&service->why_no_auth, STATUS_USAGE,
                  "PUBSUB_EMULATOR_HOST turns credentials off; unset it, or give -X endpoint");
        *error = service->why_no_auth;
        return use_metadata ? -1 : 0;
    }
    service->auth = google_auth_new(request->secret, use_metadata, error);
    if (service->auth)
        return service->target.tls ? 0 : http_check_cleartext(service->target.host, error);

    /* A server without TLS is likely an emulator, so the lack counts only if it complains. */
    service->why_no_auth = *error;
    return service->target.tls || use_metadata || secret_text(request->secret) ? -1 : 0;
}

static int make_client_id(struct google_service *service, struct error *error)
{
    uint64_t random;

    if (getentropy(&random, sizeof random) < 0)
        return error_system(error, STATUS_FAILED, "cannot get random bytes");
    snprintf(service->client_id, sizeof service->client_id, "%016" PRIx64, random);
    return 0;
}

int google_open(struct google_service *service, const struct request *request,
                struct google_defaults defaults, struct error *error)
{
    const char *endpoint = settings_text(&request->settings, "endpoint");
    const bool emulated = !endpoint && defaults.emulator && *defaults.emulator;
    const char *usual = emulated ? defaults.emulator : defaults.host;

    heap_return_large_blocks();
    service->request = request;
    service->heartbeat_ms = settings_number(&request->settings, "heartbeat", defaults.heartbeat_ms);
    if (parse_endpoint(service, bytes_of(endpoint ? endpoint : usual), !emulated, error) < 0)
        return error_prefix(error, "%s", emulated ? "PUBSUB_EMULATOR_HOST" : "-X endpoint");
    if (choose_files(service, error) < 0 || choose_credentials(service, emulated, error) < 0)
        return -1;
    service->channel = grpc_channel_new(&service->target, service->heartbeat_ms);
    return make_client_id(service, error);
}

void google_close(struct google_service *service)
{
    grpc_channel_free(service->channel);
    google_auth_free(service->auth);
    arena_free(&service->reply);
    hosts_free(&service->hosts);
}

/* Failures */

static const char *name_of_method(const struct google_call *call)
{
    return strrchr(call->method->path, '/') + 1;
}

/* Calls that overlap are refused together, and only one with the new token is proof. */
static bool deserves_new_token(struct google_service *service, const struct google_call *call)
{
    if (grpc_call_number(call->grpc) < service->token_since)
        return true;
    if (service->token_on_trial || !google_auth_refused(service->auth))
        return false;
    service->token_on_trial = true;
    service->token_since = grpc_next_number(service->channel);
    return true;
}

static int explain_refusal(struct google_service *service, const struct google_call *call,
                           struct error *error)
{
    error->status = STATUS_DENIED;
    if (!service->auth)
        return error_advise(error, "%s", service->why_no_auth.text);
    if (deserves_new_token(service, call)) {
        error->kind = ERROR_TRANSIENT;
        return -1;
    }
    return error_advise(error, "%s",
                        service->token_on_trial
                            ? "a renewed token was refused too: check the credentials"
                            : "a token lasts an hour, and --secret-cmd can fetch new ones");
}

static int explain(struct google_service *service, const struct google_call *call,
                   const struct grpc_status *status, struct error *error)
{
    error_set(error, STATUS_FAILED, "%s: %s at %s: %s (%s)", call->resource, name_of_method(call),
              grpc_channel_name(service->channel),
              status->message ? status->message : "the call ended", grpc_code_name(status->code));
    google_auth_conceal(service->auth, error);
    switch (status->code) {
    case GRPC_UNAUTHENTICATED:
        return explain_refusal(service, call, error);
    case GRPC_PERMISSION_DENIED:
        error->status = STATUS_DENIED;
        return error_advise(error, "that takes %s", call->method->role);
    case GRPC_NOT_FOUND:
        error->status = STATUS_NO_SOURCE;
        return error_advise(error, "check each part of the name");
    case GRPC_UNIMPLEMENTED:
        error->status = STATUS_UNREACHABLE;
        return error_advise(error, "this is another service: check the scheme and -X endpoint");
    case GRPC_INVALID_ARGUMENT:
    case GRPC_ALREADY_EXISTS:
    case GRPC_FAILED_PRECONDITION:
    case GRPC_DATA_LOSS:
        return -1;
    default:
        return error_transient(error, "%s", error->text);
    }
}

bool google_ended_routinely(const struct google_call *call, const struct error *error)
{
    return error->kind == ERROR_TRANSIENT && call->answered &&
           clock_ms() - call->started_ms >= HEALTHY_STREAM_MS;
}

/* Calls */

static void write_routing(const struct google_call *call, struct buffer *routing)
{
    if (call->partition != NO_PARTITION) {
        buffer_add_string(routing, "partition=");
        buffer_add_int64(routing, call->partition);
    }
    if (call->method->routing_key)
        http_add_parameter(routing, call->method->routing_key, call->resource);
}

int google_start(struct google_service *service, struct google_call *call,
                 const ProtobufCMessage *request, struct deadline deadline, struct error *error)
{
    google_cancel(call);

    const char *token = service->auth ? google_auth_token(service->auth, deadline, error) : nullptr;
    if (service->auth && !token)
        return -1;

    char *authorization = token ? string_format("Bearer %s", token) : nullptr;
    struct buffer routing = {};
    write_routing(call, &routing);

    const struct http_header headers[] = {
        {"authorization", authorization},
        {"x-goog-user-project", token ? google_auth_quota_project(service->auth) : nullptr},
        {"x-goog-request-params", routing.size ? buffer_string(&routing) : nullptr},
    };
    const struct grpc_options options = {call->method->path, headers, COUNT_OF(headers),
                                         call->method->streams};
    call->grpc = grpc_start(service->channel, &options, deadline, error);
    call->started_ms = clock_ms();
    call->answered = false;
    string_wipe(authorization);
    buffer_free(&routing);
    if (!call->grpc)
        return -1;
    grpc_send(call->grpc, request);
    return 0;
}

void google_cancel(struct google_call *call)
{
    grpc_call_free(call->grpc);
    call->grpc = nullptr;
}

int google_peek(struct google_service *service, struct google_call *call, struct bytes *packed,
                struct error *error)
{
    const struct grpc_status *ending = grpc_ending(call->grpc);

    /* A single reply counts only with the status that follows it. */
    if (!call->method->streams && (!ending || ending->code != GRPC_OK))
        return ending ? explain(service, call, ending, error) : 0;

    const int result = grpc_peek(call->grpc, packed, error);
    if (result > 0) {
        call->answered = true;
        service->token_on_trial &= grpc_call_number(call->grpc) < service->token_since;
    }
    return result == 0 && ending ? explain(service, call, ending, error) : result;
}

int google_fail_on_reply(const struct google_call *call, struct error *error)
{
    return error_set(error, STATUS_FAILED, "%s: the server's reply to %s is not valid",
                     call->resource, name_of_method(call));
}

int google_take(struct google_service *service, struct google_call *call, void **reply,
                struct error *error)
{
    struct bytes packed = NO_BYTES;
    const int result = google_peek(service, call, &packed, error);

    if (result <= 0)
        return result;
    google_drop_reply(service);
    *reply = protobuf_unpack(call->method->reply, packed, &service->reply);
    grpc_drop(call->grpc);
    return *reply ? 1 : google_fail_on_reply(call, error);
}

void *google_await(struct google_service *service, struct google_call *call,
                   struct deadline deadline, struct error *error)
{
    void *reply = nullptr;
    int result;

    while ((result = google_take(service, call, &reply, error)) == 0) {
        if (grpc_wait(service->channel, deadline, error) < 0)
            return nullptr;
    }
    return result > 0 ? reply : nullptr;
}

void *google_ask(struct google_service *service, struct google_call call,
                 const ProtobufCMessage *request, struct deadline deadline, struct error *error)
{
    void *reply = google_start(service, &call, request, deadline, error) < 0
                      ? nullptr
                      : google_await(service, &call, deadline, error);

    google_cancel(&call);
    return reply;
}
