#include "auth/azure_string.h"

#include "base/bytes.h"

#include <stdlib.h>

enum part {
    ENDPOINT,
    HOST_NAME,
    ENTITY_PATH,
    KEY_NAME,
    KEY,
    SIGNATURE,
    EMULATOR,
    DEVICE_ID,
    ACCOUNT_NAME,
    ACCOUNT_KEY,
    BLOB_ENDPOINT,
    PROTOCOL,
    SUFFIX,
    PART_COUNT,
};

static const char *const part_names[PART_COUNT] = {
    [ENDPOINT] = "Endpoint",
    [HOST_NAME] = "HostName",
    [ENTITY_PATH] = "EntityPath",
    [KEY_NAME] = "SharedAccessKeyName",
    [KEY] = "SharedAccessKey",
    [SIGNATURE] = "SharedAccessSignature",
    [EMULATOR] = "UseDevelopmentEmulator",
    [DEVICE_ID] = "DeviceId",
    [ACCOUNT_NAME] = "AccountName",
    [ACCOUNT_KEY] = "AccountKey",
    [BLOB_ENDPOINT] = "BlobEndpoint",
    [PROTOCOL] = "DefaultEndpointsProtocol",
    [SUFFIX] = "EndpointSuffix",
};

static int refuse(struct error *error, const char *fault)
{
    return error_set(error, STATUS_USAGE,
                     "the connection string %s; copy it whole from the Azure portal", fault);
}

/* Names and addresses appear in messages. One that has swallowed the next part, for want of a
 * semicolon, would take a key there with it. */
static bool is_sound(enum part part, struct bytes value)
{
    const bool is_secret = part == KEY || part == ACCOUNT_KEY || part == SIGNATURE;

    for (size_t i = 0; i < value.size; i++)
        if (value.data[i] < ' ' || (value.data[i] == '=' && !is_secret))
            return false;
    return true;
}

static int split(const char *text, struct bytes *parts, struct error *error)
{
    for (struct bytes rest = bytes_of(text); rest.data;) {
        struct bytes value = bytes_trim(bytes_split(&rest, ';'));
        if (value.size == 0)
            continue;

        const struct bytes name = bytes_trim(bytes_split(&value, '='));
        if (!value.data)
            return refuse(error, "has a part that is not NAME=VALUE");
        value = bytes_trim(value);
        for (enum part part = 0; part < PART_COUNT; part++) {
            if (!bytes_equal_nocase(name, bytes_of(part_names[part])))
                continue;
            if (parts[part].data || !is_sound(part, value))
                return refuse(error, "repeats a part, or lacks a semicolon between two");
            parts[part] = value.size ? value : NO_BYTES;
        }
    }
    return 0;
}

static char *copy(struct bytes value)
{
    return value.data ? bytes_to_string(value) : nullptr;
}

static struct bytes without_final_slash(struct bytes url)
{
    while (url.size && url.data[url.size - 1] == '/')
        url.size--;
    return url;
}

static struct bytes host_of(struct bytes url)
{
    const uint8_t *scheme_end = memmem(url.data, url.size, "://", 3);

    if (scheme_end)
        url = bytes_between(scheme_end + 3, bytes_end(url));
    return bytes_split(&url, '/');
}

static int read_hub(const struct bytes *parts, struct azure_string *string, struct error *error)
{
    const bool is_iot = !parts[ENDPOINT].data;

    if (parts[DEVICE_ID].data)
        return error_set(error, STATUS_USAGE,
                         "that is a device's connection string, which cannot read; use that of "
                         "the hub's \"service\" policy");
    if (parts[KEY].data && !parts[KEY_NAME].data)
        return refuse(error, "has a SharedAccessKey but no SharedAccessKeyName");
    if (parts[KEY_NAME].data && !parts[KEY].data)
        return refuse(error, "has a SharedAccessKeyName but no SharedAccessKey");

    string->service = is_iot ? AZURE_IOT_HUB : AZURE_EVENT_HUBS;
    string->endpoint = bytes_to_string(host_of(parts[is_iot ? HOST_NAME : ENDPOINT]));
    string->hub = copy(parts[ENTITY_PATH]);
    string->name = copy(parts[KEY_NAME]);
    string->key = copy(parts[KEY]);
    string->emulator = bytes_equal_nocase(parts[EMULATOR], BYTES("true"));
    return *string->endpoint ? 0 : refuse(error, "names no host");
}

static int read_storage(const struct bytes *parts, struct azure_string *string, struct error *error)
{
    const struct bytes protocol = parts[PROTOCOL].data ? parts[PROTOCOL] : BYTES("https");
    const struct bytes suffix = parts[SUFFIX].data ? parts[SUFFIX] : BYTES("core.windows.net");

    string->service = AZURE_STORAGE;
    string->name = copy(parts[ACCOUNT_NAME]);
    string->key = copy(parts[ACCOUNT_KEY]);
    if (parts[BLOB_ENDPOINT].data)
        string->endpoint = bytes_to_string(without_final_slash(parts[BLOB_ENDPOINT]));
    else
        string->endpoint = string_format("%.*s://%s.blob.%.*s", BYTES_SHOWN(protocol), string->name,
                                         BYTES_SHOWN(suffix));
    return string->key && !string->name ? refuse(error, "has an AccountKey but no AccountName") : 0;
}

int azure_string_parse(const char *text, struct azure_string *string, struct error *error)
{
    struct bytes parts[PART_COUNT] = {};

    *string = (struct azure_string){};
    if (split(text, parts, error) < 0)
        return -1;
    if (parts[SIGNATURE].data && (parts[KEY].data || parts[ACCOUNT_KEY].data))
        return refuse(error, "has both a key and a SharedAccessSignature");
    string->signature = copy(parts[SIGNATURE]);
    if (parts[ENDPOINT].data || parts[HOST_NAME].data)
        return read_hub(parts, string, error);
    if (parts[ACCOUNT_NAME].data || parts[BLOB_ENDPOINT].data)
        return read_storage(parts, string, error);
    return refuse(error, "has no Endpoint, HostName, AccountName or BlobEndpoint");
}

void azure_string_free(struct azure_string *string)
{
    free(string->endpoint);
    free(string->hub);
    free(string->name);
    string_wipe(string->key);
    string_wipe(string->signature);
    *string = (struct azure_string){};
}
