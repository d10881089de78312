/* The inside of a recipe, for the files that follow it. */
#ifndef PIPELINE_RECIPE_PARTS_H
#define PIPELINE_RECIPE_PARTS_H

#include "decode/unwrap.h"
#include "pipeline/recipe.h"
#include "query/fields.h"
#include "query/survey.h"

#include <pthread.h>

struct recipe {
    struct recipe_options options;

    struct unwrap_plan plan;
    struct paths *body_path, *explode_path;
    struct bytes *avro_names;

    struct paths *paths; /* those of the condition and of the fields */
    struct where *where; /* may be nullptr */
    struct fields fields;
    bool where_reads_body;
    bool needs_a_field;
    bool takes_objects, takes_arrays; /* some path leads into one */

    struct layout layout;
    struct bytes *names;
    struct buffer header;

    /* The one part that changes: each worker adds its own survey as it ends. */
    struct survey survey;
    pthread_mutex_t survey_lock;
};

#endif
