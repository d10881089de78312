/* What follows from the name of a host. These only fill in a configuration: no client is made. */
#include "auth/google_file.h"
#include "source/kafka/login.h"
#include "suite.h"

#define MANAGED "bootstrap.c.us-central1.managedkafka.p.cloud.goog"

/* The protocol and the mechanism that are chosen, or nullptr for a usage error. */
static void assert_login(const char *hosts, const char *setting, const char *wanted)
{
    struct error error;
    struct request request = {.url = {.user = (char *)"me"}};
    rd_kafka_conf_t *config = rd_kafka_conf_new();
    struct hosts brokers = {};
    struct kafka_login login;

    request.secret = secret_new((struct secret_origin){.text = "token"}, &error);
    settings_init(&request.settings);
    if (setting)
        ck_assert_int_eq(settings_add(&request.settings, setting, &error), 0);
    ck_assert_int_eq(hosts_parse(hosts, 9092, &brokers, &error), 0);
    ck_assert_int_eq(kafka_login_init(&login, &request, &brokers, config, &error), wanted ? 0 : -1);

    char *protocol = kafka_config_get(config, "security.protocol");
    char *mechanism = kafka_config_get(config, "sasl.mechanisms");
    char *chosen = string_format("%s %s", protocol, mechanism);
    if (wanted)
        ck_assert_str_eq(chosen, wanted);
    else
        ck_assert_int_eq(error.status, STATUS_USAGE);

    free(chosen);
    free(mechanism);
    free(protocol);
    kafka_login_free(&login);
    hosts_free(&brokers);
    settings_free(&request.settings);
    secret_free(request.secret);
    rd_kafka_conf_destroy(config);
}

START_TEST(google_credentials_go_unasked_only_to_managed_kafka)
{
    assert_login(MANAGED, nullptr, "sasl_ssl OAUTHBEARER");
    assert_login(MANAGED ".invalid", nullptr, "sasl_ssl PLAIN");
    assert_login(MANAGED ",kafka.invalid", nullptr, "sasl_ssl PLAIN");
    assert_login("kafka.invalid", "auth=google", "sasl_ssl OAUTHBEARER");
}

START_TEST(google_credentials_need_tls)
{
    const struct bytes text = BYTES("{\"token_uri\":\"http://token.invalid/\",\"type\":\"x\"}");
    struct google_file file;
    struct error error;

    assert_login(MANAGED, "security.protocol=sasl_plaintext", nullptr);
    assert_login(MANAGED, "security.protocol=plaintext", nullptr);
    ck_assert_int_eq(google_file_parse(text, &file, &error), -1);
    ck_assert_ptr_nonnull(strstr(error.text, "token_uri"));
    google_file_free(&file);
}

SUITE(google_credentials_go_unasked_only_to_managed_kafka, google_credentials_need_tls)
