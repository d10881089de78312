/* What a stomp:// URL and its -X options ask for, checked as far as no broker is needed. */
#ifndef SOURCE_STOMP_PLAN_H
#define SOURCE_STOMP_PLAN_H

#include "net/tls.h"
#include "source/source.h"

enum { MOST_PREFETCH = 65535 }; /* RabbitMQ keeps 16 bits of it */

extern const struct setting stomp_settings[];

struct stomp_plan {
    const struct request *request;
    struct hosts hosts;
    bool tls;
    struct tls_files files;

    bool topic;
    bool fleeting; /* a topic that is not durable */
    char **names;  /* of the queues or topics, without /queue/ or /topic/ */
    size_t name_count;

    /* nullptr if not given. */
    const char *selector, *durable, *client_id, *vhost;
    char *id_header; /* escaped */

    int64_t heartbeat_ms;
    int64_t prefetch; /* 0 if not given */
    bool hold, convert, consume_empty;
    bool may_create; /* a queue that does not exist */
};

/* Free the plan also after a failure. */
int plan_make(struct stomp_plan *plan, const struct request *request, struct error *error);
void plan_free(struct stomp_plan *plan);

/* For `struct source`, which owns it. */
char *plan_identity(const struct stomp_plan *plan);

/* True if the name may stand for several queues or topics. */
bool plan_is_wildcard(const char *name);

#endif
