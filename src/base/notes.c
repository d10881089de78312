#include "base/notes.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* While stderr is blocked, lines past this are counted instead of kept. */
enum { MOST_WAITING = 4 * MIB, LONGEST_LINE = 2 * KIB };

struct notes {
    pthread_mutex_t lock;
    struct bell bell;
    struct buffer waiting;
    size_t dropped;
    enum status status;
    bool verbose;
};

struct notes *notes_new(bool verbose, struct error *error)
{
    struct notes *notes = memory_new(1, sizeof *notes);

    pthread_mutex_init(&notes->lock, nullptr);
    notes->verbose = verbose;
    if (bell_open(&notes->bell, error) == 0)
        return notes;
    notes_free(notes);
    return nullptr;
}

void notes_free(struct notes *notes)
{
    if (!notes)
        return;
    pthread_mutex_destroy(&notes->lock);
    bell_close(&notes->bell);
    buffer_free(&notes->waiting);
    free(notes);
}

/* Names and a service's own words end up in notes, and must not drive the terminal. */
static void add_harmless(struct buffer *out, const uint8_t *text)
{
    for (; *text; text++) {
        const bool is_c1_control = text[0] == 0xc2 && text[1] >= 0x80 && text[1] < 0xa0;

        if (*text == '\n' || *text == '\r' || *text == '\t')
            buffer_add_byte(out, ' ');
        else if (is_c1_control)
            buffer_format(out, "\\u%04x", *++text);
        else if (*text < ' ' || *text == 0x7f)
            buffer_format(out, "\\x%02x", *text);
        else
            buffer_add_byte(out, *text);
    }
}

[[gnu::format(printf, 2, 0)]]
static void add_line(struct notes *notes, const char *format, va_list arguments)
{
    char line[LONGEST_LINE];

    vsnprintf(line, sizeof line, format, arguments);
    pthread_mutex_lock(&notes->lock);
    if (notes->waiting.size < MOST_WAITING) {
        buffer_add(&notes->waiting, BYTES("brokercat: "));
        add_harmless(&notes->waiting, (const uint8_t *)line);
        buffer_add_byte(&notes->waiting, '\n');
    } else {
        notes->dropped++;
    }
    bell_ring(&notes->bell);
    pthread_mutex_unlock(&notes->lock);
}

void notes_warn(struct notes *notes, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    add_line(notes, format, arguments);
    va_end(arguments);
}

void notes_log(struct notes *notes, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (notes->verbose)
        add_line(notes, format, arguments);
    va_end(arguments);
}

void notes_fail(struct notes *notes, const struct error *error)
{
    notes_warn(notes, "%s", error->text);
    pthread_mutex_lock(&notes->lock);
    if (status_outranks(error->status, notes->status))
        notes->status = error->status;
    pthread_mutex_unlock(&notes->lock);
}

enum status notes_status(struct notes *notes)
{
    pthread_mutex_lock(&notes->lock);
    const enum status status = notes->status;
    pthread_mutex_unlock(&notes->lock);
    return status;
}

int notes_fd(const struct notes *notes)
{
    return notes->bell.fd;
}

void notes_take(struct notes *notes, struct buffer *out)
{
    pthread_mutex_lock(&notes->lock);
    bell_clear(&notes->bell);
    buffer_add(out, buffer_view(&notes->waiting));
    if (notes->dropped)
        buffer_format(out, "brokercat: %zu more lines did not fit while stderr was blocked\n",
                      notes->dropped);
    notes->waiting.size = notes->dropped = 0;
    pthread_mutex_unlock(&notes->lock);
}
