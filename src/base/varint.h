/* Numbers in groups of seven bits, the lowest first, as Avro and protocol buffers have them. */
#ifndef BASE_VARINT_H
#define BASE_VARINT_H

#include "base/memory.h"

#include <stdint.h>

enum varint_status { VARINT_SOUND, VARINT_CUT, VARINT_TOO_LARGE };

/* Moves `*at` past what it has read, whatever the status. */
[[gnu::always_inline]]
static inline enum varint_status varint_take(const uint8_t **at, const uint8_t *end,
                                             uint64_t *number)
{
    if (LIKELY(*at != end && **at < 0x80)) {
        *number = *(*at)++;
        return VARINT_SOUND;
    }
    *number = 0;
    for (unsigned shift = 0; LIKELY(*at != end); shift += 7) {
        const uint64_t byte = *(*at)++;

        if (UNLIKELY(shift == 63 && byte > 1))
            return VARINT_TOO_LARGE;
        *number |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return VARINT_SOUND;
    }
    return VARINT_CUT;
}

#endif
