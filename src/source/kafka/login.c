#include "source/kafka/login.h"

#include "base/base64.h"
#include "net/http.h"
#include "json/writer.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_managed_by_google(const struct hosts *brokers)
{
    static const char domain[] = ".cloud.goog";
    bool managed = true;

    for (size_t i = 0; i < brokers->count; i++) {
        const char *name = brokers->items[i].name;

        managed &= strstr(name, ".managedkafka.") && strlen(name) > strlen(domain) &&
                   strcmp(name + strlen(name) - strlen(domain), domain) == 0;
    }
    return managed;
}

static bool names_mechanism(const struct settings *settings)
{
    return settings_text(settings, "sasl.mechanism") || settings_text(settings, "sasl.mechanisms");
}

static enum kafka_proof choose_proof(const struct request *request, const struct hosts *brokers)
{
    const struct settings *settings = &request->settings;

    if (settings_text(settings, "auth"))
        return settings_is(settings, "auth", "token") ? PROOF_TOKEN : PROOF_GOOGLE;
    if (settings_text(settings, "sasl.username"))
        return PROOF_PASSWORD;
    if (is_managed_by_google(brokers) && !names_mechanism(settings) &&
        !settings_text(settings, "cert-file"))
        return PROOF_GOOGLE;
    return request->url.user ? PROOF_PASSWORD : PROOF_NONE;
}

#define GIVE_SECRET "give it with --secret-file, --secret-cmd or BROKERCAT_SECRET"

/* nullptr if the options hold all that the proof needs, and nothing that it would ignore. */
static const char *judge_options(const struct request *request, enum kafka_proof proof)
{
    const struct settings *settings = &request->settings;
    const bool has_secret = secret_text(request->secret);
    const bool sets_user = settings_text(settings, "sasl.username");
    const bool sets_password = settings_text(settings, "sasl.password");

    if (proof >= PROOF_TOKEN && names_mechanism(settings))
        return "-X auth chooses the SASL mechanism; leave one of them out";
    if ((proof >= PROOF_TOKEN && (sets_user || sets_password)) ||
        (proof == PROOF_TOKEN && request->url.user))
        return "a login with a token takes no user or password";
    if ((sets_user && request->url.user) || (sets_password && has_secret))
        return "the user or the password is given twice; leave out -X sasl.username and "
               "-X sasl.password";
    if (proof == PROOF_NONE && (has_secret || sets_password))
        return "there is a secret but no user; write kafka://USER@HOST/TOPIC, or add -X auth=token "
               "or -X auth=google if it is a token";
    if (proof == PROOF_TOKEN && !has_secret)
        return "the token is missing; " GIVE_SECRET;
    if (proof == PROOF_PASSWORD && !has_secret && !sets_password)
        return "the password is missing; " GIVE_SECRET;
    return nullptr;
}

static bool wants_tls(const struct settings *settings)
{
    for (const struct table_entry *entry = settings->values.first; entry; entry = entry->next)
        if (bytes_start_with(entry->key, BYTES("ssl.")))
            return true;
    return settings_text(settings, "ca-file") || settings_text(settings, "cert-file");
}

/* Credentials travel under TLS unless the user names a protocol without it. */
static int set_protocol(const struct kafka_login *login, const struct hosts *brokers,
                        rd_kafka_conf_t *config, struct error *error)
{
    const struct settings *settings = &login->request->settings;
    const char *named = settings_text(settings, "security.protocol");
    const bool sasl = login->proof != PROOF_NONE || names_mechanism(settings);
    const bool tls = wants_tls(settings);

    if (!named && sasl)
        return kafka_config_set(config, "security.protocol", "sasl_ssl", error);
    if (!named)
        return kafka_config_set(config, "security.protocol", tls ? "ssl" : nullptr, error);
    if (sasl && !strcasestr(named, "sasl"))
        return error_set(error, STATUS_USAGE,
                         "-X security.protocol=%s has no login; use sasl_ssl or sasl_plaintext",
                         named);
    if (strcasestr(named, "ssl"))
        return 0;
    if (tls)
        return error_set(error, STATUS_USAGE,
                         "-X security.protocol=%s has no TLS for the certificate options", named);
    for (size_t i = 0; i < brokers->count && login->proof >= PROOF_TOKEN; i++)
        if (http_check_cleartext(brokers->items[i].name, error) < 0)
            return -1;
    return 0;
}

static int set_certificates(const struct settings *settings, rd_kafka_conf_t *config,
                            struct error *error)
{
    const char *certificate = settings_text(settings, "cert-file");
    const char *key = settings_text(settings, "key-file");

    if (key && !certificate)
        return error_set(error, STATUS_USAGE, "-X key-file needs -X cert-file");
    if (kafka_config_set(config, "ssl.ca.location", settings_text(settings, "ca-file"), error) <
            0 ||
        kafka_config_set(config, "ssl.certificate.location", certificate, error) < 0)
        return -1;
    return kafka_config_set(config, "ssl.key.location", key ? key : certificate, error);
}

int kafka_login_init(struct kafka_login *login, const struct request *request,
                     const struct hosts *brokers, rd_kafka_conf_t *config, struct error *error)
{
    const struct settings *settings = &request->settings;

    *login = (struct kafka_login){.request = request, .proof = choose_proof(request, brokers)};

    const char *refusal = judge_options(request, login->proof);
    if (refusal)
        return error_set(error, STATUS_USAGE, "%s", refusal);
    if (set_protocol(login, brokers, config, error) < 0 ||
        set_certificates(settings, config, error) < 0)
        return -1;
    if (login->proof == PROOF_GOOGLE) {
        login->google =
            google_auth_new(request->secret, settings_is(settings, "auth", "metadata"), error);
        if (!login->google)
            return -1;
    }
    if (login->proof == PROOF_NONE || names_mechanism(settings))
        return 0;
    return kafka_config_set(config, "sasl.mechanisms",
                            login->proof == PROOF_PASSWORD ? "PLAIN" : "OAUTHBEARER", error);
}

void kafka_login_free(struct kafka_login *login)
{
    google_auth_free(login->google);
    token_free(&login->token);
}

int kafka_login_apply(const struct kafka_login *login, rd_kafka_conf_t *config, struct error *error)
{
    if (login->proof != PROOF_PASSWORD)
        return 0;
    if (kafka_config_set(config, "sasl.username", login->request->url.user, error) < 0)
        return -1;
    return kafka_config_set(config, "sasl.password", secret_text(login->request->secret), error);
}

/* Managed Kafka wants the shape of a JWT, with the access token where the signature would be. */
static void wrap_google_token(struct buffer *out, const char *token, const char *email,
                              int64_t expires)
{
    struct buffer claims = {};

    buffer_format(&claims,
                  "{\"exp\":%" PRId64 ",\"iat\":%" PRId64
                  ",\"iss\":\"Google\",\"scope\":\"kafka\",\"sub\":",
                  expires / NS_PER_SECOND, time_now() / NS_PER_SECOND);
    json_write_string(&claims, bytes_of(email));
    buffer_add_byte(&claims, '}');

    base64_encode_url(out, BYTES("{\"typ\":\"JWT\",\"alg\":\"GOOG_OAUTH2_TOKEN\"}"));
    buffer_add_byte(out, '.');
    base64_encode_url(out, buffer_view(&claims));
    buffer_add_byte(out, '.');
    base64_encode_url(out, bytes_of(token));
    buffer_free(&claims);
}

static int fetch_from_google(struct kafka_login *login, struct deadline deadline,
                             struct error *error)
{
    const char *email = login->request->url.user;

    if (!email && google_auth_email(login->google, &email, deadline, error) < 0)
        return -1;
    if (!email)
        return error_set(error, STATUS_USAGE,
                         "these credentials do not tell the account's address, which Managed Kafka "
                         "needs; write kafka://NAME%%40DOMAIN@HOST/TOPIC");

    const char *token = google_auth_token(login->google, deadline, error);
    if (!token)
        return -1;

    const int64_t expires = google_auth_expiry(login->google);
    struct buffer wrapped = {};
    wrap_google_token(&wrapped, token, email, expires);
    token_set(&login->token, buffer_view(&wrapped), expires);
    buffer_wipe(&wrapped);
    return 0;
}

static int fetch_from_secret(void *secret, struct token *token, struct deadline deadline,
                             struct error *error)
{
    return token_from_secret(token, secret, deadline, error);
}

int kafka_login_give_token(struct kafka_login *login, rd_kafka_t *handle, struct deadline deadline,
                           struct error *error)
{
    struct token *token = &login->token;
    char cause[256];

    /* Or a password would go out as the token. */
    if (login->proof < PROOF_TOKEN)
        return error_set(error, STATUS_USAGE,
                         "OAUTHBEARER needs a token; give -X auth=token or -X auth=google in place "
                         "of -X sasl.mechanism");
    if (login->proof == PROOF_GOOGLE
            ? fetch_from_google(login, deadline, error) < 0
            : token_refresh(token, fetch_from_secret, login->request->secret, deadline, error) < 0)
        return -1;
    if (rd_kafka_oauthbearer_set_token(handle, token->text, token->expires / NS_PER_MS,
                                       PACKAGE_NAME, nullptr, 0, cause, sizeof cause))
        return error_set(error, STATUS_DENIED, "the token cannot be used: %s", cause);
    return 0;
}

void kafka_login_conceal(const struct kafka_login *login, struct error *error)
{
    const struct request *request = login->request;

    token_conceal(bytes_of(login->token.text), error);
    google_auth_conceal(login->google, error);
    if (login->proof != PROOF_PASSWORD)
        return;
    token_conceal(bytes_of(secret_text(request->secret)), error);
    token_conceal(bytes_of(settings_text(&request->settings, "sasl.password")), error);
}

bool kafka_login_renew(struct kafka_login *login, struct deadline deadline)
{
    struct secret *secret = login->request->secret;
    struct error ignored; /* the refusal is the one to report */

    if (login->retried)
        return false;
    login->retried = true;
    if (login->proof == PROOF_GOOGLE)
        return google_auth_refused(login->google);
    if (!secret_can_renew(secret))
        return false;
    token_refuse(&login->token);
    return login->proof == PROOF_TOKEN || secret_renew(secret, deadline, &ignored) == 0;
}
