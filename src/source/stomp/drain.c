#include "source/stomp/drain.h"

enum {
    FIRST_PROBE_MS = 20,
    LONGEST_PROBE_MS = 500,
    /* Where there is no browser, this much silence with nothing unacknowledged has to do. */
    SILENCE_MS = 700,
    BACKLOG_PER_SECOND = 1000,
};

void drain_init(struct drain *drain, struct stomp_link *link, struct intake *intake)
{
    const struct stomp_plan *plan = intake->plan;
    const struct request *request = plan->request;

    *drain = (struct drain){
        .link = link,
        .intake = intake,
        .can_probe = link->dialect->browses && !plan->topic,
    };
    if (request->follow || plan->fleeting)
        drain->quiet_ms = MS_NEVER;
    else if (drain->can_probe)
        drain->quiet_ms = FIRST_PROBE_MS;
    else
        drain->quiet_ms = request->idle_ms == MS_NEVER ? SILENCE_MS : request->idle_ms;
}

/* A message without a time counts as old while messages come as fast as a backlog does. */
void drain_note_message(struct drain *drain, const struct stomp_frame *frame, bool window_full)
{
    const struct bytes stamp = frame->known[HEADER_TIMESTAMP];

    if ((stamp.size && !bytes_equal(stamp, BYTES("0"))) || drain->intake->plan->fleeting)
        return;
    if (drain->link->active_at >= drain->burst_at + MS_PER_SECOND) {
        drain->burst_at = drain->link->active_at;
        drain->burst_count = 0;
        drain->burst_size = 0;
    }
    drain->burst_count++;
    drain->burst_size += frame->size;
    if (window_full || drain->burst_count >= BACKLOG_PER_SECOND || drain->burst_size >= MIB)
        queue_note_backlog(drain->intake->queue);
}

void drain_note_aside(struct drain *drain, const struct stomp_frame *frame)
{
    const enum browser_news news =
        drain->probing ? browser_judge(&drain->probe, frame) : BROWSER_NOT_OURS;
    struct intake *intake = drain->intake;

    if (news == BROWSER_NOT_OURS)
        return;
    browser_stop(drain->link, &drain->probe);
    drain->probing = false;
    drain->quiet_ms = MIN(drain->quiet_ms * 2, LONGEST_PROBE_MS);
    drain->drained = news == BROWSER_END && queue_is_settled(intake->queue);
    if (drain->drained && !intake->plan->selector)
        queue_confirm_all(intake->queue);
}

static void start_probe(struct drain *drain)
{
    const struct stomp_plan *plan = drain->intake->plan;
    struct buffer names = {};

    for (size_t i = 0; i < plan->name_count; i++)
        buffer_format(&names, "%s%s", i ? "," : "", plan->names[i]);
    drain->probe = browser_start(
        drain->link,
        (struct browse){.name = buffer_string(&names), .selector = plan->selector, .window = 1});
    drain->probing = true;
    buffer_free(&names);
}

int64_t drain_step(struct drain *drain)
{
    if (drain->quiet_ms == MS_NEVER || drain->probing || link_unread(drain->link).size ||
        !queue_is_settled(drain->intake->queue))
        return MS_NEVER;

    const int64_t at_ms = drain->link->active_at + drain->quiet_ms;
    if (clock_ms() < at_ms)
        return at_ms;
    if (drain->can_probe)
        start_probe(drain);
    else
        drain->drained = true;
    return MS_NEVER;
}
