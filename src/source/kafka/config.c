#include "source/kafka/config.h"

#include <stdlib.h>

const struct setting kafka_settings[] = {
    {"group", "NAME", "the consumer group: --consume joins it, a look starts at its offsets"},
    {"auth", "google|metadata|token",
     "OAUTHBEARER with Google's credentials, those of this machine, or the secret as it is"},
    {"ca-file", "FILE", "use TLS, and trust these authorities in place of the system's"},
    {"cert-file", "FILE", "use TLS with this client certificate"},
    {"key-file", "FILE", "the key of that certificate, if it is not in the same file"},
    {},
};

struct property {
    const char *key, *value;
};

/* What the user may change. With librdkafka's own sizes it would hold over 100 MB. */
static const struct property defaults[] = {
    {"client.id", PACKAGE_NAME},      {"check.crcs", "true"},
    {"fetch.max.bytes", "1048576"},   {"queued.max.messages.kbytes", "2048"},
    {"queued.min.messages", "10000"}, {"socket.keepalive.enable", "true"},
    {"socket.nagle.disable", "true"}, {"topic.metadata.refresh.interval.ms", "60000"},
};

#define POSITIONS "brokercat keeps the positions itself; see --consume, -c and --skip-expired"
#define TLS_CHECKS "TLS always checks the server; to trust a private authority, use -X ca-file"
#define BROKERS "the brokers belong in the URL"

/* What the user may not, and why. */
static const struct fixed_property {
    const char *key, *value, *reason;
} fixed[] = {
    {"enable.auto.commit", "false", POSITIONS},
    {"auto.commit.enable", nullptr, POSITIONS},
    {"auto.commit.interval.ms", nullptr, POSITIONS},
    {"enable.auto.offset.store", "false", POSITIONS},
    {"offset.store.method", nullptr, POSITIONS},
    {"offset.store.path", nullptr, POSITIONS},
    {"offset.store.sync.interval.ms", nullptr, POSITIONS},
    {"auto.offset.reset", "error", "it would skip messages; use --from, or --skip-expired"},
    {"enable.partition.eof", "true", "a run ends at the end of the topic, unless -F is given"},
    {"allow.auto.create.topics", "false", "reading never creates a topic"},
    {"enable.ssl.certificate.verification", "true", TLS_CHECKS},
    {"ssl.endpoint.identification.algorithm", "https", TLS_CHECKS},
    {"group.id", nullptr, "use -X group=NAME"},
    {"bootstrap.servers", nullptr, BROKERS},
    {"metadata.broker.list", nullptr, BROKERS},
};

int kafka_config_set(rd_kafka_conf_t *config, const char *key, const char *value,
                     struct error *error)
{
    char cause[512];

    if (!value)
        return 0;
    switch (rd_kafka_conf_set(config, key, value, cause, sizeof cause)) {
    case RD_KAFKA_CONF_OK:
        return 0;
    case RD_KAFKA_CONF_UNKNOWN:
        return error_set(error, STATUS_USAGE,
                         "-X %s is known neither to kafka:// nor to librdkafka; see --help kafka",
                         key);
    default:
        return error_set(error, STATUS_USAGE, "-X %s: %s", key, cause);
    }
}

char *kafka_config_get(const rd_kafka_conf_t *config, const char *key)
{
    size_t size = 0;

    if (rd_kafka_conf_get(config, key, nullptr, &size) != RD_KAFKA_CONF_OK || size == 0)
        return nullptr;

    char *value = memory_new(size + 1, 1);
    rd_kafka_conf_get(config, key, value, &size);
    return value;
}

static int set_defaults(rd_kafka_conf_t *config, const struct request *request, struct error *error)
{
    /* A message comes whole, with the rest of its batch, whatever was asked for. */
    char *largest = string_format("%zu", MIN(request->max_size, INT32_MAX / 2) + 64 * MIB);
    int result = kafka_config_set(config, "receive.message.max.bytes", largest, error);

    free(largest);
    for (size_t i = 0; i < COUNT_OF(defaults) && result == 0; i++)
        result = kafka_config_set(config, defaults[i].key, defaults[i].value, error);
    for (size_t i = 0; i < COUNT_OF(fixed) && result == 0; i++)
        result = kafka_config_set(config, fixed[i].key, fixed[i].value, error);

    /* Other requests queue behind a fetch that waits, which only following has a use for. */
    if (!request->follow)
        rd_kafka_conf_set(config, "fetch.wait.max.ms", "20", nullptr, 0);

    /* Unknown before librdkafka 2.2; see `resume_fetching` in topic.c. */
    rd_kafka_conf_set(config, "fetch.queue.backoff.ms", "10", nullptr, 0);
    return result;
}

static int pass_setting(rd_kafka_conf_t *config, const char *key, const char *value,
                        struct error *error)
{
    static const char prefix[] = "topic."; /* which librdkafka allows before a topic's keys */
    const char *bare = strncmp(key, prefix, strlen(prefix)) == 0 ? key + strlen(prefix) : key;

    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        if (strcmp(bare, fixed[i].key) == 0)
            return error_set(error, STATUS_USAGE, "-X %s cannot be set: %s", key, fixed[i].reason);
    return kafka_config_set(config, key, value, error);
}

static int pass_settings(rd_kafka_conf_t *config, const struct settings *settings,
                         struct error *error)
{
    for (const struct table_entry *entry = settings->values.first; entry; entry = entry->next) {
        const char *key = (const char *)entry->key.data;

        if (!setting_find(kafka_settings, entry->key) &&
            pass_setting(config, key, settings_text(settings, key), error) < 0)
            return -1;
    }
    return 0;
}

static int set_brokers(rd_kafka_conf_t *config, const struct hosts *brokers, struct error *error)
{
    struct buffer list = {};

    for (size_t i = 0; i < brokers->count; i++) {
        const struct host *host = &brokers->items[i];
        const bool is_ipv6 = strchr(host->name, ':');

        buffer_format(&list, "%s%s%s%s:%u", i ? "," : "", is_ipv6 ? "[" : "", host->name,
                      is_ipv6 ? "]" : "", host->port);
    }

    const int result = kafka_config_set(config, "bootstrap.servers", buffer_string(&list), error);
    buffer_free(&list);
    return result;
}

rd_kafka_conf_t *kafka_config_new(const struct request *request, const struct hosts *brokers,
                                  struct error *error)
{
    rd_kafka_conf_t *config = rd_kafka_conf_new();

    if (set_defaults(config, request, error) == 0 && set_brokers(config, brokers, error) == 0 &&
        pass_settings(config, &request->settings, error) == 0)
        return config;
    rd_kafka_conf_destroy(config);
    return nullptr;
}
