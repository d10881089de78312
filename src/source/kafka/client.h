/* One librdkafka handle: its events, its errors as ours, and questions that can be cut short. */
#ifndef SOURCE_KAFKA_CLIENT_H
#define SOURCE_KAFKA_CLIENT_H

#include "source/kafka/login.h"

/* Set `login` and `bell`, and zero the rest. */
struct kafka_client {
    struct kafka_login *login;
    struct bell *bell; /* rung when a queue of the client stops being empty */

    rd_kafka_t *handle; /* nullptr while closed */
    rd_kafka_queue_t *events;
    struct error trouble; /* the last that librdkafka is trying to mend by itself */
};

/* `group` may be nullptr. */
int kafka_client_open(struct kafka_client *client, const rd_kafka_conf_t *config, const char *group,
                      struct error *error);

/* Its other queues and its topics must have been destroyed. Harmless if it is closed. */
void kafka_client_close(struct kafka_client *client);

/* Has the queue ring the bell, and returns it. */
rd_kafka_queue_t *kafka_client_watch(struct kafka_client *client, rd_kafka_queue_t *queue);

/* Hands out tokens, and fails on errors that librdkafka cannot mend. */
int kafka_client_serve(struct kafka_client *client, struct error *error);

/* A blocking call of librdkafka. */
typedef rd_kafka_resp_err_t kafka_question(rd_kafka_t *handle, void *context, int timeout_ms);

/* Repeats the question while it meets passing trouble, and serves the client in between. */
int kafka_client_ask(struct kafka_client *client, kafka_question *question, void *context,
                     struct deadline deadline, struct error *error);

/* Returns -1. Without `text` it takes librdkafka's words for the code. */
int kafka_error(rd_kafka_resp_err_t code, const char *text, struct error *error);

/* `code` if that is an error, else the first error of a partition in the list, if any. */
rd_kafka_resp_err_t kafka_first_error(rd_kafka_resp_err_t code,
                                      const rd_kafka_topic_partition_list_t *list);

#endif
