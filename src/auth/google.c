#include "auth/google.h"

#include "auth/google_file.h"
#include "base/io.h"
#include "net/http.h"

#include <stdlib.h>
#include <unistd.h>

constexpr size_t LARGEST_FILE = 64 * KIB;

/* One of `secret`, `metadata_account` and `file` is in use. */
struct google_auth {
    struct secret *secret;
    char *metadata_account; /* its URL */
    struct google_file file;

    struct token token;
    const char *quota_project;
    char *metadata_email;
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : nullptr;
}

/* nullptr if there is none. */
static char *find_default_file(void)
{
    static const char name[] = "application_default_credentials.json";
    const char *named = variable("GOOGLE_APPLICATION_CREDENTIALS");
    const char *folder = variable("CLOUDSDK_CONFIG");
    const char *home = variable("HOME");

    if (named)
        return string_copy(named);
    if (!folder && !home)
        return nullptr;

    char *path = folder ? string_format("%s/%s", folder, name)
                        : string_format("%s/.config/gcloud/%s", home, name);
    if (access(path, F_OK) == 0)
        return path;
    free(path);
    return nullptr;
}

static int read_file(const char *path, struct google_file *file, struct error *error)
{
    struct buffer text = {};

    /* A key that was put in the variable itself must not be quoted as a file name. */
    if (strchr(path, '{') || strlen(path) > 1000)
        return error_set(error, STATUS_DENIED,
                         "GOOGLE_APPLICATION_CREDENTIALS must name a file; to give the key "
                         "itself, put its JSON in BROKERCAT_SECRET");

    int result = io_read_file(path, LARGEST_FILE, STATUS_DENIED, &text, error);
    if (result == 0 && google_file_parse(buffer_view(&text), file, error) < 0)
        result = error_prefix(error, "%s", path);
    buffer_wipe(&text);
    return result;
}

static int read_default_file(struct google_file *file, struct error *error)
{
    char *path = find_default_file();

    if (!path)
        return error_set(error, STATUS_DENIED,
                         "no Google credentials; set GOOGLE_APPLICATION_CREDENTIALS, run 'gcloud "
                         "auth application-default login', give an access token as the secret, or "
                         "on Google Cloud add -X auth=metadata");

    const int result = read_file(path, file, error);
    free(path);
    return result;
}

static int choose(struct google_auth *auth, struct secret *secret, bool use_metadata,
                  struct error *error)
{
    const char *text = secret_text(secret);
    const char *host = variable("GCE_METADATA_HOST");

    if (use_metadata && text)
        return error_set(error, STATUS_USAGE,
                         "-X auth=metadata and a secret are two kinds of credentials; give one");
    if (use_metadata)
        auth->metadata_account =
            string_format("http://%s/computeMetadata/v1/instance/service-accounts/default",
                          host ? host : "metadata.google.internal");
    else if (!text)
        return read_default_file(&auth->file, error);
    else if (!strchr(text, '{'))
        auth->secret = secret;
    else if (google_file_parse(bytes_of(text), &auth->file, error) < 0)
        return error_prefix(error, "the secret");
    return 0;
}

struct google_auth *google_auth_new(struct secret *secret, bool use_metadata, struct error *error)
{
    struct google_auth *auth = memory_new(1, sizeof *auth);
    const char *quota_project = variable("GOOGLE_CLOUD_QUOTA_PROJECT");

    if (choose(auth, secret, use_metadata, error) < 0) {
        google_auth_free(auth);
        return nullptr;
    }
    auth->quota_project = quota_project ? quota_project : auth->file.quota_project;
    return auth;
}

void google_auth_free(struct google_auth *auth)
{
    if (!auth)
        return;
    google_file_free(&auth->file);
    token_free(&auth->token);
    free(auth->metadata_account);
    free(auth->metadata_email);
    free(auth);
}

static int fetch_from_metadata(const struct google_auth *auth, struct token *token,
                               struct deadline deadline, struct error *error)
{
    static const struct token_field none[] = {{}};
    char *url = string_format("%s/token", auth->metadata_account);
    const struct token_endpoint endpoint = {url, none, "Metadata-Flavor: Google"};
    const int result = token_from_endpoint(token, &endpoint, deadline, error);

    free(url);
    return result;
}

static int fetch_token(void *context, struct token *token, struct deadline deadline,
                       struct error *error)
{
    const struct google_auth *auth = context;

    if (auth->secret)
        return token_from_secret(token, auth->secret, deadline, error);
    if (auth->metadata_account)
        return fetch_from_metadata(auth, token, deadline, error);
    return google_file_exchange(&auth->file, token, deadline, error);
}

const char *google_auth_token(struct google_auth *auth, struct deadline deadline,
                              struct error *error)
{
    if (token_refresh(&auth->token, fetch_token, auth, deadline, error) < 0)
        return nullptr;
    return auth->token.text;
}

bool google_auth_refused(struct google_auth *auth)
{
    token_refuse(&auth->token);
    return !auth->secret || secret_can_renew(auth->secret);
}

void google_auth_conceal(const struct google_auth *auth, struct error *error)
{
    if (auth)
        token_conceal(bytes_of(auth->token.text), error);
}

int64_t google_auth_expiry(const struct google_auth *auth)
{
    return auth->token.expires;
}

const char *google_auth_quota_project(const struct google_auth *auth)
{
    return auth->quota_project;
}

static int fetch_email(struct google_auth *auth, struct deadline deadline, struct error *error)
{
    static const struct http_header flavor = {"Metadata-Flavor", "Google"};
    char *url = string_format("%s/email", auth->metadata_account);
    const struct http_request request = {
        .url = url, .headers = &flavor, .header_count = 1, .trust = HTTP_METADATA};
    struct http *http = http_new(nullptr);
    struct http_reply *reply = http_fetch(http, &request, deadline, error);
    const int result = reply ? http_check_status(reply, error) : -1;

    if (result == 0)
        auth->metadata_email = bytes_to_string(bytes_trim(buffer_view(&reply->body)));
    http_reply_free(reply);
    http_free(http);
    free(url);
    return result < 0 ? error_prefix(error, "cannot learn this machine's service account") : 0;
}

int google_auth_email(struct google_auth *auth, const char **email, struct deadline deadline,
                      struct error *error)
{
    if (auth->metadata_account && !auth->metadata_email && fetch_email(auth, deadline, error) < 0)
        return -1;
    *email = auth->metadata_account ? auth->metadata_email : auth->file.email;
    return 0;
}
