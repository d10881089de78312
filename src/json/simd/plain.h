/* What AVX-512 has an instruction for, spelled out for the other kernels. */
#ifndef JSON_SIMD_PLAIN_H
#define JSON_SIMD_PLAIN_H

/* Reads nothing past the part, and fills the block with zeros. */
INLINE struct block block_load_part(struct bytes part)
{
    if (part.size >= BLOCK_SIZE)
        return block_load(part.data);

    uint8_t copy[BLOCK_SIZE] = {};
    memcpy(copy, part.data, part.size);
    return block_load(copy);
}

/* Copies the bytes of `kept` together, and may spoil a block's worth after them. */
INLINE void write_kept(uint8_t *out, const uint8_t *data, uint64_t kept)
{
    while (kept) {
        const uint64_t later = kept & (kept + mask_lowest(kept));

        memcpy(out, data + mask_first(kept), BLOCK_SIZE);
        out += mask_count(kept ^ later);
        kept = later;
    }
}

/* Writes `base` plus the place of each bit, and may spoil the rest of a block's worth. Eight at a
 * time, since a loop that stops at the last bit is one that the processor cannot predict. */
INLINE void write_offsets(uint32_t *out, uint32_t base, uint64_t mask)
{
    do {
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; i++, mask &= mask - 1)
            *out++ = base + (uint32_t)mask_first(mask | UINT64_C(1) << 63);
    } while (mask);
}

#endif
