#include "source/azblob/download.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    RANGE_SIZE = MIB,
    MOST_AHEAD = 6 * MIB,
    /* A read this small of a blob that is resumed only checks or recognises it. */
    SAMPLE_SIZE = 4 * KIB,
};

struct range {
    size_t errand;
    int64_t at;
    size_t size;
    struct http_reply *reply;
    bool arrived;
};

static struct range *oldest(const struct downloads *downloads)
{
    return downloads->ranges.count ? fifo_at(&downloads->ranges, 0) : nullptr;
}

static void drop_oldest(struct downloads *downloads)
{
    struct http_reply *reply = oldest(downloads)->reply;

    reply->body.size = 0; /* no secret, so not worth wiping */
    http_reply_free(reply);
    fifo_pop(&downloads->ranges, 1);
}

void downloads_abandon(struct downloads *downloads)
{
    while (oldest(downloads))
        drop_oldest(downloads);
}

static size_t size_ahead(const struct downloads *downloads)
{
    size_t size = 0;

    for (size_t i = 0; i < downloads->ranges.count; i++)
        size += ((const struct range *)fifo_at(&downloads->ranges, i))->size;
    return size;
}

static int ask_next(struct downloads *downloads, size_t most, struct error *error)
{
    const struct blob *blob = &downloads->errands[downloads->next_errand].blob;
    struct range range = {.errand = downloads->next_errand, .at = downloads->next_at};

    range.size = (size_t)MIN((int64_t)most, blob->size - range.at);
    range.reply = storage_start_range(downloads->storage, blob, range.at, range.size, error);
    if (!range.reply)
        return -1;
    *(struct range *)fifo_push(&downloads->ranges) = range;
    downloads->next_at += (int64_t)range.size;
    if (downloads->next_at == blob->size) {
        downloads->next_errand++;
        downloads->next_at = 0;
    }
    return 0;
}

static bool may_ask_ahead(const struct downloads *downloads)
{
    const size_t next = downloads->next_errand;

    return next < downloads->errand_count &&
           (next == downloads->current || !downloads->errands[next].resumes) &&
           downloads->ranges.count < downloads->most_ranges && size_ahead(downloads) < MOST_AHEAD;
}

static bool ends_before(const struct range *range, size_t errand, int64_t at)
{
    return range->errand < errand ||
           (range->errand == errand && range->at + (int64_t)range->size <= at);
}

/* Makes the oldest range the one that holds byte `at` of the current blob. */
static int ask(struct downloads *downloads, int64_t at, size_t room, struct error *error)
{
    const size_t current = downloads->current;
    const bool is_sample = downloads->errands[current].resumes && room <= SAMPLE_SIZE;
    const struct range *range;

    while ((range = oldest(downloads)) && ends_before(range, current, at))
        drop_oldest(downloads);
    if (!range || range->errand != current || range->at > at) {
        downloads_abandon(downloads);
        downloads->next_errand = current;
        downloads->next_at = at;
        if (ask_next(downloads, is_sample ? room : RANGE_SIZE, error) < 0)
            return -1;
    }
    while (!is_sample && may_ask_ahead(downloads))
        if (ask_next(downloads, RANGE_SIZE, error) < 0)
            return -1;
    return 0;
}

/* A proxy may ignore the range, and send the blob from its start. */
static bool starts_right(const struct range *range)
{
    const char *given = http_reply_header(range->reply, "Content-Range");
    char *wanted = string_format("bytes %" PRId64 "-", range->at);
    const bool right = range->reply->status == 206
                           ? bytes_start_with(bytes_of(given), bytes_of(wanted))
                           : range->reply->status == 200 && range->at == 0;

    free(wanted);
    return right && range->reply->body.size;
}

static enum blob_fault fault_of(const struct http_reply *reply)
{
    if (reply->status == 412 || reply->status == 416)
        return BLOB_CHANGED;
    if (storage_answered(reply, "BlobNotFound"))
        return BLOB_DELETED;
    return reply->status == 409 ? BLOB_OFFLINE : BLOB_SOUND;
}

static int await_range(struct downloads *downloads, struct range *range, struct error *error)
{
    if (range->arrived)
        return 0;

    const bool whole = storage_await(downloads->storage, range->reply, error) == 0;
    const bool dropped = !whole && error->kind == ERROR_TRANSIENT;
    /* What came before a connection dropped is good, and the rest is asked for anew. */
    if ((whole || dropped) && starts_right(range)) {
        range->size = MIN(range->size, range->reply->body.size);
        range->arrived = true;
        return 0;
    }
    if (whole)
        return error_set(error, STATUS_FAILED, "the reply is not the range that was asked for");
    downloads->fault = fault_of(range->reply);
    return -1;
}

/* A range that came only in part may turn out not to reach `at`. */
static int fetch(struct downloads *downloads, int64_t at, size_t room, struct error *error)
{
    do {
        if (ask(downloads, at, room, error) < 0 ||
            await_range(downloads, oldest(downloads), error) < 0)
            return -1;
    } while (ends_before(oldest(downloads), downloads->current, at));
    return 0;
}

static int read_blob(struct input *input, int64_t at, size_t room, struct buffer *out,
                     struct error *error)
{
    struct downloads *downloads = (struct downloads *)input;
    const struct blob *blob = &downloads->errands[downloads->current].blob;
    struct feed *feed = downloads->storage->retry.feed;

    downloads->fault = BLOB_SOUND;
    if (at >= blob->size)
        return 0;
    feed_flush(feed);
    while (fetch(downloads, at, room, error) < 0) {
        if (!downloads->fault)
            downloads_abandon(downloads);
        if (downloads->fault || storage_recover(downloads->storage, error) < 0)
            return error_prefix(error, "cannot read %s", blob->name);
    }

    const struct range *range = oldest(downloads);
    const size_t start = (size_t)(at - range->at), size = MIN(room, range->size - start);
    buffer_add(out, bytes_at(range->reply->body.data + start, size));
    feed_set_progress(feed, downloads->done + at, downloads->total);
    return 1;
}

void downloads_open(struct downloads *downloads, struct storage *storage, size_t most_ranges)
{
    *downloads = (struct downloads){.input = {read_blob},
                                    .storage = storage,
                                    .most_ranges = most_ranges,
                                    .ranges = FIFO_OF(struct range)};
}

void downloads_close(struct downloads *downloads)
{
    downloads_abandon(downloads);
    fifo_free(&downloads->ranges);
}

void downloads_plan(struct downloads *downloads, const struct errand *errands, size_t count)
{
    downloads_abandon(downloads);
    downloads->errands = errands;
    downloads->errand_count = count;
    downloads->current = 0;
}
