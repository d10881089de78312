#include "source/eventhubs/receiver.h"

#include "deferred/proton.h"
#include "source/eventhubs/event.h"

#include <inttypes.h>
#include <stdlib.h>

constexpr uint64_t SELECTOR_DESCRIPTOR = 0x0000468c00000004;

/* Credit counts events, but memory is bytes. So credit is set to bring WINDOW_SIZE at the usual
 * size, and a link that still brings too much is detached until there is room. */
constexpr size_t WINDOW_SIZE = 4 * MIB;
constexpr size_t MOST_EXCESS = 8 * MIB;
constexpr size_t LARGE_SIZE = 128 * KIB; /* also the first guess at the usual size */

enum { PREFETCH = 2000, FUZZ_MS = 1000 };

/* Even one event for each link is too much when events are large, so then the links take turns. One
 * that has not begun to answer within TURN_MS is idle, and keeps its credit but not its turn. */
enum { TURNS_AT_ONCE = 8, TURN_MS = 200 };

void receivers_init(struct receivers *receivers, struct hub *hub, struct log *log)
{
    *receivers = (struct receivers){
        .hub = hub,
        .log = log,
        .all = TABLE_OF(struct receiver),
        .prefetch = (size_t)settings_number(&hub->request->settings, "prefetch", PREFETCH),
        .usual_size = LARGE_SIZE,
    };
}

void receivers_free(struct receivers *receivers)
{
    table_free(&receivers->all);
    buffer_free(&receivers->scratch);
}

struct receiver *receivers_get(struct receivers *receivers, struct log_partition *partition)
{
    if (!partition->link) {
        struct receiver *receiver =
            table_put(&receivers->all, bytes_at(&partition->id, sizeof partition->id), nullptr);

        *receiver = (struct receiver){.receivers = receivers, .partition = partition};
        partition->link = receiver;
    }
    return partition->link;
}

static void put_symbol(pn_data_t *data, const char *text)
{
    pn_data_put_symbol(data, pn_bytes(strlen(text), text));
}

static void put_filter(pn_data_t *data, const char *annotation, int64_t after)
{
    char *selector = string_format("amqp.annotation.%s > '%" PRId64 "'", annotation, after);

    pn_data_put_map(data);
    pn_data_enter(data);
    put_symbol(data, "apache.org:selector-filter:string");
    pn_data_put_described(data);
    pn_data_enter(data);
    pn_data_put_ulong(data, SELECTOR_DESCRIPTOR);
    pn_data_put_string(data, pn_bytes(strlen(selector), selector));
    pn_data_exit(data);
    pn_data_exit(data);
    free(selector);
}

static void put_properties(pn_data_t *data, const struct settings *settings)
{
    pn_data_put_map(data);
    pn_data_enter(data);
    put_symbol(data, "com.microsoft:receiver-name");
    pn_data_put_string(data, pn_bytes(strlen(PACKAGE_NAME), PACKAGE_NAME));
    if (settings_text(settings, "epoch")) {
        put_symbol(data, "com.microsoft:epoch");
        pn_data_put_long(data, settings_number(settings, "epoch", 0));
    }
    pn_data_exit(data);
}

static int fail_link(void *owner, pn_condition_t *, struct error *error)
{
    const struct receiver *receiver = owner;

    return error_prefix(error, "partition %" PRId64, receiver->partition->id);
}

/* For the events whose `annotation` is greater than `after`. */
static void attach(struct receiver *receiver, const char *annotation, int64_t after)
{
    const struct hub *hub = receiver->receivers->hub;
    char *address =
        string_format("%s/Partitions/%" PRId64, hub->group_path, receiver->partition->id);

    receiver->link.owner = receiver;
    receiver->link.ended = fail_link;
    amqp_attach_receiver(hub->amqp, &receiver->link, address);

    pn_link_t *handle = receiver->link.handle;
    pn_link_set_snd_settle_mode(handle, PN_SND_SETTLED);
    put_filter(pn_terminus_filter(pn_link_source(handle)), annotation, after);
    put_properties(pn_link_properties(handle), &hub->request->settings);
    free(address);
}

static int read_event(const struct receiver *receiver, struct bytes message, struct event *event,
                      struct error *error)
{
    event_read(message, event);
    if (event->sequence_number >= 0 && event->sequence_number < INT64_MAX)
        return 0;
    return error_set(error, STATUS_FAILED,
                     "partition %" PRId64 " sent a message without a sequence number",
                     receiver->partition->id);
}

static int take_event(void *owner, struct bytes message, struct error *error)
{
    struct receiver *receiver = owner;
    struct receivers *receivers = receiver->receivers;
    const size_t size = message.size + sizeof(struct parcel);
    struct event event;

    if (read_event(receiver, message, &event, error) < 0)
        return -1;
    receivers->usual_size = (15 * receivers->usual_size + size) / 16;

    struct parcel *parcel =
        log_add(receivers->log, receiver->partition, event.sequence_number, event.time);
    if (!parcel)
        return 0;
    event_pack(&event, parcel, &log_batch(receivers->log)->arena, &receivers->scratch);
    receivers->excess = log_has_room(receivers->log) ? 0 : receivers->excess + size;
    if (receivers->excess > MOST_EXCESS && pn_link_credit(receiver->link.handle) > 0)
        amqp_detach(&receiver->link);
    return 0;
}

/* The service refuses a position past its last event, so "after the one before" it must be. And it
 * may refuse one that has expired, so the oldest event is asked for as such. */
static void attach_at_next(struct receiver *receiver)
{
    const struct log_partition *partition = receiver->partition;

    receiver->link.take = take_event;
    if (partition->next <= partition->first)
        attach(receiver, "x-opt-offset", -1);
    else
        attach(receiver, "x-opt-sequence-number", partition->next - 1);
}

static size_t count_free_turns(const struct receivers *receivers)
{
    size_t left = TURNS_AT_ONCE;

    if (receivers->usual_size <= LARGE_SIZE)
        return SIZE_MAX;
    for (struct table_entry *entry = receivers->all.first; entry && left; entry = entry->next) {
        const struct receiver *receiver = table_value(entry);

        left -= receiver->link.handle && pn_link_credit(receiver->link.handle) > 0 &&
                (receiver->link.message.size || clock_ms() < receiver->asked_at_ms + TURN_MS);
    }
    return left;
}

/* False if the link has credit enough. */
static bool give_credit(struct receiver *receiver, int window)
{
    pn_link_t *handle = receiver->link.handle;

    if (!handle || pn_link_credit(handle) > window / 2)
        return false;
    pn_link_flow(handle, window - pn_link_credit(handle));
    receiver->asked_at_ms = clock_ms();
    return true;
}

/* Credit that was given for small events, or to idle links, may bring a large one on every link at
 * once. Those that are cut off are asked for again, in turn. */
static void shed_large_events(struct receivers *receivers)
{
    size_t allowed = receivers->excess > MOST_EXCESS ? 0 : TURNS_AT_ONCE;

    for (struct table_entry *entry = receivers->all.first; entry; entry = entry->next) {
        struct receiver *receiver = table_value(entry);

        if (receiver->link.message.size <= LARGE_SIZE)
            continue;
        if (allowed)
            allowed--;
        else
            amqp_detach(&receiver->link);
    }
}

int64_t receivers_ask(struct receivers *receivers)
{
    const bool has_room = log_has_room(receivers->log);

    if (has_room)
        receivers->excess = 0;
    shed_large_events(receivers);
    if (!has_room)
        return MS_NEVER;

    /* A link that is still closing counts towards the five that a partition allows. */
    const bool may_attach = !amqp_is_detaching(receivers->hub->amqp);
    const size_t share = log_share(receivers->log, WINDOW_SIZE / receivers->usual_size);
    struct table_entry *entry = receivers->turn;
    size_t turns = count_free_turns(receivers);

    for (size_t left = receivers->all.count; left && turns; left--) {
        entry = entry && entry->next ? entry->next : receivers->all.first;

        struct receiver *receiver = table_value(entry);
        if (receiver->started && !receiver->link.handle && may_attach)
            attach_at_next(receiver);
        if (give_credit(receiver, (int)MIN(share, receivers->prefetch))) {
            receivers->turn = entry;
            turns--;
        }
    }
    return turns ? MS_NEVER : clock_after(TURN_MS);
}

void receiver_start(struct receiver *receiver)
{
    receiver->started = true;
}

void receiver_stop(struct receiver *receiver)
{
    receiver->started = false;
    amqp_detach(&receiver->link);
}

void receivers_stop(struct receivers *receivers)
{
    for (struct table_entry *entry = receivers->all.first; entry; entry = entry->next)
        receiver_stop(table_value(entry));
}

static int take_probe(void *owner, struct bytes message, struct error *error)
{
    struct receiver *receiver = owner;
    struct event event;

    if (read_event(receiver, message, &event, error) < 0)
        return -1;
    receiver->partition->located = event.sequence_number;
    receiver->receivers->probes--;
    amqp_detach(&receiver->link);
    return 0;
}

/* The service cannot be asked where a time lies, only for the events after about that time. */
int receivers_locate(struct receivers *receivers, struct log_set set, int64_t time,
                     struct deadline deadline, struct error *error)
{
    receivers->probes = 0;
    for (size_t i = 0; i < set.count; i++) {
        struct receiver *receiver = receivers_get(receivers, set.items[i]);

        set.items[i]->located = NO_OFFSET;
        if (receiver->newest_time != NO_TIME && receiver->newest_time < time)
            continue;
        receiver->link.take = take_probe;
        attach(receiver, "x-opt-enqueued-time", MAX(time / NS_PER_MS - FUZZ_MS, 0));
        pn_link_flow(receiver->link.handle, 1);
        receivers->probes++;
    }
    while (receivers->probes)
        if (amqp_step(receivers->hub->amqp, deadline, error) < 0)
            return -1;
    return 0;
}
