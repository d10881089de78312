#include "source/stomp/acks.h"

#include <stdlib.h>

#define RECEIPT "acked"

enum { MOST_ROUNDS = 3 };
enum { SHORTEST_STRIDE = 4, LONGEST_STRIDE = 100, STRIDE_GROWTH = 64 };

/* A token is this, then an id as the broker escaped it. */
struct label {
    uint32_t subscription;
    uint32_t persistent;
};

void acks_init(struct acks *acks, struct stomp_link *link, const struct stomp_plan *plan,
               struct queue *queue)
{
    const struct settings *settings = &plan->request->settings;
    /* The tickets before it were of earlier connections. */
    const uint64_t next = queue_held(queue).end;

    *acks = (struct acks){
        .link = link,
        .plan = plan,
        .queue = queue,
        .cumulative = settings_text(settings, "ack") ? settings_is(settings, "ack", "cumulative")
                                                     : link->dialect->cumulative_acks,
        .newest = memory_new(plan->name_count, sizeof *acks->newest),
        .sent = {next, next},
        .rounds = FIFO_OF(uint64_t),
        .wild_ids = TABLE_OF(uint64_t),
    };
}

void acks_free(struct acks *acks)
{
    free(acks->newest);
    fifo_free(&acks->rounds);
    buffer_free(&acks->token);
    table_free(&acks->wild_ids);
}

static struct bytes join(struct acks *acks, struct label label, struct bytes id)
{
    acks->token.size = 0;
    buffer_add(&acks->token, bytes_at(&label, sizeof label));
    buffer_add(&acks->token, id);
    return buffer_view(&acks->token);
}

/* ActiveMQ keeps a subscription's messages by id. Of one that was sent to two queues under a
 * wildcard, it would drop one ACK without a word. */
static bool has_twin_in_flight(struct acks *acks, size_t index, struct bytes id)
{
    struct table *ids = &acks->wild_ids;
    bool added;

    while (ids->first && !queue_token(acks->queue, *(uint64_t *)table_value(ids->first)).data)
        table_remove(ids, ids->first->key);
    id = join(acks, (struct label){.subscription = (uint32_t)index}, id);
    *(uint64_t *)table_put(ids, id, &added) = queue_held(acks->queue).end;
    return !added;
}

int acks_make_token(struct acks *acks, size_t index, const struct stomp_frame *message,
                    struct bytes *token, struct error *error)
{
    const struct stomp_link *link = acks->link;
    const struct bytes id = message->known[link->acks_by_id ? HEADER_ACK : HEADER_MESSAGE_ID];
    const bool persistent = bytes_equal(message->known[HEADER_PERSISTENT], BYTES("true"));

    if (!id.data)
        return error_set(error, STATUS_BAD_DATA, "a message has no id to acknowledge it by");
    if (link->dialect->broker == BROKER_ACTIVEMQ && plan_is_wildcard(acks->plan->names[index]) &&
        has_twin_in_flight(acks, index, message->known[HEADER_MESSAGE_ID]))
        return error_set(error, STATUS_BAD_DATA,
                         "one message is in two places under %s, and ActiveMQ cannot acknowledge "
                         "both; name them one by one, as in /queue/A,B",
                         acks->plan->names[index]);
    *token = join(acks, (struct label){(uint32_t)index, persistent}, id);
    return 0;
}

static struct label label_of(struct bytes token)
{
    struct label label;

    memcpy(&label, token.data, sizeof label);
    return label;
}

static void write_ack(struct stomp_link *link, struct bytes token, const char *receipt)
{
    const struct bytes id = bytes_after(token, sizeof(struct label));

    frame_begin(&link->out, "ACK");
    frame_add_escaped(&link->out, link->acks_by_id ? "id" : "message-id", id);
    if (!link->acks_by_id)
        frame_add_number(&link->out, "subscription", label_of(token).subscription);
    frame_add(&link->out, "receipt", receipt);
    frame_end(&link->out);
}

/* ActiveMQ loads only a page of 200 messages for each ACK frame. So a cumulative one covers fewer
 * than that, and very few at first, to fill the window. */
static uint64_t choose_stride(const struct acks *acks)
{
    return acks->cumulative ? MIN(SHORTEST_STRIDE + acks->count / STRIDE_GROWTH, LONGEST_STRIDE)
                            : 1;
}

/* In order of arrival, since on RabbitMQ a cumulative ACK covers every subscription. The ACK with
 * the receipt covers one message: ActiveMQ syncs its journal once for each that it covers. */
static void write_run(struct acks *acks, uint64_t first, uint64_t last, const char *receipt)
{
    const uint64_t stride = choose_stride(acks);

    for (uint64_t ticket = first; ticket < last; ticket++)
        acks->newest[label_of(queue_token(acks->queue, ticket)).subscription] = ticket;
    for (uint64_t ticket = first; ticket < last; ticket++) {
        const struct bytes token = queue_token(acks->queue, ticket);

        if ((ticket - first + 1) % stride == 0 ||
            acks->newest[label_of(token).subscription] == ticket)
            write_ack(acks->link, token, nullptr);
    }
    write_ack(acks->link, queue_token(acks->queue, last), receipt);
    acks->count += last + 1 - first;
}

/* Only a receipt for a persistent message makes the earlier ACKs durable. */
static void write_round(struct acks *acks, struct tickets round)
{
    uint64_t stored_end = round.end;

    while (stored_end > round.first &&
           !label_of(queue_token(acks->queue, stored_end - 1)).persistent)
        stored_end--;
    if (round.first < stored_end && stored_end < round.end) {
        write_run(acks, round.first, stored_end - 1, "stored");
        round.first = stored_end;
    }
    write_run(acks, round.first, round.end - 1, RECEIPT);
}

void acks_send(struct acks *acks, bool last)
{
    const struct tickets round = {acks->sent.end, queue_take_due(acks->queue).end};

    if (round.first >= round.end || (acks->rounds.count >= MOST_ROUNDS && !last))
        return;
    write_round(acks, round);
    *(uint64_t *)fifo_push(&acks->rounds) = acks->sent.end = round.end;
}

bool acks_await_receipt(const struct acks *acks)
{
    return acks->rounds.count > 0;
}

static void confirm_round(struct acks *acks)
{
    const uint64_t end = *(uint64_t *)fifo_at(&acks->rounds, 0);

    while (acks->sent.first < end)
        queue_confirm(acks->queue, acks->sent.first++);
    fifo_pop(&acks->rounds, 1);
}

bool acks_take_receipt(struct acks *acks, const struct stomp_frame *receipt)
{
    if (!acks->rounds.count || !bytes_equal(frame_find(receipt, "receipt-id"), BYTES(RECEIPT)))
        return false;
    confirm_round(acks);
    return true;
}

void acks_confirm_all(struct acks *acks)
{
    while (acks->rounds.count)
        confirm_round(acks);
}
