#include "source/kafka/kafka.h"

#include "source/kafka/group.h"
#include "source/kafka/topic.h"

#include <poll.h>
#include <stdlib.h>

#define TOPIC_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

enum { DEFAULT_PORT = 9092, LONGEST_TOPIC = 249, MEMBER_POLL_MS = 1000 };

struct kafka {
    struct source source;
    const struct request *request;
    struct log *log;
    rd_kafka_conf_t *config;
    struct kafka_login login;
    struct bell bell;
    struct kafka_topic topic;
    struct kafka_group group; /* has no name without -X group */
};

static bool joins_group(const struct request *request)
{
    return request->consume && !request->status;
}

/* It needs no deadline: librdkafka connects when it is first asked something. */
static int connect_clients(void *client, struct deadline, struct error *error)
{
    struct kafka *kafka = client;

    if (kafka_topic_open(&kafka->topic, kafka->config, error) < 0)
        return -1;
    return kafka->group.name ? kafka_group_open(&kafka->group, kafka->config, error) : 0;
}

static void disconnect_clients(void *client)
{
    struct kafka *kafka = client;

    kafka_group_close(&kafka->group);
    kafka_topic_close(&kafka->topic);
}

/* Joining only now keeps a mistyped topic from disturbing the group. */
static int list(void *client, struct deadline deadline, struct error *error)
{
    struct kafka *kafka = client;

    if (kafka_topic_list(&kafka->topic, deadline, error) < 0)
        return -1;
    if (joins_group(kafka->request) && !kafka->group.rebalances)
        return kafka_group_join(&kafka->group, deadline, error);
    return 0;
}

static int measure(void *client, struct log_set set, struct deadline deadline, struct error *error)
{
    return kafka_topic_measure(&((struct kafka *)client)->topic, set, deadline, error);
}

static int locate(void *client, struct log_set set, int64_t time, struct deadline deadline,
                  struct error *error)
{
    return kafka_topic_locate(&((struct kafka *)client)->topic, set, time, deadline, error);
}

static int start(void *client, struct log_partition *partition, struct error *error)
{
    return kafka_topic_start(&((struct kafka *)client)->topic, partition, error);
}

static void stop(void *client, struct log_partition *partition)
{
    kafka_topic_stop(&((struct kafka *)client)->topic, (int32_t)partition->id);
}

/* 1 if anything had come. */
static int serve(struct kafka *kafka, struct error *error)
{
    bell_clear(&kafka->bell);
    if (kafka_client_serve(&kafka->topic.client, error) < 0)
        return -1;

    const int result = kafka_group_serve(&kafka->group, error);
    return result ? result : kafka_topic_take(&kafka->topic, error);
}

static int poll_clients(void *client, struct deadline until, struct error *error)
{
    struct kafka *kafka = client;
    const int result = serve(kafka, error);

    if (result)
        return MIN(result, 0);
    if (kafka->group.rebalances)
        until.at_ms = MIN(until.at_ms, clock_after(MEMBER_POLL_MS));
    log_flush(kafka->log);

    struct error uneventful;
    if (deadline_wait(until, kafka->bell.fd, POLLIN, &uneventful) < 0)
        return 0;
    return serve(kafka, error) < 0 ? -1 : 0;
}

static int fetch_cursors(void *client, struct log_set set, struct deadline deadline,
                         struct error *error)
{
    return kafka_group_fetch_cursors(&((struct kafka *)client)->group, set, deadline, error);
}

static int commit(void *client, struct log_set set, struct deadline deadline, struct error *error)
{
    return kafka_group_commit(&((struct kafka *)client)->group, set, deadline, error);
}

static const struct log_protocol protocol = {
    .connect = connect_clients,
    .disconnect = disconnect_clients,
    .list = list,
    .measure = measure,
    .locate = locate,
    .start = start,
    .stop = stop,
    .poll = poll_clients,
    .fetch_cursors = fetch_cursors,
    .commit = commit,
};

static int check_request(const struct request *request, const char *group, struct error *error)
{
    const char *topic = request->url.path;

    if (!*topic || !*request->url.hosts)
        return error_set(error, STATUS_USAGE, "the URL needs a %s, as in kafka://HOST/TOPIC",
                         *topic ? "broker" : "topic");
    if (topic[strspn(topic, TOPIC_LETTERS)] || strlen(topic) > LONGEST_TOPIC)
        return error_set(error, STATUS_USAGE,
                         "kafka:// reads one topic, whose name is up to %d letters, digits, dots, "
                         "underscores and hyphens",
                         LONGEST_TOPIC);
    if (group && !*group)
        return error_set(error, STATUS_USAGE, "-X group needs a name");
    if (request->consume && !group)
        return error_set(error, STATUS_USAGE,
                         "--consume commits the offsets of a consumer group: add -X group=NAME, or "
                         "use -c FILE alone to remember what has been read");
    if (joins_group(request) && request->window.range_count)
        return error_set(error, STATUS_USAGE,
                         "-p does not apply under --consume, where the group hands out the "
                         "partitions; to divide them yourself, give each reader -p and -c");
    return 0;
}

static int configure(struct kafka *kafka, struct error *error)
{
    const struct request *request = kafka->request;
    struct hosts brokers = {};
    int result = -1;

    if (hosts_parse(request->url.hosts, DEFAULT_PORT, &brokers, error) == 0)
        kafka->config = kafka_config_new(request, &brokers, error);
    if (kafka->config)
        result = kafka_login_init(&kafka->login, request, &brokers, kafka->config, error);
    hosts_free(&brokers);
    return result;
}

static void kafka_free(struct source *source)
{
    struct kafka *kafka = (struct kafka *)source;

    if (kafka->config)
        rd_kafka_conf_destroy(kafka->config);
    kafka_login_free(&kafka->login);
    log_free(kafka->log);
    bell_close(&kafka->bell);
    free(source->identity);
    free(kafka);
}

static struct source *kafka_open(const struct request *request, struct error *error)
{
    const char *topic = request->url.path;
    const char *group = settings_text(&request->settings, "group");
    const struct log_traits traits = {
        .starts_at_cursor = group, .assigned = request->consume, .disorder = ANY_DISORDER};

    if (check_request(request, group, error) < 0)
        return nullptr;

    struct kafka *kafka = memory_new(1, sizeof *kafka);
    const struct kafka_client client = {.login = &kafka->login, .bell = &kafka->bell};

    /* Brokers come and go, so the cluster is told by its id, in the stamp. */
    kafka->source = (struct source){
        .shape = SHAPE_LOG, .has_cursor = true, .identity = string_format("kafka:///%s", topic)};
    kafka->request = request;
    kafka->log = log_new(request, &protocol, kafka, traits);
    kafka->topic = (struct kafka_topic){.client = client, .name = topic, .log = kafka->log};
    kafka->group =
        (struct kafka_group){.client = client, .name = group, .topic = topic, .log = kafka->log};
    if (bell_open(&kafka->bell, error) == 0 && configure(kafka, error) == 0)
        return &kafka->source;
    kafka_free(&kafka->source);
    return nullptr;
}

static int kafka_run(struct source *source, struct feed *feed, struct error *error)
{
    return log_run(((struct kafka *)source)->log, feed, error);
}

static int kafka_status(struct source *source, struct feed *feed, struct error *error)
{
    return log_status(((struct kafka *)source)->log, feed, error);
}

const struct source_type kafka_source = {
    .scheme = "kafka",
    .usage = "kafka://[USER@]HOST[:PORT][,HOST[:PORT]]/TOPIC",
    .summary = "Kafka; other -X keys go to librdkafka",
    .settings = kafka_settings,
    .passes_settings = true,
    .open = kafka_open,
    .run = kafka_run,
    .status = kafka_status,
    .free = kafka_free,
};
