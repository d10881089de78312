/* The loops that look at every byte, built once for each family of processors.
 *
 * Each of avx512.c, avx2.c and portable.c says how to turn a block of 64 bytes into masks of 64
 * bits. The logic is written once, on masks, in the headers that all three include. */
#ifndef JSON_SIMD_KERNEL_H
#define JSON_SIMD_KERNEL_H

#include "json/index.h"

enum { BLOCK_SIZE = 64, MOST_KERNELS = 3 };

struct shape_match {
    size_t size; /* of the value, or 0 if no shape fits */
    struct json_shape *shape;
};

struct kernel {
    const char *name;

    /* These take padded text. `index` may be nullptr, and `out` has padded room for all of `value`.
     */
    struct json_scan (*scan)(struct bytes text, struct json_index *index);
    size_t (*compact)(struct bytes value, uint8_t *out);
    size_t (*count_lines)(struct bytes text);

    /* Tries this shape and its branches on what opens the padded `text`. Fills `offsets`. */
    struct shape_match (*match)(struct bytes text, struct json_shape *shape, uint32_t *offsets);

    /* How many lines, up to `most`, open the padded `text` and have this shape; the last few
     * may go uncounted. `text` follows a line end. `offsets` has two blocks' worth to spare. */
    size_t (*match_lines)(struct bytes text, struct json_shape *shape,
                          const struct json_skeleton *skeleton, size_t most, uint32_t *offsets);

    bool (*utf8_valid)(struct bytes text);

    /* A bit for each byte of the first block that a JSON string must escape. */
    uint64_t (*find_unsafe)(struct bytes text);

    /* Copies ASCII that has no such byte to padded room. False for any other text. */
    bool (*copy_plain)(struct bytes text, uint8_t *out);

    /* Decodes padded text to padded room: all of it, or some whole groups of standard letters.
     * Returns how many letters. */
    size_t (*decode_base64)(struct bytes text, uint8_t *out);

    /* Encodes some whole groups; returns how many bytes it took. */
    size_t (*encode_base64)(struct bytes data, uint8_t *out);
};

extern const struct kernel kernel_avx512, kernel_avx2, kernel_portable;

/* Lists those that this processor can run, fastest first, and returns their number. */
static inline size_t kernel_list(const struct kernel *list[MOST_KERNELS])
{
    size_t count = 0;

#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
        __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("pclmul")) {
        if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi") &&
            __builtin_cpu_supports("avx512vbmi2"))
            list[count++] = &kernel_avx512;
        list[count++] = &kernel_avx2;
    }
#endif
    list[count++] = &kernel_portable;
    return count;
}

static inline const struct kernel *kernel_best(void)
{
    const struct kernel *list[MOST_KERNELS];

    kernel_list(list);
    return list[0];
}

#endif
