#include "source/stomp/subscriber.h"

#include "source/stomp/acks.h"
#include "source/stomp/drain.h"
#include "source/stomp/listing.h"
#include "source/stomp/refusal.h"

enum {
    WINDOW = 4000,
    WIDE_WINDOW = 10000,
    LEAST_SELECTIVE_WINDOW = 100,
    /* Artemis counts bytes: few a message, to mark few, unless no ACK will reopen the window. */
    MESSAGE_BYTES = 256,
    HELD_MESSAGE_BYTES = 16384,
    GATHER_MS = 3,
    BATCH_MS = 10,
    SLOW_ANSWER_MS = 1000,
    LARGE_PART = 64 * 1024,
    LONGEST_GOODBYE_MS = 10000,
};

struct subscriber {
    struct stomp_link *link;
    struct intake *intake;
    const struct stomp_plan *plan;
    struct acks acks;
    struct drain drain;

    struct stomp_window window;
    int64_t received, received_bytes;
    size_t unanswered; /* SUBSCRIBE frames */
    int64_t asked_at;  /* when we last had an answer, or needed none */
    int64_t read_at;   /* not before */
    int64_t flush_at;  /* the same */
    bool ended;        /* we add no more */
    bool needs_proof;  /* the end was read from silence, which a dead connection has too */
};

/* Whatever is sent ahead and not consumed counts as redelivered, so -n narrows the window. A quorum
 * queue of RabbitMQ that is given no limit stops at 2000 without a word. */
static struct stomp_window choose_window(const struct stomp_plan *plan,
                                         const struct dialect *dialect, int64_t taken)
{
    const struct request *request = plan->request;
    const int64_t usual = request->slow_commits ? WIDE_WINDOW : WINDOW;
    int64_t messages = plan->prefetch ? plan->prefetch : usual;

    if (request->consume) {
        const int64_t left = MAX(request->count - taken, 1);

        messages = MIN(messages, request->selective ? MAX(left, LEAST_SELECTIVE_WINDOW) : left);
        return (struct stomp_window){messages, messages * MESSAGE_BYTES};
    }
    if (plan->hold && !request->selective && request->count <= messages)
        messages = request->count;
    else if (!plan->prefetch)
        messages = plan->hold && dialect->broker == BROKER_RABBITMQ ? MOST_PREFETCH : 0;
    return (struct stomp_window){messages, messages * HELD_MESSAGE_BYTES};
}

static const char *choose_mode(const struct subscriber *self)
{
    if (self->plan->request->consume)
        return self->acks.cumulative ? "client" : "client-individual";
    return self->plan->topic && self->link->dialect->topics_apart ? "auto" : "client-individual";
}

static void subscribe(struct subscriber *self, bool declare)
{
    const struct stomp_plan *plan = self->plan;
    struct buffer *out = &self->link->out;

    for (size_t i = 0; i < plan->name_count; i++) {
        frame_begin(out, "SUBSCRIBE");
        frame_add_number(out, "id", (int64_t)i);
        frame_add(out, "ack", choose_mode(self));
        frame_add(out, "selector", plan->selector);
        frame_add(out, "receipt", "subscribed");
        dialect_describe(self->link->dialect, plan, plan->names[i], self->window, declare, out);
        frame_end(out);
    }
    self->unanswered = plan->name_count;
    self->asked_at = clock_ms();
}

static void end_input(struct subscriber *self)
{
    if (!self->ended)
        feed_end(self->link->feed);
    self->ended = true;
}

/* Nothing after this point is taken, since a cumulative ACK would cover what was left out. */
static void stop_before(struct subscriber *self, struct error *reason)
{
    if (!self->ended) {
        error_prefix(reason, "stopped, leaving the rest on the broker");
        intake_doubt(self->intake, reason);
    }
    end_input(self);
}

static bool find_index(const struct subscriber *self, struct bytes id, size_t *index)
{
    int64_t number = 0;

    if (id.data ? !bytes_to_int64(id, &number) : self->plan->name_count > 1)
        return false;
    *index = (size_t)number;
    return *index < self->plan->name_count;
}

static int64_t count_held(const struct subscriber *self)
{
    const struct tickets held = queue_held(self->intake->queue);

    return (int64_t)(held.end - held.first);
}

static int take_message(struct subscriber *self, const struct stomp_frame *frame,
                        struct error *error)
{
    const struct bytes id = frame->known[HEADER_SUBSCRIPTION];
    struct bytes token = NO_BYTES;
    size_t index;

    if (bytes_start_with(id, BYTES(ASIDE))) {
        drain_note_aside(&self->drain, frame);
        return 0;
    }
    if (!find_index(self, id, &index))
        return error_set(error, STATUS_BAD_DATA, "a message is for no subscription of ours");
    if (self->plan->request->consume &&
        acks_make_token(&self->acks, index, frame, &token, error) < 0)
        return -1;
    if (intake_add(self->intake, self->link->dialect, index, frame, token, error) < 0)
        return -1;
    self->received++;
    self->received_bytes += (int64_t)frame->size;
    drain_note_message(&self->drain, frame,
                       self->window.messages && count_held(self) >= self->window.messages);
    return 0;
}

static void take_receipt(struct subscriber *self, const struct stomp_frame *frame)
{
    if (acks_take_receipt(&self->acks, frame)) {
        self->asked_at = clock_ms();
    } else if (bytes_equal(frame_find(frame, "receipt-id"), BYTES("subscribed")) &&
               self->unanswered && --self->unanswered == 0) {
        notes_log(self->plan->request->notes, "subscribed");
        queue_keep_waiting(self->intake->queue);
    }
}

static int take_frames(struct subscriber *self, struct error *error)
{
    struct stomp_frame frame;
    int result;

    while ((result = link_next(self->link, &frame, error)) != 0) {
        if (result < 0) {
            stop_before(self, error);
            link_skip(self->link);
        } else if (frame.command == STOMP_ERROR) {
            return refusal_explain(&frame, !self->unanswered, nullptr, error);
        } else if (frame.command == STOMP_RECEIPT) {
            take_receipt(self, &frame);
        } else if (frame.command == STOMP_MESSAGE && !self->ended && !self->drain.drained &&
                   take_message(self, &frame, error) < 0) {
            stop_before(self, error);
        }
    }
    return 0;
}

static bool awaits_answer(const struct subscriber *self)
{
    return self->unanswered || self->drain.probing || acks_await_receipt(&self->acks);
}

/* Ends the input if it is time to, and returns when to look again. */
static int64_t consider_ending(struct subscriber *self)
{
    if (self->ended || self->unanswered)
        return MS_NEVER;

    const int64_t now = clock_ms();
    const int64_t drain_at = drain_step(&self->drain);
    const int64_t ends_at = queue_ends_at(self->intake->queue);
    if (now < ends_at)
        return MIN(drain_at, ends_at);

    /* A broker that owes an answer, or is amid a large message, is not idle but slow or gone. */
    if (awaits_answer(self) && now >= self->asked_at + SLOW_ANSWER_MS)
        return MS_NEVER;
    if (link_unread(self->link).size > LARGE_PART && now < self->link->active_at + SLOW_ANSWER_MS)
        return self->link->active_at + SLOW_ANSWER_MS;
    self->needs_proof = true;
    end_input(self);
    return MS_NEVER;
}

/* True if the broker is far from having to wait for us. */
static bool has_slack(const struct subscriber *self)
{
    const int64_t window = self->window.messages;
    const int64_t unacknowledged = (int64_t)(feed_added(self->link->feed) - self->acks.sent.end);

    return !window || (window >= WINDOW && unacknowledged < window / 4 * 3);
}

/* In mid-flow, waking a worker for each read would cost more than its work. Returns when to call
 * again. */
static int64_t hand_on(struct subscriber *self)
{
    struct feed *feed = self->link->feed;

    if (!self->ended && clock_ms() < self->flush_at && has_slack(self))
        return self->flush_at;
    if (feed_batch(feed)->count > 1)
        self->flush_at = clock_after(BATCH_MS);
    if (self->plan->request->consume && !self->ended &&
        count_held(self) * 2 >= self->window.messages)
        feed_hurry(feed);
    else
        feed_flush(feed);
    return MS_NEVER;
}

/* Brokers write a message at a time, and waking for each costs far more than parsing it. So in
 * mid-flow, and only while the window is far from full, let some gather. */
static void plan_next_read(struct subscriber *self, int64_t arrived)
{
    if (arrived > 1 && !self->link->filled && has_slack(self))
        self->read_at = clock_after(GATHER_MS);
}

static int wait_for_news(struct subscriber *self, int64_t at_ms, struct error *error)
{
    const int64_t now = clock_ms();

    if (awaits_answer(self)) {
        const int64_t overdue_at =
            MAX(self->asked_at, self->link->active_at) + self->plan->request->timeout_ms;

        if (now >= overdue_at)
            return error_transient(error, "the broker does not answer");
        at_ms = MIN(at_ms, overdue_at);
    }
    if (now < self->read_at)
        return link_wait(self->link, false, MIN(at_ms, self->read_at), error);
    return link_wait(self->link, self->ended || feed_has_room(self->link->feed), at_ms, error);
}

/* Returns when there is nothing left to take or to acknowledge. */
static int exchange(struct subscriber *self, struct error *error)
{
    struct feed *feed = self->link->feed;

    for (;;) {
        const enum feed_state state = feed_state(feed);
        const int64_t received = self->received;

        if (state != FEED_OPEN)
            end_input(self);
        if (take_frames(self, error) < 0)
            return -1;

        const int64_t hand_on_at = hand_on(self);
        if (!awaits_answer(self))
            self->asked_at = clock_ms();
        if (self->plan->request->consume)
            acks_send(&self->acks, state == FEED_DONE);

        const int64_t at_ms = consider_ending(self);
        if (state == FEED_DONE || self->drain.drained)
            return 0;
        plan_next_read(self, self->received - received);
        if (wait_for_news(self, MIN(at_ms, hand_on_at), error) < 0)
            return -1;
    }
}

/* A hold acknowledges nothing, so a full window is where the broker stops. */
static void doubt_full_window(struct subscriber *self)
{
    const struct stomp_window window = self->window;
    const bool counts_bytes = self->link->dialect->broker == BROKER_ARTEMIS && window.messages > 1;
    struct error reason;

    if (!window.messages ||
        (counts_bytes ? self->received_bytes < window.bytes : self->received < window.messages))
        return;
    error_set(&reason, STATUS_BAD_DATA,
              "the listing may be cut: the broker's window filled at %lld messages; %s",
              (long long)self->received,
              window.messages < MOST_PREFETCH ? "leave out -n and -X prefetch to hold more"
                                              : "only --consume reads further");
    intake_doubt(self->intake, &reason);
}

static int conclude(struct subscriber *self, struct error *error)
{
    const struct stomp_plan *plan = self->plan;
    const bool drained = self->drain.drained;

    if (drained)
        notes_log(plan->request->notes, "drained");
    if (drained && plan->hold)
        doubt_full_window(self);
    if (drained && self->drain.can_probe && plan->selector &&
        listing_check_hidden(self->link, self->intake, error) < 0)
        return -1;

    const bool matters =
        self->needs_proof || acks_await_receipt(&self->acks) || (drained && !self->drain.can_probe);
    const int64_t patience_ms = MIN(plan->request->timeout_ms, LONGEST_GOODBYE_MS);
    if (link_leave(self->link, matters ? patience_ms : LINK_COURTESY_MS, error) < 0)
        return matters ? -1 : 0;
    acks_confirm_all(&self->acks);
    return 0;
}

/* Once the feed has ended, a new connection could do nothing: the tokens end with this one. */
static int fail_at_end(const struct subscriber *self, struct error *error)
{
    if (error->kind != ERROR_TRANSIENT)
        return -1;
    error->kind = ERROR_FATAL;
    if (!queue_is_settled(self->intake->queue))
        return error_advise(error, "the last acknowledgements may be lost, so that those messages "
                                   "come again");
    return self->needs_proof ? -1 : 0;
}

int subscriber_run(struct stomp_link *link, struct intake *intake, bool declare,
                   struct error *error)
{
    struct subscriber self = {
        .link = link,
        .intake = intake,
        .plan = intake->plan,
        .window = choose_window(intake->plan, link->dialect, intake->count),
    };

    acks_init(&self.acks, link, self.plan, intake->queue);
    drain_init(&self.drain, link, intake);
    subscribe(&self, declare);

    int result = exchange(&self, error) < 0 ? -1 : conclude(&self, error);
    feed_flush(link->feed); /* what was held back must not wait for a new connection */
    if (result < 0 && self.ended)
        result = fail_at_end(&self, error);
    queue_void_all(intake->queue);
    acks_free(&self.acks);
    return result;
}
