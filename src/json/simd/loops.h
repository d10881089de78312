/* All the loops of a kernel, built on the blocks that it has defined. */
#ifndef JSON_SIMD_LOOPS_H
#define JSON_SIMD_LOOPS_H

#include "json/simd/text.h"

#include "json/simd/strings.h"

#include "json/simd/grammar.h"

#include "json/simd/match.h"

#include "json/simd/run.h"

#define KERNEL_NAMED(label, line_matcher)                                                          \
    {.name = (label),                                                                              \
     .scan = scan,                                                                                 \
     .match = match,                                                                               \
     .match_lines = (line_matcher),                                                                \
     .compact = compact,                                                                           \
     .count_lines = count_lines,                                                                   \
     .utf8_valid = check_utf8,                                                                     \
     .find_unsafe = find_unsafe,                                                                   \
     .copy_plain = copy_plain,                                                                     \
     .decode_base64 = decode_base64,                                                               \
     .encode_base64 = encode_base64}

#endif
