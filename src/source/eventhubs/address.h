/* Which hub to read and how to reach it, from the URL, the connection string and -X. */
#ifndef SOURCE_EVENTHUBS_ADDRESS_H
#define SOURCE_EVENTHUBS_ADDRESS_H

#include "auth/azure_string.h"
#include "source/eventhubs/amqp.h"
#include "source/source.h"

struct address {
    char *host; /* the namespace, or an IoT Hub's own host */
    char *hub;
    bool is_iot_hub; /* the host only says where the events are */
    bool tls;
    uint16_t port;
    char *gateway; /* -X endpoint: the host to connect to in place of any other; or nullptr */
};

/* Failure is a usage error. Free the address in either case. */
int address_find(const struct request *request, const struct azure_string *string,
                 struct address *address, struct error *error);

/* Where the IoT Hub at `from` sends its readers: `url` is amqps://HOST[:PORT]/HUB/..., and
 * `host_name`, if present, replaces its HOST. */
int address_redirect(const struct address *from, struct bytes host_name, struct bytes url,
                     struct address *to, struct error *error);

/* Leaves it zeroed. */
void address_free(struct address *address);

/* For an anonymous connection. It points into both arguments. */
struct amqp_options address_options(const struct address *address, const struct request *request);

#endif
