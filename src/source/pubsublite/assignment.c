/* Under -X partitions=assigned, the server deals the partitions among the readers. */
#include "source/pubsublite/client.h"

#include <stdlib.h>

static const struct google_method assign_partitions = {
    LITE_PATH("PartitionAssignmentService/AssignPartitions"), &lite__assignment__descriptor,
    nullptr, LITE_ROLE, .streams = true};

static int join(struct lite *lite, struct error *error)
{
    Lite__Joining joining = LITE__JOINING__INIT;
    Lite__AssignmentRequest request = LITE__ASSIGNMENT_REQUEST__INIT;

    joining.subscription = lite->subscription;
    joining.client_id =
        (ProtobufCBinaryData){GOOGLE_CLIENT_ID_SIZE, (uint8_t *)lite->service.client_id};
    request.initial = &joining;
    google_cancel(&lite->assigning);
    lite->assigning = google_call_of(&assign_partitions, lite->subscription, NO_PARTITION);
    /* Not cut short by a stop: the last commits need their partitions. */
    return google_start(&lite->service, &lite->assigning, &request.base,
                        (struct deadline){clock_after(lite->request->timeout_ms), -1}, error);
}

/* Hands back the partitions whose ids are not in `ours`. */
static int revoke_others(struct lite *lite, const struct table *ours, struct error *error)
{
    struct log_set lost = {memory_new(lite->links.count + 1, sizeof *lost.items), 0};

    for (struct table_entry *entry = lite->links.first; entry; entry = entry->next) {
        struct lite_link *link = table_value(entry);

        if (link->assigned && !table_find(ours, entry->key)) {
            link->assigned = false;
            lost.items[lost.count++] = link->partition;
        }
    }

    const int result = lost.count ? log_revoke(lite->log, lost, error) : 0;
    for (size_t i = 0; i < lost.count; i++)
        google_cancel(&lite_link(lite, lost.items[i])->committing);
    free(lost.items);
    return result;
}

static void accept_partitions(struct lite *lite, const struct table *ours)
{
    Lite__Empty empty = LITE__EMPTY__INIT;
    Lite__AssignmentRequest request = LITE__ASSIGNMENT_REQUEST__INIT;

    for (struct table_entry *entry = ours->first; entry; entry = entry->next) {
        const int64_t id = *(const int64_t *)table_value(entry);

        log_assign(lite->log, id);
        lite_link(lite, log_partition(lite->log, id))->assigned = true;
    }
    log_rebalanced(lite->log);
    notes_log(lite->request->notes, "%s: %zu partitions are ours", lite->subscription, ours->count);
    request.ack = &empty;
    grpc_send(lite->assigning.grpc, &request.base);
}

static int rebalance(struct lite *lite, const Lite__Assignment *assignment, struct error *error)
{
    /* A copy, since the commits of a revocation bring replies of their own. */
    struct table ours = TABLE_OF(int64_t);

    for (size_t i = 0; i < assignment->n_partitions; i++) {
        const int64_t id = assignment->partitions[i];

        if (id >= 0 && id < LITE_MOST_PARTITIONS)
            *(int64_t *)table_put(&ours, bytes_at(&id, sizeof id), nullptr) = id;
    }

    const int result = revoke_others(lite, &ours, error);
    if (result == 0)
        accept_partitions(lite, &ours);
    table_free(&ours);
    return result;
}

int lite_follow_assignment(struct lite *lite, struct error *error)
{
    void *reply;

    if (!lite->assigning.grpc)
        return join(lite, error);

    const int result = google_take(&lite->service, &lite->assigning, &reply, error);
    if (result < 0 && google_ended_routinely(&lite->assigning, error))
        return join(lite, error);
    return result > 0 && rebalance(lite, reply, error) < 0 ? -1 : result;
}
