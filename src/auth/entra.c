#include "auth/entra.h"

#include "base/io.h"
#include "net/http.h"

#include <stdlib.h>

#define ASSERTION_TYPE "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"

/* An empty variable counts as none. */
static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : nullptr;
}

/* Begins `url` with the server that a variable names, with no final slash. */
static void add_server(struct buffer *url, const char *name, const char *otherwise)
{
    const char *server = variable(name) ? variable(name) : otherwise;

    buffer_format(url, "%s%s", strstr(server, "://") ? "" : "https://", server);
    while (url->data[url->size - 1] == '/')
        url->size--;
}

int entra_check_application(struct error *error)
{
    if (!variable("AZURE_CLIENT_SECRET") && !variable("AZURE_FEDERATED_TOKEN_FILE"))
        return error_set(error, STATUS_DENIED,
                         "no credentials; give a connection string or a token with --secret-file "
                         "or --secret-cmd, set AZURE_TENANT_ID, AZURE_CLIENT_ID and "
                         "AZURE_CLIENT_SECRET, or use a managed identity with -X auth=metadata");
    if (!variable("AZURE_TENANT_ID") || !variable("AZURE_CLIENT_ID"))
        return error_set(error, STATUS_DENIED,
                         "the credentials for Entra ID are incomplete; set %s",
                         variable("AZURE_TENANT_ID") ? "AZURE_CLIENT_ID" : "AZURE_TENANT_ID");
    return 0;
}

/* Read each time, because Kubernetes replaces the file. */
static int read_assertion(struct buffer *assertion, struct error *error)
{
    if (io_read_file(variable("AZURE_FEDERATED_TOKEN_FILE"), MIB, STATUS_DENIED, assertion, error) <
        0)
        return error_prefix(error, "AZURE_FEDERATED_TOKEN_FILE");
    while (assertion->size && assertion->data[assertion->size - 1] <= ' ')
        assertion->size--;
    return 0;
}

int entra_ask_as_application(struct token *token, const char *resource, struct deadline deadline,
                             struct error *error)
{
    const char *secret = variable("AZURE_CLIENT_SECRET");
    struct buffer url = {}, assertion = {};
    char *scope = string_format("%s/.default", resource);
    int result = secret ? 0 : read_assertion(&assertion, error);

    add_server(&url, "AZURE_AUTHORITY_HOST", "login.microsoftonline.com");
    buffer_add_byte(&url, '/');
    http_escape(&url, bytes_of(variable("AZURE_TENANT_ID")), "");
    buffer_add_string(&url, "/oauth2/v2.0/token");

    const struct token_field fields[] = {
        {"grant_type", "client_credentials"},
        {"scope", scope},
        {"client_id", variable("AZURE_CLIENT_ID")},
        {"client_secret", secret},
        {"client_assertion_type", secret ? nullptr : ASSERTION_TYPE},
        {"client_assertion", secret ? nullptr : buffer_string(&assertion)},
        {nullptr, nullptr},
    };
    const struct token_endpoint endpoint = {buffer_string(&url), fields, nullptr};
    if (result == 0)
        result = token_from_endpoint(token, &endpoint, deadline, error);
    free(scope);
    buffer_free(&url);
    buffer_wipe(&assertion);
    return result;
}

int entra_ask_as_machine(struct token *token, const char *resource, struct deadline deadline,
                         struct error *error)
{
    /* App Service, Functions and Container Apps have an endpoint of their own. */
    const bool hosted = variable("IDENTITY_ENDPOINT") && variable("IDENTITY_HEADER");
    struct buffer url = {}, header = {};

    if (hosted) {
        buffer_add_string(&url, variable("IDENTITY_ENDPOINT"));
        buffer_format(&header, "X-IDENTITY-HEADER: %s", variable("IDENTITY_HEADER"));
    } else {
        add_server(&url, "AZURE_POD_IDENTITY_AUTHORITY_HOST", "http://169.254.169.254");
        buffer_add_string(&url, "/metadata/identity/oauth2/token");
        buffer_add_string(&header, "Metadata: true");
    }

    const struct token_field fields[] = {
        {"api-version", hosted ? "2019-08-01" : "2018-02-01"},
        {"resource", resource},
        {"client_id", variable("AZURE_CLIENT_ID")},
        {nullptr, nullptr},
    };
    const struct token_endpoint endpoint = {buffer_string(&url), fields, buffer_string(&header)};
    const int result = token_from_endpoint(token, &endpoint, deadline, error);
    if (result < 0)
        token_conceal(bytes_of(variable("IDENTITY_HEADER")), error);
    buffer_free(&url);
    buffer_wipe(&header);
    return result;
}
