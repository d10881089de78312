#include "query/dialect.h"

#include "query/cost.h"
#include "json/utf8.h"

#include <stdlib.h>

enum { MOST_DEPTH = 50, MOST_RANGE = 65536, FIRST_NON_ASCII = 0x80 };

#define REPEATS "*+?{"

struct group {
    size_t start; /* in the translation */
    struct group_cost cost;
};

struct translator {
    struct bytes rest;
    struct buffer *out;
    struct error *error;
    bool has_choice, has_loop;
    struct cost now, before_atom;
    size_t atom_start;                   /* in the translation */
    struct group groups[1 + MOST_DEPTH]; /* the first is the whole pattern */
    size_t depth;
};

static uint8_t peek(const struct translator *from, size_t ahead)
{
    return ahead < from->rest.size ? from->rest.data[ahead] : 0;
}

static bool is_among(uint8_t byte, const char *set)
{
    return byte && strchr(set, byte);
}

static uint32_t take(struct translator *from)
{
    uint32_t code = 0;

    from->rest = bytes_after(from->rest, utf8_decode(from->rest, &code));
    return code;
}

static uint32_t copy(struct translator *from)
{
    const uint32_t code = take(from);

    utf8_encode(from->out, code);
    return code;
}

static int refuse(struct translator *from, const char *reason)
{
    return error_set(from->error, STATUS_USAGE, "%s", reason);
}

/* glibc knows no order of characters past ASCII in the C locales, so those are listed. */
static int finish_range(struct translator *from, uint32_t first)
{
    take(from);

    const uint32_t last = take(from);
    if (last < first)
        return refuse(from, "a range runs backwards");
    if (last - first > MOST_RANGE)
        return refuse(from, "a range is too large; list what to leave out, with [^...]");
    if (first < FIRST_NON_ASCII)
        buffer_format(from->out, "-%c", (int)MIN(last, FIRST_NON_ASCII - 1));
    for (uint32_t code = MAX(first + 1, FIRST_NON_ASCII); code <= last; code++)
        if (code < 0xd800 || code > 0xdfff)
            utf8_encode(from->out, code);
    return 0;
}

/* What follows the opening bracket. */
static int translate_bracket(struct translator *from)
{
    if (peek(from, 0) == '^')
        copy(from);
    for (bool is_first = true; from->rest.size; is_first = false) {
        const uint32_t code = copy(from);

        if (code == ']' && !is_first)
            return 0;
        if (code == '\\' && is_among(peek(from, 0), "dDsSwW"))
            return refuse(from, "in brackets write [:digit:], [:space:] or [:alnum:]_");
        if (code == '[' && is_among(peek(from, 0), ":=.")) {
            while (from->rest.size && copy(from) != ']')
                continue;
        } else if (peek(from, 0) == '-' && peek(from, 1) && peek(from, 1) != ']') {
            if (finish_range(from, code) < 0)
                return -1;
        }
    }
    return refuse(from, "a '[' is not closed");
}

/* glibc would take \d for d. */
static int translate_escape(struct translator *from)
{
    const uint32_t code = take(from), letter = code | ('a' - 'A');

    if (code == 0)
        return refuse(from, "a backslash ends the pattern");

    const bool is_anchor = code < FIRST_NON_ASCII && is_among((uint8_t)code, "<>`'");
    cost_add_atom(&from->now, letter == 'b' ? ATOM_WORD_EDGE
                              : is_anchor   ? ATOM_ANCHOR
                                            : ATOM_CHARACTER);
    if (letter == 'd') {
        buffer_add_string(from->out, code == 'd' ? "[0-9]" : "[^0-9]");
        return 0;
    }
    if ((code >= '0' && code <= '9') ||
        (letter >= 'a' && letter <= 'z' && !is_among((uint8_t)letter, "bsw")))
        return error_set(from->error, STATUS_USAGE,
                         "\\%c means nothing in a POSIX extended regular expression", (int)code);
    buffer_add_byte(from->out, '\\');
    utf8_encode(from->out, code);
    return 0;
}

static int translate_atom(struct translator *from)
{
    const uint32_t code = take(from);
    struct group *group = &from->groups[from->depth];

    from->atom_start = from->out->size;
    from->before_atom = from->now;
    from->now.weight++;
    switch (code) {
    case '\\':
        return translate_escape(from);
    case '^': /* within a match, glibc lets these two match at a line end as well */
    case '$':
        buffer_add_string(from->out, code == '^' ? "\\`" : "\\'");
        cost_add_atom(&from->now, ATOM_ANCHOR);
        from->before_atom = from->now;
        return 0;
    case '(':
        if (peek(from, 0) == '?')
            return refuse(from, "POSIX has no '(?'; write '(', and [Aa] for either case");
        if (from->depth == MOST_DEPTH)
            return refuse(from, "the pattern is nested too deep");
        from->groups[++from->depth] =
            (struct group){from->atom_start, cost_open_group(from->before_atom)};
        from->before_atom = from->now;
        break;
    case ')':
        if (from->depth == 0)
            return refuse(from, "a ')' closes nothing; write \\) for the character");
        cost_close_group(&from->now, &group->cost);
        from->before_atom = group->cost.before;
        from->atom_start = group->start;
        from->depth--;
        break;
    case '|':
        cost_end_choice(&from->now, &group->cost);
        from->has_choice = true;
        from->before_atom = from->now;
        break;
    default:
        cost_add_atom(&from->now, ATOM_CHARACTER);
        break;
    }
    utf8_encode(from->out, code);
    return code == '[' ? translate_bracket(from) : 0;
}

static size_t take_count(struct translator *from, size_t otherwise)
{
    const uint8_t *start = from->rest.data;
    size_t count = 0;

    while (is_among(peek(from, 0), "0123456789")) {
        count = count * 10 + take(from) - '0';
        count = MIN(count, MOST_WEIGHT + 1);
    }
    return from->rest.data == start ? otherwise : count;
}

static int take_bounds(struct translator *from, struct repeat *repeat)
{
    const uint32_t code = take(from);

    repeat->least = code == '+';
    repeat->most = code == '?' ? 1 : UNBOUNDED;
    if (code != '{')
        return 0;

    const bool is_empty = peek(from, 0) == '}';
    repeat->least = repeat->most = take_count(from, 0);
    if (peek(from, 0) == ',') {
        take(from);
        repeat->most = take_count(from, UNBOUNDED);
    }
    if (is_empty || take(from) != '}' || repeat->most < repeat->least)
        return refuse(from,
                      "a '{' starts no repeat like {2} or {2,5}; write \\{ for the character");
    return 0;
}

/* glibc forgets the anchors in its own copies of a group. */
static void write_copies(struct translator *from, struct repeat repeat)
{
    const char *optional = repeat.most == UNBOUNDED ? "*" : "?";
    char *group = bytes_to_string(bytes_after(buffer_view(from->out), from->atom_start));

    from->out->size = from->atom_start;
    for (size_t i = 0; i < repeat_copies(repeat); i++)
        buffer_format(from->out, "%s%s", group, i < repeat.least ? "" : optional);
    free(group);
}

static int translate_repeat(struct translator *from)
{
    struct repeat repeat;

    if (from->now.weight == from->before_atom.weight)
        return refuse(from, "a repeat follows nothing; put a backslash before the character");
    if (take_bounds(from, &repeat) < 0)
        return -1;
    if (peek(from, 0) == '?') /* a lazy repeat matches whenever a greedy one does */
        take(from);
    if (is_among(peek(from, 0), REPEATS))
        return refuse(from, "a repeat follows a repeat; put the first in brackets");

    from->has_loop |= repeat.most == UNBOUNDED;
    cost_add_repeat(&from->now, from->before_atom, repeat);
    if (from->now.anchors > from->before_atom.anchors && from->now.weight <= MOST_WEIGHT)
        write_copies(from, repeat);
    else if (repeat.most == UNBOUNDED)
        buffer_format(from->out, "{%zu,}", repeat.least);
    else
        buffer_format(from->out, "{%zu,%zu}", repeat.least, repeat.most);
    return 0;
}

static void find_literal(struct bytes source, struct dialect *dialect)
{
    dialect->at_start = bytes_start_with(source, BYTES("^"));
    dialect->at_end = source.size && source.data[source.size - 1] == '$';
    for (size_t i = dialect->at_start; i < source.size - dialect->at_end; i++)
        if (is_among(source.data[i], "\\^$.[()|" REPEATS))
            return;
    dialect->literal =
        bytes_between(source.data + dialect->at_start, bytes_end(source) - dialect->at_end);
}

int dialect_translate(struct bytes source, struct dialect *dialect, struct error *error)
{
    struct translator from = {.rest = source,
                              .out = &dialect->text,
                              .error = error,
                              .groups[0].cost = cost_open_group((struct cost){})};

    *dialect = (struct dialect){.is_ascii = true};
    for (size_t i = 0; i < source.size; i++) {
        if (source.data[i] == 0)
            return refuse(&from, "a pattern cannot hold \\u0000; '.' matches it");
        dialect->is_ascii &= source.data[i] < FIRST_NON_ASCII;
    }

    find_literal(source, dialect);
    while (from.rest.size) {
        const bool repeats = is_among(peek(&from, 0), REPEATS);

        if ((repeats ? translate_repeat(&from) : translate_atom(&from)) < 0 ||
            cost_check(from.now, error) < 0)
            return -1;
    }
    dialect->may_rescan = from.has_loop && (!dialect->at_start || from.has_choice);
    return 0;
}
