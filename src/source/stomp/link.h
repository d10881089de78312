/* One connection to a STOMP broker: frames in, frames out, and heartbeats both ways. */
#ifndef SOURCE_STOMP_LINK_H
#define SOURCE_STOMP_LINK_H

#include "net/stream.h"
#include "source/feed.h"
#include "source/stomp/dialect.h"
#include "source/stomp/frame.h"

/* How long to wait for a goodbye that nothing depends on. */
enum { LINK_COURTESY_MS = 250 };

struct stomp_link {
    struct stream *stream; /* nullptr when closed */
    struct feed *feed;
    struct buffer out; /* add frames here; waiting sends them */

    struct buffer in;
    size_t taken; /* of `in` */
    struct frame_parser parser;
    bool filled; /* the last wait read so much that more is likely there */

    /* Agreed at login. */
    const struct dialect *dialect;
    bool acks_by_id;             /* STOMP 1.2 */
    int64_t beat_ms, silence_ms; /* how often to beat, and how long to allow; or MS_NEVER */

    unsigned browser_count;
    int64_t sent_at;
    int64_t heard_at;  /* any byte; these two also move while we do not read */
    int64_t active_at; /* any byte but a heartbeat */
};

/* Takes the stream. */
void link_open(struct stomp_link *link, struct stream *stream, struct feed *feed, size_t max_body);
void link_close(struct stomp_link *link);

/* What has been read and not yet taken as frames. */
struct bytes link_unread(const struct stomp_link *link);

/* The next frame of what has been read, valid until the next wait. Returns as `frame_parse` does.
 * After -1, `link_skip` leads on to the frames that follow. */
int link_next(struct stomp_link *link, struct stomp_frame *frame, struct error *error);
void link_skip(struct stomp_link *link);

/* Sends, keeps the heartbeats, and waits until something was read, the feed wakes or it is
 * `at_ms`. Take every frame before calling it again. */
int link_wait(struct stomp_link *link, bool reading, int64_t at_ms, struct error *error);

/* Waits for the next frame, while the feed is open. It reads only while the feed has room, and
 * gives up after `patience_ms` without progress. */
int link_receive(struct stomp_link *link, int64_t patience_ms, struct stomp_frame *frame,
                 struct error *error);

/* Sends DISCONNECT and waits for the receipt, which shows that the broker took all that was sent
 * before. Closing without it can undo acknowledgements. */
int link_leave(struct stomp_link *link, int64_t patience_ms, struct error *error);

#endif
