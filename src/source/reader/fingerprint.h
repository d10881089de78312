/* Checksums of the first and the last bytes that were read of a file. They tell a file that has
 * grown from one that was written anew. A zeroed fingerprint fits any file. */
#ifndef SOURCE_READER_FINGERPRINT_H
#define SOURCE_READER_FINGERPRINT_H

#include "source/reader/input.h"

struct sample {
    int64_t at;
    uint32_t crc, size;
};

struct fingerprint {
    struct sample head, tail;
};

/* Takes note of the bytes that were found at byte `at`. */
void fingerprint_add(struct fingerprint *fingerprint, int64_t at, struct bytes found);

/* How long a file must be to fit. */
int64_t fingerprint_reach(const struct fingerprint *fingerprint);

bool fingerprint_is_sound(const struct fingerprint *fingerprint);

/* 1 if the input still has those bytes, 0 if not, or -1. */
int fingerprint_fits(const struct fingerprint *fingerprint, struct input *input,
                     struct error *error);

#endif
