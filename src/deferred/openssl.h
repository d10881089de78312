/* The functions of OpenSSL that we call, some of them through its macros. */
#ifndef DEFERRED_OPENSSL_H
#define DEFERRED_OPENSSL_H

#include "deferred/function.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#define BIO_free DEFERRED(CRYPTO, BIO_free)
#define BIO_new_mem_buf DEFERRED(CRYPTO, BIO_new_mem_buf)
#define ERR_clear_error DEFERRED(CRYPTO, ERR_clear_error)
#define ERR_peek_error DEFERRED(CRYPTO, ERR_peek_error)
#define ERR_reason_error_string DEFERRED(CRYPTO, ERR_reason_error_string)
#define EVP_DecodeBlock DEFERRED(CRYPTO, EVP_DecodeBlock)
#define EVP_DigestSign DEFERRED(CRYPTO, EVP_DigestSign)
#define EVP_DigestSignInit DEFERRED(CRYPTO, EVP_DigestSignInit)
#define EVP_EncodeBlock DEFERRED(CRYPTO, EVP_EncodeBlock)
#define EVP_MD_CTX_free DEFERRED(CRYPTO, EVP_MD_CTX_free)
#define EVP_MD_CTX_new DEFERRED(CRYPTO, EVP_MD_CTX_new)
#define EVP_PKEY_free DEFERRED(CRYPTO, EVP_PKEY_free)
#define EVP_PKEY_get_size DEFERRED(CRYPTO, EVP_PKEY_get_size)
#define EVP_PKEY_is_a DEFERRED(CRYPTO, EVP_PKEY_is_a)
#define EVP_sha256 DEFERRED(CRYPTO, EVP_sha256)
#define HMAC DEFERRED(CRYPTO, HMAC)
#define PEM_read_bio_PrivateKey DEFERRED(CRYPTO, PEM_read_bio_PrivateKey)
#define X509_VERIFY_PARAM_set1_ip_asc DEFERRED(CRYPTO, X509_VERIFY_PARAM_set1_ip_asc)
#define X509_VERIFY_PARAM_set_flags DEFERRED(CRYPTO, X509_VERIFY_PARAM_set_flags)
#define X509_verify_cert_error_string DEFERRED(CRYPTO, X509_verify_cert_error_string)

#define SSL_CTX_check_private_key DEFERRED(SSL, SSL_CTX_check_private_key)
#define SSL_CTX_ctrl DEFERRED(SSL, SSL_CTX_ctrl)
#define SSL_CTX_free DEFERRED(SSL, SSL_CTX_free)
#define SSL_CTX_get0_param DEFERRED(SSL, SSL_CTX_get0_param)
#define SSL_CTX_load_verify_file DEFERRED(SSL, SSL_CTX_load_verify_file)
#define SSL_CTX_new DEFERRED(SSL, SSL_CTX_new)
#define SSL_CTX_set_default_passwd_cb_userdata DEFERRED(SSL, SSL_CTX_set_default_passwd_cb_userdata)
#define SSL_CTX_set_default_verify_paths DEFERRED(SSL, SSL_CTX_set_default_verify_paths)
#define SSL_CTX_set_options DEFERRED(SSL, SSL_CTX_set_options)
#define SSL_CTX_set_verify DEFERRED(SSL, SSL_CTX_set_verify)
#define SSL_CTX_use_PrivateKey_file DEFERRED(SSL, SSL_CTX_use_PrivateKey_file)
#define SSL_CTX_use_certificate_chain_file DEFERRED(SSL, SSL_CTX_use_certificate_chain_file)
#define SSL_connect DEFERRED(SSL, SSL_connect)
#define SSL_ctrl DEFERRED(SSL, SSL_ctrl)
#define SSL_free DEFERRED(SSL, SSL_free)
#define SSL_get0_alpn_selected DEFERRED(SSL, SSL_get0_alpn_selected)
#define SSL_get0_param DEFERRED(SSL, SSL_get0_param)
#define SSL_get_error DEFERRED(SSL, SSL_get_error)
#define SSL_get_verify_result DEFERRED(SSL, SSL_get_verify_result)
#define SSL_has_pending DEFERRED(SSL, SSL_has_pending)
#define SSL_is_init_finished DEFERRED(SSL, SSL_is_init_finished)
#define SSL_new DEFERRED(SSL, SSL_new)
#define SSL_read_ex DEFERRED(SSL, SSL_read_ex)
#define SSL_set1_host DEFERRED(SSL, SSL_set1_host)
#define SSL_set_alpn_protos DEFERRED(SSL, SSL_set_alpn_protos)
#define SSL_set_fd DEFERRED(SSL, SSL_set_fd)
#define SSL_set_hostflags DEFERRED(SSL, SSL_set_hostflags)
#define SSL_shutdown DEFERRED(SSL, SSL_shutdown)
#define SSL_write_ex DEFERRED(SSL, SSL_write_ex)
#define TLS_client_method DEFERRED(SSL, TLS_client_method)

#endif
