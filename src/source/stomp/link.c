#include "source/stomp/link.h"

#include "source/stomp/refusal.h"

#include <errno.h>
#include <poll.h>

constexpr size_t READ_SIZE = 256 * KIB;

void link_open(struct stomp_link *link, struct stream *stream, struct feed *feed, size_t max_body)
{
    const int64_t now = clock_ms();

    *link = (struct stomp_link){
        .stream = stream,
        .feed = feed,
        .parser = {.max_body = max_body},
        .beat_ms = MS_NEVER,
        .silence_ms = MS_NEVER,
        .sent_at = now,
        .heard_at = now,
        .active_at = now,
    };
    buffer_reserve(&link->in, READ_SIZE);
}

void link_close(struct stomp_link *link)
{
    stream_close(link->stream);
    buffer_free(&link->in);
    buffer_free(&link->out);
    *link = (struct stomp_link){};
}

struct bytes link_unread(const struct stomp_link *link)
{
    return bytes_after(buffer_view(&link->in), link->taken);
}

int link_next(struct stomp_link *link, struct stomp_frame *frame, struct error *error)
{
    link->taken += frame_count_beats(link_unread(link));

    const int result = frame_parse(&link->parser, link_unread(link), frame, error);
    if (result > 0)
        link->taken += frame->size;
    return result;
}

void link_skip(struct stomp_link *link)
{
    struct bytes rest = link_unread(link);

    bytes_split(&rest, '\0');
    link->taken = link->in.size - rest.size;
}

static int64_t later_by(int64_t at_ms, int64_t duration_ms)
{
    return duration_ms == MS_NEVER ? MS_NEVER : at_ms + duration_ms;
}

/* Returns how many bytes came, or -1. */
static ssize_t fill(struct stomp_link *link, struct error *error)
{
    buffer_drop(&link->in, link->taken);
    link->taken = 0;
    if (!link->in.size)
        buffer_reset(&link->in, 4 * READ_SIZE);

    const ssize_t got =
        stream_read(link->stream, buffer_reserve(&link->in, READ_SIZE), READ_SIZE, error);
    if (got <= 0)
        return got;
    link->in.size += (size_t)got;
    link->filled = (size_t)got == READ_SIZE;
    link->heard_at = clock_ms();
    if (frame_count_beats(buffer_view(&link->in)) < link->in.size)
        link->active_at = link->heard_at;
    return got;
}

static int send_or_beat(struct stomp_link *link, struct error *error)
{
    const int64_t now = clock_ms();

    if (!link->out.size && now >= later_by(link->sent_at, link->beat_ms))
        buffer_add_byte(&link->out, '\n');
    if (link->out.size)
        link->sent_at = now;
    return stream_send(link->stream, &link->out, error);
}

int link_wait(struct stomp_link *link, bool reading, int64_t at_ms, struct error *error)
{
    link->filled = false;
    if (send_or_beat(link, error) < 0) {
        struct error ending = *error;

        /* A broker that hung up may have said why. */
        if (reading && fill(link, &ending) > 0)
            return 0;
        *error = ending;
        return -1;
    }

    const short events = stream_events(link->stream, reading, link->out.size > 0);
    const bool pending = reading && stream_has_pending(link->stream);
    const int64_t silent_at = reading ? later_by(link->heard_at, link->silence_ms) : MS_NEVER;
    const int64_t beat_at = later_by(link->sent_at, link->beat_ms);
    struct pollfd watched[] = {{.fd = events ? stream_fd(link->stream) : -1, .events = events},
                               {.fd = feed_wake_fd(link->feed), .events = POLLIN}};

    at_ms = MIN(at_ms, MIN(silent_at, beat_at));
    if (poll(watched, COUNT_OF(watched), pending ? 0 : clock_timeout(at_ms)) < 0)
        return errno == EINTR ? 0 : error_system(error, STATUS_FAILED, "cannot poll");
    if (watched[1].revents)
        feed_clear_wake(link->feed);
    if (!reading)
        link->heard_at = link->active_at = clock_ms();
    else if (pending || watched[0].revents)
        return fill(link, error) < 0 ? -1 : 0;
    else if (clock_ms() >= silent_at)
        return error_transient(error, "the broker went silent: three heartbeats are missing");
    return 0;
}

int link_receive(struct stomp_link *link, int64_t patience_ms, struct stomp_frame *frame,
                 struct error *error)
{
    int result = link_next(link, frame, error);

    if (result == 0)
        link->active_at = clock_ms();
    for (; result == 0; result = link_next(link, frame, error)) {
        const int64_t give_up_at = later_by(link->active_at, patience_ms);

        if (feed_state(link->feed) != FEED_OPEN)
            return error_cancelled(error);
        if (clock_ms() >= give_up_at)
            return error_transient(error, "the broker does not answer");
        feed_flush(link->feed);
        if (link_wait(link, feed_has_room(link->feed), give_up_at, error) < 0)
            return -1;
    }
    return result < 0 ? -1 : 0;
}

int link_leave(struct stomp_link *link, int64_t patience_ms, struct error *error)
{
    const int64_t give_up_at = clock_after(patience_ms);
    struct stomp_frame frame;

    frame_begin(&link->out, "DISCONNECT");
    frame_add(&link->out, "receipt", "bye");
    frame_end(&link->out);
    link->beat_ms = MS_NEVER;
    for (;;) {
        const int result = link_next(link, &frame, error);

        if (result < 0)
            link_skip(link);
        else if (result > 0 && frame.command == STOMP_ERROR)
            return refusal_explain(&frame, true, nullptr, error);
        else if (result > 0 && frame.command == STOMP_RECEIPT &&
                 bytes_equal(frame_find(&frame, "receipt-id"), BYTES("bye")))
            return 0;
        else if (result == 0 && clock_ms() >= give_up_at)
            return error_transient(error, "the broker does not answer");
        else if (result == 0 && link_wait(link, true, give_up_at, error) < 0)
            return -1;
    }
}
