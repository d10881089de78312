#include "base/io.h"
#include "cli/clashes.h"
#include "cli/help.h"
#include "cli/job.h"
#include "pipeline/signals.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* A closed standard descriptor would be reused for a socket or the checkpoint, which would then
 * get our output. Opening it the wrong way round keeps its place, and lets no use of it succeed. */
static void reserve_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

static int describe(const struct options *options, struct error *error)
{
    struct buffer text = {};
    int result = 0;

    if (options->help)
        result = help_write(options->help_topic, &text, error);
    else
        buffer_add_string(&text, PACKAGE_STRING "\n");
    if (io_write(STDOUT_FILENO, buffer_view(&text)) < 0)
        result = error_system(error, STATUS_OUTPUT, "cannot write to stdout");
    buffer_free(&text);
    return result;
}

static int run(struct options *options, struct console *console, int *ending, struct error *error)
{
    if (options->help || options->version)
        return describe(options, error);
    if (clashes_check(options, error) < 0)
        return -1;
    /* Both come back as errors from write(), so that what was delivered can still be committed. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* Were this inherited as ignored, no command's exit status could be had. */
    signal(SIGCHLD, SIG_DFL);
    return job_run(options, console, ending, error);
}

int main(int count, char **arguments)
{
    struct options options;
    struct error error;
    int ending = 0;

    reserve_descriptors();

    const int parsed = options_parse(&options, count, arguments, &error);
    struct console console = {.notes = notes_new(options.verbose, &error)};
    if (!console.notes) {
        fprintf(stderr, "brokercat: %s\n", error.text);
        return STATUS_FAILED;
    }
    if (parsed < 0 || run(&options, &console, &ending, &error) < 0)
        notes_fail(console.notes, &error);

    const enum status status = notes_status(console.notes);
    console_finish(&console);
    notes_free(console.notes);
    options_free(&options);
    if (ending)
        signals_die(ending);
    return (int)status;
}
