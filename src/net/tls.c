#include "net/tls.h"

#include "base/buffer.h"
#include "deferred/openssl.h"

static const char *reason_of(unsigned long failure)
{
    const char *reason = ERR_SYSTEM_ERROR(failure) ? strerror(ERR_GET_REASON(failure))
                                                   : ERR_reason_error_string(failure);

    return reason ? reason : "unknown failure";
}

static int refuse_file(const char *key, const char *path, const char *wanted, struct error *error)
{
    error_set(error, STATUS_USAGE, "cannot use -X %s=%s: %s; it must hold %s", key, path,
              reason_of(ERR_peek_error()), wanted);
    ERR_clear_error();
    return -1;
}

static int load_files(SSL_CTX *context, const struct tls_files *files, struct error *error)
{
    const char *key = files->key ? files->key : files->cert;

    if (files->ca && SSL_CTX_load_verify_file(context, files->ca) != 1)
        return refuse_file("ca-file", files->ca, "PEM certificates", error);
    if (!files->cert)
        return key ? error_set(error, STATUS_USAGE, "-X key-file needs -X cert-file") : 0;
    if (SSL_CTX_use_certificate_chain_file(context, files->cert) != 1)
        return refuse_file("cert-file", files->cert, "a PEM certificate", error);

    /* With no passphrase at all, OpenSSL would ask for one on the terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(context, "");
    if (SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) == 1 &&
        SSL_CTX_check_private_key(context) == 1)
        return 0;
    if (files->key)
        return refuse_file("key-file", key, "the certificate's PEM key, unencrypted", error);
    return refuse_file("cert-file", key, "its key too, unless -X key-file names that", error);
}

static SSL_CTX *new_context(const struct tls_files *files, struct error *error)
{
    ERR_clear_error();

    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context) {
        error_set(error, STATUS_FAILED, "cannot start TLS: %s", reason_of(ERR_peek_error()));
        return nullptr;
    }
    if (load_files(context, files, error) < 0) {
        SSL_CTX_free(context);
        return nullptr;
    }
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    /* Every protocol above us frames its own messages, so a cut cannot pass for an end. */
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_read_ahead(context, 1);
    return context;
}

int tls_check_files(const struct tls_files *files, struct error *error)
{
    if (!files->ca && !files->cert && !files->key)
        return 0;

    SSL_CTX *context = new_context(files, error);
    const int result = context ? 0 : -1;
    SSL_CTX_free(context);
    return result;
}

static bool expect_host(SSL *session, const char *host)
{
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host) == 1)
        return true;
    SSL_set_hostflags(session, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    /* To OpenSSL an empty name means any host, and a leading dot any subdomain. */
    return *host && *host != '.' && SSL_set1_host(session, host) == 1 &&
           SSL_set_tlsext_host_name(session, host) == 1;
}

static void offer_protocol(SSL *session, const char *alpn)
{
    struct buffer list = {};

    buffer_add_byte(&list, (uint8_t)strlen(alpn));
    buffer_add_string(&list, alpn);
    SSL_set_alpn_protos(session, list.data, (unsigned)list.size);
    buffer_free(&list);
}

SSL *tls_new(const struct tls_files *files, const char *host, const char *alpn, struct error *error)
{
    SSL_CTX *context = new_context(files, error);

    if (!context)
        return nullptr;
    /* Like curl, trust what the file holds even if it is not a root. */
    if (files->ca)
        X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
    else
        SSL_CTX_set_default_verify_paths(context);

    SSL *session = SSL_new(context);
    SSL_CTX_free(context);
    if (!session || !expect_host(session, host)) {
        SSL_free(session);
        error_set(error, STATUS_USAGE, "no certificate can be checked against this host name");
        return nullptr;
    }
    if (alpn)
        offer_protocol(session, alpn);
    return session;
}

static int refuse_server(long verdict, struct error *error)
{
    const char *advice = "name the authority that signed it with -X ca-file=FILE";

    if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH)
        advice = "connect by a name that the certificate lists";
    else if (verdict == X509_V_ERR_CERT_HAS_EXPIRED || verdict == X509_V_ERR_CERT_NOT_YET_VALID)
        advice = "have it renewed, or set this machine's clock";
    return error_set(error, STATUS_UNREACHABLE, "the server's certificate is refused: %s; %s",
                     X509_verify_cert_error_string(verdict), advice);
}

int tls_explain(const SSL *session, const char *if_not_tls, struct error *error)
{
    const unsigned long failure = ERR_peek_error();
    const char *reason = reason_of(failure);

    switch (ERR_GET_LIB(failure) == ERR_LIB_SSL ? ERR_GET_REASON(failure) : 0) {
    case SSL_R_WRONG_VERSION_NUMBER:
    case SSL_R_PACKET_LENGTH_TOO_LONG:
        if (SSL_is_init_finished(session))
            break;
        return error_set(error, STATUS_UNREACHABLE, "the server does not speak TLS; %s",
                         if_not_tls ? if_not_tls : "check the port");
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_REVOKED:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN:
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
        return error_set(error, STATUS_DENIED,
                         "the server wants a client certificate that it trusts (%s); give one "
                         "with -X cert-file=FILE -X key-file=FILE",
                         reason);
    case SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE:
    case SSL_R_TLSV1_ALERT_PROTOCOL_VERSION:
    case SSL_R_UNSUPPORTED_PROTOCOL:
        return error_set(error, STATUS_UNREACHABLE,
                         "no agreement on TLS (%s); the server must offer TLS 1.2 or later, and "
                         "may want -X cert-file=FILE",
                         reason);
    default:
        break;
    }
    if (SSL_get_verify_result(session) != X509_V_OK)
        return refuse_server(SSL_get_verify_result(session), error);
    return error_transient(error, "TLS failed: %s", reason);
}
