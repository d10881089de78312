#include "source/eventhubs/eventhubs.h"

#include "source/eventhubs/extent.h"
#include "source/heap.h"

#include <stdlib.h>

struct eventhubs {
    struct source source;
    struct hub hub;
    struct receivers receivers;
    struct log *log;
    struct feed *feed;
};

static struct deadline exchange_deadline(const struct eventhubs *self)
{
    return feed_deadline(self->feed, clock_after(self->hub.request->timeout_ms));
}

static int checked(struct eventhubs *self, int result, struct error *error)
{
    return result < 0 ? hub_fail(&self->hub, exchange_deadline(self), error) : 0;
}

static int connect_hub(void *client, struct deadline deadline, struct error *error)
{
    struct eventhubs *self = client;

    return checked(self, hub_connect(&self->hub, deadline, error), error);
}

static void disconnect_hub(void *client)
{
    struct eventhubs *self = client;

    receivers_stop(&self->receivers);
    hub_disconnect(&self->hub);
}

static int list(void *client, struct deadline deadline, struct error *error)
{
    struct eventhubs *self = client;

    return checked(self, extent_list(&self->receivers, deadline, error), error);
}

static int measure(void *client, struct log_set set, struct deadline deadline, struct error *error)
{
    struct eventhubs *self = client;

    return checked(self, extent_measure(&self->receivers, set, deadline, error), error);
}

static int locate(void *client, struct log_set set, int64_t time, struct deadline deadline,
                  struct error *error)
{
    struct eventhubs *self = client;

    return checked(self, receivers_locate(&self->receivers, set, time, deadline, error), error);
}

static int start(void *client, struct log_partition *partition, struct error *)
{
    struct eventhubs *self = client;

    receiver_start(receivers_get(&self->receivers, partition));
    return 0;
}

static void stop(void *client, struct log_partition *partition)
{
    struct eventhubs *self = client;

    receiver_stop(receivers_get(&self->receivers, partition));
}

static int poll_hub(void *client, struct deadline until, struct error *error)
{
    struct eventhubs *self = client;
    struct hub *hub = &self->hub;
    const int64_t ask_at_ms = receivers_ask(&self->receivers);

    /* Renewing may take in events, after which the log has to look again before any wait. */
    if (token_due_ms(&hub->azure.token) <= clock_ms())
        return checked(self, hub_authorise(hub, exchange_deadline(self), error), error);

    const int served = amqp_serve(hub->amqp, error);
    if (served == 0) {
        log_flush(self->log);
        until.at_ms = MIN(MIN(until.at_ms, ask_at_ms), token_due_ms(&hub->azure.token));
        amqp_wait(hub->amqp, until);
    }
    return checked(self, served, error);
}

static const struct log_protocol protocol = {
    .connect = connect_hub,
    .disconnect = disconnect_hub,
    .list = list,
    .measure = measure,
    .locate = locate,
    .start = start,
    .stop = stop,
    .poll = poll_hub,
};

static void free_source(struct source *source)
{
    struct eventhubs *self = (struct eventhubs *)source;

    receivers_free(&self->receivers);
    log_free(self->log);
    hub_close(&self->hub);
    free(source->identity);
    free(self);
}

static int check_settings(const struct settings *settings, struct error *error)
{
    const char *group = settings_text(settings, "group");

    if (group && (!*group || strchr(group, '/')))
        return error_set(error, STATUS_USAGE, "-X group takes the name of one consumer group");
    if (settings_number(settings, "prefetch", 1) == 0)
        return error_set(error, STATUS_USAGE, "-X prefetch must be 1 or more");
    return 0;
}

static struct source *open_source(const struct request *request, struct error *error)
{
    struct eventhubs *self = memory_new(1, sizeof *self);
    const struct address *named = &self->hub.named;

    if (check_settings(&request->settings, error) < 0 || hub_open(&self->hub, request, error) < 0) {
        free_source(&self->source);
        return nullptr;
    }
    heap_return_large_blocks();
    self->log = log_new(request, &protocol, self, (struct log_traits){.skips_expired = true});
    receivers_init(&self->receivers, &self->hub, self->log);
    self->source.shape = SHAPE_LOG;
    self->source.identity = named->is_iot_hub
                                ? string_format("iothub://%s", named->host)
                                : string_format("eventhubs://%s/%s", named->host, named->hub);
    return &self->source;
}

static int run(struct source *source, struct feed *feed, struct error *error)
{
    struct eventhubs *self = (struct eventhubs *)source;

    self->feed = feed;
    return log_run(self->log, feed, error);
}

static int status(struct source *source, struct feed *feed, struct error *error)
{
    struct eventhubs *self = (struct eventhubs *)source;

    self->feed = feed;
    return log_status(self->log, feed, error);
}

/* An IoT Hub takes all but the first. */
static const struct setting settings[] = {
    {"auth", "metadata", "use this machine's managed identity"},
    {"group", "NAME", "the consumer group ($Default)"},
    {"epoch", "N", "read as the partitions' owner, which evicts the group's other readers"},
    {"prefetch", "N", "the most events to ask of a partition at once (2000)"},
    {"heartbeat", "MS", "the longest silence to ask of the server; 0 for no limit (60000)"},
    {"endpoint", "HOST", "connect to HOST[:PORT] instead; http://HOST[:PORT] is cleartext"},
    {"ca-file", "FILE", "trust these authorities in place of the system's"},
    {nullptr, nullptr, nullptr},
};

const struct source_type eventhubs_source = {
    .scheme = "eventhubs",
    .usage = "eventhubs://[NAMESPACE][/HUB]",
    .summary = "Azure Event Hubs; the secret is a connection string, else Entra ID is used",
    .settings = settings,
    .takes_connection_strings = true,
    .open = open_source,
    .run = run,
    .status = status,
    .free = free_source,
};

const struct source_type iothub_source = {
    .scheme = "iothub",
    .usage = "iothub://",
    .summary = "Azure IoT Hub; the secret is the hub's connection string",
    .settings = settings + 1,
    .takes_connection_strings = true,
    .open = open_source,
    .run = run,
    .status = status,
    .free = free_source,
};
