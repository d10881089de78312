/* Blocks on x86-64 with AVX2: Haswell, Zen and later. */
#include "json/simd/kernel.h"

#ifdef __x86_64__

#define KERNEL_TARGET [[gnu::target("avx2,bmi,bmi2,pclmul,popcnt")]]
#include "json/simd/x86.h"

struct block {
    __m256i low, high;
};

INLINE uint64_t top_bits(__m256i low, __m256i high)
{
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

INLINE struct block block_load(const uint8_t *data)
{
    return (struct block){_mm256_loadu_si256((const void *)data),
                          _mm256_loadu_si256((const void *)(data + sizeof(__m256i)))};
}

INLINE struct block block_with_bits(struct block block, uint8_t bits)
{
    const __m256i each = _mm256_set1_epi8((char)bits);

    return (struct block){_mm256_or_si256(block.low, each), _mm256_or_si256(block.high, each)};
}

INLINE uint64_t block_equal(struct block block, uint8_t byte)
{
    const __m256i each = _mm256_set1_epi8((char)byte);

    return top_bits(_mm256_cmpeq_epi8(block.low, each), _mm256_cmpeq_epi8(block.high, each));
}

/* AVX2 compares only signed bytes, so `first` is moved to the least of them. */
INLINE uint64_t block_between(struct block block, uint8_t first, uint8_t last)
{
    const __m256i shift = _mm256_set1_epi8((char)(INT8_MIN - first));
    const __m256i limit = _mm256_set1_epi8((char)(INT8_MIN + last - first + 1));

    return top_bits(_mm256_cmpgt_epi8(limit, _mm256_add_epi8(block.low, shift)),
                    _mm256_cmpgt_epi8(limit, _mm256_add_epi8(block.high, shift)));
}

INLINE uint64_t block_high(struct block block)
{
    return top_bits(block.low, block.high);
}

#include "json/simd/plain.h"

#include "json/simd/loops.h"

const struct kernel kernel_avx2 = KERNEL_NAMED("avx2", match_each_line);

#endif
