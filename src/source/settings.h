/* The -X KEY=VALUE options of a source. */
#ifndef SOURCE_SETTINGS_H
#define SOURCE_SETTINGS_H

#include "base/error.h"
#include "base/table.h"

/* A row of a source's table, which ends with a nullptr key and also feeds --help SCHEME. */
struct setting {
    const char *key;
    /* What the value may be; it is checked before the source sees it. "N" and "MS" are whole
     * numbers from 0 to INT32_MAX; other capitals ("FILE") are any text; lower case lists the
     * choices ("cumulative|individual"). */
    const char *value;
    const char *help;
};

struct settings {
    struct table values; /* key: char *. A repeated key keeps its last value. */
};

void settings_init(struct settings *settings);
void settings_free(struct settings *settings);
int settings_add(struct settings *settings, const char *assignment, struct error *error);

/* nullptr if `known` has no such row. */
const struct setting *setting_find(const struct setting *known, struct bytes key);

int settings_check(const struct settings *settings, const struct setting *known, bool allow_others,
                   const char *scheme, struct error *error);

/* nullptr if not given. */
const char *settings_text(const struct settings *settings, const char *key);
bool settings_is(const struct settings *settings, const char *key, const char *choice);
int64_t settings_number(const struct settings *settings, const char *key, int64_t otherwise);

#endif
