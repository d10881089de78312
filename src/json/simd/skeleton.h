/* AVX-512's `match_lines`. It cuts each hole in a block down to its first byte, spreads the
 * skeleton over what is left, and compares. Nothing here waits for the size of a hole. */
#ifndef JSON_SIMD_SKELETON_H
#define JSON_SIMD_SKELETON_H

/* What a byte outside strings is. Each ODD bit is a suspicion, which stands unless the byte before
 * or after clears it. A word with none left, and one dot at most, is a plain decimal number; any
 * other goes to `check_words`. */
enum byte_kind {
    WITHIN_WORD = 1,
    NO_DIGIT_AFTER = 2,
    NO_DIGIT_BEFORE = 4,
    LEADING_ZERO = 8,
    LETTER = 16, /* or whatever else is no part of such a number */
    ODD = 31,
    BETWEEN_ITEMS = 32,
    BRACKET = 64,
};

/* The kinds of an ASCII byte are `usual` XOR its entry, so that most bytes need no entry. */
struct kind_table {
    alignas(BLOCK_SIZE) uint8_t differences[2 * BLOCK_SIZE];
    uint8_t usual;
};

#define SEPARATORS(kind)                                                                           \
    [','] = (kind), [':'] = (kind), [' '] = (kind), ['\t'] = (kind), ['\r'] = (kind),              \
    ['\n'] = (kind)
#define BRACKETS(kind) ['['] = (kind), [']'] = (kind), ['{'] = (kind), ['}'] = (kind)

static const struct kind_table own_kinds = {
    .usual = LETTER,
    .differences = {['0'] = LETTER | LEADING_ZERO,
                    ['1' ... '9'] = LETTER,
                    ['-'] = LETTER | WITHIN_WORD | NO_DIGIT_AFTER,
                    ['.'] = LETTER | NO_DIGIT_BEFORE | NO_DIGIT_AFTER,
                    SEPARATORS(BETWEEN_ITEMS),
                    BRACKETS(BETWEEN_ITEMS | BRACKET)},
};

/* The suspicions that a byte leaves standing on the next one; an entry lists those it clears. After
 * a letter, the word is odd already. */
static const struct kind_table left_to_next = {
    .usual = ODD,
    .differences = {['0' ... '9'] = NO_DIGIT_BEFORE | LEADING_ZERO,
                    ['.'] = LEADING_ZERO,
                    ['a' ... 'z'] = LETTER,
                    ['"'] = WITHIN_WORD,
                    SEPARATORS(WITHIN_WORD),
                    BRACKETS(WITHIN_WORD)},
};

/* The same for the byte before. Only a digit makes that a leading zero. */
static const struct kind_table left_to_previous = {
    .usual = ODD & ~LEADING_ZERO,
    .differences = {['0' ... '9'] = NO_DIGIT_AFTER | LEADING_ZERO},
};

/* The top bit is ignored: outside strings, `check_strings` faults a byte that has it. */
INLINE __m512i kinds_of(const struct kind_table *table, const uint8_t *text)
{
    const __m512i usual = _mm512_set1_epi8((char)table->usual);

    return _mm512_permutex2var_epi8(_mm512_load_si512(table->differences) ^ usual,
                                    _mm512_loadu_si512(text),
                                    _mm512_load_si512(table->differences + BLOCK_SIZE) ^ usual);
}

INLINE uint64_t having(__m512i kinds, uint8_t kind)
{
    return as_integer(_mm512_test_epi8_mask(kinds, row_of(kind)));
}

struct skeleton_walk {
    size_t byte, token; /* where the block starts in the skeleton's two patterns */
    struct string_carries strings;
    struct utf8_carries utf8;
    __mmask64 owes; /* not 0 if an escape or a character goes on in the next block */
    uint64_t in_hole, in_fraction;
};

/* Like `find_strings`, and faults any byte that may not stand where it does, in or out of one. */
INLINE struct strings check_strings(struct skeleton_walk *walk, struct bytes rest,
                                    struct block block)
{
    const __mmask64 rare = _kor_mask64(_mm512_cmpeq_epi8_mask(block.bytes, row_of('\\')),
                                       _mm512_movepi8_mask(block.bytes));
    struct strings strings = {.quotes = block_equal(block, '"')};

    if (UNLIKELY(!_kortestz_mask64_u8(rare, walk->owes))) {
        strings = find_quotes(rest, block, UINT64_MAX, &walk->strings.escaped);
        if (block_high(block) | walk->utf8.owed)
            strings.faults |=
                utf8_faults(block, &walk->utf8) |
                (block_high(block) & ~(mask_between_pairs(strings.quotes) ^ walk->strings.inside));
        walk->owes = walk->strings.escaped | walk->utf8.owed;
    }
    strings.inside = find_inside(strings.quotes, &walk->strings);
    strings.faults |= block_control(block) & strings.inside;
    return strings;
}

/* Returns the bytes that differ. `starts` are the first bytes of strings and words, and `betweens`
 * the punctuation and white space outside strings. */
INLINE uint64_t compare_skeleton(struct skeleton_walk *walk, const struct json_skeleton *skeleton,
                                 struct block block, uint64_t starts, uint64_t betweens)
{
    const uint64_t *const patterns = (const void *)skeleton->holes.data;
    const uint64_t heads = starts | betweens, holes = _pdep_u64(patterns[walk->token], starts);
    const uint64_t kept = as_integer(heads | mask_run(holes, ~heads, &walk->in_hole));
    const __m512i spread =
        _mm512_maskz_expand_epi8(kept, _mm512_loadu_si512(skeleton->bytes.data + walk->byte));
    const size_t byte = walk->byte + mask_count(kept), token = walk->token + mask_count(starts);

    /* Short of a period the difference wraps around, and there is no branch to guess wrongly. */
    walk->byte = MIN(byte, byte - skeleton->byte_period);
    walk->token = MIN(token, token - skeleton->hole_period);
    return as_integer(_mm512_mask_cmpneq_epi8_mask(
        kept, spread, _mm512_mask_mov_epi8(block.bytes, holes, _mm512_setzero_si512())));
}

/* Writes the offsets of the block's marks, and returns how many precede the first fault. */
INLINE size_t walk_block(struct skeleton_walk *walk, const struct json_skeleton *skeleton,
                         struct bytes text, size_t at, uint32_t *out, uint64_t *faults)
{
    const struct bytes rest = bytes_after(text, at);
    const struct block block = block_load(rest.data);
    const __m512i kinds = kinds_of(&own_kinds, rest.data);
    const __m512i left = kinds_of(&left_to_next, rest.data - 1);
    const struct strings strings = check_strings(walk, rest, block);

    const uint64_t quoted = strings.inside | strings.quotes;
    const uint64_t betweens = having(kinds, BETWEEN_ITEMS) & ~quoted;
    const uint64_t words = as_integer(~(quoted | betweens));
    const uint64_t starts =
        (words & ~having(left, WITHIN_WORD)) | (strings.quotes & strings.inside);
    const uint64_t marks = starts | (betweens & having(kinds, BRACKET));

    write_offsets(out, (uint32_t)at, marks);
    *faults = strings.faults | compare_skeleton(walk, skeleton, block, starts, betweens);

    const uint64_t dots = block_equal(block, '.') & words;
    const uint64_t odd =
        (having(kinds & left & kinds_of(&left_to_previous, rest.data + 1), ODD) & words) |
        (mask_run(dots, words ^ dots, &walk->in_fraction) & dots);

    if (LIKELY(!(*faults | odd)))
        return mask_count(marks);
    *faults |= check_words(text, at, odd, starts);
    return mask_count(marks & (mask_lowest(*faults) - 1));
}

KERNEL_TARGET static size_t match_skeleton(struct bytes text, struct json_shape *shape,
                                           const struct json_skeleton *skeleton, size_t most,
                                           uint32_t *offsets)
{
    if (shape->bytes_a_piece >= SPARSE_PIECE)
        return match_each_line(text, shape, skeleton, most, offsets);

    const size_t whole = text.size / BLOCK_SIZE * BLOCK_SIZE, marks = json_shape_marks(shape);
    const uint32_t *const enough = offsets + most * marks;
    struct skeleton_walk walk = {};
    uint32_t *out = offsets;
    uint64_t faults = 0;

    for (size_t at = 0; !faults && at < whole && out <= enough; at += BLOCK_SIZE)
        out += walk_block(&walk, skeleton, text, at, out, &faults);

    /* A line is known to be whole once the next has begun. */
    return out == offsets ? 0 : (size_t)(MIN(out - 1, enough) - offsets) / marks;
}

#endif
