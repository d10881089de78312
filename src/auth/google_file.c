#include "auth/google_file.h"

#include "base/base64.h"
#include "deferred/openssl.h"
#include "net/http.h"
#include "json/writer.h"

#include <inttypes.h>

#define TOKEN_URI "https://oauth2.googleapis.com/token"
#define SCOPE "https://www.googleapis.com/auth/cloud-platform"
#define USE_GCLOUD "use --secret-cmd 'gcloud auth application-default print-access-token'"

enum { ASSERTION_LIFE_SECONDS = 3600 };

static const char *member(const struct google_file *file, const char *name)
{
    const char *text = json_string_value(json_object_get(file->json, name));

    return text && *text ? text : nullptr;
}

static int need(const struct google_file *file, const char *name, const char **text,
                struct error *error)
{
    *text = member(file, name);
    return *text ? 0 : error_set(error, STATUS_DENIED, "the credentials have no \"%s\"", name);
}

static int parse_service_account(struct google_file *file, struct error *error)
{
    const char *pem;

    if (need(file, "client_email", &file->email, error) < 0 ||
        need(file, "private_key", &pem, error) < 0)
        return -1;
    file->key_id = member(file, "private_key_id");

    /* Given a passphrase, even an empty one, OpenSSL does not ask the terminal for it. */
    BIO *text = BIO_new_mem_buf(pem, -1);
    file->key = PEM_read_bio_PrivateKey(text, nullptr, nullptr, (void *)"");
    BIO_free(text);
    ERR_clear_error();
    if (!file->key || !EVP_PKEY_is_a(file->key, "RSA"))
        return error_set(error, STATUS_DENIED,
                         "\"private_key\" is not an RSA key in PEM form; use the key file as "
                         "Google gave it");
    return 0;
}

static int parse_user(struct google_file *file, struct error *error)
{
    if (need(file, "client_id", &file->client_id, error) < 0 ||
        need(file, "client_secret", &file->client_secret, error) < 0)
        return -1;
    file->email = member(file, "account");
    return need(file, "refresh_token", &file->refresh_token, error);
}

int google_file_parse(struct bytes text, struct google_file *file, struct error *error)
{
    const struct bytes order_mark = BYTES("\xEF\xBB\xBF");
    json_error_t fault; /* its text quotes the input */
    const char *type;

    if (bytes_start_with(text, order_mark))
        text = bytes_after(text, order_mark.size);
    *file = (struct google_file){.json = json_loadb((const char *)text.data, text.size, 0, &fault)};
    if (!file->json)
        return error_set(error, STATUS_DENIED,
                         "the credentials are not JSON in UTF-8 (line %d); use the file as Google "
                         "gave it",
                         MAX(fault.line, 1));
    if (need(file, "type", &type, error) < 0)
        return error_advise(error, "a service account's key or gcloud's "
                                   "application_default_credentials.json is needed");

    file->quota_project = member(file, "quota_project_id");
    file->token_uri = member(file, "token_uri");
    if (!file->token_uri)
        file->token_uri = TOKEN_URI;
    if (http_check_url(file->token_uri, HTTP_SECRET, error) < 0)
        return error_prefix(error, "\"token_uri\"");
    if (strcmp(type, "service_account") == 0)
        return parse_service_account(file, error);
    if (strcmp(type, "authorized_user") == 0)
        return parse_user(file, error);
    return error_set(error, STATUS_DENIED,
                     "credentials of the type \"%.40s\" are not supported; " USE_GCLOUD, type);
}

void google_file_free(struct google_file *file)
{
    EVP_PKEY_free(file->key);
    json_decref(file->json);
    *file = (struct google_file){};
}

static void add_header_and_claims(const struct google_file *file, struct buffer *jwt)
{
    const int64_t now = time_now() / NS_PER_SECOND;
    struct buffer part = {};

    buffer_add_string(&part, "{\"alg\":\"RS256\",\"typ\":\"JWT\"");
    if (file->key_id) {
        buffer_add_string(&part, ",\"kid\":");
        json_write_string(&part, bytes_of(file->key_id));
    }
    buffer_add_byte(&part, '}');
    base64_encode_url(jwt, buffer_view(&part));
    buffer_add_byte(jwt, '.');

    part.size = 0;
    buffer_add_string(&part, "{\"iss\":");
    json_write_string(&part, bytes_of(file->email));
    buffer_format(&part,
                  ",\"scope\":\"" SCOPE "\",\"aud\":\"" TOKEN_URI "\",\"iat\":%" PRId64
                  ",\"exp\":%" PRId64 "}",
                  now, now + ASSERTION_LIFE_SECONDS);
    base64_encode_url(jwt, buffer_view(&part));
    buffer_free(&part);
}

static bool add_signature(EVP_PKEY *key, struct buffer *jwt)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    struct buffer signature = {};
    size_t size = (size_t)EVP_PKEY_get_size(key);
    uint8_t *room = buffer_reserve(&signature, size);
    const bool signed_ = context &&
                         EVP_DigestSignInit(context, nullptr, EVP_sha256(), nullptr, key) == 1 &&
                         EVP_DigestSign(context, room, &size, jwt->data, jwt->size) == 1;

    if (signed_) {
        buffer_add_byte(jwt, '.');
        base64_encode_url(jwt, bytes_at(room, size));
    }
    buffer_free(&signature);
    EVP_MD_CTX_free(context);
    return signed_;
}

static int exchange_assertion(const struct google_file *file, struct token *token,
                              struct deadline deadline, struct error *error)
{
    struct buffer jwt = {};
    int result;

    add_header_and_claims(file, &jwt);
    if (add_signature(file->key, &jwt)) {
        const struct token_field fields[] = {
            {"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
            {"assertion", buffer_string(&jwt)},
            {},
        };
        const struct token_endpoint endpoint = {.url = file->token_uri, .fields = fields};

        result = token_from_endpoint(token, &endpoint, deadline, error);
    } else {
        result = error_set(error, STATUS_DENIED, "cannot sign with the key of %s", file->email);
    }
    buffer_wipe(&jwt);
    return result;
}

int google_file_exchange(const struct google_file *file, struct token *token,
                         struct deadline deadline, struct error *error)
{
    const struct token_field fields[] = {
        {"grant_type", "refresh_token"},
        {"client_id", file->client_id},
        {"client_secret", file->client_secret},
        {"refresh_token", file->refresh_token},
        {},
    };
    const struct token_endpoint endpoint = {.url = file->token_uri, .fields = fields};

    if (file->key)
        return exchange_assertion(file, token, deadline, error);
    if (token_from_endpoint(token, &endpoint, deadline, error) == 0)
        return 0;
    if (error->status == STATUS_DENIED)
        error_advise(error, "log in again with: gcloud auth application-default login");
    return -1;
}
