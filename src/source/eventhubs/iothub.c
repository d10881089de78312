#include "source/eventhubs/iothub.h"

#include "deferred/proton.h"

#include <stdlib.h>

constexpr int64_t SIGNATURE_LIFE = 3600 * NS_PER_SECOND;

struct enquiry {
    const struct address *asked;
    struct address *found;
};

static struct bytes text_in(pn_data_t *info, const char *key)
{
    pn_data_rewind(info);
    if (!pn_data_next(info) || !pn_data_enter(info) || !pn_data_lookup(info, key))
        return NO_BYTES;

    const pn_bytes_t text = pn_data_get_bytes(info);
    return bytes_at(text.start, text.size);
}

static int take_redirect(void *owner, pn_condition_t *condition, struct error *error)
{
    const struct enquiry *enquiry = owner;
    pn_data_t *info = pn_condition_info(condition);

    if (!pn_condition_is_redirect(condition))
        return -1;
    return address_redirect(enquiry->asked, text_in(info, "hostname"), text_in(info, "address"),
                            enquiry->found, error);
}

static int refuse_message(void *, struct bytes, struct error *error)
{
    return error_transient(error, "the server sent a message in place of a redirect");
}

static struct amqp *log_in(const struct request *request, const struct azure *azure,
                           const struct address *iot_hub, struct deadline deadline,
                           struct error *error)
{
    struct amqp_options options = address_options(iot_hub, request);
    char *user = string_format("%s@sas.root.%s", azure->string.name, iot_hub->hub);
    char *resource = string_format("%s/messages/events", iot_hub->host);
    struct buffer signature = {};

    azure_sign_for_iot_hub(azure, resource, time_now() + SIGNATURE_LIFE, &signature);
    options.user = user;
    options.password = buffer_string(&signature);

    struct amqp *amqp = amqp_open(&options, deadline, error);
    buffer_wipe(&signature);
    free(resource);
    free(user);
    return amqp;
}

int iothub_find_events(const struct request *request, const struct azure *azure,
                       const struct address *iot_hub, struct address *found,
                       struct deadline deadline, struct error *error)
{
    if (azure->method != AZURE_KEY)
        return error_set(error, STATUS_USAGE,
                         "an IoT Hub is read with a key; use the connection string of its "
                         "\"service\" policy");

    struct amqp *amqp = log_in(request, azure, iot_hub, deadline, error);
    if (!amqp)
        return -1;

    struct enquiry enquiry = {iot_hub, found};
    struct amqp_link link = {.owner = &enquiry, .take = refuse_message, .ended = take_redirect};
    char *node = string_format("amqps://%s/messages/events/$management", iot_hub->host);
    int result = 0;

    amqp_attach_receiver(amqp, &link, node);
    while (link.handle && result == 0)
        result = amqp_step(amqp, deadline, error);
    amqp_close(amqp);
    free(node);
    return result < 0 ? error_prefix(error, "%s", iot_hub->host) : 0;
}
