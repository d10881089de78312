#include "net/grpc/status.h"

#include "base/base64.h"
#include "net/grpc/frame.h"
#include "net/grpc/rpc.pb-c.h"
#include "net/url.h"

#include <nghttp2/nghttp2.h>
#include <stdlib.h>

void grpc_status_init(struct grpc_status *status)
{
    *status = (struct grpc_status){.metadata = TABLE_OF(char *)};
}

void grpc_status_free(struct grpc_status *status)
{
    for (struct table_entry *entry = status->metadata.first; entry; entry = entry->next)
        free(*(char **)table_value(entry));
    table_free(&status->metadata);
    free(status->message);
    free(status->reason);
}

static void replace(char **text, char *by)
{
    free(*text);
    *text = by;
}

static void read_error_info(struct grpc_status *status, const Rpc__ErrorInfo *info)
{
    replace(&status->reason, string_copy(info->reason));
    for (size_t i = 0; i < info->n_metadata; i++) {
        const Rpc__Entry *entry = info->metadata[i];

        if (entry->key.len && entry->value.len)
            replace(table_put(&status->metadata, protobuf_bytes(entry->key), nullptr),
                    bytes_to_string(protobuf_bytes(entry->value)));
    }
}

static void read_details(struct grpc_status *status, struct bytes base64)
{
    struct buffer packed = {};
    struct arena arena = {};
    const Rpc__Status *whole =
        base64_decode(&packed, base64)
            ? protobuf_unpack(&rpc__status__descriptor, buffer_view(&packed), &arena)
            : nullptr;

    for (size_t i = 0; whole && i < whole->n_details; i++) {
        const Rpc__Any *detail = whole->details[i];

        if (strcmp(detail->type_url, "type.googleapis.com/google.rpc.ErrorInfo") != 0)
            continue;

        const Rpc__ErrorInfo *info =
            protobuf_unpack(&rpc__error_info__descriptor, protobuf_bytes(detail->value), &arena);
        if (info)
            read_error_info(status, info);
    }
    arena_free(&arena);
    buffer_free(&packed);
}

static enum grpc_code parse_code(struct bytes text)
{
    int64_t code;

    return bytes_to_int64(text, &code) && code >= GRPC_OK && code <= GRPC_UNAUTHENTICATED
               ? (enum grpc_code)code
               : GRPC_UNKNOWN;
}

void grpc_status_read(struct grpc_status *status, struct bytes name, struct bytes value)
{
    if (bytes_equal(name, BYTES("grpc-status"))) {
        status->known = true;
        status->code = parse_code(value);
    } else if (bytes_equal(name, BYTES("grpc-message")) && value.size) {
        replace(&status->message, url_unescape(value));
    } else if (bytes_equal(name, BYTES("grpc-status-details-bin"))) {
        read_details(status, value);
    }
}

void grpc_status_assume(struct grpc_status *status, enum grpc_code code, const char *message)
{
    if (status->known)
        return;
    status->known = true;
    status->code = code;
    replace(&status->message, string_copy(message));
}

enum grpc_code grpc_code_of_http(int64_t http_status)
{
    switch (http_status) {
    case 400:
        return GRPC_INTERNAL;
    case 401:
        return GRPC_UNAUTHENTICATED;
    case 403:
        return GRPC_PERMISSION_DENIED;
    case 404:
        return GRPC_UNIMPLEMENTED;
    case 429:
    case 502:
    case 503:
    case 504:
        return GRPC_UNAVAILABLE;
    default:
        return GRPC_UNKNOWN;
    }
}

enum grpc_code grpc_code_of_reset(uint32_t http2_error)
{
    switch (http2_error) {
    case NGHTTP2_REFUSED_STREAM:
        return GRPC_UNAVAILABLE;
    case NGHTTP2_CANCEL:
        return GRPC_CANCELLED;
    case NGHTTP2_ENHANCE_YOUR_CALM:
        return GRPC_RESOURCE_EXHAUSTED;
    case NGHTTP2_INADEQUATE_SECURITY:
        return GRPC_PERMISSION_DENIED;
    default:
        return GRPC_INTERNAL;
    }
}

const char *grpc_code_name(enum grpc_code code)
{
    static const char *const names[] = {
        "OK",
        "CANCELLED",
        "UNKNOWN",
        "INVALID_ARGUMENT",
        "DEADLINE_EXCEEDED",
        "NOT_FOUND",
        "ALREADY_EXISTS",
        "PERMISSION_DENIED",
        "RESOURCE_EXHAUSTED",
        "FAILED_PRECONDITION",
        "ABORTED",
        "OUT_OF_RANGE",
        "UNIMPLEMENTED",
        "INTERNAL",
        "UNAVAILABLE",
        "DATA_LOSS",
        "UNAUTHENTICATED",
    };

    return names[code];
}

bool grpc_status_has_reason(const struct grpc_status *status, const char *reason)
{
    return status->reason && strcmp(status->reason, reason) == 0;
}

const char *grpc_status_metadata(const struct grpc_status *status, struct bytes key)
{
    char *const *value = table_find(&status->metadata, key);

    return value ? *value : nullptr;
}
