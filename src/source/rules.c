#include "source/rules.h"

int rules_check_type(const struct source_type *type, const struct request *request,
                     struct error *error)
{
    if (type->scheme && !type->takes_connection_strings &&
        secret_is_connection_string(request->secret))
        return error_set(error, STATUS_USAGE,
                         "the secret is an Azure connection string, which is never sent to %s://; "
                         "give this broker's own secret, or unset BROKERCAT_SECRET",
                         type->scheme);
    return settings_check(&request->settings, type->settings, type->passes_settings,
                          type->scheme ? type->scheme : "file", error);
}

static const char *judge_consuming(const struct source *source, const struct request *request)
{
    if (source->shape == SHAPE_FILES || source->shape == SHAPE_STREAM)
        return "--consume does not apply to files; -c FILE remembers what has been read";
    if (source->shape == SHAPE_LOG && !source->has_cursor)
        return "this source keeps no cursor for --consume to move; -c FILE remembers what has "
               "been read";
    if (source->shape != SHAPE_LOG && request->window.until.kind != BOUND_NONE)
        return "--consume with --until would acknowledge later messages unread; stop with -n or "
               "--max-time instead";
    return nullptr;
}

static const char *judge_files(const struct source *source, const struct request *request)
{
    if (request->checkpointed && source->shape == SHAPE_STREAM)
        return "-c cannot resume stdin or a pipe, which cannot be read again; name the file";
    if (request->checkpointed && request->window.until.kind != BOUND_NONE)
        return "-c with --until would move past the later messages of a file unread; leave one out";
    if (request->follow && request->window.until.kind == BOUND_LATEST)
        return "-F with --until latest leaves nothing to follow; leave one out";
    return nullptr;
}

static const char *judge_queue(const struct source *source, const struct request *request)
{
    const struct window *window = &request->window;
    const bool is_topic = source->shape == SHAPE_TOPIC;

    if (window->range_count)
        return "-p does not apply: a queue or topic has no partitions";
    if (request->checkpointed && is_topic)
        return "-c cannot resume a topic, which keeps nothing between runs; add -X durable=NAME "
               "and --consume";
    if (request->tail != NO_TAIL)
        return "--tail does not apply: a queue or topic is read from its front; use -n, or pipe "
               "into tail";
    if (is_topic && window->until.kind == BOUND_LATEST)
        return "--until latest leaves nothing to see on a topic, which has only new messages; stop "
               "with -n or --max-time instead";
    if (is_topic || request->consume || request->status)
        return nullptr;
    if (request->checkpointed)
        return "-c on a queue needs --consume: a look always starts at the front";
    if (request->follow)
        return "-F on a queue needs --consume: a look ends at the last message";
    if (window->from.kind == BOUND_LATEST)
        return "--from latest leaves nothing to see in a look at a queue; give a time or an age";
    return nullptr;
}

int rules_check_source(const struct source *source, const struct request *request,
                       struct error *error)
{
    const char *refusal = request->consume ? judge_consuming(source, request) : nullptr;

    if (request->skip_expired && source->shape != SHAPE_LOG)
        refusal = "--skip-expired is for partitioned logs; no position of this source can expire";
    if (!refusal && (source->shape == SHAPE_FILES || source->shape == SHAPE_STREAM))
        refusal = judge_files(source, request);
    if (!refusal && (source->shape == SHAPE_QUEUE || source->shape == SHAPE_TOPIC))
        refusal = judge_queue(source, request);
    return refusal ? error_set(error, STATUS_USAGE, "%s", refusal) : 0;
}
