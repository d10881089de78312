/* Reaching one broker of a failover list, and logging in. */
#ifndef SOURCE_STOMP_LOGIN_H
#define SOURCE_STOMP_LOGIN_H

#include "source/stomp/link.h"

/* What one login leaves for the next. A zeroed one is ready. */
struct login_history {
    size_t host; /* the one that answered, or is to be tried next */

    /* The last host since then that refused us in words, or nullptr. */
    const struct host *refuser;
    struct error refusal;
};

/* Tries each host once. The link is open only on success. */
int stomp_login(struct stomp_link *link, const struct stomp_plan *plan, struct feed *feed,
                struct login_history *history, int64_t give_up_at, struct error *error);

#endif
