/* Base64, written canonically and read as people send it. */
#ifndef BASE_BASE64_H
#define BASE_BASE64_H

#include "base/buffer.h"

/* Adds the standard alphabet with padding, on one line. */
void base64_encode(struct buffer *out, struct bytes data);

/* Adds the URL alphabet without padding, as in a JWT. */
void base64_encode_url(struct buffer *out, struct bytes data);

/* Takes either alphabet, with or without padding, on one line or wrapped. On anything else it
 * returns false and adds nothing. `text` must not lie in `out`. */
bool base64_decode(struct buffer *out, struct bytes text);

/* Without the one or two '=' that complete the last group. */
static inline struct bytes base64_unpadded(struct bytes text)
{
    if (text.size && text.size % 4 == 0 && text.data[text.size - 1] == '=')
        text.size -= text.data[text.size - 2] == '=' ? 2 : 1;
    return text;
}

#endif
