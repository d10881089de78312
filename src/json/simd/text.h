/* A kernel's loops over plain text. */
#ifndef JSON_SIMD_TEXT_H
#define JSON_SIMD_TEXT_H

INLINE uint64_t block_control(struct block block)
{
    return block_between(block, 0, ' ' - 1);
}

[[gnu::noinline]]
KERNEL_TARGET static bool opens_with_blank_line(struct bytes text)
{
    while (text.size && text.data[0] != '\n' && json_is_space(text.data[0]))
        text = bytes_after(text, 1);
    return !text.size || text.data[0] == '\n';
}

/* Of the lines that follow the line ends in `live`. */
INLINE size_t count_after_ends(struct bytes text, size_t at, uint64_t live)
{
    const uint64_t ends = block_equal(block_load(text.data + at), '\n') & live;
    size_t count = mask_count(ends);

    for (uint64_t left = ends & block_between(block_load(text.data + at + 1), 0, ' ');
         UNLIKELY(left); left &= left - 1)
        count -= opens_with_blank_line(bytes_after(text, at + mask_first(left) + 1));
    return count;
}

KERNEL_TARGET static size_t count_lines(struct bytes text)
{
    size_t count = !opens_with_blank_line(text), at = 0;

    for (; at + BLOCK_SIZE < text.size; at += BLOCK_SIZE)
        count += count_after_ends(text, at, UINT64_MAX);
    return text.size ? count + count_after_ends(text, at, mask_below(text.size - at - 1)) : 0;
}

/* What the lead bytes of one block demand of the next. */
struct utf8_carries {
    uint64_t owed;
    uint64_t e0, ed, f0, f4;
};

INLINE uint64_t utf8_faults(struct block block, struct utf8_carries *carries)
{
    const uint64_t following = block_between(block, 0x80, 0xbf);
    const uint64_t two = block_between(block, 0xc2, 0xf4);
    const uint64_t three = block_between(block, 0xe0, 0xf4);
    const uint64_t four = block_between(block, 0xf0, 0xf4);
    const uint64_t owed = two << 1 | three << 2 | four << 3 | carries->owed;

    carries->owed = two >> 63 | three >> 62 | four >> 61;

    /* Four lead bytes narrow the next one, against long forms, surrogates and codes too large. */
    const uint64_t below_a0 = block_between(block, 0x80, 0x9f);
    const uint64_t below_90 = block_between(block, 0x80, 0x8f);
    return (owed ^ following) | (block_high(block) & ~(following | two)) |
           (mask_shift(block_equal(block, 0xe0), &carries->e0) & below_a0) |
           (mask_shift(block_equal(block, 0xed), &carries->ed) & ~below_a0) |
           (mask_shift(block_equal(block, 0xf0), &carries->f0) & below_90) |
           (mask_shift(block_equal(block, 0xf4), &carries->f4) & ~below_90);
}

KERNEL_TARGET static bool check_utf8(struct bytes text)
{
    struct utf8_carries carries = {};

    for (size_t at = 0; at < text.size; at += BLOCK_SIZE) {
        const struct block block = block_load_part(bytes_after(text, at));

        if ((block_high(block) | carries.owed) && utf8_faults(block, &carries))
            return false;
    }
    return !carries.owed;
}

INLINE uint64_t block_unsafe(struct block block)
{
    return block_control(block) | block_equal(block, '"') | block_equal(block, '\\');
}

KERNEL_TARGET static uint64_t find_unsafe(struct bytes text)
{
    return block_unsafe(block_load_part(text)) & mask_below(text.size);
}

KERNEL_TARGET static bool copy_plain(struct bytes text, uint8_t *out)
{
    for (size_t at = 0; at < text.size; at += BLOCK_SIZE) {
        const struct block block = block_load_part(bytes_after(text, at));

        if ((block_unsafe(block) | block_high(block)) & mask_below(text.size - at))
            return false;
        memcpy(out + at, &block, sizeof block);
    }
    return true;
}

#endif
