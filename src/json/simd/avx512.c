/* Blocks on x86-64 with AVX-512 VBMI2: Ice Lake, Zen 4 and later. */
#include "json/simd/kernel.h"

#ifdef __x86_64__

#define KERNEL_TARGET                                                                              \
    [[gnu::target("avx512f,avx512bw,avx512vbmi,avx512vbmi2,bmi,bmi2,pclmul,popcnt")]]
#include "json/simd/x86.h"

struct block {
    __m512i bytes;
};

/* GCC would otherwise do the arithmetic in mask registers, and build some rows at each use. */
INLINE uint64_t as_integer(uint64_t mask)
{
    __asm__("" : "+r"(mask));
    return mask;
}

INLINE __m512i row_of(uint8_t byte)
{
    __m512i row = _mm512_set1_epi8((char)byte);

    __asm__("" : "+v"(row));
    return row;
}

INLINE struct block block_load(const uint8_t *data)
{
    return (struct block){_mm512_loadu_si512(data)};
}

INLINE struct block block_load_part(struct bytes part)
{
    return (struct block){_mm512_maskz_loadu_epi8(mask_below(part.size), part.data)};
}

INLINE struct block block_with_bits(struct block block, uint8_t bits)
{
    return (struct block){_mm512_or_si512(block.bytes, row_of(bits))};
}

INLINE uint64_t block_equal(struct block block, uint8_t byte)
{
    return as_integer(_mm512_cmpeq_epi8_mask(block.bytes, row_of(byte)));
}

INLINE uint64_t block_between(struct block block, uint8_t first, uint8_t last)
{
    return as_integer(_mm512_cmple_epu8_mask(_mm512_sub_epi8(block.bytes, row_of(first)),
                                             row_of((uint8_t)(last - first))));
}

INLINE uint64_t block_high(struct block block)
{
    return as_integer(_mm512_movepi8_mask(block.bytes));
}

INLINE void write_kept(uint8_t *out, const uint8_t *data, uint64_t kept)
{
    _mm512_storeu_si512(out, _mm512_maskz_compress_epi8(kept, _mm512_loadu_si512(data)));
}

INLINE void write_offsets(uint32_t *out, uint32_t base, uint64_t mask)
{
    const __m512i places = _mm512_set_epi64(
        0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928, 0x2726252423222120,
        0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908, 0x0706050403020100);
    const uint32_t *const end = out + mask_count(mask);
    __m512i found = _mm512_maskz_compress_epi8(mask, places);

    for (;;) {
        const __m512i sixteen = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(found));

        _mm512_storeu_si512(out, _mm512_add_epi32(sixteen, _mm512_set1_epi32((int)base)));
        out += 16;
        if (LIKELY(out >= end))
            return;
        found = _mm512_alignr_epi32(found, found, 4);
    }
}

#include "json/simd/loops.h"

#include "json/simd/skeleton.h"

const struct kernel kernel_avx512 = KERNEL_NAMED("avx512", match_skeleton);

#endif
