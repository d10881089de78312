/* ActiveMQ's queue browser, which removes and marks nothing. */
#ifndef SOURCE_STOMP_BROWSER_H
#define SOURCE_STOMP_BROWSER_H

#include "source/stomp/link.h"

/* The ids of subscriptions that are not the user's begin with this. */
#define ASIDE "aside-"

/* The end of a listing comes only if the window is larger than the listing. */
enum { BROWSER_WHOLE = 1000 * 1000 * 1000 };

struct browser {
    char id[sizeof ASIDE + 20];
};

struct browse {
    const char *name;     /* a queue, a wildcard, or a list of them with commas */
    const char *selector; /* may be nullptr */
    int64_t window;
    bool convert;
};

enum browser_news { BROWSER_NOT_OURS, BROWSER_MESSAGE, BROWSER_END };

struct browser browser_start(struct stomp_link *link, struct browse browse);
void browser_stop(struct stomp_link *link, const struct browser *browser);

enum browser_news browser_judge(const struct browser *browser, const struct stomp_frame *frame);

#endif
