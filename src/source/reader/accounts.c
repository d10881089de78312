#include "source/reader/accounts.h"

#include <inttypes.h>
#include <stdlib.h>

/* Long enough for a volume that was not mounted to come back. */
#define REMEMBERED_SECONDS (30 * SECONDS_PER_DAY)

static struct bytes id_key(const int64_t *id)
{
    return bytes_at(id, sizeof *id);
}

static struct bytes id_of(const struct lookup_link *link)
{
    return id_key(&((const struct account *)link)->place.edition.id);
}

static struct account *find_by_id(const struct accounts *accounts, int64_t id)
{
    return (struct account *)lookup_find(&accounts->by_id, id_key(&id));
}

static void index_account(struct accounts *accounts, struct account *account)
{
    if (!account->place.edition.id)
        return;
    lookup_remove(&accounts->by_id, id_of(&account->by_id));
    lookup_add(&accounts->by_id, &account->by_id);
}

/* Before its id changes. */
static void unindex_account(struct accounts *accounts, const struct account *account)
{
    if (find_by_id(accounts, account->place.edition.id) == account)
        lookup_remove(&accounts->by_id, id_of(&account->by_id));
}

void accounts_recall(struct table *by_name, struct bytes name, const struct position *position)
{
    struct account *account = table_put(by_name, name, NULL);

    if (position->offset == NO_OFFSET)
        table_remove(by_name, name);
    else
        account->corrupt = !place_from_position(&account->place, position);
}

int accounts_open(struct accounts *accounts, const struct request *request, struct feed *feed,
                  struct error *error)
{
    *accounts = (struct accounts){
        .request = request,
        .feed = feed,
        .by_name = *request->accounts,
        .by_id = {.key_of = id_of},
        .unsettled = request->tail != NO_TAIL || request->window.from.kind == BOUND_LATEST,
    };
    *request->accounts = TABLE_OF(struct account);
    for (struct table_entry *entry = accounts->by_name.first; entry; entry = entry->next) {
        struct account *account = table_value(entry);

        if (account->corrupt)
            return error_set(error, STATUS_CHECKPOINT,
                             "the checkpoint's position in %.*s is corrupt; restore the "
                             "checkpoint, or start again with --reset",
                             BYTES_SHOWN(entry->key));
        index_account(accounts, account);
    }
    return 0;
}

void accounts_close(struct accounts *accounts)
{
    table_free(&accounts->by_name);
    lookup_free(&accounts->by_id);
}

bool accounts_are_kept(const struct accounts *accounts)
{
    return accounts->request->checkpointed || accounts->request->follow;
}

enum ending accounts_ending(const struct accounts *accounts, int64_t modified)
{
    if (!accounts_are_kept(accounts))
        return ENDING_FINAL;
    return modified <= time_now() - QUIET_MS * NS_PER_MS ? ENDING_QUIET : ENDING_OPEN;
}

/* The name for a file whose own was taken by an earlier one. The caller frees it. */
static char *second_name(struct bytes name, int64_t id)
{
    return string_format("%.*s#%" PRIx64, (int)name.size, (const char *)name.data, (uint64_t)id);
}

/* The account that was opened for this very file under this name. */
static struct account *find_own(const struct accounts *accounts, struct bytes name, int64_t id)
{
    struct account *account = table_find_after(&accounts->by_name, accounts->last, name);

    if (account && account->place.edition.id == id)
        return account;
    if (!find_by_id(accounts, id))
        return NULL;

    char *second = second_name(name, id);
    account = table_find(&accounts->by_name, bytes_of(second));
    free(second);
    return account;
}

static bool is_unchanged(const struct account *account, struct edition edition)
{
    return account->place.edition.size == edition.size &&
           account->place.edition.version == edition.version;
}

/* That of a file which was renamed, or restored with its times but under a new id. */
static struct account *find_moved(const struct accounts *accounts, struct bytes name,
                                  struct edition edition)
{
    struct account *renamed = find_by_id(accounts, edition.id);
    struct account *restored = table_find(&accounts->by_name, name);

    if (renamed)
        return renamed;
    return restored && is_unchanged(restored, edition) ? restored : NULL;
}

struct account *accounts_find(struct accounts *accounts, struct bytes name, struct edition edition)
{
    struct account *account = find_own(accounts, name, edition.id);

    if (!account)
        account = find_moved(accounts, name, edition);
    if (account)
        account->seen = true;
    return accounts->last = account;
}

bool account_is_current(const struct account *account, struct edition edition)
{
    return account && account->place.edition.id == edition.id && is_unchanged(account, edition) &&
           (account->place.finished || account->given_up) && !account->place.gone_since;
}

static struct account *start_account(struct accounts *accounts, struct bytes name, int64_t id)
{
    struct account *account = find_own(accounts, name, id);
    bool added = false;

    if (!account)
        account = table_put(&accounts->by_name, name, &added);
    if (!added && account->place.edition.id != id) {
        char *second = second_name(name, id);

        account = table_put(&accounts->by_name, bytes_of(second), NULL);
        free(second);
    }
    unindex_account(accounts, account);
    *account = (struct account){.seen = true};
    return account;
}

struct account *accounts_claim(struct accounts *accounts, struct bytes name, struct edition edition,
                               struct input *input, bool *continues, struct error *error)
{
    struct account *account = accounts_find(accounts, name, edition);
    int fits = 0;

    if (account && input && fingerprint_reach(&account->place.fingerprint) <= edition.size)
        fits = fingerprint_fits(&account->place.fingerprint, input, error);
    if (fits < 0)
        return NULL;
    *continues = fits;
    if (fits)
        unindex_account(accounts, account);
    else
        account = start_account(accounts, name, edition.id);
    account->place.edition = edition;
    account->place.finished = account->given_up = false;
    account->place.gone_since = 0;
    index_account(accounts, account);
    return account;
}

void accounts_give_up(struct accounts *accounts, struct bytes name, struct edition edition)
{
    struct account *account = accounts_find(accounts, name, edition);

    unindex_account(accounts, account);
    account->place.edition = edition;
    index_account(accounts, account);
    account->place.finished = false;
    account->given_up = true;
}

void accounts_forget(struct accounts *accounts, struct account *account)
{
    unindex_account(accounts, account);
    table_remove(&accounts->by_name, table_key(account));
    accounts->last = NULL;
}

struct bytes accounts_stream(const struct accounts *accounts, const struct account *account)
{
    const struct request *request = accounts->request;

    return request->checkpointed && !request->status ? table_key(account) : NO_BYTES;
}

static int record_place(struct accounts *accounts, struct bytes stream, const struct place *place,
                        struct error *error)
{
    if (!stream.data)
        return 0;
    if (reader_await_room(accounts->feed, error) < 0)
        return -1;

    struct parcel *parcel = feed_add(accounts->feed);
    place_mark(place, stream, parcel, feed_batch(accounts->feed));
    return 0;
}

int accounts_record(struct accounts *accounts, const struct account *account, struct error *error)
{
    return record_place(accounts, accounts_stream(accounts, account), &account->place, error);
}

static int record_removal(struct accounts *accounts, struct bytes stream, struct error *error)
{
    return record_place(accounts, stream, &(struct place){.offset = NO_OFFSET, .wanted = NO_OFFSET},
                        error);
}

int accounts_settle(struct accounts *accounts, struct error *error)
{
    const bool is_recorded = accounts->unsettled && accounts->request->checkpointed;

    accounts->unsettled = false;
    return is_recorded ? record_removal(accounts, UNSETTLED_TAIL, error) : 0;
}

static void report_waiting(const struct accounts *accounts, const struct reader *reader,
                           enum ending ending)
{
    const struct subject *subject = reader_subject(reader);
    const bool is_stuck = ending == ENDING_QUIET && !accounts->request->follow;

    (is_stuck ? notes_warn : notes_log)(
        accounts->request->notes,
        "%.*s: the last message is unfinished, and waits for its end; without -c or -F it is read "
        "as it is",
        (int)subject->name.size, (const char *)subject->name.data);
}

int accounts_read(struct accounts *accounts, struct account *account, struct reader *reader,
                  struct input *input, enum ending ending, struct error *error)
{
    const bool whole =
        reader_read(reader, input, error) == 0 && reader_end(reader, ending, error) == 0;

    if (!whole && error->status != STATUS_BAD_DATA)
        return -1;

    const bool damaged = !whole && !(error->kind == ERROR_TRANSIENT && accounts->request->follow &&
                                     ending == ENDING_OPEN);
    if (damaged && !(account && account->reported))
        notes_fail(accounts->request->notes, error);
    if (!account)
        return 0;
    account->place.finished = whole && bytes_trim(reader_waiting(reader)).size == 0;
    if (whole && !account->place.finished)
        report_waiting(accounts, reader, ending);
    account->given_up = damaged || ending != ENDING_OPEN;
    account->reported |= damaged;
    return accounts_record(accounts, account, error);
}

int accounts_add_status(struct accounts *accounts, const struct subject *subject, int64_t position,
                        int64_t end, struct error *error)
{
    const bool has_position = accounts->request->checkpointed;
    const struct status_row row = {
        .source = subject->name,
        .partition = subject->partition,
        .end = end,
        .position = has_position ? position : NO_OFFSET,
        .lag = has_position && end != NO_OFFSET ? end - position : NO_OFFSET,
    };

    if (reader_await_room(accounts->feed, error) < 0)
        return -1;
    feed_add_status(accounts->feed, &row);
    return 0;
}

static bool is_elsewhere(const struct account *account, accounts_witness *is_there)
{
    const int64_t id = account->place.edition.id;
    char *name = bytes_to_string(table_key(account));
    char *suffix = second_name(BYTES(""), id);
    char *mark = strrchr(name, '#');

    if (mark && strcmp(mark, suffix) == 0)
        *mark = '\0';

    const bool found = is_there(name, id);
    free(suffix);
    free(name);
    return found;
}

static int miss(struct accounts *accounts, struct account *account, struct error *error)
{
    const int64_t now = time_now() / NS_PER_SECOND;

    if (!account->place.gone_since) {
        account->place.gone_since = now;
        return accounts_record(accounts, account, error);
    }
    if (now - account->place.gone_since < REMEMBERED_SECONDS)
        return 0;

    const int result = record_removal(accounts, accounts_stream(accounts, account), error);
    accounts_forget(accounts, account);
    return result;
}

int accounts_sweep(struct accounts *accounts, accounts_witness *is_there, struct error *error)
{
    for (struct table_entry *entry = accounts->by_name.first, *next; entry; entry = next) {
        struct account *account = table_value(entry);

        next = entry->next;
        if (account->seen)
            account->seen = false;
        else if (!(is_there && is_elsewhere(account, is_there)) &&
                 miss(accounts, account, error) < 0)
            return -1;
    }
    return accounts_settle(accounts, error);
}
