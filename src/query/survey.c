#include "query/survey.h"

#include <ctype.h>
#include <stdlib.h>

enum { SAMPLE_SIZE = 20000, LONGEST_PATH = 128, MOST_MATCHES = 3, LEAST_PART = 3 };

struct match {
    size_t distance;
    struct bytes path;
};

/* Users of other tools know Azure's record, which is unwrapped before paths apply. */
static const struct {
    const char *name, *instead;
} AZURE_FIELDS[] = {
    {"Body", "$"},
    {"EnqueuedTimeUtc", "@time"},
    {"SequenceNumber", "@offset"},
    {"Offset", "@headers.x-opt-offset"},
    {"Properties", "@headers"},
    {"SystemProperties", "@headers"},
};

void survey_init(struct survey *survey, const struct paths *paths)
{
    *survey = (struct survey){
        .unseen = memory_new(paths->count + 1, sizeof *survey->unseen),
        .unseen_count = paths->count,
        .keys = TABLE_OF(size_t),
        .sample_left = SAMPLE_SIZE,
    };
    for (size_t i = 0; i < paths->count; i++)
        survey->unseen[i] = &paths->items[i];
}

void survey_free(struct survey *survey)
{
    free(survey->unseen);
    table_free(&survey->keys);
    buffer_free(&survey->prefix);
    buffer_free(&survey->scratch);
}

/* A gap cannot be told from a null, so neither counts here; the sample can still show the key. */
static bool is_seen(const struct path *path, const struct bytes *values)
{
    const struct bytes value = values[path->slot];

    if (!path->has_gaps)
        return path_matched(path, values);
    for (size_t i = 0; i < value.size; i++)
        if (!strchr("[nul,]", value.data[i]))
            return true;
    return false;
}

bool survey_add(struct survey *survey, const struct bytes *values)
{
    size_t kept = 0;

    for (size_t i = 0; i < survey->unseen_count; i++)
        if (!is_seen(survey->unseen[i], values))
            survey->unseen[kept++] = survey->unseen[i];
    survey->unseen_count = kept;
    survey->has_records = true;
    return kept && survey->sample_left;
}

static void add_name(struct buffer *path, struct bytes name, bool first)
{
    bool bare = name.size && name.data[0] != '@';

    for (size_t i = 0; bare && i < name.size; i++)
        bare = !strchr(".[], =", name.data[i]);
    buffer_format(path, "%s%.*s%s",
                  !bare   ? "['"
                  : first ? ""
                          : ".",
                  BYTES_SHOWN(name), bare ? "" : "']");
}

/* Counts an item against the sample, and says whether it may be looked at. */
static bool may_look(struct survey *survey)
{
    if (!survey->sample_left)
        return false;
    survey->sample_left--;
    return true;
}

static void sample(struct survey *survey, struct json_node node, bool first)
{
    struct buffer *prefix = &survey->prefix;
    const size_t size = prefix->size;

    if (size > LONGEST_PATH)
        return;
    if (*json_node_start(node) == '[') {
        buffer_add(prefix, BYTES("[*]"));
        JSON_FOR_EACH_ELEMENT (element, node)
            if (may_look(survey))
                sample(survey, element, false);
    } else if (*json_node_start(node) == '{') {
        JSON_FOR_EACH_KEY (key, node) {
            if (!may_look(survey))
                break;
            prefix->size = size;
            add_name(prefix, json_node_name(key, &survey->scratch), first);
            *(size_t *)table_put(&survey->keys, buffer_view(prefix), nullptr) = size;
            sample(survey, json_node_enter(key), false);
        }
    }
    prefix->size = size;
}

void survey_sample(struct survey *survey, const char *root, struct json_node node)
{
    survey->prefix.size = 0;
    buffer_add_string(&survey->prefix, root);
    if (may_look(survey))
        sample(survey, node, true);
}

void survey_merge(struct survey *survey, const struct survey *other)
{
    size_t kept = 0;

    /* Both lists keep the order of the paths. */
    for (size_t i = 0, j = 0; i < survey->unseen_count; i++) {
        while (j < other->unseen_count && other->unseen[j] < survey->unseen[i])
            j++;
        if (j < other->unseen_count && other->unseen[j] == survey->unseen[i])
            survey->unseen[kept++] = survey->unseen[i];
    }
    survey->unseen_count = kept;
    survey->has_records |= other->has_records;
    for (struct table_entry *key = other->keys.first; key; key = key->next)
        *(size_t *)table_put(&survey->keys, key->key, nullptr) = *(size_t *)table_value(key);
}

/* Levenshtein's, without regard to case, on the first LONGEST_PATH bytes. */
static size_t distance(struct bytes a, struct bytes b)
{
    size_t row[LONGEST_PATH + 1];

    a.size = MIN(a.size, LONGEST_PATH);
    b.size = MIN(b.size, LONGEST_PATH);
    for (size_t j = 0; j <= b.size; j++)
        row[j] = j;
    for (size_t i = 0; i < a.size; i++) {
        size_t diagonal = row[0]++;

        for (size_t j = 0; j < b.size; j++) {
            const size_t changed = diagonal + (tolower(a.data[i]) != tolower(b.data[j]));

            diagonal = row[j + 1];
            row[j + 1] = MIN(changed, MIN(row[j], diagonal) + 1);
        }
    }
    return row[b.size];
}

/* What `add_name` added, without its punctuation. */
static struct bytes last_name(struct table_entry *key)
{
    const struct bytes step = bytes_after(key->key, *(size_t *)table_value(key));

    return step.data[0] == '[' ? bytes_at(step.data + 2, step.size - 4)
                               : bytes_after(step, step.data[0] == '.');
}

static bool is_near(struct bytes wanted, struct bytes name)
{
    const size_t shorter = MIN(wanted.size, name.size);

    return distance(wanted, name) <= MIN(shorter / 2, 2) ||
           (shorter >= LEAST_PART && (memmem(name.data, name.size, wanted.data, wanted.size) ||
                                      memmem(wanted.data, wanted.size, name.data, name.size)));
}

static int compare_matches(const void *left, const void *right)
{
    const struct match *a = left, *b = right;

    return a->distance != b->distance ? (a->distance > b->distance) - (a->distance < b->distance)
                                      : bytes_compare(a->path, b->path);
}

static void write_matches(const struct survey *survey, const struct path *path, struct buffer *out)
{
    struct match best[MOST_MATCHES + 1];
    size_t count = 0;

    for (struct table_entry *key = survey->keys.first; key; key = key->next) {
        if (!is_near(path->name, last_name(key)))
            continue;
        best[count] = (struct match){distance(path->text, key->key), key->key};
        qsort(best, count + 1, sizeof *best, compare_matches);
        count = MIN(count + 1, MOST_MATCHES);
    }
    for (size_t i = 0; i < count; i++)
        buffer_format(out, "%s%.*s%s",
                      i == 0          ? "; did you mean "
                      : i + 1 < count ? ", "
                                      : " or ",
                      BYTES_SHOWN(best[i].path), i + 1 == count ? "?" : "");
}

static void write_azure_advice(struct bytes typed, struct buffer *out)
{
    const struct bytes first = bytes_split(&typed, '.');

    for (size_t i = 0; i < COUNT_OF(AZURE_FIELDS); i++)
        if (bytes_equal(first, bytes_of(AZURE_FIELDS[i].name)))
            buffer_format(out, "; for the %s of an Azure record, write %s", AZURE_FIELDS[i].name,
                          AZURE_FIELDS[i].instead);
}

void survey_report(const struct survey *survey, struct notes *notes)
{
    struct buffer matches = {};

    for (size_t i = 0; survey->has_records && i < survey->unseen_count; i++) {
        struct bytes typed = survey->unseen[i]->text;

        /* Members that are null are no matches of a [*], but they are there. */
        if (bytes_start_with(typed, BYTES("$.")))
            typed = bytes_after(typed, 2);
        if (survey->unseen[i]->many && table_find(&survey->keys, typed))
            continue;
        matches.size = 0;
        write_azure_advice(typed, &matches);
        write_matches(survey, survey->unseen[i], &matches);
        notes_warn(notes, "no record had the field %.*s%s", BYTES_SHOWN(survey->unseen[i]->text),
                   buffer_string(&matches));
    }
    buffer_free(&matches);
}
