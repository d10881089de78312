/* Access tokens for Google's services. One thread at a time may use them. */
#ifndef AUTH_GOOGLE_H
#define AUTH_GOOGLE_H

#include "auth/secret.h"

struct google_auth;

/* Chooses the credentials, and reaches no server: the metadata server if `use_metadata`
 * (-X auth=metadata); else the secret, which is an access token or the text of a credentials file;
 * else the application default credentials file. Having none is STATUS_DENIED. */
struct google_auth *google_auth_new(struct secret *secret, bool use_metadata, struct error *error);
void google_auth_free(struct google_auth *auth);

/* A bearer token, fetched or renewed when that is due. It is fit for a header, and valid until the
 * next call. An outage of the token service is ERROR_TRANSIENT. */
const char *google_auth_token(struct google_auth *auth, struct deadline deadline,
                              struct error *error);

/* A service refused the token. True if the next `google_auth_token` may give a better one. The
 * caller tries that once. */
bool google_auth_refused(struct google_auth *auth);

/* Blots the token out of a service's words. `auth` may be nullptr. */
void google_auth_conceal(const struct google_auth *auth, struct error *error);

/* The time at which the last token expires. */
int64_t google_auth_expiry(const struct google_auth *auth);

/* For the header x-goog-user-project, or nullptr. */
const char *google_auth_quota_project(const struct google_auth *auth);

/* Sets `*email` to the account's address, or to nullptr if the credentials do not tell it. */
int google_auth_email(struct google_auth *auth, const char **email, struct deadline deadline,
                      struct error *error);

#endif
