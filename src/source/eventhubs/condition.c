#include "source/eventhubs/condition.h"

#include <inttypes.h>

#define OWN_GROUP "read through a consumer group of your own, with -X group=NAME"

enum { MOST_WORDS = 700 };

/* Any other refusal may pass. So may com.microsoft:argument-error, which a position past the end
 * earns: the next connection measures the partition, and can then say what is wrong. */
static const struct verdict {
    const char *condition;
    int64_t code;
    enum status status;
    const char *advice;
} verdicts[] = {
    {"amqp:unauthorized-access", 401, STATUS_DENIED, nullptr},
    {"com.microsoft:auth-failed", 401, STATUS_DENIED, nullptr},
    {"amqp:not-found", 404, STATUS_NO_SOURCE, "check the names of the hub and the consumer group"},
    {"amqp:link:stolen", -1, STATUS_FAILED, OWN_GROUP},
    {"amqp:resource-limit-exceeded", 403, STATUS_FAILED, OWN_GROUP},
    {"com.microsoft:argument-out-of-range", 400, STATUS_FAILED, nullptr},
    {"com.microsoft:entity-disabled", -1, STATUS_FAILED, nullptr},
    {"amqp:not-allowed", -1, STATUS_FAILED, nullptr},
    {"amqp:not-implemented", 501, STATUS_FAILED, nullptr},
};

static const struct verdict *find_verdict(struct bytes condition, int64_t code)
{
    for (size_t i = 0; i < COUNT_OF(verdicts); i++)
        if (condition.size ? bytes_equal(condition, bytes_of(verdicts[i].condition))
                           : code == verdicts[i].code)
            return &verdicts[i];
    return nullptr;
}

int condition_explain(struct bytes condition, int64_t code, struct bytes words, struct error *error)
{
    const struct verdict *verdict = find_verdict(condition, code);

    if (words.size == 0)
        words = BYTES("no reason given");
    error_transient(error, "%.*s", (int)MIN(words.size, MOST_WORDS), (const char *)words.data);
    if (condition.size)
        error_prefix(error, "%.*s", BYTES_SHOWN(condition));
    else if (code)
        error_prefix(error, "status %" PRId64, code);
    if (!verdict)
        return -1;
    error->kind = ERROR_FATAL;
    error->status = verdict->status;
    return verdict->advice ? error_advise(error, "%s", verdict->advice) : -1;
}
