#include "query/where.h"

#include "base/clock.h"
#include "query/pattern.h"
#include "json/token.h"
#include "json/utf8.h"

#include <stdlib.h>

enum { MOST_NESTING = 200 };

#define WORD_ENDS " \t\r\n()\"'=!<>~&|,"

/* Where one is a prefix of another, the longer comes first. */
static const struct {
    const char *text;
    unsigned orders;
} OPERATORS[] = {
    {"==", ORDER_EQUAL},
    {"!=", ORDER_LESS | ORDER_GREATER | ORDER_NONE},
    {"<=", ORDER_LESS | ORDER_EQUAL},
    {">=", ORDER_GREATER | ORDER_EQUAL},
    {"<", ORDER_LESS},
    {">", ORDER_GREATER},
};

/* What other languages write. */
static const struct {
    const char *text, *advice;
} HABITS[] = {
    {"&&", "write 'and'"},
    {"AND", "write 'and'"},
    {"||", "write 'or'"},
    {"OR", "write 'or'"},
    {"=~", "write '~'"},
    {"!~", "write 'not PATH ~ PATTERN'"},
    {"=", "write '=='"},
    {"!", "write 'not'"},
    {"in (", "write 'a == 1 or a == 2'"},
    {"is ", "write '== null' or '!= null'"},
};

struct parser {
    struct where *where;
    struct paths *paths;
    const char *at; /* after a failure, the fault */
    size_t nesting;
    struct error *error;
};

static void skip_space(struct parser *parser)
{
    parser->at += strspn(parser->at, " \t\r\n");
}

static struct bytes next_word(struct parser *parser)
{
    skip_space(parser);
    return bytes_at(parser->at, strcspn(parser->at, WORD_ENDS));
}

static bool sees_word(struct parser *parser, const char *word)
{
    return bytes_equal(next_word(parser), bytes_of(word));
}

static bool take_word(struct parser *parser, const char *word)
{
    if (!sees_word(parser, word))
        return false;
    parser->at += strlen(word);
    return true;
}

static bool sees(struct parser *parser, const char *symbol)
{
    skip_space(parser);
    return strncmp(parser->at, symbol, strlen(symbol)) == 0;
}

static bool take(struct parser *parser, const char *symbol)
{
    if (!sees(parser, symbol))
        return false;
    parser->at += strlen(symbol);
    return true;
}

static int expected(struct parser *parser, const char *what)
{
    error_set(parser->error, STATUS_USAGE, "expected %s", what);
    for (size_t i = 0; i < COUNT_OF(HABITS); i++)
        if (sees(parser, HABITS[i].text))
            return error_advise(parser->error, "%s", HABITS[i].advice);
    return -1;
}

static bool is_escape(const char *at, bool in_pattern)
{
    uint32_t code;

    return token_unescape(bytes_at(at, strnlen(at, UNICODE_ESCAPE_SIZE)), &code) &&
           !(in_pattern && at[1] == 'b');
}

/* Respells a string in either kind of quotes as JSON. A backslash that starts none of JSON's
 * escapes stands for itself, so that "a\.b" is the pattern it looks like. Returns its end. */
static const char *respell_string(const char *at, bool in_pattern, struct buffer *json)
{
    const char quote = *at++;

    buffer_add_byte(json, '"');
    for (; *at != quote; at++) {
        if (!*at)
            return nullptr;
        if (*at == '\\' && at[1] == '\'')
            buffer_add(json, bytes_at(++at, 1));
        else if (*at == '\\' && is_escape(at, in_pattern))
            buffer_add(json, bytes_at(at++, 2));
        else if (*at == '\\' || *at == '"' || (uint8_t)*at < ' ')
            buffer_format(json, "\\u%04x", (unsigned)*at);
        else
            buffer_add_byte(json, (uint8_t)*at);
    }
    buffer_add_byte(json, '"');
    return at + 1;
}

static int parse_string(struct parser *parser, bool in_pattern, struct literal *literal)
{
    struct buffer json = {}, scratch = {};
    const char *end = respell_string(parser->at, in_pattern, &json);

    if (end) {
        parser->at = end;
        literal->kind = JSON_IS_STRING;
        literal->text =
            arena_copy(&parser->where->arena, json_text_of(buffer_view(&json), &scratch));
        literal->is_numeric = numeral_parse(literal->text, &literal->number);
        literal->time =
            literal->text.size > strlen("2027-01-02") ? time_parse(literal->text) : NO_TIME;
    }
    buffer_free(&json);
    buffer_free(&scratch);
    return end ? 0 : error_set(parser->error, STATUS_USAGE, "this string has no closing quote");
}

static bool sees_string(struct parser *parser)
{
    return sees(parser, "\"") || sees(parser, "'");
}

static int parse_literal(struct parser *parser, unsigned orders, struct literal *literal)
{
    if (sees_string(parser))
        return parse_string(parser, false, literal);

    literal->text = arena_copy(&parser->where->arena, next_word(parser));
    literal->is_numeric = numeral_parse(literal->text, &literal->number);
    if (literal->is_numeric)
        literal->kind = JSON_IS_NUMBER;
    else if (orders != ORDER_EQUAL && !(orders & ORDER_NONE))
        return error_set(parser->error, STATUS_USAGE, "expected a number or a string in quotes");
    else if (sees_word(parser, "true") || sees_word(parser, "false") || sees_word(parser, "null"))
        literal->kind = json_kind_of(literal->text);
    else
        return error_set(parser->error, STATUS_USAGE,
                         "expected a number, a string in quotes, true, false or null");
    parser->at += literal->text.size;
    return 0;
}

static int parse_pattern(struct parser *parser, struct condition *test)
{
    struct where *where = parser->where;

    if (!sees_string(parser))
        return expected(parser, "a regular expression in quotes");

    const char *start = parser->at;
    if (parse_string(parser, true, &test->literal) < 0)
        return -1;

    struct pattern *pattern = pattern_new(test->literal.text, parser->error);
    if (!pattern) {
        parser->at = start;
        return -1;
    }
    test->kind = CONDITION_MATCH;
    test->pattern = where->pattern_count++;
    where->patterns = memory_grow(where->patterns, &where->pattern_capacity, where->pattern_count,
                                  sizeof *where->patterns);
    where->patterns[test->pattern] = pattern;
    return 0;
}

static int parse_test(struct parser *parser, struct condition *test)
{
    if (!next_word(parser).size || sees_word(parser, "and") || sees_word(parser, "or"))
        return expected(parser, "a path, 'not' or '('");

    struct bytes rest = bytes_of(parser->at);
    const int status = paths_add(parser->paths, &rest, &test->path, parser->error);
    parser->at = (const char *)rest.data;
    if (status < 0)
        return -1;

    if (take(parser, "~"))
        return parse_pattern(parser, test);
    for (size_t i = 0; i < COUNT_OF(OPERATORS); i++) {
        if (take(parser, OPERATORS[i].text)) {
            test->kind = CONDITION_COMPARE;
            test->orders = OPERATORS[i].orders;
            return parse_literal(parser, test->orders, &test->literal);
        }
    }
    return 0;
}

static struct condition *new_condition(struct parser *parser, enum condition_kind kind,
                                       struct condition *operands)
{
    struct condition *condition = arena_alloc(&parser->where->arena, sizeof *condition);

    *condition = (struct condition){.kind = kind, .operands = operands};
    return condition;
}

static int parse_list(struct parser *parser, enum condition_kind kind, struct condition **result);

static int parse_operand(struct parser *parser, struct condition **result)
{
    int status;

    if (++parser->nesting > MOST_NESTING) {
        error_set(parser->error, STATUS_USAGE, "nested more than %d deep", MOST_NESTING);
        return -1;
    }
    if (take_word(parser, "not")) {
        *result = new_condition(parser, CONDITION_NOT, nullptr);
        status = parse_operand(parser, &(*result)->operands);
    } else if (take(parser, "(")) {
        status = parse_list(parser, CONDITION_OR, result);
        if (status == 0 && !take(parser, ")"))
            status = expected(parser, "'and', 'or' or ')'");
    } else {
        *result = new_condition(parser, CONDITION_TRUTH, nullptr);
        status = parse_test(parser, *result);
    }
    parser->nesting--;
    return status;
}

/* The operands of `or` are lists of `and`. */
static int parse_list(struct parser *parser, enum condition_kind kind, struct condition **result)
{
    const bool is_or = kind == CONDITION_OR;
    struct condition **link = result;

    do {
        if ((is_or ? parse_list(parser, CONDITION_AND, link) : parse_operand(parser, link)) < 0)
            return -1;
        link = &(*link)->next;
    } while (take_word(parser, is_or ? "or" : "and"));
    if ((*result)->next)
        *result = new_condition(parser, kind, *result);
    return 0;
}

static int parse_all(struct parser *parser)
{
    const size_t valid = utf8_valid_size(bytes_of(parser->at));

    if (parser->at[valid]) {
        parser->at += valid;
        return expected(parser, "text in UTF-8");
    }
    if (parse_list(parser, CONDITION_OR, &parser->where->root) < 0)
        return -1;
    return *parser->at ? expected(parser, "'and', 'or' or the end") : 0;
}

struct where *where_parse(const char *text, struct paths *paths, struct error *error)
{
    struct where *where = memory_new(1, sizeof *where);
    struct parser parser = {.where = where, .paths = paths, .at = text, .error = error};

    if (parse_all(&parser) == 0)
        return where;
    path_error_at(error, "-w", text, bytes_of(parser.at));
    where_free(where);
    return nullptr;
}

void where_free(struct where *where)
{
    if (!where)
        return;
    for (size_t i = 0; i < where->pattern_count; i++)
        pattern_free(where->patterns[i]);
    free(where->patterns);
    arena_free(&where->arena);
    free(where);
}
