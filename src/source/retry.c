#include "source/retry.h"

enum {
    FIRST_DELAY_MS = 50,
    LONGEST_DELAY_MS = 10 * 1000,
    /* A connection that ends sooner than this, having brought nothing, did not end the outage. */
    PROVEN_MS = 5 * 1000,
};

struct retry retry_begin(const struct request *request, struct feed *feed)
{
    return (struct retry){
        .request = request,
        .feed = feed,
        .give_up_at = clock_after(request->timeout_ms),
        .delay_ms = FIRST_DELAY_MS,
        .cause = {STATUS_UNREACHABLE, ERROR_TRANSIENT, "the server had not answered"},
    };
}

struct deadline retry_deadline(const struct retry *retry)
{
    const int64_t whole = clock_after(retry->request->timeout_ms);

    return feed_deadline(retry->feed, retry->connected ? whole : MIN(whole, retry->give_up_at));
}

void retry_connected(struct retry *retry)
{
    if (retry->connected)
        return;
    retry->connected = true;
    retry->connected_at = clock_ms();
    retry->added = feed_added(retry->feed);
    if (retry->request->follow)
        retry->give_up_at = MS_NEVER;
    if (!retry->reads_stored)
        feed_listen(retry->feed);
}

static void begin_outage(struct retry *retry)
{
    const bool proven =
        clock_ms() - retry->connected_at >= PROVEN_MS || feed_added(retry->feed) > retry->added;

    retry->connected = false;
    if (!proven)
        return;
    retry->delay_ms = FIRST_DELAY_MS;
    if (!retry->request->follow)
        retry->give_up_at = clock_after(retry->request->timeout_ms);
}

static int give_up(const struct retry *retry, const char *when, struct error *error)
{
    *error = retry->cause;
    error->kind = ERROR_FATAL;
    return error_advise(error, "%s", when);
}

/* False if the run stops meanwhile. Where no timeout ends an outage, --idle must be able to. */
static bool pause_until(const struct retry *retry, int64_t at_ms)
{
    struct error ignored;

    if (retry->reads_stored && retry->give_up_at == MS_NEVER)
        return feed_await_news(retry->feed, -1, at_ms, &ignored) == 0;
    return deadline_sleep(feed_deadline(retry->feed, MIN(at_ms, retry->give_up_at)));
}

int retry_after(struct retry *retry, struct error *error)
{
    static const char stopped[] = "still unreachable when the run stopped";

    if (error->kind == ERROR_CANCELLED && !retry->connected)
        return give_up(retry, stopped, error);
    if (error->kind != ERROR_TRANSIENT)
        return -1;
    /* A try that --timeout cut short knows less of the cause than the one before it. */
    if (retry->connected || !retry->has_failed || clock_ms() < retry->give_up_at)
        retry->cause = *error;
    retry->has_failed = true;
    if (retry->connected)
        begin_outage(retry);
    feed_flush(retry->feed);

    /* Jitter keeps clients that lost one broker together from coming back together. */
    const int64_t delay_ms = retry->delay_ms + time_now() / 1000 % (retry->delay_ms / 2);
    const int64_t again_at = clock_after(delay_ms);
    if (again_at < retry->give_up_at)
        notes_log(retry->request->notes, "%s; trying again in %d ms", error->text, (int)delay_ms);
    if (!pause_until(retry, again_at))
        return give_up(retry, stopped, error);
    if (again_at >= retry->give_up_at)
        return give_up(retry, "gave up at --timeout", error);

    /* A limited wait still gets several tries near its end, where a standby may have taken over. */
    const int64_t longest = retry->give_up_at == MS_NEVER
                                ? LONGEST_DELAY_MS
                                : MIN(retry->request->timeout_ms / 16, LONGEST_DELAY_MS);
    retry->delay_ms = MAX(MIN(retry->delay_ms * 2, longest), FIRST_DELAY_MS);
    return 0;
}
