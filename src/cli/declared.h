/* Every option, declared once for the parser and for --help. */
#ifndef CLI_DECLARED_H
#define CLI_DECLARED_H

#include <stddef.h>

/* What the value is, and so the type of the field that gets it. */
enum option_kind {
    OPTION_HEADING,  /* no option: starts a part of --help */
    OPTION_FLAG,     /* bool */
    OPTION_TEXT,     /* const char *, given once at most */
    OPTION_NUMBER,   /* int64_t */
    OPTION_DURATION, /* int64_t, milliseconds */
    OPTION_SIZE,     /* size_t */
    OPTION_BOUND,    /* struct bound */

    /* Each of these has code of its own. */
    OPTION_FORMAT,
    OPTION_PARTITIONS,
    OPTION_FIELDS,
    OPTION_SETTING,
    OPTION_REGISTRY,
};

struct declared_option {
    enum option_kind kind;
    char letter;       /* 0 if it has none */
    const char *name;  /* nullptr if it has none */
    const char *value; /* its name in --help; nullptr for a flag */
    size_t field;      /* where it lies in struct options */
    const char *help;
};

extern const struct declared_option declared_options[];
extern const size_t declared_option_count;

#endif
