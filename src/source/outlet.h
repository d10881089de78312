/* The pipeline's end of a feed. Any thread may call these. */
#ifndef SOURCE_OUTLET_H
#define SOURCE_OUTLET_H

#include "source/feed.h"

/* `most_bytes` bounds the memory of the batches that have not been released. */
struct feed *feed_new(size_t most_bytes, struct error *error);

/* Releases what its batches still hold. */
void feed_free(struct feed *feed);

/* Waits for the next batch, and tells how many came before it. nullptr once there will be no more.
 */
struct batch *feed_take(struct feed *feed, uint64_t *turn);
void feed_release(struct feed *feed, struct batch *batch);

/* Asks the source to stop. What it has added still comes out. */
void feed_stop(struct feed *feed);

/* Stops, and lets no more come out. */
void feed_close(struct feed *feed);

/* Closes, and tells the source that no more will be delivered. */
void feed_finish(struct feed *feed);

/* `wake` is for a source that may have something to acknowledge. */
void feed_set_delivered(struct feed *feed, uint64_t parcels, bool wake);

/* Moves the ids that the source has confirmed to `ids`: each is a size_t and as many bytes. */
void feed_take_confirmed(struct feed *feed, struct buffer *ids);

/* Since when, on the steady clock, the source has had nothing. MS_NEVER if it is not listening,
 * or if what it gave is still on its way. */
int64_t feed_quiet_since(struct feed *feed);

/* From 0 to 1; negative if the end is not known. */
double feed_progress(struct feed *feed);

#endif
