#include "source/stomp/census.h"

#include "source/stomp/browser.h"

#include <jansson.h>

#define SUBSCRIPTION ASIDE "queues"

enum { LONGEST_CENSUS_MS = 3000, MOST_NAMES_SHOWN = 5 };

struct census {
    struct table missing; /* a set of the plan's names that have not been seen */
    struct table seen;    /* a set */
};

/* The checkpoint vouches for a queue that has had messages, even if it was since removed as idle.
 */
static void list_doubtful(const struct stomp_plan *plan, struct table *names)
{
    for (size_t i = 0; i < plan->name_count; i++) {
        const struct bytes name = bytes_trim(bytes_of(plan->names[i]));

        if (!plan_is_wildcard(plan->names[i]) && !bookmark_find(&plan->request->bookmark, name))
            table_put(names, name, nullptr);
    }
}

/* False if the advisory is not in the form that we know. */
static bool note_queue(struct census *census, struct bytes advisory)
{
    json_t *root = json_loadb((const char *)advisory.data, advisory.size, 0, nullptr);
    const json_t *queue = json_object_get(json_object_get(root, "DestinationInfo"), "destination");
    const struct bytes name = bytes_of(json_string_value(json_object_get(queue, "string")));

    if (name.data) {
        table_remove(&census->missing, name);
        table_put(&census->seen, name, nullptr);
    }
    json_decref(root);
    return name.data != nullptr;
}

/* A new subscriber to this topic is told of every queue. No frame ends that, but the end of a
 * listing that is asked for next waits in the same line; a wildcard creates nothing. */
static bool take_census(struct stomp_link *link, struct census *census)
{
    const int64_t give_up_at = clock_after(LONGEST_CENSUS_MS);
    struct stomp_frame frame;
    struct error ignored;

    frame_begin(&link->out, "SUBSCRIBE");
    frame_add(&link->out, "id", SUBSCRIPTION);
    frame_add(&link->out, "destination", "/topic/ActiveMQ.Advisory.Queue");
    frame_add(&link->out, "transformation", "jms-advisory-json");
    frame_add_number(&link->out, "activemq.prefetchSize", BROWSER_WHOLE);
    frame_end(&link->out);

    const struct browser marker =
        browser_start(link, (struct browse){.name = "brokercat.none.*", .window = 1});
    do {
        if (clock_ms() >= give_up_at ||
            link_receive(link, give_up_at - clock_ms(), &frame, &ignored) < 0 ||
            frame.command == STOMP_ERROR)
            return false;
        if (bytes_equal(frame.known[HEADER_SUBSCRIPTION], BYTES(SUBSCRIPTION)) &&
            !note_queue(census, frame.body))
            return false;
    } while (browser_judge(&marker, &frame) == BROWSER_NOT_OURS);
    browser_stop(link, &marker);
    browser_stop(link, &(const struct browser){SUBSCRIPTION});
    return true;
}

static int refuse(const struct census *census, struct error *error)
{
    const struct bytes missing = census->missing.first->key;
    struct buffer others = {};
    size_t shown = 0;

    /* Names that begin alike are the likely ones. */
    for (struct table_entry *seen = census->seen.first; seen; seen = seen->next) {
        const size_t size = MIN(missing.size, MIN(seen->key.size, 3));

        if (bytes_equal_nocase(bytes_at(missing.data, size), bytes_at(seen->key.data, size)) &&
            shown < MOST_NAMES_SHOWN)
            buffer_format(&others, "%s%.*s", shown++ ? ", " : " (it has ", BYTES_SHOWN(seen->key));
    }
    error_set(error, STATUS_NO_SOURCE, "the broker has no queue '%.*s'%s%s", BYTES_SHOWN(missing),
              buffer_string(&others), shown ? ")" : "");
    buffer_free(&others);
    return -1;
}

int census_check(struct stomp_link *link, const struct stomp_plan *plan, struct error *error)
{
    struct census census = {};
    int result = 0;

    list_doubtful(plan, &census.missing);
    if (census.missing.count && !take_census(link, &census)) {
        notes_log(plan->request->notes, "the broker does not tell which queues it has");
        link_close(link);
    } else if (census.missing.count && census.seen.count) {
        /* With advisories turned off, none is seen. */
        result = refuse(&census, error);
    }
    table_free(&census.missing);
    table_free(&census.seen);
    return result;
}
