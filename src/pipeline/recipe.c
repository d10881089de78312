#include "pipeline/recipe_parts.h"

#include "query/where.h"

#include <stdlib.h>

/* Parses the value of --body or --explode into a set of its own. */
static int parse_lone_path(const char *option, const char *text, struct paths **set,
                           struct unwrap_path *parsed, struct error *error)
{
    struct bytes rest = bytes_of(text);
    struct path path;

    if (!text)
        return 0;
    *set = paths_new();
    if (paths_add_item(*set, &rest, &path, error) < 0)
        return path_error_at(error, option, text, rest);
    if (rest.size || !path.in_body)
        return error_set(error, STATUS_USAGE, "%s takes one path into the body, such as a.b",
                         option);
    *parsed = (struct unwrap_path){&(*set)->selector, path.slot, path.text};
    return 0;
}

static int open_catalog(struct recipe *recipe, struct error *error)
{
    const struct recipe_options *options = &recipe->options;

    if (!options->schema && !options->registry)
        return 0;
    if (!unwrap_plan_reads_avro(&recipe->plan))
        return error_set(error, STATUS_USAGE, "%s has no use with -d %s; add avro to the layers",
                         options->schema ? "--schema" : "--registry", options->decode);
    recipe->plan.catalog = avro_catalog_new(
        (struct avro_catalog_options){
            .schema_file = options->schema,
            .registry = options->registry,
            .secret = options->registry_secret,
            .ca_file = options->registry_ca_file,
            .timeout_ms = options->timeout_ms,
        },
        error);
    return recipe->plan.catalog ? 0 : -1;
}

static int parse_decoding(struct recipe *recipe, struct error *error)
{
    const struct recipe_options *options = &recipe->options;
    struct unwrap_plan *plan = &recipe->plan;

    plan->max_size = options->max_size;
    if (options->max_size > JSON_MAX_SIZE)
        return error_set(error, STATUS_USAGE, "--max-size can be at most 1 GiB");
    if ((options->decode && unwrap_plan_parse(plan, options->decode, error) < 0) ||
        parse_lone_path("--body", options->body, &recipe->body_path, &plan->body, error) < 0 ||
        parse_lone_path("--explode", options->explode, &recipe->explode_path, &plan->explode,
                        error) < 0)
        return -1;
    return open_catalog(recipe, error);
}

static bool reads_body(const struct paths *paths)
{
    const struct json_place *root = &paths->selector.places[SLOT_BODY];

    return root->wanted || root->first_child;
}

static int parse_query(struct recipe *recipe, struct error *error)
{
    const struct recipe_options *options = &recipe->options;

    if (options->count_by && options->field_count)
        return error_set(error, STATUS_USAGE,
                         "-f does not go with --count-by, which names its own fields");
    if (options->where && !(recipe->where = where_parse(options->where, recipe->paths, error)))
        return -1;
    recipe->where_reads_body = reads_body(recipe->paths);

    if (options->count_by)
        return fields_add(&recipe->fields, recipe->paths, "--count-by", options->count_by, error);
    for (size_t i = 0; i < options->field_count; i++)
        if (fields_add(&recipe->fields, recipe->paths, "-f", options->fields[i], error) < 0)
            return -1;
    return 0;
}

static int choose_layout(struct recipe *recipe, struct error *error)
{
    const struct recipe_options *options = &recipe->options;

    recipe->names = memory_new(recipe->fields.count + 1, sizeof *recipe->names);
    for (size_t i = 0; i < recipe->fields.count; i++) {
        recipe->names[i] = recipe->fields.items[i].name;
        recipe->needs_a_field |= options->needs_a_field && recipe->fields.items[i].path.in_body;
    }
    recipe->layout = (struct layout){
        .format = options->format,
        .names = recipe->names,
        .count = recipe->fields.count,
        .counting = options->count_by,
        .every_ms = options->every_ms,
        .meta = options->meta,
        .rejects_among_records = options->rejects_among_records,
        .to_terminal = options->to_terminal,
    };
    if (layout_check(&recipe->layout, error) < 0)
        return -1;
    layout_write_header(&recipe->layout, &recipe->header);
    return 0;
}

/* Works out what the paths need of a body, so that nothing else is decoded. */
static int narrow_plan(struct recipe *recipe, struct error *error)
{
    const struct json_selector *selector = &recipe->paths->selector;
    const struct json_place *places = selector->places;
    struct unwrap_plan *plan = &recipe->plan;

    recipe->avro_names = memory_new(selector->count, sizeof *recipe->avro_names);
    FOR_EACH_CHILD (child, places, SLOT_BODY) {
        if (places[child].step.kind == STEP_NAME)
            recipe->avro_names[plan->wish.name_count++] = places[child].step.name;
        else
            recipe->takes_arrays = true;
    }
    recipe->takes_objects = plan->wish.name_count;

    plan->wish.most = plan->max_size;
    if (recipe->fields.count && !places[SLOT_BODY].wanted && !plan->body.selector &&
        !plan->explode.selector)
        plan->wish.names = recipe->avro_names;
    plan->wants_metadata =
        recipe->options.meta || recipe->options.window || recipe->paths->meta_keys;

    if (!places[SLOT_BODY].first_child && !plan->explode.selector)
        return 0;
    if (plan->ending == ENDING_NONE)
        plan->ending = ENDING_PLAIN;
    if (plan->ending == ENDING_TEXT)
        return error_set(error, STATUS_USAGE,
                         "-d text leaves no JSON for a path to lead into; use -d json");
    return 0;
}

struct recipe *recipe_new(const struct recipe_options *options, struct error *error)
{
    struct recipe *recipe = memory_new(1, sizeof *recipe);

    recipe->options = *options;
    recipe->paths = paths_new();
    pthread_mutex_init(&recipe->survey_lock, nullptr);
    if (parse_decoding(recipe, error) < 0 || parse_query(recipe, error) < 0 ||
        choose_layout(recipe, error) < 0 || narrow_plan(recipe, error) < 0) {
        recipe_free(recipe);
        return nullptr;
    }
    survey_init(&recipe->survey, recipe->paths);
    return recipe;
}

void recipe_free(struct recipe *recipe)
{
    if (!recipe)
        return;
    pthread_mutex_destroy(&recipe->survey_lock);
    survey_free(&recipe->survey);
    buffer_free(&recipe->header);
    free(recipe->names);
    fields_free(&recipe->fields);
    where_free(recipe->where);
    paths_free(recipe->paths);
    free(recipe->avro_names);
    paths_free(recipe->explode_path);
    paths_free(recipe->body_path);
    avro_catalog_free(recipe->plan.catalog);
    free(recipe);
}

struct bytes recipe_header(const struct recipe *recipe)
{
    return buffer_view(&recipe->header);
}

struct view *recipe_view(const struct recipe *recipe)
{
    return layout_view(&recipe->layout);
}

void recipe_report(const struct recipe *recipe, struct notes *notes)
{
    survey_report(&recipe->survey, notes);
}
