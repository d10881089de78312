#include "source/pubsub/pubsub.h"

#include "source/google/name.h"
#include "source/pubsub/errands.h"
#include "source/pubsub/pubsub.pb-c.h"
#include "source/pubsub/session.h"
#include "source/retry.h"

#include <stdlib.h>

#define USAGE "pubsub://PROJECT/SUBSCRIPTION"

enum { HEARTBEAT_MS = 30000 };

struct pubsub {
    struct source source;
    struct google_service service;
    char *subscription;
};

static const struct setting settings[] = {
    {"peek", "hold", "look by holding messages; they count as redelivered afterwards"},
    {"prefetch", "N", "hold at most this many unacknowledged messages (10000; a look: 100000)"},
    GOOGLE_SETTINGS,
    {},
};

static const char *judge(const struct request *request)
{
    const bool holds = settings_is(&request->settings, "peek", "hold");

    if (settings_number(&request->settings, "prefetch", 1) == 0)
        return "-X prefetch must be 1 or more";
    if (holds && request->consume)
        return "-X peek=hold is for a look; leave it or --consume out";
    if (!holds && !request->consume && !request->status)
        return "Pub/Sub cannot be looked at without a trace: add --consume to take the messages, "
               "or -X peek=hold to accept that they count as redelivered and may be dead-lettered";
    if (request->window.from.kind == BOUND_OFFSET || request->window.until.kind == BOUND_OFFSET)
        return "Pub/Sub has no offsets, and no fixed order; give --from and --until a time";
    return nullptr;
}

static int configure(struct pubsub *pubsub, const struct request *request, struct error *error)
{
    const struct google_defaults defaults = {"pubsub.googleapis.com",
                                             getenv("PUBSUB_EMULATOR_HOST"), HEARTBEAT_MS};
    const char *refusal = judge(request);

    pubsub->subscription =
        google_name_of_url("projects/*/subscriptions/*", &request->url, USAGE, error);
    if (!pubsub->subscription)
        return -1;
    if (refusal)
        return error_set(error, STATUS_USAGE, "%s", refusal);
    return google_open(&pubsub->service, request, defaults, error);
}

static void pubsub_free(struct source *source)
{
    struct pubsub *pubsub = (struct pubsub *)source;

    google_close(&pubsub->service);
    free(pubsub->subscription);
    free(source->identity);
    free(pubsub);
}

static struct source *pubsub_open(const struct request *request, struct error *error)
{
    struct pubsub *pubsub = memory_new(1, sizeof *pubsub);

    if (configure(pubsub, request, error) < 0) {
        pubsub_free(&pubsub->source);
        return nullptr;
    }
    pubsub->source.shape = SHAPE_QUEUE;
    pubsub->source.identity = string_format("pubsub://%s", pubsub->subscription);
    return &pubsub->source;
}

static int pubsub_run(struct source *source, struct feed *feed, struct error *error)
{
    struct pubsub *pubsub = (struct pubsub *)source;

    return pubsub_session_run(&pubsub->service, pubsub->subscription, feed, error);
}

/* Only Cloud Monitoring knows the size of a backlog, so this shows little more than that the
 * subscription exists. */
static int pubsub_status(struct source *source, struct feed *feed, struct error *error)
{
    static const struct google_method get_subscription = {
        PUBSUB_PATH("GetSubscription"), &pubsub__empty__descriptor, "subscription",
        .role = "roles/pubsub.viewer"};
    struct pubsub *pubsub = (struct pubsub *)source;
    const struct request *request = pubsub->service.request;
    const struct bytes name = bytes_of(google_name_id(pubsub->subscription));
    const struct position *position = bookmark_find(&request->bookmark, name);
    Pubsub__GetSubscriptionRequest question = PUBSUB__GET_SUBSCRIPTION_REQUEST__INIT;
    struct retry retry = retry_begin(request, feed);

    question.subscription = pubsub->subscription;
    while (!google_ask(&pubsub->service,
                       google_call_of(&get_subscription, pubsub->subscription, NO_PARTITION),
                       &question.base, retry_deadline(&retry), error)) {
        if (retry_after(&retry, error) < 0)
            return -1;
    }
    feed_add_status(feed, &(struct status_row){name, NO_PARTITION, NO_OFFSET, NO_OFFSET,
                                               position ? position->offset : NO_OFFSET, NO_OFFSET});
    return 0;
}

const struct source_type pubsub_source = {
    .scheme = "pubsub",
    .usage = USAGE,
    .summary = "Google Cloud Pub/Sub",
    .settings = settings,
    .open = pubsub_open,
    .run = pubsub_run,
    .status = pubsub_status,
    .free = pubsub_free,
};
