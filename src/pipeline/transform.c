#include "pipeline/transform.h"

#include "decode/avro/datum.h"
#include "pipeline/record.h"
#include "json/lines.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Working memory that one large message needed is not kept for the rest of the run. */
enum { KEPT_SIZE = 4 * MIB };

enum { SOURCE_SHOWN = 70 };

struct transform {
    struct recorder recorder;
    struct unwrapper *unwrapper;
    struct outcome *outcome;
    outcome_spiller *spill;
    void *context;

    struct decompressor decompressor;
    struct buffer block;
    struct error error; /* why the message in hand is a reject, or why the run must stop */
};

struct transform *transform_new(struct recipe *recipe, int cancel_fd, outcome_spiller *spill,
                                void *context)
{
    struct transform *transform = memory_new(1, sizeof *transform);

    recorder_init(&transform->recorder, recipe, &transform->error);
    transform->unwrapper = unwrapper_new(&recipe->plan, cancel_fd, recorder_take,
                                         &transform->recorder, &transform->error);
    transform->spill = spill;
    transform->context = context;
    return transform;
}

void transform_free(struct transform *transform)
{
    if (!transform)
        return;
    buffer_free(&transform->block);
    decompressor_free(&transform->decompressor);
    unwrapper_free(transform->unwrapper);
    recorder_free(&transform->recorder);
    free(transform);
}

static void describe_first(struct outcome *outcome, const struct message *message,
                           const char *cause)
{
    /* The end of a long name says most, and leaves room for the cause. */
    const size_t cut = message->source.size - MIN(message->source.size, SOURCE_SHOWN);
    struct buffer text = {};

    if (message->source.size)
        buffer_format(&text, "%s%.*s, ", cut ? "..." : "",
                      BYTES_SHOWN(bytes_after(message->source, cut)));
    if (message->partition != NO_PARTITION)
        buffer_format(&text, "partition %" PRId64 ", ", message->partition);
    buffer_format(&text, "offset %" PRId64 ": %s", message->offset, cause);
    snprintf(outcome->first_cause, sizeof outcome->first_cause, "%s", buffer_string(&text));
    buffer_free(&text);
}

static void reject(struct transform *transform, const struct message *message, enum verdict verdict)
{
    struct outcome *outcome = transform->outcome;
    struct buffer *out = transform->recorder.recipe->options.rejects_among_records
                             ? &outcome->records
                             : &outcome->rejects;
    const size_t start = out->size;

    if (!outcome->first_cause[0])
        describe_first(outcome, message, transform->error.text);
    record_write_reject(out, message, transform->error.text);
    outcome_mark(outcome, verdict, out->size - start);
}

static inline int begin(struct transform *transform)
{
    struct outcome *outcome = transform->outcome;

    if (UNLIKELY(outcome->records.size + outcome->rejects.size > SPILL_BYTES ||
                 outcome->mark_count > SPILL_MARKS) &&
        !transform->spill(transform->context))
        return error_cancelled(&transform->error);
    recorder_begin(&transform->recorder, &outcome->records);
    return 0;
}

/* A message is written whole or rejected whole, so what it gave before it failed is taken back. */
static int conclude_badly(struct transform *transform, const struct message *message,
                          enum unwrapped result)
{
    transform->outcome->records.size = transform->recorder.start;
    if (result == UNWRAP_STOP)
        return -1;
    if (result == UNWRAP_DAMAGED)
        reject(transform, message, VERDICT_REST_REJECTED);
    else if (recorder_passes_over(&transform->recorder, message))
        outcome_mark(transform->outcome, VERDICT_DROPPED, 0);
    else
        reject(transform, message, VERDICT_REJECTED);
    return 0;
}

static inline int conclude(struct transform *transform, const struct message *message,
                           enum unwrapped result)
{
    const struct recorder *recorder = &transform->recorder;
    const size_t size = transform->outcome->records.size - recorder->start;

    if (recorder->recipe->needs_a_field && !recorder->had_field && size && result == UNWRAP_DONE)
        result = REJECT(&transform->error,
                        "the body has none of the fields asked for; check their names");
    if (UNLIKELY(result != UNWRAP_DONE))
        return conclude_badly(transform, message, result);
    outcome_mark(transform->outcome, size ? VERDICT_WRITTEN : VERDICT_DROPPED, size);
    return 0;
}

static inline int transform_message(struct transform *transform, const struct message *message)
{
    if (begin(transform) < 0)
        return -1;
    return conclude(transform, message, unwrap_message(transform->unwrapper, message));
}

static int transform_damaged(struct transform *transform, const struct parcel *parcel)
{
    if (begin(transform) < 0)
        return -1;
    return conclude(transform, &parcel->message, REJECT(&transform->error, "%s", parcel->damage));
}

/* The lines from `line` on follow one that has just been concluded. Returns how many it took. */
static size_t copy_lines(struct transform *transform, struct like_lines lines, size_t line)
{
    struct outcome *outcome = transform->outcome;

    if (outcome->marks[outcome->mark_count - 1].verdict != VERDICT_WRITTEN)
        return 0;

    const struct stencil *stencil = recorder_stencil(&transform->recorder, lines.index);
    return stencil
               ? stencil_write(stencil, lines.index, line, lines.count, SPILL_BYTES, outcome) - line
               : 0;
}

static int transform_run(struct transform *transform, struct message *message,
                         struct like_lines lines)
{
    const struct body body = {.kind = BODY_JSON, .node = json_root(lines.index)};
    const bool copies = lines.are_bodies && transform->recorder.only_copies;

    for (size_t line = 0, taken; line < lines.count; line += taken) {
        message->body = json_index_turn_to(lines.index, line);
        if (begin(transform) < 0 ||
            conclude(transform, message,
                     lines.are_bodies ? recorder_take(&transform->recorder, message, &body)
                                      : unwrap_line(transform->unwrapper, message)) < 0)
            return -1;
        taken = 1 + (copies ? copy_lines(transform, lines, line + 1) : 0);
        message->offset += (int64_t)taken;
    }
    return 0;
}

/* Takes off `*rest` the lines that have the last one's shape, which need no scan of their own. */
static int transform_like_lines(struct transform *transform, struct message *message,
                                struct bytes *rest)
{
    for (struct like_lines lines; (lines = unwrap_scan_lines(transform->unwrapper, *rest)).count;) {
        if (transform_run(transform, message, lines) < 0)
            return -1;
        *rest = bytes_between(bytes_end(json_index_turn_to(lines.index, lines.count - 1)),
                              bytes_end(*rest));
        bytes_split(rest, '\n');
    }
    return 0;
}

static int transform_chunk(struct transform *transform, const struct parcel *parcel)
{
    const bool has_lines = parcel->framing == FRAMING_LINES;
    const int64_t first = parcel->message.offset;
    struct message message = parcel->message;
    struct bytes rest = message.body;

    while (message.offset < first + (int64_t)parcel->count) {
        const bool is_wanted = message.offset >= first + (int64_t)parcel->skip;

        message.body = has_lines ? lines_next(&rest) : bytes_split(&rest, '\0');
        if (is_wanted && transform_message(transform, &message) < 0)
            return -1;
        message.offset++;
        if (is_wanted && has_lines && transform_like_lines(transform, &message, &rest) < 0)
            return -1;
    }
    return 0;
}

/* One reject holds `rest`: what is left of a block from its `first`th message on. */
static int reject_rest(struct transform *transform, const struct parcel *parcel, size_t first,
                       struct bytes rest)
{
    struct message message = parcel->message;

    message.offset += (int64_t)first;
    message.body = rest;
    error_prefix(&transform->error,
                 "an Avro block is damaged, and this holds its last %zu of %zu records",
                 parcel->count - first, parcel->count);
    return conclude(transform, &message, UNWRAP_DAMAGED);
}

/* Leaves `*rest` at the first record that an earlier run did not deliver. */
static int open_block(struct transform *transform, const struct parcel *parcel, struct bytes *rest)
{
    if (avro_block_open(parcel->container, &transform->decompressor, rest,
                        transform->recorder.recipe->plan.max_size, &transform->block,
                        &transform->error) < 0)
        return -1;
    for (size_t i = 0; i < parcel->skip; i++)
        if (avro_skip(parcel->container->schema, rest, &transform->error) < 0)
            return -1;
    return 0;
}

static int transform_block(struct transform *transform, const struct parcel *parcel)
{
    struct avro_record record = {.message = parcel->message};
    struct bytes rest = parcel->message.body;

    if (begin(transform) < 0)
        return -1;
    if (open_block(transform, parcel, &rest) < 0)
        return reject_rest(transform, parcel, parcel->skip, parcel->message.body);

    for (size_t i = parcel->skip; i < parcel->count; i++) {
        const struct bytes from_record = rest;

        if (begin(transform) < 0)
            return -1;
        record.message.offset = parcel->message.offset + (int64_t)i;

        const enum unwrapped result =
            unwrap_record(transform->unwrapper, parcel->container, &rest, &record);
        if (result == UNWRAP_DAMAGED || (result != UNWRAP_STOP && i + 1 == parcel->count &&
                                         avro_block_check_end(rest, &transform->error) < 0))
            return reject_rest(transform, parcel, i, from_record);
        if (conclude(transform, &record.message, result) < 0)
            return -1;
    }
    return 0;
}

static int transform_parcel(struct transform *transform, const struct parcel *parcel)
{
    if (parcel->skip >= parcel->count)
        return 0;
    if (parcel->damage)
        return transform_damaged(transform, parcel);
    if (parcel->framing == FRAMING_SINGLE)
        return transform_message(transform, &parcel->message);
    if (parcel->framing == FRAMING_AVRO_BLOCK)
        return transform_block(transform, parcel);
    return transform_chunk(transform, parcel);
}

int transform_batch(struct transform *transform, const struct batch *batch, struct outcome *outcome,
                    struct error *error)
{
    transform->outcome = outcome;
    for (size_t i = 0; i < batch->count; i++) {
        if (transform_parcel(transform, &batch->parcels[i]) < 0) {
            *error = transform->error;
            return -1;
        }
    }
    buffer_reset(&transform->block, KEPT_SIZE);
    unwrapper_reset(transform->unwrapper, KEPT_SIZE);
    recorder_reset(&transform->recorder, KEPT_SIZE);
    return 0;
}
