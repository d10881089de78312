/* A password, key, token or connection string, from wherever the user keeps it. */
#ifndef AUTH_SECRET_H
#define AUTH_SECRET_H

#include "base/wait.h"

/* The first that is not nullptr is used. */
struct secret_origin {
    const char *file;
    const char *command;
    const char *text;     /* from a URL */
    const char *variable; /* the name of one; it is removed from the environment in any case */
};

struct secret;

/* Reads the file or runs the command. Call it before any thread starts. */
struct secret *secret_new(struct secret_origin origin, struct error *error);

/* Wipes the text. */
void secret_free(struct secret *secret);

/* nullptr if the user gave none. Valid until `secret_renew`. */
const char *secret_text(const struct secret *secret);

/* True if it comes from a file or a command, which may give a new one. */
bool secret_can_renew(const struct secret *secret);

/* Reads the file or runs the command again. On failure the old text stays. */
int secret_renew(struct secret *secret, struct deadline deadline, struct error *error);

/* True of an Azure connection string, which must not go to any other kind of broker. */
bool secret_is_connection_string(const struct secret *secret);
bool secret_text_is_connection_string(const char *text);

#endif
