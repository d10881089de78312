#include "pipeline/courier.h"

#include <poll.h>

/* A group this large shows a backlog, where syncs and thread switches cost more than a moment's
 * delay does. */
enum { BACKLOG_SIZE = 32 * KIB, BACKLOG_PACES = 10 };

struct round {
    struct courier *courier;
    struct group own; /* carries what the view shows between groups */
    int64_t view_at, paced_until;
};

static int write_own(struct round *round, struct error *error)
{
    struct view *view = round->courier->view;
    struct buffer *lines = &round->own.lines[LANE_OUTPUT];

    while (lines->size) {
        if (delivery_write(round->courier->delivery, &round->own, error) < 0)
            return -1;
        group_clear(&round->own);
        if (view->go_on)
            view->go_on(view, lines);
    }
    return 0;
}

/* Replaces the group's lines with what the view makes of them. */
static int present(struct round *round, struct group *group)
{
    struct courier *courier = round->courier;
    struct buffer *lines = &group->lines[LANE_OUTPUT], *shown = &round->own.lines[LANE_OUTPUT];

    if (courier->view->add(courier->view, buffer_view(lines), shown, &courier->view_error) < 0)
        return -1;
    round->view_at = 0;

    const struct buffer spent = *lines;
    *lines = *shown;
    *shown = spent;
    shown->size = 0;
    return 0;
}

static int deliver(struct round *round, struct group *group, struct error *error)
{
    struct courier *courier = round->courier;
    const int64_t pace_ms = delivery_pace_ms(courier->delivery);

    if (courier->view && present(round, group) < 0) {
        conveyor_seal(courier->conveyor, true);
        return 0;
    }
    round->own.parcels = group->parcels;
    round->paced_until =
        clock_after(group_size(group) >= BACKLOG_SIZE ? MAX(pace_ms, 1) * BACKLOG_PACES : pace_ms);
    return delivery_write(courier->delivery, group, error);
}

/* Fails if the reader of the output goes away: an idle run should not outlive it. */
static int rest(const struct courier *courier, int64_t until, struct error *error)
{
    const struct bell *bell = conveyor_bell(courier->conveyor);
    struct pollfd watched[] = {{.fd = bell->fd, .events = POLLIN},
                               {.fd = delivery_pipe_fd(courier->delivery)}};

    poll(watched, COUNT_OF(watched), clock_timeout(until));
    if (watched[0].revents)
        bell_clear(bell);
    else if (watched[1].revents)
        return error_cancelled(error);
    return 0;
}

static int make_rounds(struct round *round, struct error *error)
{
    struct courier *courier = round->courier;

    for (bool ended = false; !ended;) {
        const bool patient = clock_ms() < round->paced_until;
        int64_t again_at;

        if (atomic_exchange(&courier->reopen, false) &&
            delivery_reopen(courier->delivery, error) < 0)
            return -1;
        if (courier->view && round->view_at <= clock_ms()) {
            round->view_at = courier->view->tick(courier->view, &round->own.lines[LANE_OUTPUT]);
            if (write_own(round, error) < 0)
                return -1;
        }

        struct group *group = conveyor_take(courier->conveyor, patient, &ended);
        if ((group ? deliver(round, group, error) : delivery_settle(courier->delivery, error)) <
                0 ||
            delivery_tick(courier->delivery, &again_at, error) < 0)
            return -1;
        again_at = MIN(again_at, MIN(round->view_at, patient ? round->paced_until : MS_NEVER));
        if (!group && !ended && rest(courier, again_at, error) < 0)
            return -1;
    }
    return 0;
}

int courier_run(struct courier *courier, struct error *error)
{
    struct round round = {.courier = courier, .view_at = courier->view ? 0 : MS_NEVER};

    group_init(&round.own);

    int result = make_rounds(&round, error);
    if (courier->view) {
        courier->view->finish(courier->view, &round.own.lines[LANE_OUTPUT]);
        if (result == 0)
            result = write_own(&round, error);
    }
    group_free(&round.own);
    return result;
}
