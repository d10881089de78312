/* Text in a marked or declared encoding as UTF-8, through iconv. */
#ifndef DECODE_CHARSET_H
#define DECODE_CHARSET_H

#include "base/error.h"
#include "base/message.h"

#include <iconv.h>

#define UTF8_MARK BYTES("\xef\xbb\xbf")

/* The iconv name of the UTF-16 or UTF-32 whose byte-order mark opens `start`, or nullptr. The mark
 * is converted with the rest, into UTF8_MARK. */
const char *charset_by_mark(struct bytes start);

/* The charset parameter of the content type, or else the content encoding. */
struct bytes charset_declared(const struct message *message);

struct charset {
    const char *name;
    iconv_t converter;
};

/* `name` must outlive the charset. Close it only if this succeeds. */
int charset_open(struct charset *charset, const char *name, struct error *error);
void charset_close(struct charset *charset);

/* Takes whole characters off `*input` and adds up to `room` bytes to `out`; four times the input
 * is room for all. What precedes a fault is added before the call fails with STATUS_BAD_DATA. */
int charset_convert(const struct charset *charset, struct bytes *input, size_t room,
                    struct buffer *out, struct error *error);

/* Keeps the charset that was last asked for, since opening one is slow. A zeroed one is ready. */
struct charset_cache {
    struct buffer name;
    struct charset charset;
    bool open;
};

/* Ready for a new text; nullptr if iconv has no such charset. Bare UTF-16 and UTF-32 are taken to
 * be little-endian, as .NET writes them. */
const struct charset *charset_cache_find(struct charset_cache *cache, struct bytes name);
void charset_cache_free(struct charset_cache *cache);

#endif
