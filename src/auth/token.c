#include "auth/token.h"

#include "base/base64.h"
#include "net/http.h"

#include <jansson.h>
#include <stdckdint.h>
#include <stdlib.h>

constexpr int64_t ASSUMED_LIFE = 600 * NS_PER_SECOND;
constexpr int64_t RENEWAL_MARGIN = 300 * NS_PER_SECOND;
constexpr int64_t RETRY_PAUSE = 30 * NS_PER_SECOND;
constexpr int64_t SHORTEST_PAUSE = NS_PER_SECOND / 4;

enum {
    TELLING_SIZE = 12,
    METADATA_UPDATING = 410, /* Azure's metadata service says so for up to 70 s */
};

void token_free(struct token *token)
{
    string_wipe(token->text);
    *token = (struct token){};
}

int token_refresh(struct token *token, token_fetcher *fetch, void *context,
                  struct deadline deadline, struct error *error)
{
    if (time_now() < token->renew_at || fetch(context, token, deadline, error) == 0)
        return 0;

    const int64_t now = time_now();
    if (error->kind == ERROR_CANCELLED || now >= token->expires)
        return -1;
    token->renew_at = now + MAX(SHORTEST_PAUSE, MIN(RETRY_PAUSE, (token->expires - now) / 2));
    return 0;
}

int64_t token_due_ms(const struct token *token)
{
    const int64_t left = token->renew_at - time_now();

    return clock_after(left > 0 ? left / NS_PER_MS + 1 : 0);
}

void token_refuse(struct token *token)
{
    token->expires = token->renew_at = 0;
}

void token_set(struct token *token, struct bytes text, int64_t expires)
{
    const int64_t now = time_now();
    char *copy = bytes_to_string(text);

    string_wipe(token->text);
    token->text = copy;
    token->expires = expires == NO_TIME ? now + ASSUMED_LIFE : expires;

    /* A token that seems to have expired is for the server to judge, as our clock may be wrong. */
    const int64_t life = token->expires > now ? token->expires - now : RETRY_PAUSE;
    token->renew_at = now + MAX(SHORTEST_PAUSE, life - MIN(RENEWAL_MARGIN, life / 2));
}

/* So that it cannot add a line to a request. */
static bool is_one_word(struct bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] <= ' ' || text.data[i] > '~')
            return false;
    return text.size > 0;
}

/* Azure's metadata services send numbers as strings. NO_TIME if there is none. */
static int64_t seconds_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    int64_t seconds = json_integer_value(value);

    if (!json_is_integer(value) && !bytes_to_int64(bytes_of(json_string_value(value)), &seconds))
        return NO_TIME;
    return time_from_parts(seconds, 0);
}

static json_t *parse(const struct buffer *text)
{
    return json_loadb((const char *)text->data, text->size, 0, nullptr);
}

static int64_t jwt_expiry(struct bytes jwt)
{
    struct buffer text = {};
    json_t *claims = nullptr;

    bytes_split(&jwt, '.');
    if (jwt.data && base64_decode(&text, bytes_split(&jwt, '.')))
        claims = parse(&text);

    const int64_t expires = seconds_in(claims, "exp");
    json_decref(claims);
    buffer_free(&text);
    return expires;
}

int token_from_secret(struct token *token, struct secret *secret, struct deadline deadline,
                      struct error *error)
{
    if (token->text && secret_can_renew(secret) && secret_renew(secret, deadline, error) < 0)
        return -1;

    const struct bytes text = bytes_trim(bytes_of(secret_text(secret)));
    if (!is_one_word(text))
        return error_set(error, STATUS_USAGE,
                         "the secret is not an access token; give the token alone, on one line");
    token_set(token, text, jwt_expiry(text));
    return 0;
}

void token_conceal(struct bytes secret, struct error *error)
{
    const size_t width = MIN(secret.size, TELLING_SIZE);
    const struct error original = *error;
    const size_t size = strlen(original.text);

    /* Hiding a very short secret would give it away, by the gaps in ordinary words. */
    for (size_t at = 0; width >= TELLING_SIZE / 2 && at + width <= size; at++)
        if (memmem(secret.data, secret.size, original.text + at, width))
            memset(error->text + at, '*', width);
}

static void conceal_fields(const struct token_field *fields, struct error *error)
{
    static const char *const secrets[] = {"client_secret", "client_assertion", "assertion",
                                          "refresh_token"};

    for (; fields->name; fields++)
        for (size_t i = 0; i < COUNT_OF(secrets); i++)
            if (strcmp(fields->name, secrets[i]) == 0)
                token_conceal(bytes_of(fields->value), error);
}

static struct http_reply *ask(struct http *http, const struct token_endpoint *endpoint,
                              struct deadline deadline, struct error *error)
{
    struct http_request request = {.url = endpoint->url};
    struct http_header header = {};
    struct buffer fields = {};
    char *header_name = nullptr;

    if (endpoint->metadata_header)
        buffer_format(&fields, "%s?", endpoint->url);
    for (const struct token_field *field = endpoint->fields; field->name; field++)
        if (field->value)
            http_add_parameter(&fields, field->name, field->value);

    if (endpoint->metadata_header) {
        struct bytes line = bytes_of(endpoint->metadata_header);

        header.name = header_name = bytes_to_string(bytes_split(&line, ':'));
        header.value = (const char *)bytes_trim(line).data;
        request = (struct http_request){.url = buffer_string(&fields),
                                        .headers = &header,
                                        .header_count = 1,
                                        .trust = HTTP_METADATA};
    } else {
        request.body = buffer_view(&fields);
    }

    struct http_reply *reply = http_fetch(http, &request, deadline, error);
    free(header_name);
    buffer_wipe(&fields);
    return reply;
}

static int explain_refusal(long status, const json_t *answer, struct error *error)
{
    static const char *const keys[] = {"error", "error_description", "message"};

    if (status == METADATA_UPDATING)
        error_transient(error, "%s", error->text);
    if (error->kind == ERROR_FATAL)
        error->status = STATUS_DENIED;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *words = json_string_value(json_object_get(answer, keys[i]));

        if (words)
            error_advise(error, "%.*s", (int)strcspn(words, "\r\n"), words);
    }
    return -1;
}

static int accept_answer(struct token *token, const json_t *answer, struct error *error)
{
    const struct bytes text = bytes_of(json_string_value(json_object_get(answer, "access_token")));
    const int64_t life = seconds_in(answer, "expires_in");
    int64_t expires;

    if (!is_one_word(text))
        return error_set(error, STATUS_FAILED, "the reply holds no access_token");
    if (life == NO_TIME || ckd_add(&expires, time_now(), life))
        expires = seconds_in(answer, "expires_on");
    token_set(token, text, expires);
    return 0;
}

int token_from_endpoint(struct token *token, const struct token_endpoint *endpoint,
                        struct deadline deadline, struct error *error)
{
    struct http *http = http_new(nullptr);
    struct http_reply *reply = ask(http, endpoint, deadline, error);
    int result = -1;

    if (reply) {
        json_t *answer = parse(&reply->body);

        result = http_check_status(reply, error) < 0 ? explain_refusal(reply->status, answer, error)
                                                     : accept_answer(token, answer, error);
        json_decref(answer);
        http_reply_free(reply);
    }
    http_free(http);
    if (result == 0)
        return 0;
    conceal_fields(endpoint->fields, error);
    return error_prefix(error, "cannot get a token");
}
