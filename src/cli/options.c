#include "cli/options.h"

#include "cli/declared.h"
#include "source/recall.h"

#include <ctype.h>
#include <fnmatch.h>
#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

enum { FIRST_LONG = 256 };

constexpr size_t DEFAULT_MAX_SIZE = 64 * MIB;
constexpr size_t LARGEST_MAX_SIZE = 1024 * MIB;

static void blank_out(struct bytes text)
{
    if (text.size)
        memset((void *)text.data, 'x', text.size);
}

static bool parse_size(const char *text, size_t *size)
{
    static const char *const units[][3] = {
        {"", "B", ""}, {"K", "KB", "KiB"}, {"M", "MB", "MiB"}, {"G", "GB", "GiB"}};
    const size_t digits = strspn(text, "0123456789");
    int64_t number;

    if (!bytes_to_int64(bytes_at(text, digits), &number) || number == 0)
        return false;
    for (size_t power = 0; power < COUNT_OF(units); power++) {
        for (size_t i = 0; i < COUNT_OF(units[0]); i++) {
            if (strcasecmp(text + digits, units[power][i]) == 0) {
                *size = (size_t)number << (10 * power);
                return (size_t)number <= LARGEST_MAX_SIZE >> (10 * power);
            }
        }
    }
    return false;
}

static bool parse_format(const char *text, enum format *format)
{
    static const char *const names[] = {[FORMAT_NDJSON] = "ndjson",
                                        [FORMAT_CSV] = "csv",
                                        [FORMAT_TSV] = "tsv",
                                        [FORMAT_TABLE] = "table",
                                        [FORMAT_RAW] = "raw"};

    for (*format = 0; *format < COUNT_OF(names); ++*format)
        if (strcmp(text, names[*format]) == 0)
            return true;
    return false;
}

static int take_setting(struct options *options, char *text, struct error *error)
{
    static const char *const secret_words[] = {"password", "secret", "key.pem", "jaas"};
    struct bytes value = bytes_of(text);
    const struct bytes key = bytes_split(&value, '=');

    if (settings_add(&options->request.settings, text, error) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(secret_words); i++)
        if (memmem(key.data, key.size, secret_words[i], strlen(secret_words[i])))
            blank_out(value);
    return 0;
}

static int take_registry(struct options *options, char *text, struct error *error)
{
    if (!url_is_url(text) || options->registry)
        return error_set(error, STATUS_USAGE,
                         "--registry takes one URL, such as https://HOST:8081");

    const struct bytes password = url_find_password(text);
    if (!password.data) {
        options->registry = string_copy(text);
        return 0;
    }
    options->registry = string_format("%.*s%s", (int)((const char *)password.data - 1 - text), text,
                                      (const char *)bytes_end(password));
    options->registry_password = url_unescape(password);
    blank_out(password);
    return 0;
}

static int take_text(const struct declared_option *option, const char **field, const char *text,
                     struct error *error)
{
    if (*field)
        return error_set(error, STATUS_USAGE, "--%s can be given only once%s", option->name,
                         option->letter == 'w' ? "; join the conditions with 'and'" : "");
    if (!*text)
        return error_set(error, STATUS_USAGE, "--%s has an empty %s", option->name, option->value);
    *field = text;
    return 0;
}

static int expect(bool valid, const struct declared_option *option, const char *expected,
                  const char *text, struct error *error)
{
    if (valid)
        return 0;
    return error_set(error, STATUS_USAGE, "--%s takes %s, not '%s'", option->name, expected, text);
}

static int take(struct options *options, const struct declared_option *option, char *text,
                struct error *error)
{
    void *field = (char *)options + option->field;

    /* A forgotten value makes the option swallow the source, which may hold a password. */
    if (option->value && option->kind != OPTION_REGISTRY && option->kind != OPTION_SETTING &&
        url_is_url(text))
        return error_set(error, STATUS_USAGE, "--%s needs %s after it, not a URL", option->name,
                         option->value);
    switch (option->kind) {
    case OPTION_HEADING:
        break;
    case OPTION_FLAG:
        *(bool *)field = true;
        break;
    case OPTION_TEXT:
        return take_text(option, field, text, error);
    case OPTION_NUMBER:
        return expect(*text != '-' && bytes_to_int64(bytes_of(text), field), option,
                      "a whole number", text, error);
    case OPTION_DURATION:
        return expect(duration_parse(text, field) && *(int64_t *)field > 0, option,
                      "a time such as 500ms, 90s, 5m, 2h or 3d", text, error);
    case OPTION_SIZE:
        return expect(parse_size(text, field), option, "a size such as 512K or 64M, up to 1G", text,
                      error);
    case OPTION_BOUND:
        return expect(bound_parse(text, options->request.started, field), option,
                      "earliest, latest, an offset, a time such as 2027-01-31T12:00:00Z or an age "
                      "such as 2h",
                      text, error);
    case OPTION_FORMAT:
        return expect(parse_format(text, &options->recipe.format), option, option->help, text,
                      error);
    case OPTION_PARTITIONS:
        return expect(window_add_partitions(&options->request.window, text), option,
                      "a list such as 0,2,4-7", text, error);
    case OPTION_FIELDS:
        options->recipe.fields[options->recipe.field_count++] = text;
        break;
    case OPTION_SETTING:
        return take_setting(options, text, error);
    case OPTION_REGISTRY:
        return take_registry(options, text, error);
    }
    return 0;
}

static void describe_to_getopt(struct buffer *letters, struct option *names)
{
    buffer_add_byte(letters, ':');
    for (size_t i = 0; i < declared_option_count; i++) {
        const struct declared_option *option = &declared_options[i];

        if (option->letter)
            buffer_format(letters, "%c%s", option->letter, option->value ? ":" : "");
        if (option->name)
            *names++ =
                (struct option){option->name, option->value ? required_argument : no_argument,
                                nullptr, FIRST_LONG + (int)i};
    }
}

static const struct declared_option *find_option(int code)
{
    for (size_t i = 0; i < declared_option_count; i++)
        if (code && (declared_options[i].letter == code || code == FIRST_LONG + (int)i))
            return &declared_options[i];
    return nullptr;
}

/* What follows an = is left out: it may be a password given to an option that we lack. */
static int refuse(int code, const char *argument, struct error *error)
{
    const struct declared_option *option = find_option(optopt);

    if (code == ':')
        return error_set(error, STATUS_USAGE, "%s needs %s after it", argument, option->value);
    if (option)
        return error_set(error, STATUS_USAGE, "--%s takes no value", option->name);
    if (optopt)
        return error_set(error, STATUS_USAGE, "unknown option -%c; see --help",
                         isgraph((unsigned char)optopt) ? optopt : '?');
    return error_set(error, STATUS_USAGE, "unknown or ambiguous option %.*s; see --help",
                     (int)strcspn(argument, "="), argument);
}

static int take_options(struct options *options, int count, char **arguments, struct error *error)
{
    struct option *names = memory_new(declared_option_count + 1, sizeof *names);
    struct buffer letters = {};
    int result = 0;

    describe_to_getopt(&letters, names);
    for (int code; result == 0 && (code = getopt_long(count, arguments, buffer_string(&letters),
                                                      names, nullptr)) != -1;) {
        const struct declared_option *option = find_option(code);

        result = option ? take(options, option, optarg, error)
                        : refuse(code, arguments[optind - 1], error);
    }
    buffer_free(&letters);
    free(names);
    return result;
}

/* Such a name may hold a secret, so it must not get as far as "no such file". */
static int check_name(const char *name, struct error *error)
{
    static const char *const addresses[] = {"*://*", "*:*@*", "*:[0-9][0-9][0-9][0-9]",
                                            "*:[0-9][0-9][0-9][0-9][0-9]"};

    if (secret_text_is_connection_string(name))
        return error_set(error, STATUS_USAGE,
                         "a connection string is a secret: give it by --secret-file or "
                         "$BROKERCAT_SECRET, and name eventhubs://, iothub:// or azblob://");
    for (size_t i = 0; i < COUNT_OF(addresses) && !url_is_url(name); i++)
        if (fnmatch(addresses[i], name, 0) == 0 && access(name, F_OK) < 0)
            return error_set(error, STATUS_NO_SOURCE,
                             "a source is neither a file nor a URL; name a broker as in "
                             "stomp://USER@HOST:PORT,HOST:PORT/queue/NAME, and see --help");
    return 0;
}

static int take_sources(struct request *request, size_t count, char **names, struct error *error)
{
    static const char *const standard_input[] = {"-"};

    for (size_t i = 0; i < count; i++) {
        if (check_name(names[i], error) < 0)
            return -1;
        if (!url_is_url(names[i]))
            continue;
        if (count > 1)
            return error_set(error, STATUS_USAGE,
                             "a run reads one broker, or any number of files; if a value holds "
                             "spaces, quote it");
        url_parse(names[i], &request->url);
        blank_out(url_find_password(names[i]));
        return 0;
    }
    if (count == 0 && isatty(STDIN_FILENO))
        return error_set(error, STATUS_USAGE,
                         "name a file, a folder or a broker's URL; see --help");
    request->files = count ? (const char *const *)names : standard_input;
    request->file_count = MAX(count, 1);
    return 0;
}

int options_parse(struct options *options, int count, char **arguments, struct error *error)
{
    *options = (struct options){
        .request = {.tail = NO_TAIL,
                    .count = NO_COUNT,
                    .idle_ms = MS_NEVER,
                    .started = time_now(),
                    .max_size = DEFAULT_MAX_SIZE},
        .recipe = {.fields = memory_new((size_t)count, sizeof(char *)), .every_ms = MS_NEVER},
        .secret.variable = "BROKERCAT_SECRET",
        .registry_secret.variable = "BROKERCAT_REGISTRY_SECRET",
        .max_time_ms = MS_NEVER,
    };
    settings_init(&options->request.settings);
    recall_init(&options->request);
    if (take_options(options, count, arguments, error) < 0)
        return -1;
    if (options->help || options->version) {
        options->help_topic = arguments[optind];
        return 0;
    }
    if (options->output && strcmp(options->output, "-") == 0)
        options->output = nullptr;
    if (options->checkpoint)
        options->default_rejects = string_format("%s.rejects", options->checkpoint);
    return take_sources(&options->request, (size_t)(count - optind), arguments + optind, error);
}

void options_free(struct options *options)
{
    url_free(&options->request.url);
    settings_free(&options->request.settings);
    window_free(&options->request.window);
    recall_free(&options->request);
    free(options->recipe.fields);
    free(options->registry);
    free(options->default_rejects);
    string_wipe(options->registry_password);
}
