/* A kernel's check of a run of lines against one shape, piece by piece. */
#ifndef JSON_SIMD_RUN_H
#define JSON_SIMD_RUN_H

/* With this many bytes to a piece, nothing beats a step for each hole, a line at a time. */
enum { SPARSE_PIECE = 48 };

/* A step of marks is stored whole, so it may run this far over those of the next line. */
enum { OVERRUN = SHAPE_MARK_STEP - 1 };

/* Past the end of the text if no line ends at or after `at`. */
INLINE size_t find_next_line(struct bytes text, size_t at)
{
    for (; at < text.size; at += BLOCK_SIZE) {
        const uint64_t ends = block_equal(block_load(text.data + at), '\n');

        if (ends)
            return at + mask_first(ends) + 1;
    }
    return at;
}

INLINE bool take_line_end(struct bytes text, size_t *at, struct bytes line_end)
{
    const size_t start = *at;

    *at += line_end.size;
    return *at <= text.size && match_fixed(text.data + start, line_end, mask_below(line_end.size));
}

/* Takes two lines in step, so that while one waits for the end of a hole the other gets on. No
 * piece or hole holds a line end, so the first line, if it fits, ends where the second begins. */
INLINE bool take_two_lines(struct bytes text, size_t *at, struct json_shape *shape,
                           struct bytes line_end, uint32_t *out)
{
    const size_t marks = json_shape_marks(shape);
    const size_t middle = find_next_line(text, *at + shape->fixed.size);
    uint32_t *const second_marks = out + marks;
    size_t first = *at, second = middle;

    for (struct shape_walk walk = walk_from_start(shape);;) {
        const struct shape_piece piece = *walk.piece;
        size_t first_hole, second_hole;

        if (!take_fixed(text, &first, &walk, piece, out) ||
            !take_fixed(text, &second, &walk, piece, out + marks))
            return false;
        if (walk.piece == walk.last)
            break;
        if (UNLIKELY(!measure_hole(text, first, &walk, piece, &first_hole) ||
                     !measure_hole(text, second, &walk, piece, &second_hole)))
            return false;
        first += first_hole;
        second += second_hole;
        out += piece.mark_count;
        walk_on(&walk, piece);
    }
    if (!take_line_end(text, &first, line_end) || !take_line_end(text, &second, line_end))
        return false;
    for (size_t i = 0; i < OVERRUN; i++)
        second_marks[i] = (uint32_t)middle + ((const uint32_t *)shape->offsets.data)[i];
    *at = second;
    return true;
}

[[gnu::noinline]]
KERNEL_TARGET static size_t match_each_line(struct bytes text, struct json_shape *shape,
                                            const struct json_skeleton *skeleton, size_t most,
                                            uint32_t *out)
{
    const struct bytes line_end = skeleton->line_end;
    const size_t marks = json_shape_marks(shape);
    /* What was overrun must lie in the first piece, as it does in every object. */
    const bool can_pair =
        shape->bytes_a_piece < SPARSE_PIECE && walk_from_start(shape).piece->mark_count >= OVERRUN;
    size_t count = 0, at = 0;

    while (can_pair && count + 1 < most &&
           take_two_lines(text, &at, shape, line_end, out + count * marks))
        count += 2;
    for (; count < most; count++) {
        at = match_from(text, at, shape, false, out + count * marks).size;
        if (!at || !take_line_end(text, &at, line_end))
            break;
    }
    return count;
}

#endif
