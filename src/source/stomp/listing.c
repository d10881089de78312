#include "source/stomp/listing.h"

#include "source/stomp/browser.h"
#include "source/stomp/refusal.h"

enum { BROKER_PAGE = 200 /* how far ActiveMQ looks for a consumer's selector, by default */ };

struct listing {
    const struct stomp_plan *plan;
    size_t index;
    const char *selector;
    struct intake *intake; /* nullptr to count only */

    int64_t count;
    struct buffer all_but_first; /* a selector */
};

static void exclude(struct buffer *selector, struct bytes escaped_id)
{
    struct buffer scratch = {};
    const struct bytes id = frame_unescape(escaped_id, &scratch);

    buffer_add_string(selector, "JMSMessageID <> '");
    for (size_t i = 0; i < id.size; i++)
        buffer_add(selector, id.data[i] == '\'' ? BYTES("''") : bytes_at(id.data + i, 1));
    buffer_add_byte(selector, '\'');
    buffer_free(&scratch);
}

static int take(struct stomp_link *link, struct listing *listing, const struct stomp_frame *frame,
                struct error *error)
{
    if (listing->count++ == 0)
        exclude(&listing->all_but_first, frame->known[HEADER_MESSAGE_ID]);
    if (!listing->intake)
        return 0;
    return intake_add(listing->intake, link->dialect, listing->index, frame, NO_BYTES, error);
}

static int list(struct stomp_link *link, struct listing *listing, struct error *error)
{
    const struct stomp_plan *plan = listing->plan;
    const struct browser browser =
        browser_start(link, (struct browse){plan->names[listing->index], listing->selector,
                                            BROWSER_WHOLE, plan->convert && listing->intake});
    struct stomp_frame frame;

    while (link_receive(link, plan->request->timeout_ms, &frame, error) == 0) {
        const enum browser_news news = browser_judge(&browser, &frame);

        if (frame.command == STOMP_ERROR)
            return refusal_explain(&frame, listing->count > 0, nullptr, error);
        if (news == BROWSER_MESSAGE && take(link, listing, &frame, error) < 0)
            return -1;
        if (news == BROWSER_END) {
            browser_stop(link, &browser);
            return 0;
        }
    }
    return -1;
}

static int count_only(struct stomp_link *link, const struct stomp_plan *plan, size_t index,
                      const char *selector, int64_t *count, struct error *error)
{
    struct listing listing = {.plan = plan, .index = index, .selector = selector};
    const int result = list(link, &listing, error);

    *count = listing.count;
    buffer_free(&listing.all_but_first);
    return result;
}

/* Limits are round numbers. If one was reached, then leaving out one message brings as many again,
 * where a whole list would be one shorter. */
static int find_cut(struct stomp_link *link, struct listing *all, bool *cut, struct error *error)
{
    int64_t again = 0;

    *cut = false;
    if (all->count == 0 || (all->count % 10 != 0 && all->count % 16 != 0))
        return 0;
    if (count_only(link, all->plan, all->index, buffer_string(&all->all_but_first), &again, error) <
        0)
        return -1;
    *cut = again == all->count;
    return 0;
}

/* With a selector, listing everything first has the broker load all that it ever will. `*depth` is
 * where the listing was cut, or 0. */
static int list_and_judge(struct stomp_link *link, struct listing *wanted, int64_t *depth,
                          struct error *error)
{
    struct listing unselected = {.plan = wanted->plan, .index = wanted->index};
    struct listing *all = wanted->selector ? &unselected : wanted;
    bool cut = false;
    int result = list(link, all, error);

    if (result == 0)
        result = find_cut(link, all, &cut, error);
    if (result == 0 && all != wanted)
        result = list(link, wanted, error);
    *depth = cut ? all->count : 0;
    buffer_free(&unselected.all_but_first);
    buffer_free(&wanted->all_but_first);
    return result;
}

int listing_read(struct stomp_link *link, struct intake *intake, struct error *error)
{
    const struct stomp_plan *plan = intake->plan;

    for (size_t i = 0; i < plan->name_count; i++) {
        struct listing listing = {plan, i, plan->selector, .intake = intake};
        int64_t depth;

        if (list_and_judge(link, &listing, &depth, error) < 0)
            return -1;
        if (!depth)
            continue;
        error_set(error, STATUS_BAD_DATA,
                  "the listing of %s may be cut: ActiveMQ shows only the first %lld messages; "
                  "raise maxBrowsePageSize in its destination policy, or use --consume",
                  plan->names[i], (long long)depth);
        intake_doubt(intake, error);
    }
    return 0;
}

int listing_count(struct stomp_link *link, const struct stomp_plan *plan, size_t index,
                  int64_t *count, struct error *error)
{
    struct listing listing = {.plan = plan, .index = index, .selector = plan->selector};
    int64_t depth;
    const int result = list_and_judge(link, &listing, &depth, error);

    *count = depth ? NO_OFFSET : listing.count;
    return result;
}

int listing_check_hidden(struct stomp_link *link, struct intake *intake, struct error *error)
{
    const struct stomp_plan *plan = intake->plan;

    for (size_t i = 0; i < plan->name_count; i++) {
        int64_t left;

        if (count_only(link, plan, i, nullptr, &left, error) < 0)
            return -1;
        if (left < BROKER_PAGE)
            continue;
        error_set(
            error, STATUS_BAD_DATA,
            "matches for -X selector may be left in %s: ActiveMQ does not look past a page of "
            "other messages; consume those, or raise maxPageSize in its destination policy",
            plan->names[i]);
        intake_doubt(intake, error);
    }
    return 0;
}
