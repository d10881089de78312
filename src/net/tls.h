/* OpenSSL set up for a client that trusts nothing unchecked, and its failures in plain words. */
#ifndef NET_TLS_H
#define NET_TLS_H

#include "base/error.h"

#include <openssl/types.h>

/* PEM files, from -X ca-file, cert-file and key-file. Each may be nullptr. */
struct tls_files {
    const char *ca;   /* trusted in place of the system's authorities */
    const char *cert; /* our certificate and its chain */
    const char *key;  /* its key, if that is not in the same file */
};

/* Refuses files that cannot be used, as a usage error. For a source's `open`. */
int tls_check_files(const struct tls_files *files, struct error *error);

/* A session that will accept only `host`. `alpn` may be nullptr. */
SSL *tls_new(const struct tls_files *files, const char *host, const char *alpn,
             struct error *error);

/* Explains the call that just failed on this thread. `if_not_tls` may be nullptr. Returns -1. */
int tls_explain(const SSL *session, const char *if_not_tls, struct error *error);

#endif
