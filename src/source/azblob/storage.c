#include "source/azblob/storage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#define API_VERSION "2021-08-06"

enum { LONGEST_LISTING = 32 * MIB, LONGEST_ERROR = 64 * KIB };

struct parameter {
    const char *name;
    const char *value; /* nullptr leaves it out */
};

/* One GET. */
struct call {
    const char *blob;                   /* nullptr for the container */
    const struct parameter *parameters; /* in the order of their names, as the signature wants */
    size_t parameter_count;
    const char *range, *etag; /* or nullptr */
    size_t most;
};

int storage_open(struct storage *storage, const struct request *request, struct error *error)
{
    const struct azure_options options = {
        .service = AZURE_STORAGE,
        .secret = request->secret,
        .metadata = settings_is(&request->settings, "auth", "metadata"),
    };
    struct error credentials;

    *storage = (struct storage){.http = http_new(settings_text(&request->settings, "ca-file"))};

    /* A mistyped URL is worth hearing of before missing credentials. */
    const bool has_credentials = azure_open(&storage->azure, options, &credentials) == 0;
    if ((has_credentials || credentials.status == STATUS_DENIED) &&
        blob_address_parse(&storage->address, request, &storage->azure.string, error) < 0)
        return -1;
    if (has_credentials)
        return 0;
    *error = credentials;
    return -1;
}

void storage_close(struct storage *storage)
{
    http_free(storage->http);
    blob_address_free(&storage->address);
    azure_close(&storage->azure);
}

/* The blank lines are the standard headers that we never send. */
static void sign(const struct storage *storage, const struct call *call, const char *path,
                 const char *date, struct buffer *authorization)
{
    struct buffer text = {};

    buffer_format(&text, "GET\n\n\n\n\n\n\n\n%s\n\n\n\nx-ms-date:%s\n",
                  call->etag ? call->etag : "", date);
    if (call->range)
        buffer_format(&text, "x-ms-range:%s\n", call->range);
    buffer_format(&text, "x-ms-version:" API_VERSION "\n/%s%s", storage->address.account, path);
    for (size_t i = 0; i < call->parameter_count; i++)
        if (call->parameters[i].value)
            buffer_format(&text, "\n%s:%s", call->parameters[i].name, call->parameters[i].value);
    buffer_format(authorization, "SharedKey %s:", storage->address.account);
    azure_sign(&storage->azure, buffer_view(&text), authorization);
    buffer_free(&text);
}

static void add_query(const struct storage *storage, const struct call *call, struct buffer *url)
{
    buffer_add_byte(url, '?');
    if (storage->azure.method == AZURE_SAS)
        buffer_add_string(url, storage->azure.token.text);
    for (size_t i = 0; i < call->parameter_count; i++)
        if (call->parameters[i].value)
            http_add_parameter(url, call->parameters[i].name, call->parameters[i].value);
    url->size -= url->data[url->size - 1] == '?';
}

static struct http_reply *start(struct storage *storage, const struct call *call,
                                struct error *error)
{
    struct azure *azure = &storage->azure;
    struct buffer url = {}, authorization = {};
    char date[sizeof "Sat, 02 Jan 2027 03:04:05 GMT"];

    if (azure->method != AZURE_KEY &&
        azure_token(azure, nullptr, retry_deadline(&storage->retry), error) < 0)
        return nullptr;
    strftime(date, sizeof date, "%a, %d %b %Y %H:%M:%S GMT",
             gmtime_r(&(time_t){time(nullptr)}, &(struct tm){}));
    buffer_format(&url, "%s%s%s", storage->address.origin, storage->address.path,
                  call->blob ? "/" : "");
    http_escape(&url, bytes_of(call->blob), "/");
    if (azure->method == AZURE_KEY)
        sign(storage, call, buffer_string(&url) + strlen(storage->address.origin), date,
             &authorization);
    add_query(storage, call, &url);

    const struct http_header headers[] = {
        {"x-ms-date", date},
        {"x-ms-range", call->range},
        {"x-ms-version", API_VERSION},
        {"If-Match", call->etag},
        {"Authorization", authorization.size ? buffer_string(&authorization) : nullptr},
    };
    const struct http_request request = {
        .url = buffer_string(&url),
        .headers = headers,
        .header_count = COUNT_OF(headers),
        .bearer = azure->method == AZURE_ENTRA ? azure->token.text : nullptr,
        .most = call->most,
    };
    struct http_reply *reply = http_start(storage->http, &request, error);
    buffer_wipe(&url);
    buffer_wipe(&authorization);
    return reply;
}

struct http_reply *storage_start_range(struct storage *storage, const struct blob *blob, int64_t at,
                                       size_t size, struct error *error)
{
    char *range = string_format("bytes=%" PRId64 "-%" PRId64, at, at + (int64_t)size - 1);
    const struct call call = {.blob = blob->name,
                              .range = range,
                              .etag = blob->appends ? nullptr : blob->etag,
                              .most = MAX(size, LONGEST_ERROR)};
    struct http_reply *reply = start(storage, &call, error);

    if (reply)
        buffer_reserve(&reply->body, size);
    free(range);
    return reply;
}

static const char *advice_for(enum azure_method method)
{
    if (method == AZURE_KEY)
        return "check the account key, and this machine's clock";
    if (method == AZURE_SAS)
        return "the SAS must be current, and allow read and list (sp=rl) on the container";
    return "the identity needs the role Storage Blob Data Reader";
}

bool storage_answered(const struct http_reply *reply, const char *code)
{
    return bytes_equal(bytes_of(http_reply_header(reply, "x-ms-error-code")), bytes_of(code));
}

static int explain(const struct storage *storage, const struct http_reply *reply,
                   struct error *error)
{
    xml_quote_error(buffer_view(&reply->body), error);
    azure_conceal(&storage->azure, error);
    /* This refusal may come as a 400. */
    if (storage_answered(reply, "InvalidAuthenticationInfo"))
        error->status = STATUS_DENIED;
    if (error->status == STATUS_DENIED)
        error_advise(error, "%s", advice_for(storage->azure.method));
    return -1;
}

int storage_await(struct storage *storage, struct http_reply *reply, struct error *error)
{
    struct deadline deadline = retry_deadline(&storage->retry);

    for (size_t had = reply->body.size; http_read_all(reply, deadline, error) < 0;
         had = reply->body.size) {
        if (error->kind != ERROR_TRANSIENT || reply->body.size == had)
            return -1;
        deadline.at_ms = clock_after(storage->retry.request->timeout_ms);
    }
    if (http_check_status(reply, error) < 0)
        return explain(storage, reply, error);
    retry_connected(&storage->retry);
    storage->renewed = false;
    return 0;
}

int storage_recover(struct storage *storage, struct error *error)
{
    if (error->status != STATUS_DENIED)
        return retry_after(&storage->retry, error);
    if (storage->renewed || !azure_refused(&storage->azure, retry_deadline(&storage->retry)))
        return -1;
    storage->renewed = true;
    return 0;
}

static int fetch_page(struct storage *storage, const struct call *call, struct page *page,
                      struct error *error)
{
    struct http_reply *reply = start(storage, call, error);
    int result = reply ? storage_await(storage, reply, error) : -1;

    if (result == 0)
        result = xml_read_page(buffer_view(&reply->body), page, error);
    http_reply_free(reply);
    return result;
}

int storage_list(struct storage *storage, const char *prefix, const char *marker, int most,
                 struct page *page, struct error *error)
{
    /* The marker usually lies in the page that is about to be replaced. */
    char *kept_marker = marker ? string_copy(marker) : nullptr;
    char *count = string_format("%d", most);
    const struct parameter parameters[] = {
        {"comp", "list"},         {"marker", kept_marker},
        {"maxresults", count},    {"prefix", *prefix ? prefix : nullptr},
        {"restype", "container"},
    };
    const struct call call = {
        .parameters = parameters, .parameter_count = COUNT_OF(parameters), .most = LONGEST_LISTING};
    int result;

    while ((result = fetch_page(storage, &call, page, error)) < 0 &&
           storage_recover(storage, error) == 0)
        continue;
    if (result == 0 && marker && page->marker && strcmp(kept_marker, page->marker) == 0)
        result = error_set(error, STATUS_FAILED, "the service gives the same page again");
    if (result < 0 && error->kind != ERROR_CANCELLED)
        error_prefix(error, "cannot list the container %s", storage->address.container);
    free(kept_marker);
    free(count);
    return result;
}
