/* A token that expires: kept, and fetched again before it does. One thread uses it at a time. */
#ifndef AUTH_TOKEN_H
#define AUTH_TOKEN_H

#include "auth/secret.h"

/* A zeroed token is ready, and due. Times are by the wall clock, which runs on while a machine
 * sleeps. */
struct token {
    char *text;
    int64_t expires;
    int64_t renew_at;
};

/* Wipes the text, and leaves the token ready. */
void token_free(struct token *token);

/* Ends in one of `token_set`, `token_from_secret` and `token_from_endpoint`. */
typedef int token_fetcher(void *context, struct token *token, struct deadline deadline,
                          struct error *error);

/* Calls `fetch` if the token is due; cheap otherwise. While the old token is still good, a
 * failure only puts the next try off a little. */
int token_refresh(struct token *token, token_fetcher *fetch, void *context,
                  struct deadline deadline, struct error *error);

/* The steady time at which it will be due, for a connection that must be sent the new one. */
int64_t token_due_ms(const struct token *token);

/* A server refused it: it is due, and no longer good. */
void token_refuse(struct token *token);

/* Copies `text`. If `expires` is NO_TIME, the token is taken to last ten minutes. */
void token_set(struct token *token, struct bytes text, int64_t expires);

/* Takes the secret as a bearer token. From the second time on, its file or command is asked again.
 * A JWT tells its own expiry. */
int token_from_secret(struct token *token, struct secret *secret, struct deadline deadline,
                      struct error *error);

/* Blots out of a server's words whatever they repeat of a secret, whole or in part. */
void token_conceal(struct bytes secret, struct error *error);

struct token_field {
    const char *name;
    const char *value; /* nullptr leaves the field out */
};

struct token_endpoint {
    const char *url;                  /* with no query */
    const struct token_field *fields; /* unescaped; the last has a nullptr name */
    /* nullptr: POST the fields as a form, over TLS unless to loopback. Otherwise this is a metadata
     * service: GET with the fields as the query and with this header line, through no proxy. */
    const char *metadata_header;
};

/* Asks an OAuth 2 endpoint. A refusal is STATUS_DENIED, in the endpoint's words; an outage or
 * throttling is ERROR_TRANSIENT. */
int token_from_endpoint(struct token *token, const struct token_endpoint *endpoint,
                        struct deadline deadline, struct error *error);

#endif
