#include "source/kafka/group.h"

#include "source/kafka/topic.h"

#include <stdlib.h>

enum { LEAVE_WAIT_MS = 2000, LEAVE_LOOK_MS = 5 };

int kafka_group_open(struct kafka_group *group, const rd_kafka_conf_t *config, struct error *error)
{
    return kafka_client_open(&group->client, config, group->name, error);
}

/* librdkafka waits to be told what to read, which for this client is always nothing. */
static void conclude_rebalance(rd_kafka_t *handle, rd_kafka_event_t *event)
{
    rd_kafka_topic_partition_list_t *none = rd_kafka_topic_partition_list_new(0);
    const bool assigning = rd_kafka_event_error(event) == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    const char *protocol = rd_kafka_rebalance_protocol(handle);

    if (!protocol || strcmp(protocol, "COOPERATIVE") != 0)
        rd_kafka_assign(handle, assigning ? none : nullptr);
    else if (assigning)
        rd_kafka_error_destroy(rd_kafka_incremental_assign(handle, none));
    else
        rd_kafka_error_destroy(rd_kafka_incremental_unassign(handle, none));
    rd_kafka_topic_partition_list_destroy(none);
}

/* Unless told that we left, the others wait out our session before they take over. */
static void leave(struct kafka_group *group)
{
    rd_kafka_t *handle = group->client.handle;
    const int64_t give_up_at = clock_after(LEAVE_WAIT_MS);

    rd_kafka_error_destroy(rd_kafka_consumer_close_queue(handle, group->rebalances));
    while (!rd_kafka_consumer_closed(handle) && clock_ms() < give_up_at) {
        rd_kafka_event_t *event = rd_kafka_queue_poll(group->rebalances, LEAVE_LOOK_MS);

        if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_REBALANCE)
            conclude_rebalance(handle, event);
        rd_kafka_event_destroy(event);
    }
    rd_kafka_queue_destroy(group->rebalances);
    group->rebalances = nullptr;
}

void kafka_group_close(struct kafka_group *group)
{
    if (group->rebalances)
        leave(group);
    kafka_client_close(&group->client);
}

static rd_kafka_resp_err_t ask_committed(rd_kafka_t *handle, void *list, int timeout_ms)
{
    return kafka_first_error(rd_kafka_committed(handle, list, timeout_ms), list);
}

int kafka_group_fetch_cursors(struct kafka_group *group, struct log_set set,
                              struct deadline deadline, struct error *error)
{
    rd_kafka_topic_partition_list_t *list = kafka_topic_partitions(group->topic, set);
    const int result = kafka_client_ask(&group->client, ask_committed, list, deadline, error);

    for (size_t i = 0; i < set.count && result == 0; i++) {
        const rd_kafka_topic_partition_t *answer =
            rd_kafka_topic_partition_list_find(list, group->topic, (int32_t)set.items[i]->id);

        set.items[i]->cursor = MAX(answer->offset, NO_OFFSET);
    }
    rd_kafka_topic_partition_list_destroy(list);
    return result < 0 ? error_prefix(error, "group %s", group->name) : 0;
}

/* A rebalance may wait as long for the slowest member as a member may go without polling. */
static void expect_assignment(struct kafka_group *group)
{
    const struct request *request = group->client.login->request;
    char *text = kafka_config_get(rd_kafka_conf(group->client.handle), "max.poll.interval.ms");
    int64_t longest_ms = 0;

    bytes_to_int64(bytes_of(text), &longest_ms);
    free(text);
    group->assign_by_ms =
        request->follow ? MS_NEVER : clock_after(longest_ms + request->timeout_ms);
}

int kafka_group_join(struct kafka_group *group, struct deadline deadline, struct error *error)
{
    struct log_partition first = {.id = 0}, *items[] = {&first};
    const struct log_set set = {items, 1};
    rd_kafka_t *handle = group->client.handle;

    if (kafka_group_fetch_cursors(group, set, deadline, error) < 0)
        return -1;
    group->rebalances = kafka_client_watch(&group->client, rd_kafka_queue_get_consumer(handle));

    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(topics, group->topic, RD_KAFKA_PARTITION_UA);

    const rd_kafka_resp_err_t code = rd_kafka_subscribe(handle, topics);
    rd_kafka_topic_partition_list_destroy(topics);
    expect_assignment(group);
    notes_log(group->client.login->request->notes, "joining the group %s", group->name);
    return code ? kafka_error(code, nullptr, error) : 0;
}

static int revoke_partitions(struct kafka_group *group, const rd_kafka_topic_partition_list_t *list,
                             struct error *error)
{
    struct log_set set = {memory_new((size_t)list->cnt + 1, sizeof *set.items), 0};

    for (int i = 0; i < list->cnt; i++) {
        set.items[set.count] = log_partition(group->log, list->elems[i].partition);
        set.count += set.items[set.count] != nullptr;
    }

    const int result = log_revoke(group->log, set, error);
    free(set.items);
    return result;
}

static int rebalance(struct kafka_group *group, rd_kafka_event_t *event, struct error *error)
{
    const rd_kafka_topic_partition_list_t *list = rd_kafka_event_topic_partition_list(event);
    const bool assigning = rd_kafka_event_error(event) == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    int result = 0;

    notes_log(group->client.login->request->notes, "the group %s %s %d partitions", group->name,
              assigning ? "assigned" : "revoked", list->cnt);
    if (assigning) {
        for (int i = 0; i < list->cnt; i++)
            log_assign(group->log, list->elems[i].partition);
        log_rebalanced(group->log);
        group->assign_by_ms = MS_NEVER;
    } else {
        result = revoke_partitions(group, list, error);
        expect_assignment(group);
    }
    conclude_rebalance(group->client.handle, event);
    return result;
}

/* librdkafka joins again by itself after passing trouble. */
static int take_error(struct kafka_group *group, rd_kafka_event_t *event, struct error *error)
{
    kafka_error(rd_kafka_event_error(event), rd_kafka_event_error_string(event), error);
    error_prefix(error, "group %s", group->name);
    if (error->kind != ERROR_TRANSIENT)
        return -1;
    notes_log(group->client.login->request->notes, "%s", error->text);
    return 0;
}

int kafka_group_serve(struct kafka_group *group, struct error *error)
{
    if (!group->client.handle)
        return 0;
    if (kafka_client_serve(&group->client, error) < 0)
        return -1;
    if (!group->rebalances)
        return 0;

    rd_kafka_event_t *event = rd_kafka_queue_poll(group->rebalances, 0);
    int result = 0;
    if (!event && clock_ms() >= group->assign_by_ms)
        return error_set(error, STATUS_UNREACHABLE,
                         "the group %s has not assigned us partitions in time; -v shows why",
                         group->name);
    if (!event)
        return 0;
    if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_REBALANCE)
        result = rebalance(group, event, error);
    else if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_ERROR)
        result = take_error(group, event, error);
    rd_kafka_event_destroy(event);
    return result < 0 ? -1 : 1;
}

struct commit {
    rd_kafka_topic_partition_list_t *offsets;
    rd_kafka_queue_t *replies;
    bool sent, put_off;
};

static rd_kafka_resp_err_t ask_commit(rd_kafka_t *handle, void *context, int timeout_ms)
{
    struct commit *commit = context;
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;

    if (!commit->sent)
        code = rd_kafka_commit_queue(handle, commit->offsets, commit->replies, nullptr, nullptr);
    if (code)
        return code;

    rd_kafka_event_t *reply = rd_kafka_queue_poll(commit->replies, timeout_ms);
    commit->sent = !reply;
    if (!reply)
        return RD_KAFKA_RESP_ERR__TIMED_OUT;
    code =
        kafka_first_error(rd_kafka_event_error(reply), rd_kafka_event_topic_partition_list(reply));
    rd_kafka_event_destroy(reply);
    commit->put_off = code == RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS ||
                      code == RD_KAFKA_RESP_ERR_ILLEGAL_GENERATION ||
                      code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID ||
                      code == RD_KAFKA_RESP_ERR__ASSIGNMENT_LOST;
    return commit->put_off ? RD_KAFKA_RESP_ERR_NO_ERROR : code;
}

int kafka_group_commit(struct kafka_group *group, struct log_set set, struct deadline deadline,
                       struct error *error)
{
    struct commit commit = {.offsets = kafka_topic_partitions(group->topic, set),
                            .replies = rd_kafka_queue_new(group->client.handle)};

    for (size_t i = 0; i < set.count; i++)
        commit.offsets->elems[i].offset = set.items[i]->delivered;

    const int result = kafka_client_ask(&group->client, ask_commit, &commit, deadline, error);
    rd_kafka_queue_destroy(commit.replies);
    rd_kafka_topic_partition_list_destroy(commit.offsets);
    return result < 0 ? error_prefix(error, "group %s", group->name) : commit.put_off;
}
