/* How a gRPC call ended: from its trailers, or made up where none came. */
#ifndef NET_GRPC_STATUS_H
#define NET_GRPC_STATUS_H

#include "base/error.h"
#include "base/table.h"

enum grpc_code {
    GRPC_OK,
    GRPC_CANCELLED,
    GRPC_UNKNOWN,
    GRPC_INVALID_ARGUMENT,
    GRPC_DEADLINE_EXCEEDED,
    GRPC_NOT_FOUND,
    GRPC_ALREADY_EXISTS,
    GRPC_PERMISSION_DENIED,
    GRPC_RESOURCE_EXHAUSTED,
    GRPC_FAILED_PRECONDITION,
    GRPC_ABORTED,
    GRPC_OUT_OF_RANGE,
    GRPC_UNIMPLEMENTED,
    GRPC_INTERNAL,
    GRPC_UNAVAILABLE,
    GRPC_DATA_LOSS,
    GRPC_UNAUTHENTICATED,
};

/* HTTP/2 libraries end a connection that brings a longer header, such as the details. */
constexpr size_t GRPC_LARGEST_HEADER = 64 * KIB;

struct grpc_status {
    bool known; /* `code` has been set */
    enum grpc_code code;
    char *message; /* or nullptr */

    /* From the ErrorInfo among the details. */
    char *reason;          /* or nullptr */
    struct table metadata; /* key: char * */
};

void grpc_status_init(struct grpc_status *status);
void grpc_status_free(struct grpc_status *status);

/* Takes any header or trailer. Damaged details are passed over. */
void grpc_status_read(struct grpc_status *status, struct bytes name, struct bytes value);

/* Does nothing if the code is known. */
void grpc_status_assume(struct grpc_status *status, enum grpc_code code, const char *message);

/* What to assume after an HTTP status, and after an HTTP/2 error code. */
enum grpc_code grpc_code_of_http(int64_t http_status);
enum grpc_code grpc_code_of_reset(uint32_t http2_error);

const char *grpc_code_name(enum grpc_code code);
bool grpc_status_has_reason(const struct grpc_status *status, const char *reason);

/* nullptr if there is no such key. */
const char *grpc_status_metadata(const struct grpc_status *status, struct bytes key);

#endif
