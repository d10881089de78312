/* The user's credentials for an Azure service, whichever kind they are. */
#ifndef AUTH_AZURE_H
#define AUTH_AZURE_H

#include "auth/azure_string.h"
#include "auth/token.h"

enum azure_method {
    AZURE_KEY,   /* a shared key, with which we sign */
    AZURE_SAS,   /* a ready signature */
    AZURE_ENTRA, /* a bearer token, from Entra ID or from the secret */
};

struct azure_options {
    enum azure_service service; /* AZURE_EVENT_HUBS or AZURE_STORAGE */
    /* A connection string, a SAS, a key or an Entra ID token. With none, the AZURE_ variables say
     * how to ask Entra ID. */
    struct secret *secret;
    const char *key_name; /* Event Hubs: the policy that a bare key belongs to, or nullptr */
    bool metadata;        /* -X auth=metadata */
};

struct azure {
    struct azure_options options;
    enum azure_method method;
    bool asks_entra; /* since the secret holds no credentials */
    /* The connection string, which may be an IoT Hub's if Event Hubs was asked for. Any other key
     * or SAS is put here too, with no endpoint. `azure_refused` and `azure_token` may replace it,
     * so copy what you keep. */
    struct azure_string string;
    struct token token;
};

/* Finds the credentials and reaches no server. Having none is STATUS_DENIED. Close it in either
 * case. */
int azure_open(struct azure *azure, struct azure_options options, struct error *error);
void azure_close(struct azure *azure);

/* Makes `azure->token` current; cheap when it is. Its text is
 *   AZURE_ENTRA: the bearer token;
 *   AZURE_SAS:   the signature, which for Storage is a query string without the "?";
 *   AZURE_KEY:   a signature for `resource`, sb://HOST/HUB. Storage uses `azure_sign` instead.
 * It holds no control characters. */
int azure_token(struct azure *azure, const char *resource, struct deadline deadline,
                struct error *error);

/* The service refused the credentials. Reads the secret again, as a key may have been rotated.
 * True if the next try will have something new to show: make one, and no more. */
bool azure_refused(struct azure *azure, struct deadline deadline);

/* Blots the credentials out of an error that quotes the service. */
void azure_conceal(const struct azure *azure, struct error *error);

/* Adds the base64 HMAC-SHA256 of `text` under the decoded key: Storage's SharedKey. AZURE_KEY. */
void azure_sign(const struct azure *azure, struct bytes text, struct buffer *out);

/* Adds a SAS under the decoded key, which is what an IoT Hub's own host wants. AZURE_KEY. */
void azure_sign_for_iot_hub(const struct azure *azure, const char *resource, int64_t expires,
                            struct buffer *out);

#endif
