#include "source/settings.h"

#include <ctype.h>
#include <stdlib.h>

void settings_init(struct settings *settings)
{
    settings->values = TABLE_OF(char *);
}

void settings_free(struct settings *settings)
{
    for (struct table_entry *entry = settings->values.first; entry; entry = entry->next)
        free(*(char **)table_value(entry));
    table_free(&settings->values);
}

int settings_add(struct settings *settings, const char *assignment, struct error *error)
{
    struct bytes value = bytes_of(assignment);
    const struct bytes key = bytes_split(&value, '=');

    if (!value.data || key.size == 0)
        return error_set(error, STATUS_USAGE, "-X takes KEY=VALUE; --help SCHEME lists the keys");

    char **kept = table_put(&settings->values, key, nullptr);
    free(*kept);
    *kept = bytes_to_string(value);
    return 0;
}

const struct setting *setting_find(const struct setting *known, struct bytes key)
{
    for (; known && known->key; known++)
        if (bytes_equal(bytes_of(known->key), key))
            return known;
    return nullptr;
}

static int check_value(const struct setting *setting, const char *value, struct error *error)
{
    int64_t number;

    if (strcmp(setting->value, "N") == 0 || strcmp(setting->value, "MS") == 0) {
        if (bytes_to_int64(bytes_of(value), &number) && number >= 0 && number <= INT32_MAX)
            return 0;
        return error_set(error, STATUS_USAGE, "-X %s takes a whole number from 0 to %d, not '%s'",
                         setting->key, INT32_MAX, value);
    }
    if (isupper((unsigned char)setting->value[0]))
        return *value ? 0 : error_set(error, STATUS_USAGE, "-X %s needs a value", setting->key);
    for (struct bytes choices = bytes_of(setting->value); choices.data;)
        if (bytes_equal(bytes_split(&choices, '|'), bytes_of(value)))
            return 0;
    return error_set(error, STATUS_USAGE, "-X %s takes %s, not '%s'", setting->key, setting->value,
                     value);
}

int settings_check(const struct settings *settings, const struct setting *known, bool allow_others,
                   const char *scheme, struct error *error)
{
    for (struct table_entry *entry = settings->values.first; entry; entry = entry->next) {
        const struct setting *setting = setting_find(known, entry->key);

        if (setting && check_value(setting, *(char **)table_value(entry), error) < 0)
            return -1;
        if (!setting && !allow_others)
            return error_set(error, STATUS_USAGE, "this source has no -X %.*s; see --help %s",
                             BYTES_SHOWN(entry->key), scheme);
    }
    return 0;
}

const char *settings_text(const struct settings *settings, const char *key)
{
    char *const *value = table_find(&settings->values, bytes_of(key));

    return value ? *value : nullptr;
}

bool settings_is(const struct settings *settings, const char *key, const char *choice)
{
    const char *text = settings_text(settings, key);

    return text && strcmp(text, choice) == 0;
}

int64_t settings_number(const struct settings *settings, const char *key, int64_t otherwise)
{
    const char *text = settings_text(settings, key);
    int64_t number;

    return text && bytes_to_int64(bytes_of(text), &number) ? number : otherwise;
}
