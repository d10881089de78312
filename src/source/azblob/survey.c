#include "source/azblob/survey.h"

#include "source/azblob/download.h"
#include "source/azblob/scope.h"
#include "source/reader/accounts.h"
#include "source/reader/capture.h"

#include <stdlib.h>

enum {
    PAGE_BLOBS = 2000,
    DEFAULT_RANGES = 16,
    DEFAULT_POLL_MS = 2000,
    /* Following rests at least this many times as long as a listing takes. */
    POLL_REST = 4,
    MOST_RESTARTS = 3,
};

struct survey {
    const struct request *request;
    struct storage *storage;
    struct scope scope;
    struct accounts accounts;
    struct downloads downloads;
    struct reader *reader;
    struct page page;
    struct errand *errands;
    size_t errand_capacity;
    size_t found;       /* blobs in scope */
    int64_t listing_ms; /* of the last round */
    bool starting;      /* --from latest applies to the blobs that are there at first */
};

typedef int page_taker(struct survey *survey, struct error *error);

static struct edition edition_of(const struct blob *blob)
{
    const uint64_t seconds = (uint64_t)(blob->modified / NS_PER_SECOND);

    return (struct edition){.size = blob->size,
                            .version =
                                (int64_t)(seconds << 32 | bytes_crc(0, bytes_of(blob->etag)))};
}

static struct subject subject_of(const struct blob *blob)
{
    const struct bytes name = bytes_of(blob->name);

    return (struct subject){.name = name, .partition = capture_name_parse(name).partition};
}

static bool may_match(const struct window *window, const struct blob *blob)
{
    const struct capture_name name = capture_name_parse(bytes_of(blob->name));

    if (!window_has_partition(window, name.partition))
        return false;
    if (name.from == NO_TIME)
        return true;
    return !(window->from.kind == BOUND_TIME && name.until <= window->from.value) &&
           !(window->until.kind == BOUND_TIME && name.from >= window->until.value);
}

/* False if the blob is not asked for. `*account` is nullptr if it is new. */
static bool is_asked_for(struct survey *survey, const struct blob *blob,
                         const struct account **account)
{
    if (!scope_holds(&survey->scope, blob))
        return false;
    survey->found++;
    *account = accounts_find(&survey->accounts, bytes_of(blob->name), edition_of(blob));
    return may_match(&survey->request->window, blob);
}

static int add_statuses(struct survey *survey, struct error *error)
{
    for (size_t i = 0; i < survey->page.count; i++) {
        const struct blob *blob = &survey->page.blobs[i];
        const struct subject subject = subject_of(blob);
        const struct account *account;

        if (!is_asked_for(survey, blob, &account))
            continue;

        const int64_t position = account ? place_next(&account->place) : 0;
        const int64_t end = account_is_current(account, edition_of(blob)) ? position : NO_OFFSET;
        if (accounts_add_status(&survey->accounts, &subject, position, end, error) < 0)
            return -1;
    }
    return 0;
}

static bool skips_to_latest(const struct survey *survey)
{
    return survey->starting && survey->request->window.from.kind == BOUND_LATEST;
}

static int read_blob(struct survey *survey, const struct blob *blob, struct error *error)
{
    struct accounts *accounts = &survey->accounts;
    struct input *input = &survey->downloads.input;
    struct subject subject = subject_of(blob);
    bool continues;
    struct account *account =
        accounts_claim(accounts, subject.name, edition_of(blob), input, &continues, error);

    if (!account)
        return -1;
    subject.place = &account->place;
    subject.stream = accounts_stream(accounts);
    subject.counting = skips_to_latest(survey);
    reader_start(survey->reader, &subject);

    /* Any other kind of blob is written whole, so its last line is complete as it is. */
    const enum ending ending =
        blob->appends ? accounts_ending(accounts, blob->modified) : ENDING_FINAL;
    if (accounts_read(accounts, account, survey->reader, input, ending, error) < 0)
        return -1;
    if (!accounts_are_kept(accounts))
        accounts_forget(accounts);
    return 0;
}

/* Makes the errand that of the blob as it is now. Its size is 0 if it is gone. */
static int look_again(struct survey *survey, struct errand *errand, struct error *error)
{
    struct page page = {};
    struct blob *blob = &errand->blob;
    const int result = scope_find_first(survey->storage, blob->name, &page, error);

    blob->size = 0;
    if (result == 0 && page.count && strcmp(page.blobs[0].name, blob->name) == 0) {
        const struct bytes etag = bytes_at(page.blobs[0].etag, strlen(page.blobs[0].etag) + 1);

        page.blobs[0].name = blob->name;
        *blob = page.blobs[0];
        blob->etag = (const char *)arena_copy(&survey->page.strings, etag).data;
    }
    errand->resumes = true;
    downloads_abandon(&survey->downloads);
    page_free(&page);
    return result;
}

/* One blob that cannot be read does not end the run. */
static int run_errand(struct survey *survey, struct errand *errand, struct error *error)
{
    enum blob_fault *fault = &survey->downloads.fault;
    struct notes *notes = survey->request->notes;

    for (int restarts = 0; errand->blob.size; restarts++) {
        *fault = BLOB_SOUND;
        if (read_blob(survey, &errand->blob, error) == 0)
            return 0;
        if (*fault == BLOB_SOUND)
            return -1;
        if (*fault == BLOB_DELETED)
            break;
        if (*fault == BLOB_OFFLINE || restarts == MOST_RESTARTS) {
            error->status = STATUS_NO_SOURCE;
            notes_fail(notes, error);
            accounts_give_up(&survey->accounts, bytes_of(errand->blob.name),
                             edition_of(&errand->blob));
            return 0;
        }
        if (look_again(survey, errand, error) < 0)
            return -1;
    }
    notes_log(notes, "%s was deleted after it was listed", errand->blob.name);
    return 0;
}

/* Without a download, the messages are not counted: should it change, it is read whole. */
static int pass_over(struct survey *survey, const struct blob *blob, struct error *error)
{
    bool continues;
    struct account *account = accounts_claim(&survey->accounts, bytes_of(blob->name),
                                             edition_of(blob), nullptr, &continues, error);

    account->place.finished = true;
    return accounts_record(&survey->accounts, error);
}

static bool has_news(struct survey *survey, const struct blob *blob, bool *resumes)
{
    const struct account *account;

    if (!is_asked_for(survey, blob, &account))
        return false;
    *resumes = account && fingerprint_reach(&account->place.fingerprint);
    return !account_is_current(account, edition_of(blob));
}

static int read_page(struct survey *survey, struct error *error)
{
    struct downloads *downloads = &survey->downloads;
    size_t count = 0;

    survey->errands = memory_grow(survey->errands, &survey->errand_capacity, survey->page.count,
                                  sizeof *survey->errands);
    for (size_t i = 0; i < survey->page.count; i++) {
        struct errand errand = {.blob = survey->page.blobs[i]};

        if (!has_news(survey, &errand.blob, &errand.resumes))
            continue;
        if (!skips_to_latest(survey) || errand.blob.appends)
            survey->errands[count++] = errand;
        else if (pass_over(survey, &errand.blob, error) < 0)
            return -1;
    }
    downloads_plan(downloads, survey->errands, count);
    for (; downloads->current < count; downloads->current++) {
        struct errand *errand = &survey->errands[downloads->current];

        if (run_errand(survey, errand, error) < 0)
            return -1;
        downloads->done += errand->blob.size;
    }
    return 0;
}

static int add_sizes(struct survey *survey, struct error *)
{
    bool resumes;

    for (size_t i = 0; i < survey->page.count; i++)
        if (has_news(survey, &survey->page.blobs[i], &resumes))
            survey->downloads.total += survey->page.blobs[i].size;
    return 0;
}

/* Always from the first name: blobs come late, and into every partition's folder. */
static int take_pages(struct survey *survey, page_taker *take, struct error *error)
{
    survey->page.marker = nullptr;
    survey->listing_ms = 0;
    do {
        const int64_t began = clock_ms();

        feed_flush(survey->accounts.feed);
        if (storage_list(survey->storage, survey->scope.prefix, survey->page.marker, PAGE_BLOBS,
                         &survey->page, error) < 0)
            return -1;
        survey->listing_ms += clock_ms() - began;
        if (take(survey, error) < 0)
            return -1;
    } while (survey->page.marker);
    return 0;
}

/* Blob Storage has no empty folders, so a mistyped one looks like one that is yet to come. */
static int check_found(const struct survey *survey, struct error *error)
{
    const struct request *request = survey->request;
    const struct blob_address *address = &survey->storage->address;

    if (survey->found || !*address->prefix || request->follow ||
        !accounts_are_empty(&survey->accounts))
        return 0;
    error_set(error, STATUS_NO_SOURCE, "the container %s has no blob or folder %s",
              address->container, address->prefix);
    if (!request->checkpointed)
        return -1;
    notes_warn(request->notes, "%s yet", error->text);
    return 0;
}

static int read_round(struct survey *survey, struct error *error)
{
    if (take_pages(survey, read_page, error) < 0)
        return -1;
    survey->starting = false;
    return accounts_sweep(&survey->accounts, error);
}

static int follow(struct survey *survey, struct error *error)
{
    const int64_t poll_ms = settings_number(&survey->request->settings, "poll", DEFAULT_POLL_MS);
    struct feed *feed = survey->accounts.feed;

    while (read_round(survey, error) == 0) {
        const int64_t rest_ms = MAX(poll_ms, POLL_REST * survey->listing_ms);

        if (feed_await_news(feed, -1, clock_after(rest_ms), error) < 0)
            return -1;
    }
    return -1;
}

static int run(struct survey *survey, struct feed *feed, struct error *error)
{
    const struct request *request = survey->request;

    if (accounts_open(&survey->accounts, request, feed, nullptr, error) < 0 ||
        scope_find(&survey->scope, survey->storage, error) < 0)
        return -1;
    if (request->status)
        return take_pages(survey, add_statuses, error) < 0 ? -1 : check_found(survey, error);
    if (request->follow)
        return follow(survey, error);
    if (request->shows_progress && take_pages(survey, add_sizes, error) < 0)
        return -1;
    return read_round(survey, error) < 0 ? -1 : check_found(survey, error);
}

int survey_run(struct storage *storage, const struct request *request, struct feed *feed,
               struct slab_pool *pool, struct error *error)
{
    struct survey survey = {.request = request,
                            .storage = storage,
                            .reader = reader_new(request, feed, pool),
                            .starting = true};

    storage->retry = retry_begin(request, feed);
    storage->retry.reads_stored = true;
    downloads_open(&survey.downloads, storage,
                   (size_t)settings_number(&request->settings, "prefetch", DEFAULT_RANGES));

    const int result = run(&survey, feed, error);
    downloads_close(&survey.downloads);
    reader_free(survey.reader);
    accounts_close(&survey.accounts);
    page_free(&survey.page);
    free(survey.errands);
    free(survey.scope.prefix);
    return result;
}
