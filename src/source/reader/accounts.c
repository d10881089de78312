#include "source/reader/accounts.h"

#include <inttypes.h>
#include <stdlib.h>

/* Long enough for a volume that was not mounted to come back. */
constexpr int64_t REMEMBERED_SECONDS = 30 * SECONDS_PER_DAY;

void accounts_recall(struct archive *archive, struct bytes name, const struct position *position)
{
    struct account account = {};

    if (position->offset == NO_OFFSET) {
        archive_remove(archive, archive_find(archive, name));
        return;
    }
    account.corrupt = !place_from_position(&account.place, position);
    account_store(&account, archive, name, ID_TAKEN_OVER);
}

static struct account *take_in_hand(struct accounts *accounts, size_t entry)
{
    accounts->in_hand = account_load(accounts->archive, entry);
    archive_name(accounts->archive, entry, &accounts->name);
    return &accounts->in_hand;
}

/* The next sweep passes over it. */
static void store_as_seen(struct accounts *accounts, enum id_claim claim)
{
    const size_t entry =
        account_store(&accounts->in_hand, accounts->archive, accounts_name(accounts), claim);

    archive_mark(accounts->archive, entry, true);
}

static void put_back(struct accounts *accounts)
{
    if (!accounts->is_claimed)
        return;
    accounts->is_claimed = false;
    store_as_seen(accounts, ID_TAKEN_OVER);
    archive_tidy(accounts->archive);
}

int accounts_open(struct accounts *accounts, const struct request *request, struct feed *feed,
                  const struct witness *witness, struct error *error)
{
    *accounts = (struct accounts){
        .request = request,
        .feed = feed,
        .witness = witness,
        .archive = request->accounts,
        .unsettled = request->tail != NO_TAIL || request->window.from.kind == BOUND_LATEST,
    };
    for (size_t entry = 0; (entry = archive_next(accounts->archive, entry));)
        if (take_in_hand(accounts, entry)->corrupt)
            return error_set(error, STATUS_CHECKPOINT,
                             "the checkpoint's position in %.*s is corrupt; restore the "
                             "checkpoint, or start again with --reset",
                             BYTES_SHOWN(accounts->name));
    return 0;
}

void accounts_close(struct accounts *accounts)
{
    buffer_free(&accounts->name);
}

bool accounts_are_empty(const struct accounts *accounts)
{
    return !accounts->archive->count && !accounts->is_claimed;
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

/* The entry that was opened for this very file under this name. */
static size_t find_own(struct archive *archive, struct bytes name, int64_t id)
{
    size_t entry = archive_find(archive, name);

    if (entry && archive_id(archive, entry) == id)
        return entry;
    if (!archive_find_id(archive, id))
        return 0;

    char *second = second_name(name, id);
    entry = archive_find(archive, bytes_of(second));
    free(second);
    return entry && archive_id(archive, entry) == id ? entry : 0;
}

static bool editions_match(struct edition a, struct edition b)
{
    return a.size == b.size && a.version == b.version;
}

/* That of a file which was renamed, or restored with its times but under a new id. An account that
 * has lost its id to another file comes first. */
static size_t find_moved(struct archive *archive, struct bytes name, struct edition edition)
{
    const size_t renamed = archive_find_id(archive, edition.id);
    const size_t restored = archive_find(archive, name);

    if (!restored || (renamed && archive_id(archive, restored)))
        return renamed;
    return editions_match(account_load(archive, restored).place.edition, edition) ? restored
                                                                                  : renamed;
}

const struct account *accounts_find(struct accounts *accounts, struct bytes name,
                                    struct edition edition)
{
    put_back(accounts);

    size_t entry = find_own(accounts->archive, name, edition.id);
    if (!entry)
        entry = find_moved(accounts->archive, name, edition);
    if (!entry)
        return nullptr;
    archive_mark(accounts->archive, entry, true);
    return take_in_hand(accounts, entry);
}

bool account_is_current(const struct account *account, struct edition edition)
{
    return account && account->place.edition.id == edition.id &&
           editions_match(account->place.edition, edition) &&
           (account->place.finished || account->given_up) && !account->place.gone_since;
}

/* Where the account in hand was opened. The caller frees it. */
static char *first_path(const struct accounts *accounts)
{
    char *path = bytes_to_string(accounts_name(accounts));
    char *suffix = second_name(BYTES(""), accounts->in_hand.place.edition.id);
    char *mark = strrchr(path, '#');

    if (mark && strcmp(mark, suffix) == 0)
        *mark = '\0';
    free(suffix);
    return path;
}

/* True if the account in hand is of what this file held under another name, before it was written
 * anew. */
static bool is_outdated(const struct accounts *accounts, struct bytes name, int64_t id)
{
    if (!accounts->witness || accounts->in_hand.place.edition.id != id)
        return false;

    char *path = bytes_to_string(name), *before = first_path(accounts);
    const bool is_same = accounts->witness->may_be_same(path, before, id);
    free(path);
    free(before);
    return is_same;
}

/* Takes the id from the account in hand, so that no later rename of the file leads back to it. */
static int disown_id(struct accounts *accounts, struct error *error)
{
    accounts->in_hand.place.edition.id = 0;
    account_store(&accounts->in_hand, accounts->archive, accounts_name(accounts), ID_IF_FREE);
    return accounts_record(accounts, error);
}

/* For a file that has no account of its own. */
static void name_anew(struct accounts *accounts, struct bytes name, int64_t id)
{
    char *second = archive_find(accounts->archive, name) ? second_name(name, id) : nullptr;

    accounts->name.size = 0;
    buffer_add(&accounts->name, second ? bytes_of(second) : name);
    free(second);
}

/* `has_one` if an account is in hand, which is the file's own if there is such. */
static int start_account(struct accounts *accounts, struct bytes name, int64_t id, bool has_one,
                         struct error *error)
{
    if (!has_one || !find_own(accounts->archive, name, id)) {
        if (has_one && is_outdated(accounts, name, id) && disown_id(accounts, error) < 0)
            return -1;
        name_anew(accounts, name, id);
    }
    accounts->in_hand = (struct account){};
    return 0;
}

static struct account *claim_edition(struct accounts *accounts, struct edition edition)
{
    struct account *account = &accounts->in_hand;

    accounts->is_claimed = true;
    account->place.edition = edition;
    account->place.finished = account->given_up = false;
    return account;
}

struct account *accounts_claim(struct accounts *accounts, struct bytes name, struct edition edition,
                               struct input *input, bool *continues, struct error *error)
{
    const struct account *found = accounts_find(accounts, name, edition);
    int fits = 0;

    if (found && input && fingerprint_reach(&found->place.fingerprint) <= edition.size)
        fits = fingerprint_fits(&found->place.fingerprint, input, error);
    if (fits < 0 ||
        (!fits && start_account(accounts, name, edition.id, found != nullptr, error) < 0))
        return nullptr;
    *continues = fits;
    accounts->in_hand.place.gone_since = 0;
    return claim_edition(accounts, edition);
}

void accounts_give_up(struct accounts *accounts, struct bytes name, struct edition edition)
{
    if (accounts_find(accounts, name, edition))
        claim_edition(accounts, edition)->given_up = true;
}

void accounts_forget(struct accounts *accounts)
{
    archive_remove(accounts->archive, archive_find(accounts->archive, accounts_name(accounts)));
    accounts->is_claimed = false;
}

struct bytes accounts_stream(const struct accounts *accounts)
{
    const struct request *request = accounts->request;

    return request->checkpointed && !request->status ? accounts_name(accounts) : NO_BYTES;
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

int accounts_record(struct accounts *accounts, struct error *error)
{
    return record_place(accounts, accounts_stream(accounts), &accounts->in_hand.place, error);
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
    return accounts_record(accounts, error);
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

static bool is_elsewhere(const struct accounts *accounts)
{
    char *path = first_path(accounts);
    const bool found =
        accounts->witness && accounts->witness->is_there(path, accounts->in_hand.place.edition.id);

    free(path);
    return found;
}

static int miss(struct accounts *accounts, struct error *error)
{
    struct account *account = &accounts->in_hand;
    const int64_t now = time_now() / NS_PER_SECOND;

    if (!account->place.gone_since) {
        account->place.gone_since = now;
        store_as_seen(accounts, ID_IF_FREE); /* at the end, where this sweep meets it again */
        return accounts_record(accounts, error);
    }
    if (now - account->place.gone_since < REMEMBERED_SECONDS)
        return 0;
    accounts_forget(accounts);
    return record_removal(accounts, accounts_stream(accounts), error);
}

int accounts_sweep(struct accounts *accounts, struct error *error)
{
    put_back(accounts);
    for (size_t entry = 0; (entry = archive_next(accounts->archive, entry));) {
        if (archive_mark(accounts->archive, entry, false))
            continue;
        take_in_hand(accounts, entry);
        if (!is_elsewhere(accounts) && miss(accounts, error) < 0)
            return -1;
    }
    archive_tidy(accounts->archive);
    return accounts_settle(accounts, error);
}
