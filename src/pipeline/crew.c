#include "pipeline/crew.h"

#include "pipeline/transform.h"
#include "source/outlet.h"

#include <pthread.h>
#include <stdlib.h>

enum { TASKS_A_WORKER = 4 };

struct task {
    struct batch *batch;
    uint64_t turn;
    struct outcome outcome;
    bool failed;
    struct error error;
    struct task *next_spare;
};

struct crew {
    struct crew_options options;
    struct task *tasks;
    size_t task_count;

    pthread_mutex_t lock;
    pthread_cond_t turned;
    uint64_t turn;
    struct task **finished; /* by turn, modulo the number of tasks */
    struct task *spare;     /* the last used comes first, so that few ever take memory */
    size_t working;
};

struct worker {
    struct crew *crew;
    struct task *task;
};

struct crew *crew_new(const struct crew_options *options)
{
    struct crew *crew = memory_new(1, sizeof *crew);

    crew->options = *options;
    crew->working = options->size;
    crew->task_count = options->size * TASKS_A_WORKER;
    crew->tasks = crew->spare = memory_new(crew->task_count, sizeof *crew->tasks);
    crew->finished = memory_new(crew->task_count, sizeof *crew->finished);
    for (size_t i = 1; i < crew->task_count; i++)
        crew->tasks[i - 1].next_spare = &crew->tasks[i];
    pthread_mutex_init(&crew->lock, nullptr);
    pthread_cond_init(&crew->turned, nullptr);
    return crew;
}

void crew_free(struct crew *crew)
{
    if (!crew)
        return;
    for (size_t i = 0; i < crew->task_count; i++) {
        buffer_free(&crew->tasks[i].outcome.records);
        buffer_free(&crew->tasks[i].outcome.rejects);
        free(crew->tasks[i].outcome.marks);
    }
    pthread_cond_destroy(&crew->turned);
    pthread_mutex_destroy(&crew->lock);
    free(crew->finished);
    free(crew->tasks);
    free(crew);
}

/* In the task's turn. False if the conveyor takes no more. */
static bool hand_on(const struct crew_options *options, struct task *task)
{
    const enum gathered result = conveyor_put(options->conveyor, task->batch, &task->outcome);
    struct error error;

    if (result == GATHERED_REJECT) {
        error_set(&error, STATUS_BAD_DATA,
                  "stopped before a bad message, which stays on the broker: %s; to keep such "
                  "messages and go on, add --rejects FILE",
                  task->outcome.first_cause);
        options->fail(options->context, &error);
    }
    return result == GATHERED_ALL;
}

static bool spill(void *context)
{
    const struct worker *worker = context;
    struct crew *crew = worker->crew;

    pthread_mutex_lock(&crew->lock);
    while (crew->turn != worker->task->turn)
        pthread_cond_wait(&crew->turned, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
    return hand_on(&crew->options, worker->task);
}

static void conclude(const struct crew_options *options, struct task *task)
{
    const bool taken = hand_on(options, task);

    if (taken && task->failed) {
        options->fail(options->context, &task->error);
        conveyor_seal(options->conveyor, false);
    }
    if (!taken || task->failed)
        feed_close(options->feed);
    conveyor_end_batch(options->conveyor);
    feed_release(options->feed, task->batch);
}

/* Concludes the task if its turn has come, and then those that were left waiting for it. Returns a
 * spare one; `task` is nullptr at the start. */
static struct task *exchange(struct crew *crew, struct task *task)
{
    pthread_mutex_lock(&crew->lock);
    if (task && task->turn != crew->turn) {
        crew->finished[task->turn % crew->task_count] = task;
        task = nullptr;
    }
    while (task) {
        pthread_mutex_unlock(&crew->lock);
        conclude(&crew->options, task);
        pthread_mutex_lock(&crew->lock);
        task->next_spare = crew->spare;
        crew->spare = task;

        struct task **next = &crew->finished[++crew->turn % crew->task_count];
        task = *next;
        *next = nullptr;
        pthread_cond_broadcast(&crew->turned);
    }
    while (!crew->spare)
        pthread_cond_wait(&crew->turned, &crew->lock);
    task = crew->spare;
    crew->spare = task->next_spare;
    pthread_mutex_unlock(&crew->lock);
    return task;
}

void crew_work(struct crew *crew)
{
    const struct crew_options *options = &crew->options;
    struct worker worker = {crew, exchange(crew, nullptr)};
    struct transform *transform = transform_new(
        options->recipe, feed_deadline(options->feed, MS_NEVER).cancel_fd, spill, &worker);

    while ((worker.task->batch = feed_take(options->feed, &worker.task->turn))) {
        struct task *task = worker.task;

        task->failed = transform_batch(transform, task->batch, &task->outcome, &task->error) < 0;
        worker.task = exchange(crew, task);
    }
    transform_free(transform);

    pthread_mutex_lock(&crew->lock);
    const bool is_last = --crew->working == 0;
    pthread_mutex_unlock(&crew->lock);
    if (is_last)
        conveyor_seal(options->conveyor, false);
}
