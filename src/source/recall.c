#include "source/recall.h"

#include "source/reader/accounts.h"

#include <stdlib.h>

void recall_init(struct request *request)
{
    bookmark_init(&request->bookmark);
    request->accounts = memory_new(1, sizeof *request->accounts);
}

void recall_free(struct request *request)
{
    bookmark_free(&request->bookmark);
    archive_free(request->accounts);
    free(request->accounts);
}

static void ignore(void *, struct bytes, struct position)
{
}

static void enter_account(void *context, struct bytes stream, struct position position)
{
    struct request *request = context;

    if (bytes_equal(stream, UNSETTLED_TAIL))
        bookmark_set(&request->bookmark, stream, position);
    else
        accounts_recall(request->accounts, stream, &position);
}

struct position_taker recall_taker(struct request *request, enum shape shape)
{
    if (request->reset)
        return (struct position_taker){nullptr, ignore};
    if (shape == SHAPE_FILES)
        return (struct position_taker){request, enter_account};
    return bookmark_taker(&request->bookmark);
}

void recall_keep_tail(const struct request *request, struct bookmark *first)
{
    const int64_t tail = request->window.from.kind == BOUND_LATEST ? 0 : request->tail;

    if (tail != NO_TAIL)
        bookmark_set(first, UNSETTLED_TAIL, (struct position){.offset = tail});
}

void recall_tail(struct request *request)
{
    const struct position *kept = bookmark_find(&request->bookmark, UNSETTLED_TAIL);

    if (kept && kept->offset == 0)
        request->window.from.kind = BOUND_LATEST;
    else if (kept)
        request->tail = kept->offset;
}
