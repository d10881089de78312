/* Google's credentials files: a service account's key, or gcloud's login for a user. */
#ifndef AUTH_GOOGLE_FILE_H
#define AUTH_GOOGLE_FILE_H

#include "auth/token.h"
#include "deferred/openssl.h"

#include <jansson.h>

/* The strings belong to `json`. Those that the file does not give are nullptr. */
struct google_file {
    json_t *json;
    const char *token_uri;
    const char *quota_project;

    const char *email, *key_id;
    EVP_PKEY *key; /* nullptr for a user */

    const char *client_id, *client_secret, *refresh_token;
};

/* Free the file whatever the outcome. Failure is STATUS_DENIED, and quotes no secret. */
int google_file_parse(struct bytes text, struct google_file *file, struct error *error);
void google_file_free(struct google_file *file);

/* Trades the credentials for an access token. */
int google_file_exchange(const struct google_file *file, struct token *token,
                         struct deadline deadline, struct error *error);

#endif
