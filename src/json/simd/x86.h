/* What the kernels for x86-64 have in common. */
#ifndef JSON_SIMD_X86_H
#define JSON_SIMD_X86_H

#include "json/simd/mask.h"

#include <immintrin.h>

typedef int8_t strip __attribute__((vector_size(32)));

INLINE uint64_t strip_bits(strip bytes)
{
    return (uint32_t)_mm256_movemask_epi8((__m256i)bytes);
}

/* Set from each odd bit of `mask` up to the next bit, which is clear. */
INLINE uint64_t mask_between_pairs(uint64_t mask)
{
    return (uint64_t)_mm_cvtsi128_si64(
        _mm_clmulepi64_si128(_mm_cvtsi64_si128((long long)mask), _mm_set1_epi8(-1), 0));
}

INLINE __m256i nibble_lookup(__m128i table, __m256i nibbles)
{
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), nibbles);
}

/* After Muła and Lemire, "Faster Base64 Encoding and Decoding Using AVX2 Instructions". Each high
 * nibble has a bit, and each low nibble the bits of those with which it makes no letter. */
KERNEL_TARGET static size_t decode_base64(struct bytes text, uint8_t *out)
{
    const __m128i high_bits =
        _mm_setr_epi8(16, 16, 1, 2, 4, 8, 4, 8, 16, 16, 16, 16, 16, 16, 16, 16);
    const __m128i low_bans =
        _mm_setr_epi8(21, 17, 17, 17, 17, 17, 17, 17, 17, 17, 19, 26, 27, 27, 27, 26);
    const __m128i shifts = _mm_setr_epi8(0, 63 - '/', 62 - '+', 52 - '0', -'A', -'A', 26 - 'a',
                                         26 - 'a', 0, 0, 0, 0, 0, 0, 0, 0);
    const __m128i byte_order = _mm_setr_epi8(2, 1, 0, 6, 5, 4, 10, 9, 8, 14, 13, 12, 0, 0, 0, 0);
    const __m256i nibble = _mm256_set1_epi8(15);
    const strip places = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                          16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    size_t done = 0;

    for (; done < text.size; done += sizeof(__m256i), out += sizeof(__m256i) / 4 * 3) {
        __m256i letters = _mm256_loadu_si256((const void *)(text.data + done));

        if (text.size - done < sizeof letters)
            letters = _mm256_blendv_epi8(_mm256_set1_epi8('A'), letters,
                                         (__m256i)(places < (int8_t)(text.size - done)));

        const __m256i high = _mm256_srli_epi32(letters, 4) & nibble;

        if (!_mm256_testz_si256(nibble_lookup(high_bits, high),
                                nibble_lookup(low_bans, letters & nibble)))
            break;

        const __m256i row =
            _mm256_add_epi8(high, _mm256_cmpeq_epi8(letters, _mm256_set1_epi8('/')));
        const __m256i sixes = _mm256_add_epi8(letters, nibble_lookup(shifts, row));
        const __m256i twelves = _mm256_maddubs_epi16(sixes, _mm256_set1_epi16(0x0140));
        const __m256i groups = _mm256_madd_epi16(twelves, _mm256_set1_epi32(0x00011000));
        const __m256i halves = _mm256_shuffle_epi8(groups, _mm256_broadcastsi128_si256(byte_order));

        _mm256_storeu_si256((void *)out, _mm256_permutevar8x32_epi32(
                                             halves, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 0, 0)));
    }
    return MIN(done, text.size);
}

/* Each half of a register takes 12 bytes. Every letter's six bits are first brought within one pair
 * of bytes, then to their place by a multiplication, which shifts each pair by its own count. */
KERNEL_TARGET static size_t encode_base64(struct bytes data, uint8_t *out)
{
    enum { HALF = 12 };
    const __m128i pairs = _mm_setr_epi8(1, 0, 2, 1, 4, 3, 5, 4, 7, 6, 8, 7, 10, 9, 11, 10);
    const __m128i shifts =
        _mm_setr_epi8('A', 'a' - 26, '0' - 52, '0' - 52, '0' - 52, '0' - 52, '0' - 52, '0' - 52,
                      '0' - 52, '0' - 52, '0' - 52, '0' - 52, '+' - 62, '/' - 63, 0, 0);
    size_t done = 0;

    for (; data.size - done >= HALF + sizeof(__m128i);
         done += 2 * (size_t)HALF, out += sizeof(__m256i)) {
        const __m256i bytes =
            _mm256_shuffle_epi8(_mm256_loadu2_m128i((const void *)(data.data + done + HALF),
                                                    (const void *)(data.data + done)),
                                _mm256_broadcastsi128_si256(pairs));
        const __m256i sixes = _mm256_mulhi_epu16(bytes & _mm256_set1_epi32(0x0fc0fc00),
                                                 _mm256_set1_epi32(0x04000040)) |
                              _mm256_mullo_epi16(bytes & _mm256_set1_epi32(0x003f03f0),
                                                 _mm256_set1_epi32(0x01000010));
        const __m256i row = _mm256_sub_epi8(_mm256_subs_epu8(sixes, _mm256_set1_epi8(51)),
                                            _mm256_cmpgt_epi8(sixes, _mm256_set1_epi8(25)));

        _mm256_storeu_si256((void *)out, _mm256_add_epi8(sixes, nibble_lookup(shifts, row)));
    }
    return done;
}

#endif
