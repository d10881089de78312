#include "source/kafka/topic.h"

#include "source/kafka/record.h"

#include <inttypes.h>
#include <stdlib.h>

int kafka_topic_open(struct kafka_topic *topic, const rd_kafka_conf_t *config, struct error *error)
{
    struct kafka_client *client = &topic->client;

    if (kafka_client_open(client, config, nullptr, error) < 0)
        return -1;
    topic->records = kafka_client_watch(client, rd_kafka_queue_new(client->handle));
    topic->started = TABLE_OF(char);
    topic->handle = rd_kafka_topic_new(client->handle, topic->name, nullptr);
    return topic->handle ? 0 : kafka_error(rd_kafka_last_error(), nullptr, error);
}

void kafka_topic_close(struct kafka_topic *topic)
{
    if (!topic->client.handle)
        return;
    while (topic->started.first) {
        int32_t id;

        memcpy(&id, topic->started.first->key.data, sizeof id);
        kafka_topic_stop(topic, id);
    }
    table_free(&topic->started);
    rd_kafka_queue_destroy(topic->records);
    if (topic->handle)
        rd_kafka_topic_destroy(topic->handle);
    kafka_client_close(&topic->client);
}

struct listing {
    struct kafka_topic *topic;
    bool missing;
};

static rd_kafka_resp_err_t ask_partitions(rd_kafka_t *handle, void *context, int timeout_ms)
{
    struct listing *listing = context;
    const rd_kafka_metadata_t *metadata;
    rd_kafka_resp_err_t code =
        rd_kafka_metadata(handle, 0, listing->topic->handle, &metadata, timeout_ms);

    if (code)
        return code;
    code = metadata->topic_cnt == 1 ? metadata->topics->err : RD_KAFKA_RESP_ERR__PARTIAL;
    if (!code && metadata->topics->partition_cnt == 0)
        code = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    for (int i = 0; !code && i < metadata->topics->partition_cnt; i++)
        log_found(listing->topic->log, metadata->topics->partitions[i].id);
    rd_kafka_metadata_destroy(metadata);
    listing->missing = code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;

    /* A broker that has just started may not know of the topic yet. */
    return listing->missing && !listing->topic->was_listed ? RD_KAFKA_RESP_ERR_NO_ERROR : code;
}

int kafka_topic_list(struct kafka_topic *topic, struct deadline deadline, struct error *error)
{
    struct listing listing = {.topic = topic};
    const int result = kafka_client_ask(&topic->client, ask_partitions, &listing, deadline, error);

    if (listing.missing)
        return error_set(error, STATUS_NO_SOURCE, "the cluster has no topic %s", topic->name);
    if (result < 0)
        return error_prefix(error, "topic %s", topic->name);

    char *cluster = rd_kafka_clusterid(topic->client.handle, 0);
    log_describe(topic->log, topic->name, cluster);
    rd_kafka_mem_free(topic->client.handle, cluster);
    topic->was_listed = true;
    topic->client.login->retried = false;
    return 0;
}

rd_kafka_topic_partition_list_t *kafka_topic_partitions(const char *name, struct log_set set)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)set.count);

    for (size_t i = 0; i < set.count; i++)
        rd_kafka_topic_partition_list_add(list, name, (int32_t)set.items[i]->id);
    return list;
}

struct offset_query {
    rd_kafka_topic_partition_list_t *list;
    int64_t target; /* milliseconds, RD_KAFKA_OFFSET_BEGINNING or RD_KAFKA_OFFSET_END */
};

static rd_kafka_resp_err_t ask_offsets(rd_kafka_t *handle, void *context, int timeout_ms)
{
    const struct offset_query *query = context;
    rd_kafka_topic_partition_list_t *list = query->list;

    for (int i = 0; i < list->cnt; i++) {
        list->elems[i].offset = query->target;
        /* librdkafka leaves out, without a word, a partition that the topic has lost. */
        list->elems[i].err = RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION;
    }

    rd_kafka_resp_err_t code =
        kafka_first_error(rd_kafka_offsets_for_times(handle, list, timeout_ms), list);
    for (int i = 0; i < list->cnt && !code; i++)
        if (query->target < 0 && list->elems[i].offset < 0)
            code = RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE;
    return code;
}

/* The answers are in the order of the set, for the caller to destroy. */
static rd_kafka_topic_partition_list_t *look_up(struct kafka_topic *topic, struct log_set set,
                                                int64_t target, struct deadline deadline,
                                                struct error *error)
{
    struct offset_query query = {kafka_topic_partitions(topic->name, set), target};

    if (kafka_client_ask(&topic->client, ask_offsets, &query, deadline, error) == 0)
        return query.list;
    rd_kafka_topic_partition_list_destroy(query.list);
    error_prefix(error, "cannot get the offsets of %s", topic->name);
    return nullptr;
}

int kafka_topic_measure(struct kafka_topic *topic, struct log_set set, struct deadline deadline,
                        struct error *error)
{
    rd_kafka_topic_partition_list_t *firsts =
        look_up(topic, set, RD_KAFKA_OFFSET_BEGINNING, deadline, error);
    if (!firsts)
        return -1;

    rd_kafka_topic_partition_list_t *ends =
        look_up(topic, set, RD_KAFKA_OFFSET_END, deadline, error);
    for (size_t i = 0; ends && i < set.count; i++) {
        set.items[i]->first = firsts->elems[i].offset;
        set.items[i]->end = ends->elems[i].offset;
    }
    rd_kafka_topic_partition_list_destroy(firsts);
    if (!ends)
        return -1;
    rd_kafka_topic_partition_list_destroy(ends);
    return 0;
}

int kafka_topic_locate(struct kafka_topic *topic, struct log_set set, int64_t time,
                       struct deadline deadline, struct error *error)
{
    rd_kafka_topic_partition_list_t *found =
        look_up(topic, set, MAX(time / NS_PER_MS, 0), deadline, error);

    if (!found)
        return -1;
    for (size_t i = 0; i < set.count; i++)
        set.items[i]->located = MAX(found->elems[i].offset, NO_OFFSET);
    rd_kafka_topic_partition_list_destroy(found);
    return 0;
}

int kafka_topic_start(struct kafka_topic *topic, const struct log_partition *partition,
                      struct error *error)
{
    const int32_t id = (int32_t)partition->id;

    if (rd_kafka_consume_start_queue(topic->handle, id, partition->next, topic->records) < 0)
        return kafka_error(rd_kafka_last_error(), nullptr, error);
    table_put(&topic->started, bytes_at(&id, sizeof id), nullptr);
    return 0;
}

void kafka_topic_stop(struct kafka_topic *topic, int32_t id)
{
    if (table_remove(&topic->started, bytes_at(&id, sizeof id)))
        rd_kafka_consume_stop(topic->handle, id);
}

struct taking {
    struct kafka_topic *topic;
    struct log_partition *partition; /* of the last record */
    struct error *error;
    bool failed;
};

static void take_record(rd_kafka_message_t *record, void *context)
{
    struct taking *taking = context;
    struct log *log = taking->topic->log;

    if (!taking->partition || taking->partition->id != record->partition)
        taking->partition = log_partition(log, record->partition);
    if (!taking->partition || taking->failed)
        return;

    if (LIKELY(!record->err)) {
        struct parcel *parcel =
            log_add(log, taking->partition, record->offset, kafka_record_time(record));

        if (parcel)
            kafka_record_copy(record, &log_batch(log)->arena, parcel);
    } else if (record->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        log_reached(log, taking->partition, record->offset);
    } else {
        /* librdkafka would go on after the records that it could not give us. */
        taking->failed = true;
        kafka_error(record->err, rd_kafka_message_errstr(record), taking->error);
        error_prefix(taking->error, "%s, partition %" PRId32 ", offset %" PRId64,
                     taking->topic->name, record->partition, taking->partition->next);
    }
    if (taking->failed || !log_has_room(log))
        rd_kafka_yield(taking->topic->client.handle);
}

/* Once its queue was full, librdkafka sleeps for up to a second before it fetches again. Setting
 * the credentials, even to what they are, is the one call that wakes it and sends nothing. */
static void resume_fetching(rd_kafka_t *handle)
{
    char *user = kafka_config_get(rd_kafka_conf(handle), "sasl.username");
    char *password = kafka_config_get(rd_kafka_conf(handle), "sasl.password");

    rd_kafka_error_destroy(
        rd_kafka_sasl_set_credentials(handle, user ? user : "", password ? password : ""));
    free(user);
    string_wipe(password);
}

int kafka_topic_take(struct kafka_topic *topic, struct error *error)
{
    struct taking taking = {.topic = topic, .error = error};

    if (!log_has_room(topic->log))
        return 0;

    const int count = rd_kafka_consume_callback_queue(topic->records, 0, take_record, &taking);
    if (taking.failed)
        return -1;
    if (count == 0 && !topic->drained)
        resume_fetching(topic->client.handle);
    topic->drained = count == 0;
    return count != 0;
}
