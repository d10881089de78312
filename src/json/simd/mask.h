/* Arithmetic on masks, whose bit N stands for byte N of a block. Part of each kernel, which defines
 * KERNEL_TARGET first. A `carry` is 0 or 1, and takes an operation on into the next block. */
#ifndef JSON_SIMD_MASK_H
#define JSON_SIMD_MASK_H

#include <stdckdint.h>

#define INLINE [[gnu::always_inline, maybe_unused]] KERNEL_TARGET static inline

/* The first `count` bits; all of them if `count` is 64 or more. */
INLINE uint64_t mask_below(size_t count)
{
    return count < BLOCK_SIZE ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

INLINE uint64_t mask_lowest(uint64_t mask)
{
    return mask & -mask;
}

/* `mask` is not empty. */
INLINE size_t mask_first(uint64_t mask)
{
    return (size_t)__builtin_ctzll(mask);
}

INLINE size_t mask_count(uint64_t mask)
{
    return (size_t)__builtin_popcountll(mask);
}

/* The bytes that directly follow those of `mask`. */
INLINE uint64_t mask_shift(uint64_t mask, uint64_t *carry)
{
    const uint64_t shifted = mask * 2 + *carry;

    *carry = mask >> 63;
    return shifted;
}

/* Runs from each byte of `from` over the bytes of `over` that follow it. Those are clear in the
 * result, the rest of `over` is set, and so is the byte at which each run stops. */
INLINE uint64_t mask_run(uint64_t from, uint64_t over, uint64_t *carry)
{
    uint64_t sum;
    const uint64_t starts = mask_shift(from, carry);

    *carry += ckd_add(&sum, starts, over);
    return sum;
}

#endif
