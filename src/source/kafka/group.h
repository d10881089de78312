/* A consumer group: its offsets, and our membership of it.
 *
 * It has a client of its own, which reads no records. So rebalances are answered while the output
 * is blocked, and the partitions are read in the same way with and without a group. */
#ifndef SOURCE_KAFKA_GROUP_H
#define SOURCE_KAFKA_GROUP_H

#include "source/kafka/client.h"
#include "source/log.h"

struct kafka_group {
    struct kafka_client client;
    const char *name, *topic;
    struct log *log;
    rd_kafka_queue_t *rebalances; /* nullptr unless it has asked to join */
    int64_t assign_by_ms;         /* when to give up on a rebalance */
};

/* Sends nothing that changes the group. */
int kafka_group_open(struct kafka_group *group, const rd_kafka_conf_t *config, struct error *error);

/* Leaves, if it had joined. */
void kafka_group_close(struct kafka_group *group);

/* Makes sure that the coordinator answers, and asks to join; `kafka_group_serve` does the rest. */
int kafka_group_join(struct kafka_group *group, struct deadline deadline, struct error *error);

/* Tells the log of rebalances. 1 if there was one, else 0. A member calls it every second. */
int kafka_group_serve(struct kafka_group *group, struct error *error);

/* The operations of the same names in source/log.h. */
int kafka_group_fetch_cursors(struct kafka_group *group, struct log_set set,
                              struct deadline deadline, struct error *error);
int kafka_group_commit(struct kafka_group *group, struct log_set set, struct deadline deadline,
                       struct error *error);

#endif
