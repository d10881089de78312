/* How a kernel tells JSON's strings from what lies between them. */
#ifndef JSON_SIMD_STRINGS_H
#define JSON_SIMD_STRINGS_H

#include "json/token.h"
#include "json/utf8.h"

struct string_carries {
    uint64_t inside; /* all bits or none */
    uint64_t escaped;
};

struct strings {
    uint64_t quotes; /* those that open or close */
    uint64_t inside; /* from an opening quote up to the closing one, which is left out */
    uint64_t backslashes;
    uint64_t faults;
};

INLINE uint64_t block_hex(struct block block)
{
    return block_between(block, '0', '9') |
           block_between(block_with_bits(block, 'a' ^ 'A'), 'a', 'f');
}

/* The backslashes that are not themselves escaped: every other one of each run. Taking the run
 * from a row of alternating bits flips them if it starts on an odd one. */
INLINE uint64_t find_escaping(uint64_t backslashes)
{
    const uint64_t odd = UINT64_C(0xaaaaaaaaaaaaaaaa);

    return (((backslashes << 1 | odd) - backslashes) ^ odd) & backslashes;
}

/* Returns the bytes that follow an escaping backslash. `rest` starts at the block. The common
 * escapes that lie wholly in the block need no closer look. */
INLINE uint64_t find_escaped(struct bytes rest, struct block block, uint64_t live,
                             struct strings *strings, uint64_t *carry)
{
    const uint64_t escaping = find_escaping(strings->backslashes & ~*carry);
    const uint64_t hex = block_hex(block) & live, two_hex = hex & hex >> 1;
    const uint64_t common = strings->quotes | strings->backslashes | block_equal(block, 'n') |
                            (block_equal(block, 'u') & two_hex >> 1 & two_hex >> 3);
    uint32_t code;

    for (uint64_t left = escaping & ~((common & live) >> 1); left; left &= left - 1)
        if (!token_unescape(bytes_after(rest, mask_first(left)), &code))
            strings->faults |= mask_lowest(left);
    return mask_shift(escaping, carry);
}

/* Fills in all but `inside`. */
INLINE struct strings find_quotes(struct bytes rest, struct block block, uint64_t live,
                                  uint64_t *escaped)
{
    struct strings strings = {
        .quotes = block_equal(block, '"'),
        .backslashes = block_equal(block, '\\') & live,
    };

    if (UNLIKELY(strings.backslashes | *escaped))
        strings.quotes &= ~find_escaped(rest, block, live, &strings, escaped);
    return strings;
}

INLINE uint64_t find_inside(uint64_t quotes, struct string_carries *carries)
{
    const uint64_t inside = mask_between_pairs(quotes) ^ carries->inside;

    carries->inside = -(inside >> 63);
    return inside;
}

INLINE struct strings find_strings(struct bytes rest, struct block block, uint64_t live,
                                   struct string_carries *carries)
{
    struct strings strings = find_quotes(rest, block, live, &carries->escaped);

    strings.inside = find_inside(strings.quotes, carries);
    return strings;
}

/* For a scan that met bytes past ASCII. */
KERNEL_TARGET static struct json_scan with_utf8_checked(struct bytes text, struct json_scan result)
{
    text.size = result.end;
    if (result.status == JSON_INVALID || check_utf8(text))
        return result;
    return (struct json_scan){JSON_INVALID, utf8_valid_size(text)};
}

/* Scans the string whose opening quote is at `start`. */
INLINE struct json_scan scan_string(struct bytes text, size_t start)
{
    struct json_scan result = {JSON_CUT, text.size};
    uint64_t escaped = 0, high = 0;

    for (size_t at = start + 1; at < text.size; at += BLOCK_SIZE) {
        const struct block block = block_load(text.data + at);
        const uint64_t live = mask_below(text.size - at);
        const struct strings strings = find_quotes(bytes_after(text, at), block, live, &escaped);
        const uint64_t faults = strings.faults | block_control(block);
        const uint64_t stop = mask_lowest((faults | strings.quotes) & live);

        high |= block_high(block) & (stop - 1);
        if (stop & faults)
            return (struct json_scan){JSON_INVALID, at + mask_first(stop)};
        if (stop) {
            result = (struct json_scan){JSON_VALID, at + mask_first(stop) + 1};
            break;
        }
    }
    return high ? with_utf8_checked(text, result) : result;
}

KERNEL_TARGET static size_t compact(struct bytes value, uint8_t *out)
{
    struct string_carries carries = {};
    size_t size = 0;

    for (size_t at = 0; at < value.size; at += BLOCK_SIZE) {
        const struct block block = block_load(value.data + at);
        const uint64_t live = mask_below(value.size - at);
        const struct strings strings = find_strings(bytes_after(value, at), block, live, &carries);
        const uint64_t kept = (strings.inside | ~block_between(block, 0, ' ')) & live;

        write_kept(out + size, value.data + at, kept);
        size += mask_count(kept);
    }
    return size;
}

#endif
