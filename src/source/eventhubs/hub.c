#include "source/eventhubs/hub.h"

#include "source/eventhubs/iothub.h"

#include <stdlib.h>

enum { FORGIVE_EVERY_MS = 60 * 1000 };

int hub_open(struct hub *hub, const struct request *request, struct error *error)
{
    const struct azure_options options = {AZURE_EVENT_HUBS, request->secret, request->url.user,
                                          settings_is(&request->settings, "auth", "metadata")};

    *hub = (struct hub){
        .request = request, .cbs.address = "$cbs", .management.address = "$management"};

    /* With neither a hub nor credentials, the lack of a hub is the more useful thing to hear. */
    const int opened = azure_open(&hub->azure, options, error);
    if ((opened < 0 && error->status == STATUS_USAGE) ||
        address_find(request, &hub->azure.string, &hub->named, error) < 0 || opened < 0)
        return -1;
    if (options.key_name && (hub->azure.method != AZURE_KEY || hub->azure.string.endpoint))
        return error_set(error, STATUS_USAGE,
                         "a policy in the URL goes with a bare key as the secret; leave it out");

    const struct amqp_options connection = address_options(&hub->named, request);
    if (connection.target.files.ca && !connection.target.tls)
        return error_set(error, STATUS_USAGE, "-X ca-file has no use without TLS; leave it out");
    return tls_check_files(&connection.target.files, error);
}

void hub_close(struct hub *hub)
{
    azure_close(&hub->azure);
    address_free(&hub->named);
}

static void offer_token(struct hub *hub, const char *type, const char *path, const char *node)
{
    char *audience = string_format("sb://%s/%s%s", hub->address->host, path, node);
    const struct node_property properties[] = {
        {"operation", "put-token"}, {"name", audience}, {"type", type}, {nullptr, nullptr}};

    node_ask(&hub->cbs, hub->amqp, properties, hub->azure.token.text);
    free(audience);
}

/* A signature for the hub covers all of its links. But a role may be given on one consumer group,
 * and the service finds it only if the audience names that group. */
static int put_token(struct hub *hub, struct deadline deadline, struct error *error)
{
    if (hub->azure.method == AZURE_ENTRA) {
        offer_token(hub, "jwt", hub->address->hub, "/$management");
        offer_token(hub, "jwt", hub->group_path, "");
    } else {
        offer_token(hub, "servicebus.windows.net:sastoken", hub->address->hub, "");
    }
    hub->authorised_until = hub->azure.token.expires;
    return node_await(&hub->cbs, hub->amqp, nullptr, nullptr, deadline, error);
}

int hub_authorise(struct hub *hub, struct deadline deadline, struct error *error)
{
    if (azure_token(&hub->azure, hub->audience, deadline, error) < 0)
        return -1;
    if (hub->azure.token.expires == hub->authorised_until)
        return 0;
    notes_log(hub->request->notes, "renewing the token for %s", hub->audience);
    return put_token(hub, deadline, error);
}

static int find_events(struct hub *hub, struct deadline deadline, struct error *error)
{
    hub->address = hub->named.is_iot_hub ? &hub->redirected : &hub->named;
    if (!hub->named.is_iot_hub)
        return 0;

    /* After a failover the answer changes, and with it what a signature must name. */
    token_refuse(&hub->azure.token);
    return iothub_find_events(hub->request, &hub->azure, &hub->named, &hub->redirected, deadline,
                              error);
}

int hub_connect(struct hub *hub, struct deadline deadline, struct error *error)
{
    if (find_events(hub, deadline, error) < 0)
        return -1;

    const struct amqp_options options = address_options(hub->address, hub->request);
    const char *group = settings_text(&hub->request->settings, "group");
    hub->audience = string_format("sb://%s/%s", hub->address->host, hub->address->hub);
    hub->group_path =
        string_format("%s/ConsumerGroups/%s", hub->address->hub, group ? group : "$Default");

    /* The token comes first, since the service waits only 20 s for it. */
    if (azure_token(&hub->azure, hub->audience, deadline, error) < 0)
        return -1;
    hub->amqp = amqp_open(&options, deadline, error);
    if (!hub->amqp || put_token(hub, deadline, error) < 0)
        return -1;
    notes_log(hub->request->notes, "connected to %s", hub->audience);
    return 0;
}

void hub_disconnect(struct hub *hub)
{
    amqp_close(hub->amqp);
    hub->amqp = nullptr;
    free(hub->audience);
    free(hub->group_path);
    hub->audience = hub->group_path = nullptr;
    address_free(&hub->redirected);
}

void hub_ask(struct hub *hub, const char *partition)
{
    const struct node_property properties[] = {
        {"operation", "READ"},
        {"name", hub->address->hub},
        {"type", partition ? "com.microsoft:partition" : "com.microsoft:eventhub"},
        {"partition", partition},
        {"security_token", hub->azure.token.text},
        {nullptr, nullptr},
    };

    node_ask(&hub->management, hub->amqp, properties, "[]");
}

static const char *advice_on_refusal(const struct azure *azure)
{
    if (azure->method != AZURE_KEY && azure->token.text && azure->token.expires <= time_now())
        return "the token has expired, and --secret-cmd can fetch new ones";
    if (azure->method == AZURE_ENTRA)
        return "the identity needs the role Azure Event Hubs Data Receiver";
    return azure->string.service == AZURE_IOT_HUB
               ? "check the key, and that its policy allows Service connect"
               : "check the key, and that its policy allows Listen";
}

int hub_fail(struct hub *hub, struct deadline deadline, struct error *error)
{
    const bool reached_hub = hub->amqp || hub->named.is_iot_hub;

    azure_conceal(&hub->azure, error);
    if (hub->amqp)
        error_prefix(error, "%s/%s", hub->named.host, hub->named.hub);
    if (error->status != STATUS_DENIED || !reached_hub)
        return -1;
    error_advise(error, "%s", advice_on_refusal(&hub->azure));
    if (clock_ms() < hub->forgive_at_ms)
        return -1;

    /* A key may have been rotated, or the server's clock may have ended a signature early. */
    if (!azure_refused(&hub->azure, deadline) && hub->azure.method == AZURE_KEY)
        token_refuse(&hub->azure.token);
    hub->forgive_at_ms = clock_after(FORGIVE_EVERY_MS);
    error->kind = ERROR_TRANSIENT;
    return -1;
}
