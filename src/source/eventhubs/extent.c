#include "source/eventhubs/extent.h"

#include <inttypes.h>
#include <stdio.h>

/* The service allows 50, among all of its clients. */
enum { QUESTIONS_PER_SECOND = 40 };

typedef char number_text[sizeof "-9223372036854775808"];

static int64_t number_in(const struct amqp_value *map, const char *key, int64_t otherwise)
{
    const struct amqp_value value = amqp_find(map, key);

    return amqp_integer(&value, otherwise);
}

static int refuse_answer(struct error *error)
{
    return error_set(error, STATUS_FAILED, "the server's answer is not that of an event hub");
}

static int take_list(void *context, const struct amqp_value *answer, struct error *error)
{
    const struct receivers *receivers = context;
    const struct amqp_value ids = amqp_find(answer, "partition_ids");
    const int64_t created = number_in(answer, "created_at", NO_TIME);
    struct amqp_items items;
    number_text stamp;

    if (!amqp_enter(&ids, &items) || items.left == 0)
        return refuse_answer(error);
    snprintf(stamp, sizeof stamp, "%" PRId64, created);
    log_describe(receivers->log, receivers->hub->named.hub, created == NO_TIME ? nullptr : stamp);
    while (items.left) {
        struct amqp_value name;
        int64_t id;

        if (!amqp_next(&items, &name) || !bytes_to_int64(amqp_text(&name), &id) || id < 0)
            return refuse_answer(error);
        log_found(receivers->log, id);
    }
    return 0;
}

int extent_list(struct receivers *receivers, struct deadline deadline, struct error *error)
{
    struct hub *hub = receivers->hub;

    if (hub_authorise(hub, deadline, error) < 0)
        return -1;
    hub_ask(hub, nullptr);
    return node_await(&hub->management, hub->amqp, take_list, receivers, deadline, error);
}

static int take_extent(void *context, const struct amqp_value *answer, struct error *error)
{
    struct receivers *receivers = context;
    const struct amqp_value name = amqp_find(answer, "partition");
    const struct amqp_value empty = amqp_find(answer, "is_partition_empty");
    const int64_t first = number_in(answer, "begin_sequence_number", INT64_MIN);
    const int64_t last = number_in(answer, "last_enqueued_sequence_number", INT64_MIN);
    int64_t id;

    struct log_partition *partition =
        bytes_to_int64(amqp_text(&name), &id) ? log_partition(receivers->log, id) : nullptr;
    if (!partition || first < -1 || last < -1 || last == INT64_MAX)
        return refuse_answer(error);

    /* A partition whose events have all expired still tells the number of the last. */
    partition->end = last + 1;
    partition->first = amqp_bits(&empty) ? partition->end : MIN(MAX(first, 0), partition->end);
    receivers_get(receivers, partition)->newest_time =
        time_from_ms(number_in(answer, "last_enqueued_time_utc", INT64_MIN));
    return 0;
}

static int measure_some(struct receivers *receivers, struct log_set set, struct deadline deadline,
                        struct error *error)
{
    struct hub *hub = receivers->hub;

    if (hub_authorise(hub, deadline, error) < 0)
        return -1;
    for (size_t i = 0; i < set.count; i++) {
        number_text name;

        snprintf(name, sizeof name, "%" PRId64, set.items[i]->id);
        hub_ask(hub, name);
    }
    return node_await(&hub->management, hub->amqp, take_extent, receivers, deadline, error);
}

static int pause_a_second(struct amqp *amqp, struct deadline *deadline, struct error *error)
{
    const struct deadline pause = {clock_after(MS_PER_SECOND), deadline->cancel_fd};

    for (int served; clock_ms() < pause.at_ms && !deadline_cancelled(pause);) {
        if ((served = amqp_serve(amqp, error)) < 0)
            return -1;
        if (served == 0)
            amqp_wait(amqp, pause);
    }
    if (deadline->at_ms < MS_NEVER - MS_PER_SECOND)
        deadline->at_ms += MS_PER_SECOND;
    return 0;
}

int extent_measure(struct receivers *receivers, struct log_set set, struct deadline deadline,
                   struct error *error)
{
    for (size_t done = 0; done < set.count; done += QUESTIONS_PER_SECOND) {
        const struct log_set some = {set.items + done, MIN(set.count - done, QUESTIONS_PER_SECOND)};

        if ((done && pause_a_second(receivers->hub->amqp, &deadline, error) < 0) ||
            measure_some(receivers, some, deadline, error) < 0)
            return -1;
    }
    return 0;
}
