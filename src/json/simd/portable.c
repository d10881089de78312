/* Blocks on any processor. The compiler's generic vectors become NEON, SSE2 or plain integers. */
#include "json/simd/kernel.h"

#include <endian.h>

#define KERNEL_TARGET
#include "json/simd/mask.h"

enum { LANE_SIZE = 16, LANE_COUNT = BLOCK_SIZE / LANE_SIZE };

typedef uint8_t lane __attribute__((vector_size(LANE_SIZE)));

struct block {
    lane lanes[LANE_COUNT];
};

/* The multiplication moves the top bit of each byte into the top byte. */
INLINE uint64_t top_bits(lane bytes)
{
    const uint64_t tops = UINT64_C(0x8080808080808080), gather = UINT64_C(0x0002040810204081);
    uint64_t words[2];

    memcpy(words, &bytes, sizeof words);
    return (le64toh(words[0]) & tops) * gather >> 56 |
           (le64toh(words[1]) & tops) * gather >> 56 << 8;
}

typedef int8_t strip __attribute__((vector_size(LANE_SIZE)));

INLINE uint64_t strip_bits(strip bytes)
{
    return top_bits((lane)bytes);
}

INLINE uint64_t mask_between_pairs(uint64_t mask)
{
#pragma GCC unroll 6
    for (unsigned shift = 1; shift < BLOCK_SIZE; shift *= 2)
        mask ^= mask << shift;
    return mask;
}

INLINE uint64_t block_high(struct block block)
{
    return top_bits(block.lanes[0]) | top_bits(block.lanes[1]) << 16 |
           top_bits(block.lanes[2]) << 32 | top_bits(block.lanes[3]) << 48;
}

INLINE struct block block_load(const uint8_t *data)
{
    struct block block;

    memcpy(&block, data, sizeof block);
    return block;
}

INLINE struct block block_with_bits(struct block block, uint8_t bits)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < LANE_COUNT; i++)
        block.lanes[i] |= bits;
    return block;
}

INLINE uint64_t block_between(struct block block, uint8_t first, uint8_t last)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < LANE_COUNT; i++)
        block.lanes[i] = (lane)(block.lanes[i] - first <= (uint8_t)(last - first));
    return block_high(block);
}

INLINE uint64_t block_equal(struct block block, uint8_t byte)
{
    return block_between(block, byte, byte);
}

/* OpenSSL's base64, which takes whatever a kernel leaves, is the portable one. */
static size_t decode_base64(struct bytes, uint8_t *)
{
    return 0;
}

static size_t encode_base64(struct bytes data, uint8_t *out)
{
    return decode_base64(data, out);
}

#include "json/simd/plain.h"

#include "json/simd/loops.h"

const struct kernel kernel_portable = KERNEL_NAMED("portable", match_each_line);
