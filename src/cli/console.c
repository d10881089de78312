#include "cli/console.h"

#include "base/io.h"

#include <unistd.h>

enum { FIRST_PROGRESS_MS = 1000, PROGRESS_MS = 500 };

/* The cursor goes back to the start, so that whatever else writes to the terminal covers it. */
static void add_progress(struct buffer *out, int64_t messages, double progress, int64_t elapsed_ms)
{
    buffer_add_with_commas(out, messages);
    buffer_add_string(out, " messages, ");
    buffer_add_with_commas(out, messages * MS_PER_SECOND / elapsed_ms);
    buffer_add_string(out, "/s");
    if (progress >= 0)
        buffer_format(out, ", %d%%", (int)(progress * 100));
    if (progress >= 0.001) {
        const int left = (int)((double)elapsed_ms / 1000 * (1 - progress) / progress + 0.5);

        buffer_format(out, ", %d:%02d:%02d left", left / 3600, left / 60 % 60, left % 60);
    }
    buffer_add_byte(out, '\r');
}

static void begin_text(struct console *console)
{
    console->text.size = 0;
    buffer_add(&console->text, console->eraser);
    notes_take(console->notes, &console->text);
    if (console->text.size == console->eraser.size && !console->progress_drawn)
        console->text.size = 0;
    console->progress_drawn = false;
}

static bool is_in_background(void)
{
    const pid_t foreground = tcgetpgrp(STDERR_FILENO);

    return foreground > 0 && foreground != getpgrp();
}

static int64_t update(void *context, const struct tally *tally, double progress)
{
    struct console *console = context;
    const int64_t elapsed_ms = clock_ms() - console->started_at;

    begin_text(console);
    if (console->shows_progress && elapsed_ms >= FIRST_PROGRESS_MS && !is_in_background()) {
        add_progress(&console->text, tally->messages, progress, elapsed_ms);
        console->progress_drawn = true;
    }
    io_write(STDERR_FILENO, buffer_view(&console->text));
    return console->shows_progress ? clock_after(PROGRESS_MS) : MS_NEVER;
}

struct monitor console_monitor(struct console *console)
{
    console->started_at = clock_ms();
    return (struct monitor){console, update};
}

void console_finish(struct console *console)
{
    begin_text(console);
    io_write(STDERR_FILENO, buffer_view(&console->text));
    buffer_free(&console->text);
}
