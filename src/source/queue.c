#include "source/queue.h"

#include "base/fifo.h"
#include "base/roster.h"

#include <stdlib.h>

enum {
    QUIET_MS = 5000,
    /* Ids whose acknowledgement landed just before a connection broke never come again. */
    MOST_IDS_WITHOUT_TICKET = 100000,
};

struct ticket {
    uint64_t text_at; /* counted over all that `texts` ever held: the token, then the id */
    uint32_t token_size, id_size;
    bool open;
};

struct queue {
    const struct request *request;
    struct feed *feed;

    struct fifo tickets;
    uint64_t oldest; /* the number of the first in `tickets`, which is open */
    uint64_t due;    /* those before it have been handed out by `queue_take_due` */
    struct fifo texts;
    uint64_t texts_dropped;

    struct roster unconfirmed; /* stable ids */
    struct table counts;       /* name: int64_t, the next offset */
    int64_t *count;            /* of the name that was used last */
    struct bytes name;         /* its copy in the current batch */

    int64_t waiting_since; /* MS_NEVER until `queue_ends_at` next finds us waiting */
    uint64_t backlog_end;  /* past the last ticket that was published before the run began */
};

struct queue *queue_new(const struct request *request, struct feed *feed)
{
    struct queue *queue = memory_new(1, sizeof *queue);

    *queue = (struct queue){
        .request = request,
        .feed = feed,
        .tickets = FIFO_OF(struct ticket),
        .oldest = feed_added(feed),
        .due = feed_added(feed),
        .texts = FIFO_OF(uint8_t),
        .counts = TABLE_OF(int64_t),
        .waiting_since = clock_ms(),
    };
    for (struct table_entry *id = request->bookmark.unconfirmed.first; id; id = id->next)
        roster_add(&queue->unconfirmed, id->key);
    return queue;
}

void queue_free(struct queue *queue)
{
    if (!queue)
        return;
    fifo_free(&queue->tickets);
    fifo_free(&queue->texts);
    roster_free(&queue->unconfirmed);
    table_free(&queue->counts);
    free(queue);
}

static uint64_t next_ticket(const struct queue *queue)
{
    return queue->oldest + queue->tickets.count;
}

static void add_text(struct queue *queue, struct bytes text)
{
    if (!text.data)
        return;
    buffer_add(&queue->texts.items, text);
    queue->texts.count += text.size;
}

/* Tickets are closed from the oldest on, which keeps the lists short. */
static void drop_closed(struct queue *queue)
{
    while (queue->tickets.count) {
        const struct ticket *ticket = fifo_at(&queue->tickets, 0);
        const size_t text_size = (size_t)ticket->token_size + ticket->id_size;

        if (ticket->open)
            break;
        fifo_pop(&queue->texts, text_size);
        queue->texts_dropped += text_size;
        fifo_pop(&queue->tickets, 1);
        queue->oldest++;
    }
}

static void add_ticket(struct queue *queue, const struct queue_arrival *arrival)
{
    *(struct ticket *)fifo_push(&queue->tickets) = (struct ticket){
        .text_at = queue->texts_dropped + queue->texts.count,
        .token_size = (uint32_t)arrival->token.size,
        .id_size = (uint32_t)arrival->stable_id.size,
        .open = arrival->token.data != nullptr,
    };
    add_text(queue, arrival->token);
    add_text(queue, arrival->stable_id);
    if (!arrival->token.data)
        drop_closed(queue);
}

/* False if the id was there already. */
static bool remember(struct queue *queue, struct bytes id)
{
    const size_t most =
        queue->tickets.count + queue->request->bookmark.unconfirmed.count + MOST_IDS_WITHOUT_TICKET;
    const bool added = roster_add(&queue->unconfirmed, id);

    if (queue->unconfirmed.count > most)
        roster_take_oldest(&queue->unconfirmed);
    return added;
}

static void switch_name(struct queue *queue, struct bytes name)
{
    const struct position *saved = bookmark_find(&queue->request->bookmark, name);
    bool added;

    queue->count = table_put(&queue->counts, name, &added);
    queue->name = NO_BYTES;
    if (added && saved)
        *queue->count = saved->offset;
}

void queue_expect(const struct queue *queue, struct bytes stable_id)
{
    roster_expect(&queue->unconfirmed, stable_id);
}

struct parcel *queue_add(struct queue *queue, const struct queue_arrival *arrival)
{
    struct parcel *parcel = feed_add(queue->feed);
    struct batch *batch = feed_batch(queue->feed);

    if (batch->count == 1)
        queue->name = NO_BYTES;
    add_ticket(queue, arrival);
    if (arrival->time != NO_TIME && arrival->time <= queue->request->started)
        queue_note_backlog(queue);
    if (arrival->stable_id.size && !remember(queue, arrival->stable_id)) {
        parcel->count = 0;
        return nullptr;
    }

    if (!queue->count || !bytes_equal(table_key(queue->count), arrival->name))
        switch_name(queue, arrival->name);
    if (!queue->name.data)
        queue->name = arena_copy(&batch->arena, arrival->name);
    parcel->stream = parcel->message.source = queue->name;
    parcel->message.offset = (*queue->count)++;
    parcel->message.time = arrival->time;
    if (arrival->stable_id.size && queue->request->checkpointed)
        parcel->stable_id = arena_copy(&batch->arena, arrival->stable_id);
    return parcel;
}

struct tickets queue_take_due(struct queue *queue)
{
    const struct tickets due = {queue->due, feed_delivered(queue->feed)};

    if (due.first < queue->backlog_end)
        queue_keep_waiting(queue);
    queue->due = due.end;
    return due;
}

struct tickets queue_held(const struct queue *queue)
{
    return (struct tickets){queue->due, next_ticket(queue)};
}

/* nullptr if it is closed. */
static struct ticket *find_open(const struct queue *queue, uint64_t number)
{
    if (number < queue->oldest || number >= next_ticket(queue))
        return nullptr;

    struct ticket *ticket = fifo_at(&queue->tickets, number - queue->oldest);
    return ticket->open ? ticket : nullptr;
}

static const uint8_t *text_of(const struct queue *queue, const struct ticket *ticket)
{
    return fifo_at(&queue->texts, ticket->text_at - queue->texts_dropped);
}

struct bytes queue_token(const struct queue *queue, uint64_t ticket)
{
    const struct ticket *open = find_open(queue, ticket);

    return open ? bytes_at(text_of(queue, open), open->token_size) : NO_BYTES;
}

static struct bytes id_of(const struct queue *queue, uint64_t ticket)
{
    const struct ticket *open = find_open(queue, ticket);

    return open ? bytes_at(text_of(queue, open) + open->token_size, open->id_size) : NO_BYTES;
}

static void drop_from_checkpoint(struct queue *queue, struct bytes id)
{
    if (id.size && queue->request->checkpointed)
        feed_confirm(queue->feed, id);
}

void queue_confirm(struct queue *queue, uint64_t ticket)
{
    const struct bytes id = id_of(queue, ticket);

    if (id.size)
        roster_remove(&queue->unconfirmed, id);
    queue_retire(queue, ticket);
}

void queue_retire(struct queue *queue, uint64_t ticket)
{
    drop_from_checkpoint(queue, id_of(queue, ticket));
    queue_void(queue, ticket);
}

void queue_void(struct queue *queue, uint64_t ticket)
{
    struct ticket *open = find_open(queue, ticket);

    if (!open)
        return;
    open->open = false;
    drop_closed(queue);
}

void queue_void_all(struct queue *queue)
{
    while (queue->tickets.count)
        queue_void(queue, queue->oldest);
}

void queue_confirm_all(struct queue *queue)
{
    while (queue->unconfirmed.count)
        drop_from_checkpoint(queue, roster_take_oldest(&queue->unconfirmed));
}

bool queue_is_settled(const struct queue *queue)
{
    return queue->tickets.count == 0;
}

void queue_note_backlog(struct queue *queue)
{
    queue_keep_waiting(queue);
    /* A look does not hold the broker up until its messages are delivered. */
    if (queue->request->consume)
        queue->backlog_end = next_ticket(queue);
}

void queue_keep_waiting(struct queue *queue)
{
    queue->waiting_since = MS_NEVER;
}

int64_t queue_ends_at(struct queue *queue)
{
    const struct request *request = queue->request;

    if (request->follow || queue->due < queue->backlog_end || !feed_has_room(queue->feed)) {
        queue_keep_waiting(queue);
        return MS_NEVER;
    }
    if (queue->waiting_since == MS_NEVER)
        queue->waiting_since = clock_ms();
    return queue->waiting_since +
           (request->idle_ms == MS_NEVER ? QUIET_MS : MAX(QUIET_MS, request->idle_ms));
}
