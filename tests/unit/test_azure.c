#include "auth/azure.h"
#include "auth/sas.h"

#include "suite.h"

#define KEY "dGVzdGtleQ=="
constexpr int64_t EXPIRY = 1700000000 * NS_PER_SECOND;
#define NO_DEADLINE ((struct deadline){MS_NEVER, -1})

static struct azure open_with(enum azure_service service, const char *text)
{
    struct error error;
    struct azure azure;
    const struct azure_options options = {
        .service = service, .secret = secret_new((struct secret_origin){.text = text}, &error)};

    ck_assert_msg(azure_open(&azure, options, &error) == 0, "%s", error.text);
    return azure;
}

static void close_with_secret(struct azure *azure)
{
    azure_close(azure);
    secret_free(azure->options.secret);
}

/* The digest is the one that Microsoft's client for JavaScript makes. */
START_TEST(event_hubs_signs_with_the_text_of_the_key)
{
    struct buffer token = {};

    sas_write("a b", BYTES(KEY), "sb://ns.servicebus.windows.net/hub", EXPIRY, &token);
    assert_bytes(buffer_view(&token),
                 "SharedAccessSignature sr=sb%3A%2F%2Fns.servicebus.windows.net%2Fhub"
                 "&sig=ljOZEbJPbB1WEGNW7%2FPl1Iqn2z2h0FDwWKQ%2FPSqhitg%3D&se=1700000000&skn=a%20b");
    ck_assert_int_eq(sas_expiry(buffer_view(&token)), EXPIRY);
    buffer_free(&token);
}
END_TEST

START_TEST(iot_hub_signs_with_the_decoded_key)
{
    struct azure azure =
        open_with(AZURE_EVENT_HUBS,
                  "HostName=h.azure-devices.net;SharedAccessKeyName=s;SharedAccessKey=" KEY);
    struct buffer token = {};

    azure_sign_for_iot_hub(&azure, "h.azure-devices.net/messages/events", EXPIRY, &token);
    assert_bytes(sas_field(buffer_view(&token), "sig"),
                 "ERN%2FuBGNPB1iigAwXJ31GRKoNK4Uv%2FOB%2FTZI9VyjU%2Bo%3D");
    buffer_free(&token);
    close_with_secret(&azure);
}
END_TEST

/* The second case of RFC 4231, whose key is "Jefe". */
START_TEST(storage_signs_with_the_decoded_key)
{
    struct azure azure = open_with(AZURE_STORAGE, "AccountName=acct;AccountKey=SmVmZQ==;"
                                                  "EndpointSuffix=core.chinacloudapi.cn");
    struct buffer digest = {};

    ck_assert_str_eq(azure.string.endpoint, "https://acct.blob.core.chinacloudapi.cn");
    azure_sign(&azure, BYTES("what do ya want for nothing?"), &digest);
    assert_bytes(buffer_view(&digest), "W9zBRr9gdU5qBCQmCJV1x1oAPwidJzmDnexYuWTsOEM=");
    buffer_free(&digest);
    close_with_secret(&azure);
}
END_TEST

START_TEST(a_storage_signature_comes_in_four_forms)
{
#define QUERY "sv=2021&se=2023-11-14T22%3A13%3A20Z&sig=a%2Bb%3D"
    static const char *const forms[] = {
        QUERY, "?" QUERY, "https://acct.example/container?" QUERY,
        "BlobEndpoint=https://acct.example/;SharedAccessSignature=" QUERY};

    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct azure azure = open_with(AZURE_STORAGE, forms[i]);
        struct error error;

        ck_assert_int_eq(azure_token(&azure, nullptr, NO_DEADLINE, &error), 0);
        ck_assert_str_eq(azure.token.text, QUERY);
        ck_assert_int_eq(azure.token.expires, EXPIRY);
        close_with_secret(&azure);
    }
}
END_TEST

static int fail_to_fetch(void *calls, struct token *, struct deadline, struct error *error)
{
    ++*(int *)calls;
    return error_transient(error, "down");
}

START_TEST(a_token_outlasts_an_outage_only_while_it_is_good)
{
    struct token token = {};
    struct error error;
    int calls = 0;

    token_set(&token, BYTES("t"), time_now() + 3600 * NS_PER_SECOND);
    ck_assert_int_eq(token.expires - token.renew_at, 300 * NS_PER_SECOND);
    ck_assert_int_eq(token_refresh(&token, fail_to_fetch, &calls, NO_DEADLINE, &error), 0);
    ck_assert_int_eq(calls, 0);

    token.renew_at = 0;
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(token_refresh(&token, fail_to_fetch, &calls, NO_DEADLINE, &error), 0);
    ck_assert_int_eq(calls, 1);

    token_refuse(&token);
    ck_assert_int_eq(token_refresh(&token, fail_to_fetch, &calls, NO_DEADLINE, &error), -1);
    token_free(&token);
}
END_TEST

START_TEST(part_of_a_secret_is_concealed)
{
    struct error error;

    error_set(&error, STATUS_DENIED, "no such key: cdefghijklmnop... abc");
    token_conceal(BYTES("abcdefghijklmnopqrstuvwxyz"), &error);
    ck_assert_str_eq(error.text, "no such key: **************... abc");
}
END_TEST

SUITE(event_hubs_signs_with_the_text_of_the_key, iot_hub_signs_with_the_decoded_key,
      storage_signs_with_the_decoded_key, a_storage_signature_comes_in_four_forms,
      a_token_outlasts_an_outage_only_while_it_is_good, part_of_a_secret_is_concealed)
