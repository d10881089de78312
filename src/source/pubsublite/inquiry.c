/* Questions about the subscription, its topic and their partitions. */
#include "source/google/fields.h"
#include "source/google/name.h"
#include "source/pubsublite/client.h"

#include <inttypes.h>
#include <stdlib.h>

enum { QUESTIONS_AT_ONCE = 32, QUOTA_PAUSE_MS = 1000 };

static const struct google_method get_subscription = {
    LITE_PATH("AdminService/GetSubscription"), &lite__subscription__descriptor, "name",
    .role = "roles/pubsublite.viewer; with only the subscriber role, add -X topic=NAME"};
static const struct google_method get_partitions = {LITE_PATH("AdminService/GetTopicPartitions"),
                                                    &lite__topic_partitions__descriptor, "name",
                                                    .role = LITE_ROLE};
static const struct google_method list_cursors = {LITE_PATH("CursorService/ListPartitionCursors"),
                                                  &lite__partition_cursors__descriptor, "parent",
                                                  .role = LITE_ROLE};
static const struct google_method compute_head = {LITE_PATH("TopicStatsService/ComputeHeadCursor"),
                                                  &lite__place__descriptor, "topic",
                                                  .role = LITE_ROLE};
static const struct google_method compute_time = {LITE_PATH("TopicStatsService/ComputeTimeCursor"),
                                                  &lite__place__descriptor, "topic",
                                                  .role = LITE_ROLE};
static const struct google_method compute_stats = {
    LITE_PATH("TopicStatsService/ComputeMessageStats"), &lite__stats__descriptor, "topic",
    .role = LITE_ROLE};

/* By name */

static void *ask_about(struct lite *lite, const struct google_method *method, char *name,
                       char *page_token, struct deadline deadline, struct error *error)
{
    Lite__NameRequest request = LITE__NAME_REQUEST__INIT;

    request.name = name;
    request.page_token = page_token;
    return google_ask(&lite->service, google_call_of(method, name, NO_PARTITION), &request.base,
                      deadline, error);
}

/* A topic that the user gave is checked where we may, since a wrong one would end runs early. */
static int find_topic(struct lite *lite, struct deadline deadline, struct error *error)
{
    const Lite__Subscription *subscription =
        ask_about(lite, &get_subscription, lite->subscription, nullptr, deadline, error);

    if (!subscription)
        return lite->topic && error->status == STATUS_DENIED && error->kind == ERROR_FATAL ? 0 : -1;
    if (subscription->export_config)
        return error_set(error, STATUS_USAGE,
                         "%s exports to Pub/Sub, and reading would disturb that; read the Pub/Sub "
                         "side, or make another subscription",
                         lite->subscription);
    if (lite->topic &&
        strcmp(google_name_id(lite->topic), google_name_id(subscription->topic)) != 0)
        return error_set(error, STATUS_USAGE, "%s belongs to %s; leave -X topic out",
                         lite->subscription, subscription->topic);
    free(lite->topic);
    lite->topic = string_copy(subscription->topic);
    return 0;
}

int lite_list(void *client, struct deadline deadline, struct error *error)
{
    struct lite *lite = client;

    if (!lite->topic_checked && find_topic(lite, deadline, error) < 0)
        return -1;
    lite->topic_checked = true;

    const Lite__TopicPartitions *topic =
        ask_about(lite, &get_partitions, lite->topic, nullptr, deadline, error);
    if (!topic)
        return -1;
    if (topic->partition_count < 1 || topic->partition_count > LITE_MOST_PARTITIONS)
        return error_set(error, STATUS_FAILED, "%s has %" PRId64 " partitions; the limit is %d",
                         lite->topic, topic->partition_count, LITE_MOST_PARTITIONS);
    log_describe(lite->log, google_name_id(lite->subscription), google_name_id(lite->topic));
    for (int64_t id = 0; id < topic->partition_count; id++)
        log_found(lite->log, id);
    return 0;
}

/* One question for each of many partitions */

struct question {
    /* nullptr asks a stream where it would begin. */
    const struct google_method *method;
    Lite__TimeTarget *target;
    void (*hear)(struct log_partition *partition, const void *reply);
};

static int ask(struct lite *lite, const struct question *question, int64_t partition,
               struct google_call *call, struct deadline deadline, struct error *error)
{
    Lite__CursorRequest request = LITE__CURSOR_REQUEST__INIT;

    if (!question->method)
        return lite_subscribe(lite, call, partition, NO_OFFSET, deadline, error);
    request.topic = lite->topic;
    request.partition = partition;
    request.target = question->target;
    google_cancel(call);
    *call = google_call_of(question->method, lite->topic, NO_PARTITION);
    return google_start(&lite->service, call, &request.base, deadline, error);
}

/* Quotas are by the minute, and starting over would use them up on the same partitions again. */
static bool waits_for_quota(const struct google_call *call, struct deadline deadline)
{
    const struct grpc_status *ending = grpc_ending(call->grpc);
    const struct deadline pause = {clock_after(QUOTA_PAUSE_MS), deadline.cancel_fd};

    return ending && ending->code == GRPC_RESOURCE_EXHAUSTED && pause.at_ms < deadline.at_ms &&
           deadline_sleep((struct deadline){call->started_ms + QUOTA_PAUSE_MS, pause.cancel_fd});
}

static int hear(struct lite *lite, const struct question *question, struct log_partition *partition,
                struct google_call *call, struct deadline deadline, struct error *error)
{
    const void *reply;

    while (!(reply = google_await(&lite->service, call, deadline, error))) {
        if (!waits_for_quota(call, deadline) ||
            ask(lite, question, partition->id, call, deadline, error) < 0)
            return -1;
    }
    question->hear(partition, reply);
    google_cancel(call);
    return 0;
}

static int ask_each(struct lite *lite, const struct question *question, struct log_set set,
                    struct deadline deadline, struct error *error)
{
    struct google_call calls[QUESTIONS_AT_ONCE] = {};
    size_t asked = 0;
    int result = 0;

    for (size_t heard = 0; heard < set.count && result == 0; heard++) {
        for (; asked < MIN(set.count, heard + QUESTIONS_AT_ONCE) && result == 0; asked++)
            result = ask(lite, question, set.items[asked]->id, &calls[asked % QUESTIONS_AT_ONCE],
                         deadline, error);
        if (result == 0)
            result = hear(lite, question, set.items[heard], &calls[heard % QUESTIONS_AT_ONCE],
                          deadline, error);
    }
    for (size_t i = 0; i < QUESTIONS_AT_ONCE; i++)
        google_cancel(&calls[i]);
    return result;
}

static int64_t offset_of(const Lite__Place *place)
{
    return place ? lite_offset(place->cursor) : NO_OFFSET;
}

static void hear_end(struct log_partition *partition, const void *reply)
{
    partition->end = MAX(offset_of(reply), 0);
}

static void hear_first(struct log_partition *partition, const void *reply)
{
    const int64_t first = offset_of(reply);

    partition->first = first < 0 ? partition->end : MIN(first, partition->end);
}

static void hear_located(struct log_partition *partition, const void *reply)
{
    partition->located = MAX(offset_of(reply), NO_OFFSET);
}

/* A cursor that was never committed stands at 0. */
static void hear_cursor(struct log_partition *partition, const void *reply)
{
    const int64_t cursor = offset_of(((const Lite__SubscribeResponse *)reply)->initial);

    partition->cursor = cursor > 0 ? cursor : NO_OFFSET;
}

int lite_measure(void *client, struct log_set set, struct deadline deadline, struct error *error)
{
    Google__Timestamp long_ago = google_timestamp(NS_PER_SECOND);
    Lite__TimeTarget oldest = LITE__TIME_TARGET__INIT;

    oldest.publish_time = &long_ago;
    if (ask_each(client, &(struct question){&compute_head, nullptr, hear_end}, set, deadline,
                 error))
        return -1;
    return ask_each(client, &(struct question){&compute_time, &oldest, hear_first}, set, deadline,
                    error);
}

int lite_locate(void *client, struct log_set set, int64_t time, struct deadline deadline,
                struct error *error)
{
    struct lite *lite = client;
    Google__Timestamp stamp = google_timestamp(time);
    Lite__TimeTarget target = LITE__TIME_TARGET__INIT;

    *(lite->by_event_time ? &target.event_time : &target.publish_time) = &stamp;
    return ask_each(lite, &(struct question){&compute_time, &target, hear_located}, set, deadline,
                    error);
}

static int list_all_cursors(struct lite *lite, struct deadline deadline, struct error *error)
{
    char *page_token = nullptr;

    do {
        const Lite__PartitionCursors *page =
            ask_about(lite, &list_cursors, lite->subscription, page_token, deadline, error);

        if (!page)
            return -1;
        for (size_t i = 0; i < page->n_partition_cursors; i++) {
            const Lite__PartitionCursor *item = page->partition_cursors[i];
            struct log_partition *partition = log_partition(lite->log, item->partition);

            if (partition)
                partition->cursor = lite_offset(item->cursor);
        }
        page_token = page->next_page_token; /* it is packed before the next reply replaces it */
    } while (*page_token);
    return 0;
}

/* A seek takes effect when a reader connects, so only a stream is sure to tell where reading would
 * begin. But a stream would displace the reader whose progress --status is to show. */
int lite_fetch_cursors(void *client, struct log_set set, struct deadline deadline,
                       struct error *error)
{
    struct lite *lite = client;

    if (lite->request->status)
        return list_all_cursors(lite, deadline, error);
    return ask_each(lite, &(struct question){.hear = hear_cursor}, set, deadline, error);
}

int lite_is_drained(void *client, struct log_partition *partition, int64_t end, bool *drained,
                    struct deadline deadline, struct error *error)
{
    struct lite *lite = client;
    Lite__Cursor from = LITE__CURSOR__INIT, until = LITE__CURSOR__INIT;
    Lite__StatsRequest request = LITE__STATS_REQUEST__INIT;

    from.offset = partition->next;
    until.offset = end;
    request.topic = lite->topic;
    request.partition = partition->id;
    request.start_cursor = &from;
    request.end_cursor = &until;

    const Lite__Stats *stats =
        google_ask(&lite->service, google_call_of(&compute_stats, lite->topic, NO_PARTITION),
                   &request.base, deadline, error);
    *drained = stats && stats->message_count == 0;
    return stats ? 0 : -1;
}
