#include "cli/help.h"

#include "cli/declared.h"
#include "source/registry.h"

#include <stdlib.h>

enum { HELP_COLUMN = 27 };

/* Ends the line that began at `start` with the help, in its column. */
static void add_help(struct buffer *out, size_t start, const char *help)
{
    const int used = (int)(out->size - start);

    if (used + 2 > HELP_COLUMN)
        buffer_format(out, "\n%*s%s\n", HELP_COLUMN, "", help);
    else
        buffer_format(out, "%*s%s\n", HELP_COLUMN - used, "", help);
}

static void add_option(struct buffer *out, const struct declared_option *option)
{
    const size_t start = out->size;

    if (option->kind == OPTION_HEADING) {
        buffer_format(out, "\n%s:\n", option->help);
        return;
    }
    if (option->letter)
        buffer_format(out, "  -%c%s", option->letter, option->name ? ", " : "");
    else
        buffer_add_string(out, "      ");
    if (option->name)
        buffer_format(out, "--%s", option->name);
    if (option->value)
        buffer_format(out, " %s", option->value);
    add_help(out, start, option->help);
}

static void add_source(struct buffer *out, const struct source_type *type)
{
    if (type->missing)
        buffer_format(out, "  %s://\n      not in this build; it needs %s\n", type->scheme,
                      type->missing);
    else
        buffer_format(out, "  %s\n      %s\n", type->usage, type->summary);
}

static void write_general(struct buffer *out)
{
    buffer_add_string(out, "Usage: brokercat [OPTION]... SOURCE...\n"
                           "Read a broker or files, unwrap the bodies, and write a record a line.\n"
                           "Without --consume it only looks: nothing on the broker changes.\n"
                           "\nSources:\n");
    for (const struct source_type *const *type = source_types; *type; type++)
        add_source(out, *type);
    for (size_t i = 0; i < declared_option_count; i++)
        add_option(out, &declared_options[i]);
    buffer_add_string(out, "\nExamples:\n"
                           "  brokercat capture/ -f sensor_id,sensor_temp,@time\n"
                           "  brokercat stomp://app@mq1/queue/ActiveMQ.DLQ -n 5 -m\n"
                           "  brokercat kafka://k1/rides -c rides.ckpt -o rides.ndjson\n"
                           "\nThe secret may also come from $BROKERCAT_SECRET. "
                           "The manual is: man brokercat\n");
}

static void write_source(struct buffer *out, const struct source_type *type)
{
    buffer_format(out, "Usage: brokercat [OPTION]... %s\n%s\n\n", type->usage, type->summary);
    if (!type->settings || !type->settings->key)
        buffer_add_string(out, "It has no -X options.\n");
    for (const struct setting *setting = type->settings; setting && setting->key; setting++) {
        const size_t start = out->size;

        buffer_format(out, "  -X %s=%s", setting->key, setting->value);
        add_help(out, start, setting->help);
    }
}

int help_write(const char *topic, struct buffer *out, struct error *error)
{
    if (!topic) {
        write_general(out);
        return 0;
    }

    char *scheme = bytes_to_string(bytes_at(topic, strcspn(topic, ":")));
    const struct source_type *type =
        registry_find(strcmp(scheme, "file") ? scheme : nullptr, error);
    free(scheme);
    if (!type)
        return -1;
    write_source(out, type);
    return 0;
}
