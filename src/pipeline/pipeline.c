#include "pipeline/pipeline.h"

#include "pipeline/courier.h"
#include "pipeline/crew.h"
#include "pipeline/signals.h"
#include "source/outlet.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

enum {
    MOST_WORKERS = 8, /* more would only wait for the one reader and the one writer */
    BYTES_A_WORKER = 1 * MIB,
    LEAST_BYTES = 4 * MIB,
    IDLE_CHECK_MS = 250, /* nobody tells us when the source begins to listen */
    /* After a signal: time to commit and hear the broker's word, or just to finish a write. */
    COMMIT_GRACE_SECONDS = 10,
    PLAIN_GRACE_SECONDS = 2,
};

struct pipeline {
    const struct plan *plan;
    struct feed *feed;
    struct conveyor *conveyor;
    struct crew *crew;
    struct courier courier;
    pthread_t threads[1 + MOST_WORKERS]; /* the source's, then the workers' */
    size_t thread_count, worker_count;
    struct bell attention; /* a signal has come, or the run has ended */
    atomic_bool ended;
    bool reader_gone;

    pthread_mutex_t lock;
    struct error failure; /* the first of the gravest */
};

static void fail(void *context, const struct error *error)
{
    struct pipeline *pipeline = context;

    if (error->kind == ERROR_CANCELLED)
        return;
    pthread_mutex_lock(&pipeline->lock);
    if (status_outranks(error->status, pipeline->failure.status))
        pipeline->failure = *error;
    pthread_mutex_unlock(&pipeline->lock);
}

static bool has_failed(struct pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->lock);
    const bool failed = pipeline->failure.status != STATUS_OK;
    pthread_mutex_unlock(&pipeline->lock);
    return failed;
}

static void *run_source(void *argument)
{
    struct pipeline *pipeline = argument;
    struct source *source = pipeline->plan->source;
    struct error error;

    if ((pipeline->plan->request->status ? source->type->status
                                         : source->type->run)(source, pipeline->feed, &error) < 0)
        fail(pipeline, &error);
    feed_end(pipeline->feed);
    return nullptr;
}

static void *run_worker(void *argument)
{
    crew_work(((struct pipeline *)argument)->crew);
    return nullptr;
}

static void report_committed(void *context, uint64_t parcels)
{
    const struct pipeline *pipeline = context;

    feed_set_delivered(pipeline->feed, parcels, pipeline->plan->request->consume);
}

static void take_confirmed(void *context, struct buffer *ids)
{
    feed_take_confirmed(((const struct pipeline *)context)->feed, ids);
}

static void *run_delivery(void *argument)
{
    struct pipeline *pipeline = argument;
    struct delivery *delivery = pipeline->plan->delivery;
    struct error error;
    int result = courier_run(&pipeline->courier, &error);

    conveyor_seal(pipeline->conveyor, true);
    feed_close(pipeline->feed);
    if (pipeline->courier.view_error.status != STATUS_OK)
        fail(pipeline, &pipeline->courier.view_error);
    if (result == 0)
        result = delivery_drain(delivery, !has_failed(pipeline), &error);
    if (result < 0)
        fail(pipeline, &error);
    pipeline->reader_gone = result < 0 && error.kind == ERROR_CANCELLED;

    feed_finish(pipeline->feed);
    for (size_t i = 0; i < pipeline->thread_count; i++)
        pthread_join(pipeline->threads[i], nullptr);
    if ((result == 0 || pipeline->reader_gone) &&
        delivery_close(delivery, result == 0 && !has_failed(pipeline), &error) < 0)
        fail(pipeline, &error);
    pipeline->ended = true;
    bell_ring(&pipeline->attention);
    return nullptr;
}

/* Stops the source if a time limit has passed. Returns when to look again. */
static int64_t watch_limits(const struct pipeline *pipeline, int64_t stop_at)
{
    const int64_t idle_ms = pipeline->plan->request->idle_ms;
    const int64_t now = clock_ms(), quiet_since = feed_quiet_since(pipeline->feed);

    if (idle_ms != MS_NEVER && quiet_since != MS_NEVER)
        stop_at = MIN(stop_at, quiet_since + idle_ms);
    else if (idle_ms != MS_NEVER)
        stop_at = MIN(stop_at, now + MIN(MAX(idle_ms, 1), IDLE_CHECK_MS));
    if (stop_at > now)
        return stop_at;
    feed_stop(pipeline->feed);
    return MS_NEVER;
}

static void obey_signals(struct pipeline *pipeline)
{
    if (signals_take_hangup()) {
        pipeline->courier.reopen = true;
        bell_ring(conveyor_bell(pipeline->conveyor));
    }
    if (signals_caught()) {
        delivery_hurry(pipeline->plan->delivery);
        conveyor_seal(pipeline->conveyor, true);
        feed_close(pipeline->feed);
    }
}

static void supervise(struct pipeline *pipeline)
{
    const struct plan *plan = pipeline->plan;
    const int64_t stop_at = clock_after(plan->max_time_ms);

    while (!pipeline->ended) {
        struct pollfd watched[] = {{.fd = pipeline->attention.fd, .events = POLLIN},
                                   {.fd = notes_fd(plan->request->notes), .events = POLLIN}};
        const struct tally tally = conveyor_tally(pipeline->conveyor);
        const int64_t update_at =
            plan->monitor.update(plan->monitor.context, &tally, feed_progress(pipeline->feed));
        const int64_t limit_at = watch_limits(pipeline, stop_at);

        poll(watched, COUNT_OF(watched), clock_timeout(MIN(update_at, limit_at)));
        bell_clear(&pipeline->attention);
        obey_signals(pipeline);
    }
}

static int start_thread(pthread_t *thread, void *(*run)(void *), struct pipeline *pipeline)
{
    struct error error;

    if ((errno = pthread_create(thread, nullptr, run, pipeline)) == 0)
        return 0;
    error_system(&error, STATUS_FAILED, "cannot start a thread");
    fail(pipeline, &error);
    conveyor_seal(pipeline->conveyor, true);
    return -1;
}

static void run_threads(struct pipeline *pipeline)
{
    const struct request *request = pipeline->plan->request;
    const bool commits = request->checkpointed || request->consume;
    const sigset_t before = signals_block();
    pthread_t delivery_thread;

    signals_catch(&pipeline->attention, commits ? COMMIT_GRACE_SECONDS : PLAIN_GRACE_SECONDS,
                  pipeline->plan->hangup_reopens);
    for (size_t i = 0; i <= pipeline->worker_count && i == pipeline->thread_count; i++)
        if (start_thread(&pipeline->threads[i], i ? run_worker : run_source, pipeline) == 0)
            pipeline->thread_count++;

    const int started = start_thread(&delivery_thread, run_delivery, pipeline);
    signals_restore(&before);
    if (started == 0) {
        supervise(pipeline);
        pthread_join(delivery_thread, nullptr);
    } else {
        run_delivery(pipeline); /* only to wind the others down */
    }
    signals_forget_bell();
}

static size_t count_workers(void)
{
    cpu_set_t usable;
    const int cores = sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : 1;

    return (size_t)MIN(cores, MOST_WORKERS);
}

static int assemble(struct pipeline *pipeline, struct error *error)
{
    const struct plan *plan = pipeline->plan;
    struct gather_rules rules = {.stops_at_reject = plan->stops_at_reject,
                                 .rejects_among_records = plan->rejects_among_records,
                                 .count = plan->request->count};

    delivery_shape_groups(plan->delivery, &rules);
    delivery_set_receipts(plan->delivery,
                          (struct receipts){pipeline, report_committed, take_confirmed});
    pipeline->worker_count = count_workers();
    if (bell_open(&pipeline->attention, error) < 0 ||
        !(pipeline->feed =
              feed_new(MAX(pipeline->worker_count * BYTES_A_WORKER, LEAST_BYTES), error)) ||
        !(pipeline->conveyor = conveyor_new(rules, error)))
        return -1;
    pipeline->crew = crew_new(&(struct crew_options){
        pipeline->worker_count, plan->recipe, pipeline->feed, pipeline->conveyor, fail, pipeline});
    pipeline->courier.conveyor = pipeline->conveyor;
    pipeline->courier.delivery = plan->delivery;
    pipeline->courier.view = recipe_view(plan->recipe);
    return 0;
}

int pipeline_run(const struct plan *plan, struct ending *ending, struct error *error)
{
    struct pipeline pipeline = {.plan = plan, .lock = PTHREAD_MUTEX_INITIALIZER};

    *ending = (struct ending){};
    if (assemble(&pipeline, &pipeline.failure) == 0) {
        run_threads(&pipeline);
        ending->tally = conveyor_tally(pipeline.conveyor);
        ending->signal = signals_caught() ? signals_caught() : pipeline.reader_gone ? SIGPIPE : 0;
    }
    if (pipeline.courier.view)
        pipeline.courier.view->free(pipeline.courier.view);
    crew_free(pipeline.crew);
    conveyor_free(pipeline.conveyor);
    feed_free(pipeline.feed);
    bell_close(&pipeline.attention);
    *error = pipeline.failure;
    return error->status == STATUS_OK ? 0 : -1;
}
