/* What a server means when it sends ERROR, or does not speak STOMP at all. */
#ifndef SOURCE_STOMP_REFUSAL_H
#define SOURCE_STOMP_REFUSAL_H

#include "source/stomp/frame.h"

/* Both return -1. */

/* A text that is not recognised is worth another try only on a connection that was `working`.
 * `secret` may be nullptr, and is struck out of the text. */
int refusal_explain(const struct stomp_frame *frame, bool working, const char *secret,
                    struct error *error);

/* `greeting` is what came in place of CONNECTED. */
int refusal_name_protocol(struct bytes greeting, struct error *error);

#endif
