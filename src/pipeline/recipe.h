/* How messages become records: the decoding and output options, compiled once for all workers. */
#ifndef PIPELINE_RECIPE_H
#define PIPELINE_RECIPE_H

#include "auth/secret.h"
#include "base/notes.h"
#include "base/window.h"
#include "format/format.h"

/* Texts are the options as typed, nullptr if not given. All of it outlives the recipe. */
struct recipe_options {
    const char *decode, *schema, *body, *explode, *where;
    const char *registry;           /* a URL without its password */
    struct secret *registry_secret; /* with a user in the URL a password, else a bearer token */
    const char *registry_ca_file;
    const char **fields; /* each -f */
    size_t field_count;
    const char *count_by;
    int64_t every_ms; /* --count-by: MS_NEVER for totals at the end alone */
    enum format format;
    bool meta;
    bool to_terminal;
    bool rejects_among_records;  /* --rejects - */
    bool needs_a_field;          /* a message with none of the body fields asked for is a reject */
    const struct window *window; /* drop what lies outside it; nullptr if the source does that */
    size_t max_size;
    int64_t timeout_ms; /* for the registry */
};

struct recipe;

/* Refuses options that do not parse or do not go together. Reaches no server. */
struct recipe *recipe_new(const struct recipe_options *options, struct error *error);
void recipe_free(struct recipe *recipe);

/* The line that opens a file of these records, as in CSV; empty for other formats. */
struct bytes recipe_header(const struct recipe *recipe);

/* A new view, for the caller to free, if the records must pass through one; else nullptr. */
struct view *recipe_view(const struct recipe *recipe);

/* Once every transform is freed: notes each field that no record had. */
void recipe_report(const struct recipe *recipe, struct notes *notes);

#endif
