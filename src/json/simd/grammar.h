/* A kernel's JSON scanner. It checks a whole block at once, by arithmetic on masks, and takes
 * single steps only for brackets, rare escapes, exponents, true, false and null. */
#ifndef JSON_SIMD_GRAMMAR_H
#define JSON_SIMD_GRAMMAR_H

/* The bytes of a block that lie outside strings, by kind. */
struct tokens {
    uint64_t opens, closes, commas, colons;
    uint64_t string_starts;
    uint64_t words; /* numbers, true, false, null, and whatever is not JSON */
    uint64_t word_starts;
    uint64_t marks; /* the first byte of each token but commas and colons */
};

struct scanner {
    struct bytes text;
    size_t at; /* the offset of the block */
    struct json_index *index;
    size_t mark_count;

    /* For each open bracket: twice its mark, plus 1 for an object. */
    uint32_t *stack;
    size_t depth;

    uint64_t live; /* the bytes of the block that belong to the value */
    uint64_t faults;
    uint64_t spaces, escaped_keys, high; /* not 0 once there was one */

    struct string_carries strings;
    struct {
        uint64_t word, digit_or_dot, fraction;
        uint64_t item, separator, before_key, key;
    } carries;
};

INLINE struct tokens find_tokens(struct scanner *scanner, struct block block,
                                 const struct strings *strings)
{
    const uint64_t outside = ~(strings->inside | strings->quotes) & scanner->live;
    const struct block folded = block_with_bits(block, '{' ^ '[');
    const uint64_t controls = block_control(block) & scanner->live;
    const uint64_t spaces = (block_equal(block, ' ') | controls) & outside;
    struct tokens tokens = {
        .opens = block_equal(folded, '{') & outside,
        .closes = block_equal(folded, '}') & outside,
        .commas = block_equal(block, ',') & outside,
        .colons = block_equal(block, ':') & outside,
        .string_starts = strings->quotes & strings->inside & scanner->live,
    };

    if (UNLIKELY(controls))
        scanner->faults |=
            controls & ~((block_between(block, '\t', '\n') | block_equal(block, '\r')) & outside);
    scanner->spaces |= spaces;
    tokens.words =
        outside & ~(spaces | tokens.opens | tokens.closes | tokens.commas | tokens.colons);
    tokens.word_starts = tokens.words & ~mask_shift(tokens.words, &scanner->carries.word);
    tokens.marks = tokens.opens | tokens.closes | tokens.string_starts | tokens.word_starts;
    return tokens;
}

/* Pairs the brackets, and returns the bytes whose nearest open bracket is an object's. It stops
 * at the bracket that ends the value or is one too deep, and cuts `live` there. */
INLINE uint64_t follow_brackets(struct scanner *scanner, const struct tokens *tokens)
{
    uint32_t *const stack = scanner->stack;
    uint64_t in_object = -(uint64_t)(stack[scanner->depth] & 1);

    for (uint64_t left = tokens->opens | tokens->closes; left; left &= left - 1) {
        const uint64_t bit = mask_lowest(left);
        const uint32_t is_object = scanner->text.data[scanner->at + mask_first(left)] >> 5 & 1;
        const uint32_t mark =
            (uint32_t)(scanner->mark_count + mask_count(tokens->marks & (bit - 1)));
        const uint32_t outer = stack[scanner->depth];

        if (bit & tokens->opens) {
            stack[++scanner->depth] = mark * 2 + is_object;
        } else {
            if (UNLIKELY((outer & 1) != is_object))
                scanner->faults |= bit;
            if (scanner->index)
                scanner->index->closer_room[outer / 2] = mark;
            scanner->depth--;
        }
        if (scanner->depth == 0 || scanner->depth > JSON_MAX_DEPTH) {
            scanner->live = bit * 2 - 1;
            break;
        }
        in_object ^= -bit & -(uint64_t)((outer ^ stack[scanner->depth]) & 1);
    }
    return in_object;
}

/* Each rule says what may follow a kind of token. */
INLINE void check_order(struct scanner *scanner, const struct tokens *tokens, uint64_t in_object,
                        uint64_t backslashes)
{
    const uint64_t separators = tokens->commas | tokens->colons;
    const uint64_t all = tokens->marks | separators;

    const uint64_t after_item =
        mask_run(tokens->marks ^ tokens->opens, ~all, &scanner->carries.item);
    const uint64_t after_separator = mask_run(separators, ~all, &scanner->carries.separator);
    const uint64_t keys =
        all & ~tokens->closes &
        mask_run((tokens->opens | tokens->commas) & in_object, ~all, &scanner->carries.before_key);
    const uint64_t after_key = mask_run(keys, ~all, &scanner->carries.key);

    scanner->faults |= ((after_item & all & ~tokens->closes) ^ separators) |
                       (after_separator & tokens->closes) | (keys & ~tokens->string_starts) |
                       ((after_key & all) ^ tokens->colons);
    scanner->escaped_keys |= backslashes & ~after_key;
}

/* Returns a byte or more of each word that is not a plain decimal number. */
INLINE uint64_t find_odd_words(struct scanner *scanner, struct block block,
                               const struct tokens *tokens)
{
    const size_t next = scanner->at + BLOCK_SIZE;
    const uint64_t digits = block_between(block, '0', '9') & tokens->words;
    const uint64_t dots = block_equal(block, '.') & tokens->words;
    const uint64_t minuses = block_equal(block, '-') & tokens->words;
    const uint64_t digit_follows =
        (next < scanner->text.size) & ((uint8_t)(scanner->text.data[next] - '0') < 10);
    const uint64_t before_digit = digits >> 1 | digit_follows << 63;
    const uint64_t within = mask_shift(digits | dots, &scanner->carries.digit_or_dot);

    const uint64_t leading_zeros = block_equal(block, '0') & digits & before_digit & ~within;
    const uint64_t second_dots = mask_run(dots, digits, &scanner->carries.fraction) & dots;
    return (tokens->word_starts & ~(digits | minuses)) |
           (within & tokens->words & ~(digits | dots)) | ((minuses | dots) & ~before_digit) |
           leading_zeros | second_dots;
}

/* Has no branch, since true and false come in no order. */
INLINE bool is_literal(const uint8_t *word, size_t room)
{
    const bool is_false = word[0] == 'f';
    const uint8_t *last_four = word + is_false;

    return ((is_false & !memcmp(last_four, "alse", 4)) | !memcmp(word, "true", 4) |
            !memcmp(word, "null", 4)) &
           token_is_border(last_four[4]) & (room > 4U + is_false);
}

/* Returns the first odd byte of the block at `at` whose word is not valid, if any. A valid word has
 * few odd bytes and an invalid one ends the scan, so none is read often. */
INLINE uint64_t check_words(struct bytes text, size_t at, uint64_t odd, uint64_t word_starts)
{
    for (; odd; odd &= odd - 1) {
        size_t start = at + mask_first(odd);

        if (LIKELY((mask_lowest(odd) & word_starts) &&
                   is_literal(text.data + start, text.size - start)))
            continue;
        while (start && !token_is_border(text.data[start - 1]))
            start--;
        if (!token_word_size(bytes_after(text, start)))
            break;
    }
    return mask_lowest(odd);
}

INLINE void scan_block(struct scanner *scanner)
{
    const struct bytes rest = bytes_after(scanner->text, scanner->at);
    const struct block block = block_load(rest.data);

    scanner->live = mask_below(rest.size);
    scanner->high |= block_high(block) & scanner->live;

    const struct strings strings = find_strings(rest, block, scanner->live, &scanner->strings);
    scanner->faults = strings.faults;
    if (UNLIKELY(!strings.quotes) && strings.inside && !strings.backslashes) {
        scanner->faults = block_control(block);
        return;
    }

    const struct tokens tokens = find_tokens(scanner, block, &strings);
    const uint64_t odd = find_odd_words(scanner, block, &tokens);
    struct json_index *index = scanner->index;
    if (index) {
        if (UNLIKELY(index->capacity < scanner->mark_count + BLOCK_SIZE + SHAPE_MARK_STEP))
            json_index_grow(index, scanner->mark_count + BLOCK_SIZE + SHAPE_MARK_STEP);
        write_offsets(index->room + scanner->mark_count, (uint32_t)scanner->at, tokens.marks);
    }
    check_order(scanner, &tokens, follow_brackets(scanner, &tokens), strings.backslashes);
    scanner->faults |=
        check_words(scanner->text, scanner->at, odd & scanner->live, tokens.word_starts);
    scanner->mark_count += mask_count(tokens.marks);
}

INLINE struct json_scan scan_blocks(struct scanner *scanner)
{
    for (; scanner->at < scanner->text.size; scanner->at += BLOCK_SIZE) {
        scan_block(scanner);
        if (UNLIKELY(scanner->faults & scanner->live))
            return (struct json_scan){JSON_INVALID, scanner->at + mask_first(scanner->faults)};
        if (scanner->depth == 0 || scanner->depth > JSON_MAX_DEPTH)
            return (struct json_scan){scanner->depth ? JSON_TOO_DEEP : JSON_VALID,
                                      scanner->at + mask_count(scanner->live)};
    }
    return (struct json_scan){JSON_CUT, scanner->text.size};
}

[[gnu::noinline]]
KERNEL_TARGET static struct json_scan scan_scalar(struct bytes text, size_t start,
                                                  struct json_index *index)
{
    struct json_scan result = {JSON_CUT, start};

    if (start < text.size && text.data[start] == '"') {
        result = scan_string(text, start);
    } else if (start < text.size) {
        result.end += token_word_size(bytes_after(text, start));
        result.status = result.end > start ? JSON_VALID : JSON_INVALID;
    }
    if (index) {
        if (!index->capacity)
            json_index_grow(index, 2);
        index->text = text.data;
        index->room[0] = (uint32_t)start;
        index->room[1] = (uint32_t)result.end;
        index->spaced = index->escaped_keys = false;
    }
    return result;
}

KERNEL_TARGET static struct json_scan scan(struct bytes text, struct json_index *index)
{
    const size_t start = text.size - json_skip_space(text).size;

    if (start == text.size || !json_opens(text.data[start]))
        return scan_scalar(text, start, index);

    uint32_t stack[JSON_MAX_DEPTH + 2];
    struct scanner scanner = {.text = text, .at = start, .index = index, .stack = stack};

    stack[0] = 0;
    const struct json_scan result = scan_blocks(&scanner);
    if (index) {
        index->text = text.data;
        index->spaced = scanner.spaces;
        index->escaped_keys = scanner.escaped_keys;
    }
    return scanner.high ? with_utf8_checked(text, result) : result;
}

#endif
