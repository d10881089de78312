#include "source/pubsublite/pubsublite.h"

#include "source/google/name.h"
#include "source/pubsublite/client.h"
#include "source/pubsublite/endpoint.h"

#include <stdlib.h>

#define USAGE "pubsublite://PROJECT/LOCATION/SUBSCRIPTION"

/* Google does not promise that publish times rise, but its own clocks set them. */
constexpr int64_t PUBLISH_TIME_DISORDER = 300 * NS_PER_SECOND;

enum { HEARTBEAT_MS = 60000 };

static const struct setting settings[] = {
    {"topic", "NAME", "the subscription's topic, for an account that may not look it up"},
    {"time", "publish|event", "the time that --from and --until compare with"},
    {"partitions", "all|assigned", "assigned: share them with the other readers; needs --consume"},
    GOOGLE_SETTINGS,
    {},
};

/* Calls connect when they need to. */
static int lite_connect(void *client, struct deadline, struct error *)
{
    const struct lite *lite = client;

    notes_log(lite->request->notes, "reading %s at %s", lite->subscription,
              grpc_channel_name(lite->service.channel));
    return 0;
}

static void lite_disconnect(void *client)
{
    struct lite *lite = client;

    for (struct table_entry *entry = lite->links.first; entry; entry = entry->next) {
        struct lite_link *link = table_value(entry);

        google_cancel(&link->reading);
        google_cancel(&link->committing);
    }
    table_free(&lite->links);
    lite->turn = nullptr;
    google_cancel(&lite->assigning);
    grpc_disconnect(lite->service.channel);
}

static const struct log_protocol protocol = {
    .connect = lite_connect,
    .disconnect = lite_disconnect,
    .list = lite_list,
    .measure = lite_measure,
    .locate = lite_locate,
    .start = lite_start,
    .stop = lite_stop,
    .poll = lite_poll,
    .fetch_cursors = lite_fetch_cursors,
    .commit = lite_commit,
    .is_drained = lite_is_drained,
};

/* A topic lies in its subscription's location, and as a rule in its project. */
static int name_topic(struct lite *lite, const char *given, struct error *error)
{
    const size_t parent_size = (size_t)(google_name_id(lite->subscription) - lite->subscription) -
                               strlen("/subscriptions/");
    char *name = strchr(given, '/')
                     ? string_copy(given)
                     : string_format("%.*s/topics/%s", (int)parent_size, lite->subscription, given);

    lite->topic = google_name_parse("projects/*/locations/*/topics/*", bytes_of(name));
    free(name);
    return lite->topic ? 0
                       : error_set(error, STATUS_USAGE,
                                   "-X topic takes a name, or projects/P/locations/L/topics/NAME");
}

static int check_sharing(const struct request *request, struct error *error)
{
    if (!request->consume && !request->status)
        return error_set(error, STATUS_USAGE,
                         "-X partitions=assigned takes partitions from other readers, so it needs "
                         "--consume");
    if (request->window.range_count)
        return error_set(error, STATUS_USAGE,
                         "-p does not go with -X partitions=assigned, where the server chooses");
    return 0;
}

static int configure(struct lite *lite, struct error *error)
{
    const struct request *request = lite->request;
    const char *topic = settings_text(&request->settings, "topic");

    lite->by_event_time = settings_is(&request->settings, "time", "event");
    lite->shares = settings_is(&request->settings, "partitions", "assigned");
    lite->subscription =
        google_name_of_url("projects/*/locations/*/subscriptions/*", &request->url, USAGE, error);
    if (!lite->subscription || (topic && name_topic(lite, topic, error) < 0) ||
        (lite->shares && check_sharing(request, error) < 0))
        return -1;

    char *host = lite_endpoint(lite->subscription, error);
    const struct google_defaults defaults = {.host = host, .heartbeat_ms = HEARTBEAT_MS};
    const int result = host ? google_open(&lite->service, request, defaults, error) : -1;
    free(host);
    return result;
}

static void lite_free(struct source *source)
{
    struct lite *lite = (struct lite *)source;

    log_free(lite->log);
    google_close(&lite->service);
    buffer_free(&lite->attributes);
    free(lite->subscription);
    free(lite->topic);
    free(source->identity);
    free(lite);
}

static struct source *lite_open(const struct request *request, struct error *error)
{
    struct lite *lite = memory_new(1, sizeof *lite);

    lite->request = request;
    lite->links = TABLE_OF(struct lite_link);
    if (configure(lite, error) < 0) {
        lite_free(&lite->source);
        return nullptr;
    }
    lite->source = (struct source){
        .shape = SHAPE_LOG,
        .has_cursor = true,
        .identity = string_format("pubsublite://%s", lite->subscription),
    };

    const struct log_traits traits = {
        .starts_at_cursor = true,
        .skips_expired = true,
        .assigned = lite->shares,
        .disorder = lite->by_event_time ? ANY_DISORDER : PUBLISH_TIME_DISORDER,
    };
    lite->log = log_new(request, &protocol, lite, traits);
    return &lite->source;
}

static int lite_run(struct source *source, struct feed *feed, struct error *error)
{
    struct lite *lite = (struct lite *)source;

    lite->feed = feed;
    return log_run(lite->log, feed, error);
}

static int lite_status(struct source *source, struct feed *feed, struct error *error)
{
    return log_status(((struct lite *)source)->log, feed, error);
}

const struct source_type pubsublite_source = {
    .scheme = "pubsublite",
    .usage = USAGE,
    .summary = "Google Cloud Pub/Sub Lite",
    .settings = settings,
    .open = lite_open,
    .run = lite_run,
    .status = lite_status,
    .free = lite_free,
};
