#include "source/azblob/azblob.h"

#include "source/azblob/survey.h"

#include <stdlib.h>

struct azblob {
    struct source source;
    const struct request *request;
    struct storage storage;
    struct slab_pool *pool;
};

static const struct setting settings[] = {
    {"endpoint", "URL", "the blob service, if not https://ACCOUNT.blob.core.windows.net"},
    {"ca-file", "FILE", "trust these authorities instead of the system's"},
    {"auth", "metadata", "use this machine's managed identity"},
    {"prefetch", "N", "downloads in flight (16), within 6 MiB"},
    {"poll", "MS", "under -F, the pause between listings (2000)"},
    {},
};

static void azblob_free(struct source *source)
{
    struct azblob *azblob = (struct azblob *)source;

    storage_close(&azblob->storage);
    slab_pool_free(azblob->pool);
    free(source->identity);
    free(azblob);
}

static char *identity_of(const struct blob_address *address)
{
    char *identity =
        string_format("azblob://%s/%s/%s", address->account, address->container, address->prefix);
    char *last = identity + strlen(identity) - 1;

    if (*last == '/')
        *last = '\0';
    return identity;
}

static struct source *azblob_open(const struct request *request, struct error *error)
{
    if (request->tail != NO_TAIL) {
        error_set(error, STATUS_USAGE,
                  "--tail would have to download every blob to count its messages; use --from with "
                  "a time or an age");
        return nullptr;
    }

    struct azblob *azblob = memory_new(1, sizeof *azblob);
    azblob->source.shape = SHAPE_FILES;
    azblob->request = request;
    azblob->pool = slab_pool_new();
    if (storage_open(&azblob->storage, request, error) < 0) {
        azblob_free(&azblob->source);
        return nullptr;
    }
    azblob->source.identity = identity_of(&azblob->storage.address);
    return &azblob->source;
}

static int azblob_run(struct source *source, struct feed *feed, struct error *error)
{
    struct azblob *azblob = (struct azblob *)source;

    return survey_run(&azblob->storage, azblob->request, feed, azblob->pool, error);
}

const struct source_type azblob_source = {
    .scheme = "azblob",
    .usage = "azblob://ACCOUNT/CONTAINER[/PREFIX]",
    .summary = "Capture, IoT Hub and other files in Azure Blob Storage",
    .settings = settings,
    .takes_connection_strings = true,
    .open = azblob_open,
    .run = azblob_run,
    .status = azblob_run,
    .free = azblob_free,
};
