/* Signed requests to one container of Blob Storage. */
#ifndef SOURCE_AZBLOB_STORAGE_H
#define SOURCE_AZBLOB_STORAGE_H

#include "auth/azure.h"
#include "net/http.h"
#include "source/azblob/address.h"
#include "source/azblob/xml.h"
#include "source/retry.h"

struct storage {
    struct azure azure;
    struct blob_address address;
    struct http *http;
    struct retry retry; /* the caller begins it */
    bool renewed;       /* the credentials, since the service last accepted them */
};

/* Reaches no server. Close it in either case. */
int storage_open(struct storage *storage, const struct request *request, struct error *error);
void storage_close(struct storage *storage);

/* Replaces `page` with the one at `marker` (nullptr: the first) of the names that begin with
 * `prefix`. It tries until it has it. A page may be empty and yet not the last. */
int storage_list(struct storage *storage, const char *prefix, const char *marker, int most,
                 struct page *page, struct error *error);

/* Begins to download part of a blob. Unless the blob only appends, a change to it gives 412. */
struct http_reply *storage_start_range(struct storage *storage, const struct blob *blob, int64_t at,
                                       size_t size, struct error *error);

/* Waits for the whole reply, for as long as bytes keep coming. A refusal is a failure in the
 * service's words. */
int storage_await(struct storage *storage, struct http_reply *reply, struct error *error);

/* True if the reply is the error of that name. */
bool storage_answered(const struct http_reply *reply, const char *code);

/* Takes a failure. Returns 0 when it is time to try again, or -1 with the error to report. */
int storage_recover(struct storage *storage, struct error *error);

#endif
