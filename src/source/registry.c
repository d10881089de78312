#include "source/registry.h"

#include "source/azblob/azblob.h"
#include "source/eventhubs/eventhubs.h"
#include "source/file/file.h"
#include "source/kafka/kafka.h"
#include "source/pubsub/pubsub.h"
#include "source/pubsublite/pubsublite.h"
#include "source/rules.h"
#include "source/stomp/stomp.h"

#include <stdlib.h>

/* Stands in for a source whose library was left out at ./configure. */
#define LEFT_OUT(name, packages)                                                                   \
    (&(const struct source_type){.scheme = (name), .missing = (packages)})

const struct source_type *const source_types[] = {
    &file_source,
    &azblob_source,
    &stomp_source,
    &stomp_ssl_source,
#ifdef HAVE_PROTON
    &eventhubs_source,
    &iothub_source,
#else
    LEFT_OUT("eventhubs", "libqpid-proton11-dev"),
    LEFT_OUT("iothub", "libqpid-proton11-dev"),
#endif
#ifdef HAVE_GRPC
    &pubsublite_source,
    &pubsub_source,
#else
    LEFT_OUT("pubsublite", "libnghttp2-dev, libprotobuf-c-dev and protobuf-c-compiler"),
    LEFT_OUT("pubsub", "libnghttp2-dev, libprotobuf-c-dev and protobuf-c-compiler"),
#endif
#ifdef HAVE_RDKAFKA
    &kafka_source,
#else
    LEFT_OUT("kafka", "librdkafka-dev"),
#endif
    nullptr,
};

/* Schemes by which other clients know what we read. */
static const char *advise(const char *scheme)
{
    static const struct {
        const char *schemes, *advice;
    } others[] = {
        {" tcp ssl nio activemq artemis rabbitmq ",
         "use stomp:// or stomp+ssl:// with the broker's STOMP port, usually 61613"},
        {" amqp amqps ", "use stomp:// for ActiveMQ and RabbitMQ, or eventhubs://"},
        {" sb ", "use eventhubs://NAMESPACE/HUB"},
        {" wasb wasbs abfs abfss az ", "use azblob://ACCOUNT/CONTAINER"},
        {" http https ", "use azblob:// for Blob Storage, or pipe curl into brokercat"},
        {" file ", "name the file by its path alone"},
    };
    char *word = string_format(" %s ", scheme);
    const char *advice = "--help lists the known ones";

    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strstr(others[i].schemes, word))
            advice = others[i].advice;
    free(word);
    return advice;
}

const struct source_type *registry_find(const char *scheme, struct error *error)
{
    for (const struct source_type *const *type = source_types; *type; type++) {
        if (!bytes_equal_nocase(bytes_of((*type)->scheme), bytes_of(scheme)))
            continue;
        if (!(*type)->missing)
            return *type;
        error_set(error, STATUS_USAGE, "this build has no %s://; install %s and build again",
                  scheme, (*type)->missing);
        return nullptr;
    }
    error_set(error, STATUS_USAGE, "unknown kind of source %s://; %s", scheme, advise(scheme));
    return nullptr;
}

struct source *registry_open(const struct request *request, struct error *error)
{
    const struct source_type *type = registry_find(request->url.scheme, error);

    if (!type || rules_check_type(type, request, error) < 0)
        return nullptr;

    struct source *source = type->open(request, error);
    if (!source)
        return nullptr;
    source->type = type;
    if (rules_check_source(source, request, error) == 0)
        return source;
    type->free(source);
    return nullptr;
}
