/* The command line. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "pipeline/recipe.h"
#include "source/source.h"

/* Texts point into the arguments, and are nullptr if not given. */
struct options {
    struct request request; /* without what only a run can fill in */
    struct recipe_options recipe;
    struct secret_origin secret, registry_secret;
    char *registry, *registry_password;
    const char *checkpoint, *output, *command, *rejects;
    int64_t max_time_ms;
    bool discard, verbose, quiet;
    bool help, version;
    const char *help_topic;
    char *default_rejects; /* under -c */
};

/* Wipes passwords from `arguments`, which other users can see. Free the options in any case. */
int options_parse(struct options *options, int count, char **arguments, struct error *error);
void options_free(struct options *options);

#endif
