#include "decode/avro/confluent.h"

#include "decode/avro/scalar.h"
#include "net/http.h"
#include "net/url.h"

#include <jansson.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    ID_PREFIX_SIZE = 5,
    GUID_PREFIX_SIZE = 17,
    MOST_REFERENCES = 1000,
    MOST_REFUSALS = 10000,
    /* A replica may learn of a schema a moment after its first message is read. */
    REFUSAL_MS = 5000,
    FIRST_DELAY_MS = 50,
    LONGEST_DELAY_MS = 2000,
};

struct confluent {
    struct avro_catalog_options options;
    char *url; /* without the user and the last slash */
    char *user;

    pthread_mutex_t lock; /* over the rest; held through a fetch, so each is made once */
    struct http *http;
    struct table schemas;  /* prefix: struct avro_schema * */
    struct table refusals; /* prefix: struct refusal */
    bool stopped;          /* so that the next worker does not sit out the outage again */
    struct error stop;
};

struct refusal {
    int64_t until_ms;
    char cause[256];
};

/* One schema, and those that it refers to. */
struct fetch {
    struct confluent *confluent;
    int cancel_fd;
    bool by_guid;
    struct avro_schema *schema;
    struct table referred; /* names */
    struct error *error;
};

struct bytes confluent_prefix(struct bytes body)
{
    if (body.size >= ID_PREFIX_SIZE && body.data[0] == 0 && body.data[1] < 0x80)
        return bytes_at(body.data, ID_PREFIX_SIZE);
    if (body.size >= GUID_PREFIX_SIZE && body.data[0] == 1)
        return bytes_at(body.data, GUID_PREFIX_SIZE);
    return NO_BYTES;
}

static const char *secret_of(const struct confluent *confluent)
{
    return confluent->options.secret ? secret_text(confluent->options.secret) : nullptr;
}

static int take_url(struct confluent *confluent, struct error *error)
{
    struct url url;

    if (secret_of(confluent) && secret_is_connection_string(confluent->options.secret))
        return error_set(error, STATUS_USAGE, "an Azure connection string is not sent there");
    url_parse(confluent->options.registry, &url);
    confluent->url = string_format("%s://%s/%s", url.scheme, url.hosts, url.path);
    confluent->user = url.user ? string_copy(url.user) : nullptr;
    url_free(&url);
    for (size_t size = strlen(confluent->url); confluent->url[size - 1] == '/';)
        confluent->url[--size] = '\0';
    if (strpbrk(confluent->url, "?#"))
        return error_set(error, STATUS_USAGE, "the URL cannot have a query");
    return http_check_url(
        confluent->url, confluent->user || secret_of(confluent) ? HTTP_SECRET : HTTP_PUBLIC, error);
}

struct confluent *confluent_new(struct avro_catalog_options options, struct error *error)
{
    struct confluent *confluent = memory_new(1, sizeof *confluent);

    confluent->options = options;
    confluent->http = http_new(options.ca_file);
    confluent->schemas = TABLE_OF(struct avro_schema *);
    confluent->refusals = TABLE_OF(struct refusal);
    pthread_mutex_init(&confluent->lock, nullptr);
    if (take_url(confluent, error) == 0)
        return confluent;
    error_prefix(error, "--registry");
    confluent_free(confluent);
    return nullptr;
}

void confluent_free(struct confluent *confluent)
{
    if (!confluent)
        return;
    for (struct table_entry *entry = confluent->schemas.first; entry; entry = entry->next)
        avro_schema_free(*(struct avro_schema **)table_value(entry));
    table_free(&confluent->schemas);
    table_free(&confluent->refusals);
    pthread_mutex_destroy(&confluent->lock);
    http_free(confluent->http);
    free(confluent->url);
    free(confluent->user);
    free(confluent);
}

/* Only the registry's own word, a code of 404xx, makes a reject: a wrong URL also gives 404. But
 * that is all that registries older than GUIDs can say of one. */
static int judge(const struct fetch *fetch, const struct http_reply *reply, const json_t *document)
{
    const json_int_t code = json_integer_value(json_object_get(document, "error_code"));
    struct error *error = fetch->error;

    if (reply->status == 404 && (code / 100 == 404 || fetch->by_guid))
        return error_set(error, STATUS_BAD_DATA, "the registry does not have it");
    if (http_check_status(reply, error) == 0) {
        if (json_is_string(json_object_get(document, "schema")))
            return 0;
        error_set(error, STATUS_UNREACHABLE, "the reply holds no schema");
    }
    if (error->status == STATUS_DENIED)
        return error_advise(error, "check the user and the secret of --registry");
    error->status = STATUS_UNREACHABLE;
    return error->kind == ERROR_FATAL ? error_advise(error, "check the URL of --registry") : -1;
}

static json_t *get_once(const struct fetch *fetch, const char *url, struct deadline deadline)
{
    static const struct http_header accept = {
        "Accept", "application/vnd.schemaregistry.v1+json, application/json"};
    const struct confluent *confluent = fetch->confluent;
    const struct http_request request = {
        .url = url,
        .headers = &accept,
        .header_count = 1,
        .user = confluent->user,
        .password = secret_of(confluent),
        .bearer = confluent->user ? nullptr : secret_of(confluent),
        .trust = HTTP_PUBLIC, /* credentials raise it */
        .most = 2 * AVRO_MOST_SCHEMA,
    };
    struct http_reply *reply = http_fetch(confluent->http, &request, deadline, fetch->error);

    if (!reply)
        return nullptr;

    json_t *document = json_loads(buffer_string(&reply->body), 0, nullptr);
    if (judge(fetch, reply, document)) {
        json_decref(document);
        document = nullptr;
    }
    http_reply_free(reply);
    return document;
}

/* Tries again through an outage until --timeout, and once with a renewed secret. */
static json_t *get(const struct fetch *fetch, const char *url)
{
    const struct deadline deadline = {clock_after(fetch->confluent->options.timeout_ms),
                                      fetch->cancel_fd};
    struct secret *secret = fetch->confluent->options.secret;
    bool may_renew = secret && secret_can_renew(secret);
    int64_t delay_ms = FIRST_DELAY_MS;
    json_t *document;

    while (!(document = get_once(fetch, url, deadline))) {
        const struct deadline pause = {clock_after(delay_ms), fetch->cancel_fd};

        if (fetch->error->status == STATUS_DENIED && may_renew) {
            may_renew = false;
            if (secret_renew(secret, deadline, fetch->error))
                break;
        } else if (fetch->error->kind != ERROR_TRANSIENT ||
                   pause.at_ms + FIRST_DELAY_MS > deadline.at_ms || !deadline_sleep(pause)) {
            break;
        }
        delay_ms = MIN(2 * delay_ms, LONGEST_DELAY_MS);
    }
    return document;
}

static int add_from(struct fetch *fetch, const char *url);

static int add_reference(struct fetch *fetch, const json_t *reference)
{
    const char *name = json_string_value(json_object_get(reference, "name"));
    const char *subject = json_string_value(json_object_get(reference, "subject"));
    const json_t *version = json_object_get(reference, "version");
    struct buffer url = {};
    bool fresh;

    if (!name || !subject || !json_is_integer(version))
        return error_set(fetch->error, STATUS_BAD_DATA, "it has a malformed reference");
    table_put(&fetch->referred, bytes_of(name), &fresh);
    if (!fresh)
        return 0;
    if (fetch->referred.count > MOST_REFERENCES)
        return error_set(fetch->error, STATUS_BAD_DATA, "it has more than 1000 references");

    buffer_format(&url, "%s/subjects/", fetch->confluent->url);
    http_escape(&url, bytes_of(subject), "");
    /* Old messages may rest on versions that have since been soft-deleted. */
    buffer_format(&url, "/versions/%" JSON_INTEGER_FORMAT "?deleted=true",
                  json_integer_value(version));
    const int result = add_from(fetch, buffer_string(&url));
    buffer_free(&url);
    return result ? error_prefix(fetch->error, "reference '%s'", subject) : 0;
}

static int add_document(struct fetch *fetch, const json_t *document)
{
    const char *type = json_string_value(json_object_get(document, "schemaType"));
    const char *text = json_string_value(json_object_get(document, "schema"));
    const json_t *references = json_object_get(document, "references");

    if (type && strcmp(type, "AVRO") != 0)
        return error_set(fetch->error, STATUS_BAD_DATA, "it is a %s schema, not Avro", type);
    for (size_t i = 0; i < json_array_size(references); i++)
        if (add_reference(fetch, json_array_get(references, i)))
            return -1;
    return avro_schema_add(fetch->schema, bytes_of(text), fetch->error);
}

static int add_from(struct fetch *fetch, const char *url)
{
    json_t *document = get(fetch, url);
    const int result = document ? add_document(fetch, document) : -1;

    json_decref(document);
    return result;
}

static void spell_id(struct buffer *out, struct bytes prefix)
{
    int64_t number = 0;

    if (prefix.size == GUID_PREFIX_SIZE) {
        avro_spell_uuid(out, bytes_after(prefix, 1));
        return;
    }
    for (size_t i = 1; i < prefix.size; i++)
        number = number << 8 | prefix.data[i];
    buffer_add_int64(out, number);
}

static struct avro_schema *fetch_schema(struct confluent *confluent, struct bytes prefix,
                                        int cancel_fd, struct error *error)
{
    struct fetch fetch = {.confluent = confluent,
                          .cancel_fd = cancel_fd,
                          .by_guid = prefix.size == GUID_PREFIX_SIZE,
                          .schema = avro_schema_new(),
                          .referred = TABLE_OF(bool),
                          .error = error};
    struct buffer url = {};

    buffer_format(&url, "%s/schemas/%s/", confluent->url, fetch.by_guid ? "guids" : "ids");
    const size_t id_at = url.size;
    spell_id(&url, prefix);
    if (add_from(&fetch, buffer_string(&url))) {
        error_prefix(error,
                     error->status == STATUS_BAD_DATA ? "schema %s"
                                                      : "cannot get schema %s from the registry",
                     buffer_string(&url) + id_at);
        avro_schema_free(fetch.schema);
        fetch.schema = nullptr;
    }
    table_free(&fetch.referred);
    buffer_free(&url);
    return fetch.schema;
}

static void remember_failure(struct confluent *confluent, struct bytes prefix,
                             const struct error *error)
{
    if (error->status != STATUS_BAD_DATA) {
        confluent->stopped = true;
        confluent->stop = *error;
        return;
    }
    if (confluent->refusals.count == MOST_REFUSALS)
        table_free(&confluent->refusals);

    struct refusal *refusal = table_put(&confluent->refusals, prefix, nullptr);
    *refusal = (struct refusal){.until_ms = clock_after(REFUSAL_MS)};
    memcpy(refusal->cause, error->text, strnlen(error->text, sizeof refusal->cause - 1));
}

static const struct avro_schema *find_locked(struct confluent *confluent, struct bytes prefix,
                                             int cancel_fd, struct error *error)
{
    struct avro_schema *const *known = table_find(&confluent->schemas, prefix);
    const struct refusal *refusal = table_find(&confluent->refusals, prefix);
    struct avro_schema *schema = nullptr;

    if (known)
        return *known;
    if (refusal && clock_ms() < refusal->until_ms)
        error_set(error, STATUS_BAD_DATA, "%s", refusal->cause);
    else if (confluent->stopped)
        *error = confluent->stop;
    else if ((schema = fetch_schema(confluent, prefix, cancel_fd, error)))
        *(struct avro_schema **)table_put(&confluent->schemas, prefix, nullptr) = schema;
    else
        remember_failure(confluent, prefix, error);
    return schema;
}

const struct avro_schema *confluent_find(struct confluent *confluent, struct bytes prefix,
                                         int cancel_fd, struct error *error)
{
    pthread_mutex_lock(&confluent->lock);
    const struct avro_schema *schema = find_locked(confluent, prefix, cancel_fd, error);
    pthread_mutex_unlock(&confluent->lock);
    return schema;
}
