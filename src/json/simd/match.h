/* A kernel's check of text against a shape. It looks at a strip: as many bytes as a register of
 * the kernel's holds, up to half a block. */
#ifndef JSON_SIMD_MATCH_H
#define JSON_SIMD_MATCH_H

typedef uint32_t mark_step __attribute__((vector_size(SHAPE_MARK_STEP * sizeof(uint32_t))));

INLINE strip strip_load(const uint8_t *data)
{
    strip bytes;

    memcpy(&bytes, data, sizeof bytes);
    return bytes;
}

INLINE strip strip_of(enum shape_row row)
{
    return strip_load(shape_rows[row]);
}

/* `mask` has a bit for each fixed byte, and at least one past a strip if there are more. */
INLINE bool match_fixed(const uint8_t *text, struct bytes fixed, uint64_t mask)
{
    const uint64_t unproven = ~strip_bits(strip_load(text) == strip_load(fixed.data)) & mask;

    return LIKELY(!unproven) ||
           (mask_first(unproven) == sizeof(strip) && memcmp(text, fixed.data, fixed.size) == 0);
}

/* Finds the size of a string that fits a strip and is plain ASCII. */
INLINE bool is_short_string(const uint8_t *text, size_t *size)
{
    const strip bytes = strip_load(text + 1);
    const uint64_t quotes = strip_bits(bytes == strip_of(ROW_QUOTE));
    const uint64_t odd =
        strip_bits((bytes == strip_of(ROW_BACKSLASH)) | (bytes < strip_of(ROW_SPACE)));

    if (UNLIKELY(!quotes || (odd & (quotes - 1))))
        return false;
    *size = mask_first(quotes) + 2;
    return true;
}

/* Finds the size of a number that has no exponent and ends at `border` within a strip. */
INLINE bool is_short_number(const uint8_t *text, uint8_t border, size_t *size)
{
    const strip bytes = strip_load(text);
    const uint64_t borders = strip_bits(bytes == (int8_t)border);
    const uint64_t minus = text[0] == '-', first = minus + 1;
    const uint64_t digits =
        strip_bits((bytes > strip_of(ROW_SLASH)) & (bytes < strip_of(ROW_COLON)));
    const uint64_t others = (borders - 1) & ~(borders | digits | minus);
    const uint64_t dots = strip_bits(bytes == strip_of(ROW_DOT)) & digits >> 1;
    const uint64_t leading_zeros = strip_bits(bytes == strip_of(ROW_ZERO)) & digits >> 1;

    if (UNLIKELY((first & (leading_zeros | ~digits)) | (others & ((others - 1) | ~dots))))
        return false;
    *size = mask_first(borders);
    return true;
}

[[gnu::noinline]]
KERNEL_TARGET static size_t any_scalar_size(struct bytes text)
{
    if (text.data[0] != '"')
        return token_word_size(text);

    const struct json_scan scan = scan_string(text, 0);
    return scan.status == JSON_VALID ? scan.end : 0;
}

INLINE bool is_scalar(const uint8_t *text, const uint8_t *end, uint8_t border, size_t *size)
{
    if (text[0] == '"') {
        if (is_short_string(text, size))
            return true;
    } else if (LIKELY(text[0] <= '9')) {
        if (is_short_number(text, border, size))
            return true;
    } else if (is_literal(text, (size_t)(end - text))) {
        *size = 4U + (text[0] == 'f');
        return true;
    }
    *size = any_scalar_size(bytes_between(text, end));
    return *size;
}

INLINE void place_step(uint32_t *out, const uint8_t *offsets, uint32_t base)
{
    mark_step step;

    memcpy(&step, offsets, sizeof step);
    step += base;
    memcpy(out, &step, sizeof step);
}

INLINE void place_marks(uint32_t *out, const uint8_t *offsets, size_t count, uint32_t base)
{
    place_step(out, offsets, base);
    for (size_t done = SHAPE_MARK_STEP; UNLIKELY(done < count); done += SHAPE_MARK_STEP)
        place_step(out + done, offsets + done * sizeof *out, base);
}

/* Each hole starts where the last one ended, and waiting for that is what takes the time. With a
 * hole whose size hardly changes the processor can run ahead, if the compiler is kept from seeing
 * that the size it remembers is the one it has found. */
INLINE size_t foresee(struct shape_piece *piece, size_t size)
{
    size_t foreseen = piece->hole_size;

    if (!foreseen)
        return size;
    __asm__("" : "+r"(foreseen));
    if (LIKELY(size == piece->hole_size))
        return foreseen;
    piece->hole_size = ++piece->changes < SHAPE_MOST_CHANGES ? (uint32_t)size : 0;
    return size;
}

/* Where a match stands in each of a shape's arrays. */
struct shape_walk {
    struct json_shape *shape;
    struct shape_piece *piece, *last;
    const uint8_t *fixed, *offsets;
};

INLINE struct shape_walk walk_from_start(struct json_shape *shape)
{
    struct shape_piece *pieces = (void *)shape->pieces.data;

    return (struct shape_walk){shape, pieces, pieces + shape->pieces.size / sizeof *pieces - 1,
                               shape->fixed.data, shape->offsets.data};
}

/* The same place in the piece's branch. */
INLINE struct shape_walk walk_aside(struct shape_walk walk)
{
    const struct shape_walk start = walk_from_start(walk.shape);
    struct shape_walk aside = walk_from_start(walk.piece->branch);

    aside.piece += walk.piece - start.piece;
    aside.fixed += walk.fixed - start.fixed;
    aside.offsets += walk.offsets - start.offsets;
    return aside;
}

/* Moves `*at` over the piece's fixed bytes. A hole may have run into the padding, but then the
 * piece after it does not fit. */
INLINE bool take_fixed(struct bytes text, size_t *at, const struct shape_walk *walk,
                       struct shape_piece piece, uint32_t *out)
{
    if (UNLIKELY(*at + piece.size > text.size ||
                 !match_fixed(text.data + *at, bytes_at(walk->fixed, piece.size), piece.mask)))
        return false;
    place_marks(out, walk->offsets, piece.mark_count, (uint32_t)*at);
    *at += piece.size;
    return true;
}

INLINE bool measure_hole(struct bytes text, size_t at, const struct shape_walk *walk,
                         struct shape_piece piece, size_t *size)
{
    return is_scalar(text.data + at, bytes_end(text), walk->fixed[piece.size], size);
}

INLINE void walk_on(struct shape_walk *walk, struct shape_piece piece)
{
    walk->fixed += piece.size;
    walk->offsets += piece.mark_count * sizeof(uint32_t);
    walk->piece++;
}

INLINE struct shape_match match_from(struct bytes text, size_t at, struct json_shape *shape,
                                     bool branches, uint32_t *out)
{
    for (struct shape_walk walk = walk_from_start(shape);;) {
        const struct shape_piece piece = *walk.piece;
        size_t hole = at, size;

        if (LIKELY(take_fixed(text, &hole, &walk, piece, out))) {
            if (walk.piece == walk.last)
                return (struct shape_match){hole, walk.shape};
            if (LIKELY(measure_hole(text, hole, &walk, piece, &size))) {
                at = hole + foresee(walk.piece, size);
                out += piece.mark_count;
                walk_on(&walk, piece);
                continue;
            }
        }
        if (!branches || !walk.piece->branch)
            return (struct shape_match){};
        walk = walk_aside(walk);
    }
}

KERNEL_TARGET static struct shape_match match(struct bytes text, struct json_shape *shape,
                                              uint32_t *out)
{
    return match_from(text, 0, shape, true, out);
}

#endif
