/* Azure's connection strings, as the portal gives them. */
#ifndef AUTH_AZURE_STRING_H
#define AUTH_AZURE_STRING_H

#include "base/error.h"

enum azure_service { AZURE_EVENT_HUBS, AZURE_IOT_HUB, AZURE_STORAGE };

/* What the string leaves out is nullptr. */
struct azure_string {
    enum azure_service service;
    /* Event Hubs and IoT Hub: HOST[:PORT]. Storage: the URL of the blob service with no final
     * slash, from BlobEndpoint or else from the account, protocol and suffix. */
    char *endpoint;
    char *hub;       /* EntityPath */
    char *name;      /* SharedAccessKeyName, or AccountName */
    char *key;       /* SharedAccessKey, or AccountKey */
    char *signature; /* SharedAccessSignature */
    bool emulator;   /* UseDevelopmentEmulator: AMQP without TLS */
};

/* Failure is a usage error that quotes nothing of `text`. Free the string in either case. */
int azure_string_parse(const char *text, struct azure_string *string, struct error *error);

/* Wipes it, and leaves it zeroed. */
void azure_string_free(struct azure_string *string);

#endif
