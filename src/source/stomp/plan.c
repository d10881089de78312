#include "source/stomp/plan.h"

#include "source/stomp/frame.h"
#include "source/tls_settings.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    PLAIN_PORT = 61613,
    TLS_PORT = 61614,
    HEARTBEAT_MS = 5000,
};

const struct setting stomp_settings[] = {
    {"ack", "cumulative|individual", "how to acknowledge (cumulative where that is safe)"},
    {"prefetch", "N", "how many messages the broker may send ahead"},
    {"selector", "EXPR", "have the broker pick the messages (ActiveMQ, Artemis)"},
    {"durable", "NAME", "subscribe to a topic durably; needs --consume"},
    {"client-id", "ID", "who owns that subscription (its NAME)"},
    {"id-header", "NAME", "the header that identifies a message, for exactly once"},
    {"peek", "hold", "look at a queue that cannot be browsed, by holding its messages"},
    {"convert", "json", "have ActiveMQ turn JMS maps and objects into JSON"},
    {"empty", "stop|consume", "at a message that may be an unconverted map or object (stop)"},
    {"missing", "fail|create", "if the queue does not exist (fail; under -F, create)"},
    {"vhost", "NAME", "RabbitMQ's virtual host (/)"},
    {"heartbeat", "MS", "the interval of heartbeats, or 0 for none (5000)"},
    TLS_SETTINGS,
    {},
};

static int add_name(struct stomp_plan *plan, struct bytes typed, struct error *error)
{
    char *name = url_unescape(typed);

    plan->names = memory_resize(plan->names, plan->name_count + 1, sizeof *plan->names);
    plan->names[plan->name_count++] = name;
    if (!*name)
        return error_set(error, STATUS_USAGE, "a queue or topic name in the URL is empty");
    if (memchr(typed.data, '?', typed.size))
        return error_set(error, STATUS_USAGE,
                         "the URL takes no ?options; give them as -X KEY=VALUE (see --help stomp)");
    for (size_t i = 0; i + 1 < plan->name_count; i++)
        if (strcmp(plan->names[i], name) == 0)
            return error_set(error, STATUS_USAGE, "the URL names '%s' twice", name);
    return 0;
}

static int read_path(struct stomp_plan *plan, const char *path, struct error *error)
{
    struct bytes rest = bytes_of(path);
    const struct bytes kind = bytes_split(&rest, '/');

    plan->topic = bytes_equal(kind, BYTES("topic"));
    if (!rest.data || (!plan->topic && !bytes_equal(kind, BYTES("queue"))))
        return error_set(error, STATUS_USAGE, "the URL must end in /queue/NAME or /topic/NAME");
    while (rest.data) {
        const struct bytes typed = bytes_split(&rest, ',');

        if (bytes_start_with(typed, BYTES("/")) && plan->name_count)
            return error_set(error, STATUS_USAGE, "name several queues as /queue/A,B");
        if (add_name(plan, typed, error) < 0)
            return -1;
    }
    return 0;
}

static void read_settings(struct stomp_plan *plan, const struct settings *settings)
{
    const char *id_header = settings_text(settings, "id-header");
    const char *client_id = settings_text(settings, "client-id");

    plan->files = tls_settings_read(settings);
    plan->selector = settings_text(settings, "selector");
    plan->durable = settings_text(settings, "durable");
    plan->client_id = client_id ? client_id : plan->durable;
    plan->vhost = settings_text(settings, "vhost");
    plan->heartbeat_ms = settings_number(settings, "heartbeat", HEARTBEAT_MS);
    plan->prefetch = settings_number(settings, "prefetch", 0);
    plan->hold = settings_is(settings, "peek", "hold");
    plan->convert = settings_is(settings, "convert", "json");
    plan->consume_empty = settings_is(settings, "empty", "consume");
    plan->may_create = settings_is(settings, "missing", "create") ||
                       (plan->request->follow && !settings_is(settings, "missing", "fail"));
    if (id_header) {
        struct buffer escaped = {};

        frame_escape(&escaped, bytes_of(id_header));
        plan->id_header = string_copy(buffer_string(&escaped));
        buffer_free(&escaped);
    }
}

static bool is_past(struct bound bound, int64_t now)
{
    return bound.kind == BOUND_EARLIEST || (bound.kind == BOUND_TIME && bound.value < now);
}

static const char *judge_reading(const struct stomp_plan *plan)
{
    const struct request *request = plan->request;
    const struct settings *settings = &request->settings;

    if (plan->durable && (!plan->topic || plan->name_count > 1))
        return "-X durable is for one /topic/NAME; a queue keeps its messages anyway";
    if (plan->durable && !request->consume && !request->status)
        return "-X durable needs --consume: the broker would keep every message for ever";
    if (plan->hold && (request->consume || plan->topic))
        return "-X peek=hold is for a look at a queue, without --consume";
    if (!request->consume && (settings_text(settings, "ack") || settings_text(settings, "empty")))
        return "-X ack and -X empty need --consume: a look acknowledges nothing";
    if (settings_text(settings, "prefetch") && !request->consume && !plan->hold)
        return "-X prefetch needs --consume or -X peek=hold; -n limits a look";
    if (settings_text(settings, "prefetch") && (!plan->prefetch || plan->prefetch > MOST_PREFETCH))
        return "-X prefetch must be from 1 to 65535";
    if (plan->topic && settings_text(settings, "missing"))
        return "-X missing is for queues: a topic need not exist";
    if (plan->topic && is_past(request->window.from, request->started))
        return "--from cannot go back: a topic keeps nothing from before we subscribe";
    return nullptr;
}

static const char *judge_connecting(const struct stomp_plan *plan)
{
    if (!plan->tls && (plan->files.ca || plan->files.cert || plan->files.key))
        return "-X ca-file, cert-file and key-file need TLS; use stomp+ssl://";
    if (!plan->request->url.user && secret_text(plan->request->secret))
        return "there is a password but no user; use stomp://USER@HOST, or unset BROKERCAT_SECRET";
    return nullptr;
}

int plan_make(struct stomp_plan *plan, const struct request *request, struct error *error)
{
    *plan = (struct stomp_plan){
        .request = request,
        .tls = !bytes_equal_nocase(bytes_of(request->url.scheme), BYTES("stomp")),
    };
    read_settings(plan, &request->settings);
    if (hosts_parse(request->url.hosts, plan->tls ? TLS_PORT : PLAIN_PORT, &plan->hosts, error) < 0)
        return -1;
    if (read_path(plan, request->url.path, error) < 0)
        return -1;
    plan->fleeting = plan->topic && !plan->durable;

    const char *refusal = judge_reading(plan);
    if (refusal || (refusal = judge_connecting(plan)))
        return error_set(error, STATUS_USAGE, "%s", refusal);
    return tls_check_files(&plan->files, error);
}

static void free_strings(char **strings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(strings[i]);
    free(strings);
}

void plan_free(struct stomp_plan *plan)
{
    hosts_free(&plan->hosts);
    free_strings(plan->names, plan->name_count);
    free(plan->id_header);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Frees the strings. */
static void add_sorted(struct buffer *out, char **strings, size_t count)
{
    qsort(strings, count, sizeof *strings, compare_strings);
    for (size_t i = 0; i < count; i++)
        buffer_format(out, "%s%s", i ? "," : "", strings[i]);
    free_strings(strings, count);
}

char *plan_identity(const struct stomp_plan *plan)
{
    char **hosts = memory_new(plan->hosts.count, sizeof *hosts);
    char **names = memory_new(plan->name_count, sizeof *names);
    struct buffer text = {};

    for (size_t i = 0; i < plan->hosts.count; i++) {
        hosts[i] = string_format("%s:%u", plan->hosts.items[i].name, plan->hosts.items[i].port);
        for (char *letter = hosts[i]; *letter; letter++)
            *letter = (char)tolower((unsigned char)*letter);
    }
    for (size_t i = 0; i < plan->name_count; i++)
        names[i] = string_copy(plan->names[i]);

    buffer_add_string(&text, "stomp://");
    add_sorted(&text, hosts, plan->hosts.count);
    buffer_add_string(&text, plan->topic ? "/topic/" : "/queue/");
    add_sorted(&text, names, plan->name_count);
    if (plan->vhost && strcmp(plan->vhost, "/") != 0)
        buffer_format(&text, " vhost=%s", plan->vhost);
    if (plan->durable)
        buffer_format(&text, " durable=%s client-id=%s", plan->durable, plan->client_id);
    /* With another selector, ActiveMQ starts the subscription anew and discards what it kept. */
    if (plan->durable && plan->selector)
        buffer_format(&text, " selector=%s", plan->selector);

    char *identity = bytes_to_string(buffer_view(&text));
    buffer_free(&text);
    return identity;
}

bool plan_is_wildcard(const char *name)
{
    return strpbrk(name, "*>#") != nullptr;
}
