#include "query/pattern.h"

#include "query/dialect.h"

#include <locale.h>
#include <regex.h>
#include <stdlib.h>

enum { LONG_TEXT = 256, STAND_IN_FOR_NUL = 0x1a };

/* The same expression is compiled, when first needed, for each mix of these. */
enum {
    FORM_UTF8 = 1,     /* ASCII alone is several times faster */
    FORM_ONE_PASS = 2, /* behind ^.* it is tried at one start, which takes linear time */
    FORM_COUNT = 4,
};

/* Names, states and paths come again and again, and regexec takes ten times as long as a look-up.
 */
enum { ANSWER_COUNT = 4096, LONGEST_REMEMBERED = 62 };

struct answer {
    uint8_t text[LONGEST_REMEMBERED];
    uint8_t size; /* 0 in a free one */
    bool matches;
};

struct pattern {
    struct dialect dialect;
    locale_t utf8; /* the process itself stays in the C locale */
    bool is_copy;  /* the two above are borrowed */
    regex_t forms[FORM_COUNT];
    bool is_compiled[FORM_COUNT];
    struct buffer subject;
    struct answer *answers; /* by hash; nullptr until needed */
};

static int compile(struct pattern *pattern, unsigned form)
{
    const struct buffer *source = &pattern->dialect.text;
    char *text = string_format(form & FORM_ONE_PASS ? "^.*(%.*s)" : "%.*s", (int)source->size,
                               source->data ? (const char *)source->data : "");
    const int status = regcomp(&pattern->forms[form], text, REG_EXTENDED | REG_NOSUB);

    free(text);
    pattern->is_compiled[form] = status == 0;
    return status;
}

static int prepare(struct pattern *pattern, struct bytes source, struct error *error)
{
    char reason[128];

    if (dialect_translate(source, &pattern->dialect, error) < 0)
        return -1;
    pattern->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    if (!pattern->utf8)
        return error_system(error, STATUS_FAILED, "patterns need the locale C.UTF-8");

    const locale_t before = uselocale(pattern->utf8);
    const int status = compile(pattern, FORM_UTF8);
    uselocale(before);
    if (status == 0)
        return 0;
    regerror(status, &pattern->forms[FORM_UTF8], reason, sizeof reason);
    return error_set(error, STATUS_USAGE, "not a POSIX extended regular expression: %s", reason);
}

struct pattern *pattern_new(struct bytes source, struct error *error)
{
    struct pattern *pattern = memory_new(1, sizeof *pattern);

    if (prepare(pattern, source, error) == 0)
        return pattern;
    pattern_free(pattern);
    return nullptr;
}

struct pattern *pattern_copy(const struct pattern *original)
{
    struct pattern *pattern = memory_new(1, sizeof *pattern);

    pattern->dialect = original->dialect;
    pattern->utf8 = original->utf8;
    pattern->is_copy = true;
    return pattern;
}

void pattern_free(struct pattern *pattern)
{
    if (!pattern)
        return;
    for (size_t form = 0; form < FORM_COUNT; form++)
        if (pattern->is_compiled[form])
            regfree(&pattern->forms[form]);
    if (!pattern->is_copy && pattern->utf8)
        freelocale(pattern->utf8);
    if (!pattern->is_copy)
        buffer_free(&pattern->dialect.text);
    buffer_free(&pattern->subject);
    free(pattern->answers);
    free(pattern);
}

/* Makes `text` a C string, and tells which form suits it. */
static unsigned take_subject(struct pattern *pattern, struct bytes text)
{
    uint8_t *subject = buffer_reserve(&pattern->subject, text.size + 1), bits = 0;

    for (size_t i = 0; i < text.size; i++) {
        subject[i] = text.data[i] ? text.data[i] : STAND_IN_FOR_NUL;
        bits |= text.data[i];
    }
    subject[text.size] = '\0';
    return (bits < 0x80 && pattern->dialect.is_ascii ? 0 : FORM_UTF8) |
           (text.size > LONG_TEXT && pattern->dialect.may_rescan ? FORM_ONE_PASS : 0);
}

static bool execute(struct pattern *pattern, struct bytes text)
{
    const unsigned form = take_subject(pattern, text);
    const locale_t before = form & FORM_UTF8 ? uselocale(pattern->utf8) : nullptr;
    int status = pattern->is_compiled[form] ? 0 : compile(pattern, form);

    if (status == 0)
        status = regexec(&pattern->forms[form], (const char *)pattern->subject.data, 0, nullptr, 0);
    if (before)
        uselocale(before);
    if (status != 0 && status != REG_NOMATCH)
        memory_check(nullptr); /* nothing else can fail an expression that has compiled once */
    return status == 0;
}

static bool recall(struct pattern *pattern, struct bytes text)
{
    if (UNLIKELY(!pattern->answers))
        pattern->answers = memory_new(ANSWER_COUNT, sizeof *pattern->answers);

    /* Two places for each text, or a few that collide would keep driving each other out. */
    struct answer *pair = &pattern->answers[bytes_hash(0, text) % (ANSWER_COUNT / 2) * 2];
    for (size_t i = 0; i < 2; i++)
        if (bytes_equal(bytes_at(pair[i].text, pair[i].size), text))
            return pair[i].matches;
    pair[1] = pair[0];
    pair->size = (uint8_t)text.size;
    pair->matches = execute(pattern, text);
    memcpy(pair->text, text.data, text.size);
    return pair->matches;
}

static bool has_literal(const struct dialect *dialect, struct bytes text)
{
    const struct bytes literal = dialect->literal;

    if (text.size < literal.size)
        return false;
    if (dialect->at_start)
        return dialect->at_end ? bytes_equal(text, literal) : bytes_start_with(text, literal);
    if (dialect->at_end)
        return bytes_equal(bytes_after(text, text.size - literal.size), literal);
    return memmem(text.data, text.size, literal.data, literal.size);
}

bool pattern_matches(struct pattern *pattern, struct bytes text)
{
    if (pattern->dialect.literal.size)
        return has_literal(&pattern->dialect, text);
    return text.size && text.size <= LONGEST_REMEMBERED ? recall(pattern, text)
                                                        : execute(pattern, text);
}
