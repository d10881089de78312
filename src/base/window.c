#include "base/window.h"

#include <stdlib.h>

static bool parse_natural(struct bytes text, int64_t *number)
{
    return !bytes_start_with(text, BYTES("-")) && bytes_to_int64(text, number);
}

bool bound_parse(const char *text, int64_t now, struct bound *bound)
{
    int64_t number;

    if (strcmp(text, "earliest") == 0)
        *bound = (struct bound){BOUND_EARLIEST, 0};
    else if (strcmp(text, "latest") == 0)
        *bound = (struct bound){BOUND_LATEST, 0};
    else if (parse_natural(bytes_of(text), &number))
        *bound = (struct bound){BOUND_OFFSET, number};
    else if ((number = time_parse(bytes_of(text))) != NO_TIME)
        *bound = (struct bound){BOUND_TIME, number};
    else if (strpbrk(text, "smhd") && duration_parse(text, &number))
        *bound = (struct bound){BOUND_TIME, now - MIN(number, now / NS_PER_MS) * NS_PER_MS};
    else
        return false;
    return true;
}

bool window_add_partitions(struct window *window, const char *list)
{
    for (struct bytes rest = bytes_of(list); rest.data;) {
        struct bytes last = bytes_trim(bytes_split(&rest, ','));
        const struct bytes first = bytes_split(&last, '-');
        struct partition_range range;

        if (!parse_natural(first, &range.first) ||
            !parse_natural(last.data ? last : first, &range.last) || range.last < range.first)
            return false;
        window->ranges = memory_resize(window->ranges, window->range_count + 1, sizeof range);
        window->ranges[window->range_count++] = range;
    }
    return true;
}

void window_free(struct window *window)
{
    free(window->ranges);
    *window = (struct window){};
}

bool window_has_partition(const struct window *window, int64_t partition)
{
    for (size_t i = 0; i < window->range_count; i++)
        if (window->ranges[i].first <= partition && partition <= window->ranges[i].last)
            return true;
    return window->range_count == 0;
}

bool window_needs_time(const struct window *window)
{
    return window->from.kind == BOUND_TIME || window->until.kind == BOUND_TIME;
}

/* Negative if the message lies before the bound, positive if not, 0 if the bound does not say. */
static int side_of(struct bound bound, const struct message *message)
{
    if (bound.kind == BOUND_OFFSET)
        return message->offset < bound.value ? -1 : 1;
    if (bound.kind == BOUND_TIME)
        return message->time < bound.value ? -1 : 1;
    return 0;
}

bool window_holds(const struct window *window, const struct message *message)
{
    return side_of(window->from, message) >= 0 && side_of(window->until, message) <= 0 &&
           window_has_partition(window, message->partition);
}
