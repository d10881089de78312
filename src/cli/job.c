#include "cli/job.h"

#include "format/terminal.h"
#include "source/recall.h"
#include "source/registry.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { FOLLOW_EVERY_MS = 5000, DEFAULT_TIMEOUT_MS = 30 * 1000 };

struct job {
    struct options *options;
    struct request *request;
    const char *own_files[PART_COUNT + 3];
    const char *rejects; /* the file that gets them, or nullptr */
    struct source *source;
    struct recipe *recipe;
    struct checkpoint checkpoint;
    struct delivery *delivery;
};

static int fetch_secrets(struct job *job, struct error *error)
{
    struct options *options = job->options;

    /* The registry's comes first, so that no --secret-cmd inherits its variable. */
    options->registry_secret.text = options->registry_password;
    options->secret.text = job->request->url.password;
    if (!(options->recipe.registry_secret = secret_new(options->registry_secret, error)))
        return -1;
    return (job->request->secret = secret_new(options->secret, error)) ? 0 : -1;
}

static void name_files(struct job *job)
{
    struct options *options = job->options;
    const char **own = job->own_files;

    if (options->checkpoint) {
        checkpoint_init(&job->checkpoint, options->checkpoint);
        for (enum checkpoint_part part = 0; part < PART_COUNT; part++)
            *own++ = job->checkpoint.paths[part];
    }
    options->recipe.rejects_among_records = options->rejects && strcmp(options->rejects, "-") == 0;
    if (!options->recipe.rejects_among_records && !job->request->status)
        job->rejects = options->rejects ? options->rejects : options->default_rejects;
    *own++ = options->output ? options->output : "/dev/stdout";
    *own = job->rejects ? job->rejects : options->default_rejects;
    job->request->own_files = job->own_files;
}

static void complete_options(struct job *job, struct console *console)
{
    const struct options *options = job->options;
    struct recipe_options *recipe = &job->options->recipe;
    struct request *request = job->request;

    recipe->registry = options->registry;
    recipe->to_terminal = !options->output && !options->command && isatty(STDOUT_FILENO);
    recipe->needs_a_field = request->consume && !request->status;
    recipe->max_size = request->max_size;
    if (!request->timeout_ms)
        request->timeout_ms = DEFAULT_TIMEOUT_MS;
    recipe->timeout_ms = request->timeout_ms;
    if (recipe->count_by && request->follow && recipe->every_ms == MS_NEVER)
        recipe->every_ms = FOLLOW_EVERY_MS;

    const bool redraws = isatty(STDERR_FILENO) && terminal_can_redraw();
    console->shows_progress = redraws && !options->quiet && !recipe->to_terminal;
    if (console->shows_progress || (redraws && recipe->to_terminal && recipe->count_by))
        console->eraser = BYTES("\r\033[J");
    request->shows_progress = console->shows_progress;
    request->notes = console->notes;
    request->checkpointed = options->checkpoint != nullptr;
    request->selective = recipe->where || recipe->explode;
    request->has_schema = recipe->schema || recipe->registry;
    request->explodes_body = recipe->explode && strcmp(recipe->explode, "$") == 0 &&
                             !recipe->body &&
                             (!recipe->decode || strcmp(recipe->decode, "auto") == 0);
}

static bool is_fixed(struct bound bound)
{
    return bound.kind == BOUND_OFFSET || bound.kind == BOUND_TIME;
}

/* A log's start becomes its positions. Files are filtered instead, so the first run's --from has
 * to hold for every later one: "2h" must not creep forward past files that come late. */
static void settle_start(struct job *job)
{
    struct request *request = job->request;

    if (job->source->shape == SHAPE_FILES && job->checkpoint.exists && !request->reset) {
        request->window.from = job->checkpoint.state.from;
        request->tail = NO_TAIL;
    }
}

static int open_checkpoint(struct job *job, struct error *error)
{
    if (!job->options->checkpoint)
        return 0;
    if ((job->request->status ? checkpoint_read : checkpoint_open)(
            &job->checkpoint, job->source->identity, recall_taker(job->request, job->source->shape),
            error) < 0)
        return -1;
    settle_start(job);
    return 0;
}

static int compile_recipe(struct job *job, struct error *error)
{
    const struct window *window = &job->request->window;
    const bool narrows = is_fixed(window->from) || is_fixed(window->until) || window->range_count;

    if (narrows && job->source->shape != SHAPE_LOG && !job->request->status)
        job->options->recipe.window = window;
    return (job->recipe = recipe_new(&job->options->recipe, error)) ? 0 : -1;
}

static int open_delivery(struct job *job, const struct console *console, struct error *error)
{
    const struct options *options = job->options;
    const bool reads = !job->request->status;
    const struct delivery_options wanted = {
        .output = options->output,
        .command = options->command,
        .rejects = job->rejects,
        .rejects_lazily = !options->rejects,
        .checkpoint = options->checkpoint && reads ? &job->checkpoint : nullptr,
        .consume = job->request->consume && reads,
        .header = recipe_header(job->recipe),
        .eraser = console->eraser,
        .notes = console->notes,
    };

    if (!(job->delivery = delivery_new(&wanted, error)))
        return -1;
    job->request->slow_commits = delivery_is_slow(job->delivery);
    return 0;
}

static int start_checkpoint(struct job *job, struct error *error)
{
    struct bookmark first;

    bookmark_init(&first);
    if (job->source->shape == SHAPE_FILES)
        recall_keep_tail(job->request, &first);

    const int result = checkpoint_reset(&job->checkpoint, &first, error);
    bookmark_free(&first);
    return result;
}

/* Comes after delivery has finished what a crash interrupted, which moves the positions. */
static int resume(struct job *job, struct error *error)
{
    const struct bound from = job->request->window.from;
    struct state *state = &job->checkpoint.state;

    if (!job->options->checkpoint)
        return 0;
    state->from = job->source->shape == SHAPE_FILES && is_fixed(from) ? from : (struct bound){};
    if (job->request->reset || !job->checkpoint.exists)
        return start_checkpoint(job, error);
    bookmark_show(&state->bookmark, recall_taker(job->request, job->source->shape));
    bookmark_merge_ids(&job->request->bookmark, &state->bookmark);
    if (job->source->shape == SHAPE_FILES && !job->request->status)
        recall_tail(job->request);
    return 0;
}

static void report(const struct job *job, const struct tally *tally, int64_t elapsed_ms)
{
    struct notes *notes = job->request->notes;
    const char *place = job->options->recipe.rejects_among_records ? "among the records" : "above";
    struct error error;

    recipe_report(job->recipe, notes);
    notes_log(notes,
              "%" PRId64 " messages read, %" PRId64 " written, %" PRId64 " rejected, in %.3f s",
              tally->messages, tally->written, tally->rejected, (double)elapsed_ms / 1000);
    if (!tally->rejected)
        return;
    error_set(&error, STATUS_BAD_DATA, "%" PRId64 " %s rejected and kept %s%s; %s: %s",
              tally->rejected, tally->rejected == 1 ? "message was" : "messages were",
              job->rejects ? "in " : "", job->rejects ? job->rejects : place,
              tally->rejected == 1 ? "the cause" : "the first cause", tally->first_cause);
    notes_fail(notes, &error);
}

static int run_pipeline(struct job *job, struct console *console, int *signal, struct error *error)
{
    const struct options *options = job->options;
    const bool among_records = options->recipe.rejects_among_records;
    const struct plan plan = {
        .request = job->request,
        .source = job->source,
        .recipe = job->recipe,
        .delivery = job->delivery,
        .monitor = console_monitor(console),
        .max_time_ms = options->max_time_ms,
        .stops_at_reject = options->recipe.needs_a_field && !job->rejects && !among_records,
        .rejects_among_records = among_records,
        .hangup_reopens = options->output || (options->rejects && !among_records),
    };
    struct ending ending;
    const int result = pipeline_run(&plan, &ending, error);

    *signal = ending.signal;
    if (!ending.signal || ending.tally.rejected || options->verbose)
        report(job, &ending.tally, clock_ms() - console->started_at);
    /* A reader that leaves at once gives the broker no time to answer. */
    return result < 0 && ending.signal == SIGPIPE && error->status == STATUS_UNREACHABLE ? 0
                                                                                         : result;
}

int job_run(struct options *options, struct console *console, int *signal, struct error *error)
{
    struct job job = {.options = options, .request = &options->request};
    int result = -1;

    name_files(&job);
    complete_options(&job, console);
    if (fetch_secrets(&job, error) == 0 && (job.source = registry_open(job.request, error)) &&
        open_checkpoint(&job, error) == 0 && compile_recipe(&job, error) == 0 &&
        open_delivery(&job, console, error) == 0 && resume(&job, error) == 0)
        result = run_pipeline(&job, console, signal, error);

    delivery_free(job.delivery);
    if (job.recipe)
        recipe_free(job.recipe);
    if (options->checkpoint)
        checkpoint_free(&job.checkpoint);
    if (job.source)
        job.source->type->free(job.source);
    secret_free(job.request->secret);
    secret_free(options->recipe.registry_secret);
    return result;
}
