#include "auth/azure.h"

#include "auth/entra.h"
#include "auth/sas.h"
#include "base/base64.h"
#include "net/url.h"

#include <stdlib.h>

constexpr int64_t SIGNATURE_LIFE = 3600 * NS_PER_SECOND;

static bool holds(struct bytes text, const char *piece)
{
    return memmem(text.data, text.size, piece, strlen(piece)) != nullptr;
}

/* Entra ID's tokens are JWTs, whose header begins {" in base64. */
static bool is_token(const char *secret)
{
    return secret && strncmp(secret, "eyJ", 3) == 0 && strchr(secret, '.');
}

static bool is_base64(const char *key)
{
    struct buffer decoded = {};
    const bool valid = base64_decode(&decoded, bytes_of(key)) && decoded.size > 0;

    buffer_wipe(&decoded);
    return valid;
}

/* The portal offers Storage's SAS bare, after a "?", and in a URL. */
static char *copy_query(const char *signature)
{
    const char *mark = strchr(signature, '?');

    return string_copy(mark ? mark + 1 : signature);
}

static int read_secret(const struct azure_options *options, struct azure_string *string,
                       struct error *error)
{
    const char *secret = secret_text(options->secret);
    const struct bytes text = bytes_trim(bytes_of(secret));
    const bool for_storage = options->service == AZURE_STORAGE;

    *string = (struct azure_string){.service = options->service};
    if (!secret || is_token(secret))
        return 0;
    if (bytes_start_with(text, BYTES("\"")) || bytes_start_with(text, BYTES("{")))
        return error_set(error, STATUS_USAGE,
                         "the secret is JSON; give the value alone, as az prints it with "
                         "--query NAME -o tsv");
    if (holds(text, ";") || secret_is_connection_string(options->secret))
        return azure_string_parse(secret, string, error);

    if (for_storage ? holds(text, "sig=") : bytes_start_with(text, BYTES(SAS_PREFIX))) {
        string->signature = bytes_to_string(text);
    } else if (for_storage || options->key_name) {
        string->name = options->key_name ? string_copy(options->key_name) : nullptr;
        string->key = bytes_to_string(text);
    } else {
        return error_set(error, STATUS_USAGE,
                         "the secret is no connection string, SAS or Entra ID token; for a bare "
                         "key, name its policy: eventhubs://POLICY@NAMESPACE/HUB");
    }
    return 0;
}

static int check_string(const struct azure_options *options, const struct azure_string *string,
                        struct error *error)
{
    if ((string->service == AZURE_STORAGE) != (options->service == AZURE_STORAGE))
        return error_set(error, STATUS_USAGE, "the connection string is for %s",
                         string->service == AZURE_STORAGE ? "a storage account; use azblob://"
                                                          : "a hub; use eventhubs:// or iothub://");
    if (string->key && string->service != AZURE_EVENT_HUBS && !is_base64(string->key))
        return error_set(error, STATUS_USAGE,
                         "the key is not base64; copy it whole from the Azure portal");
    for (const char *at = string->signature; at && *at; at++)
        if ((unsigned char)*at < ' ')
            return error_set(error, STATUS_USAGE, "the SAS spans lines; give it on one");
    return 0;
}

/* Changes nothing on failure. */
static int load(struct azure *azure, struct error *error)
{
    struct azure_string string;

    if (read_secret(&azure->options, &string, error) < 0 ||
        check_string(&azure->options, &string, error) < 0) {
        azure_string_free(&string);
        return -1;
    }
    if (string.signature && string.service == AZURE_STORAGE) {
        char *query = copy_query(string.signature);

        string_wipe(string.signature);
        string.signature = query;
    }
    azure_string_free(&azure->string);
    azure->string = string;
    azure->method = string.key ? AZURE_KEY : string.signature ? AZURE_SAS : AZURE_ENTRA;
    azure->asks_entra =
        azure->method == AZURE_ENTRA && !is_token(secret_text(azure->options.secret));
    return 0;
}

int azure_open(struct azure *azure, struct azure_options options, struct error *error)
{
    *azure = (struct azure){.options = options};
    if (load(azure, error) < 0)
        return -1;
    if (options.metadata && !azure->asks_entra)
        return error_set(error, STATUS_USAGE,
                         "-X auth=metadata and a secret are two kinds of credentials; give one");
    return azure->asks_entra && !options.metadata ? entra_check_application(error) : 0;
}

void azure_close(struct azure *azure)
{
    azure_string_free(&azure->string);
    token_free(&azure->token);
}

static int ask_entra(const struct azure_options *options, struct token *token,
                     struct deadline deadline, struct error *error)
{
    const char *resource = options->service == AZURE_STORAGE ? "https://storage.azure.com"
                                                             : "https://eventhubs.azure.net";

    if (options->metadata)
        return entra_ask_as_machine(token, resource, deadline, error);
    if (entra_check_application(error) < 0)
        return -1;
    return entra_ask_as_application(token, resource, deadline, error);
}

static void sign_token(const struct azure_string *string, const char *resource, struct token *token)
{
    const int64_t expires = time_now() + SIGNATURE_LIFE;
    struct buffer text = {};

    /* Event Hubs alone signs with the text of its key, although that looks like base64. */
    sas_write(string->name, bytes_of(string->key), resource, expires, &text);
    token_set(token, buffer_view(&text), expires);
    buffer_wipe(&text);
}

struct token_order {
    struct azure *azure;
    const char *resource;
};

static int fetch(void *context, struct token *token, struct deadline deadline, struct error *error)
{
    const struct token_order *order = context;
    struct azure *azure = order->azure;
    struct secret *secret = azure->options.secret;

    if (azure->method == AZURE_SAS && token->text && secret_can_renew(secret) &&
        (secret_renew(secret, deadline, error) < 0 || load(azure, error) < 0))
        return -1;
    if (azure->asks_entra)
        return ask_entra(&azure->options, token, deadline, error);
    if (azure->method == AZURE_ENTRA)
        return token_from_secret(token, secret, deadline, error);

    const struct bytes signature = bytes_of(azure->string.signature);
    if (signature.data)
        token_set(token, signature, sas_expiry(signature));
    else if (order->resource)
        sign_token(&azure->string, order->resource, token);
    else
        return error_set(error, STATUS_DENIED, "the secret has turned into a key; run again");
    return 0;
}

int azure_token(struct azure *azure, const char *resource, struct deadline deadline,
                struct error *error)
{
    struct token_order order = {azure, resource};

    return token_refresh(&azure->token, fetch, &order, deadline, error);
}

static bool secret_has_changed(struct azure *azure, struct deadline deadline)
{
    struct secret *secret = azure->options.secret;
    struct error ignored; /* the refusal is the failure to report */

    if (!secret_can_renew(secret))
        return false;

    char *before = string_copy(secret_text(secret));
    const bool changed = secret_renew(secret, deadline, &ignored) == 0 &&
                         strcmp(before, secret_text(secret)) != 0 && load(azure, &ignored) == 0;
    string_wipe(before);
    return changed;
}

bool azure_refused(struct azure *azure, struct deadline deadline)
{
    if (!azure->asks_entra && !secret_has_changed(azure, deadline))
        return false;
    token_free(&azure->token);
    return true;
}

void azure_conceal(const struct azure *azure, struct error *error)
{
    const struct bytes token = bytes_of(azure->token.text);
    const struct bytes digest = sas_field(token, "sig");
    char *unescaped = digest.data ? url_unescape(digest) : nullptr;

    token_conceal(digest.data ? digest : token, error);
    token_conceal(bytes_of(unescaped), error);
    token_conceal(bytes_of(azure->string.key), error);
    string_wipe(unescaped);
}

void azure_sign(const struct azure *azure, struct bytes text, struct buffer *out)
{
    struct buffer key = {};

    base64_decode(&key, bytes_of(azure->string.key));
    sas_digest(buffer_view(&key), text, out);
    buffer_wipe(&key);
}

void azure_sign_for_iot_hub(const struct azure *azure, const char *resource, int64_t expires,
                            struct buffer *out)
{
    struct buffer key = {};

    base64_decode(&key, bytes_of(azure->string.key));
    sas_write(azure->string.name, buffer_view(&key), resource, expires, out);
    buffer_wipe(&key);
}
