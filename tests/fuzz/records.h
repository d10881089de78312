/* Takes one body through the whole transform, and checks that what comes out is lines of JSON. */
#ifndef TESTS_FUZZ_RECORDS_H
#define TESTS_FUZZ_RECORDS_H

#include "pipeline/transform.h"
#include "json/lines.h"
#include "json/scan.h"

#include <stdlib.h>

static void check_lines(struct bytes rest)
{
    for (struct bytes line; (line = lines_next(&rest)).data;) {
        const struct json_scan scan = json_scan(line);

        if (scan.status != JSON_TOO_DEEP && (scan.status != JSON_VALID || scan.end != line.size))
            abort();
    }
}

static void transform_body(struct recipe *recipe, struct bytes body)
{
    struct transform *transform = transform_new(recipe, -1, nullptr, nullptr);
    struct batch batch = {};
    struct outcome outcome = {};
    struct error error;

    batch_add(&batch)->message.body = arena_copy(&batch.arena, body);
    if (transform_batch(transform, &batch, &outcome, &error) < 0 || outcome.mark_count != 1 ||
        outcome.marks[0].size != outcome.records.size)
        abort();
    check_lines(buffer_view(&outcome.records));
    buffer_free(&outcome.records);
    free(outcome.marks);
    batch_free(&batch);
    transform_free(transform);
}

static void check_records(struct recipe_options options, struct bytes body)
{
    struct error error;

    options.max_size = 64 * KIB;
    options.every_ms = MS_NEVER;
    options.rejects_among_records = true;

    struct recipe *recipe = recipe_new(&options, &error);
    if (!recipe)
        return;
    transform_body(recipe, body);

    struct notes *notes = notes_new(false, &error);
    recipe_report(recipe, notes);
    notes_free(notes);
    recipe_free(recipe);
}

#endif
