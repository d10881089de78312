#include "delivery/sink.h"

#include "base/child.h"
#include "base/io.h"
#include "delivery/durable.h"
#include "delivery/salvage.h"
#include "format/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int sink_open_path(struct sink *sink, struct ledger ledger, bool lazy, struct error *error)
{
    struct stat file;

    if (stat(ledger.path, &file) == 0 && !S_ISREG(file.st_mode)) {
        const int fd = open(ledger.path, O_WRONLY | O_NOCTTY | O_CLOEXEC);

        if (fd < 0)
            return error_system(error, STATUS_OUTPUT, "cannot write %s", ledger.path);
        sink_open_fd(sink, fd, ledger.path, ledger.header);
        return 0;
    }
    *sink = (struct sink){.kind = SINK_LEDGER, .name = ledger.path, .ledger = ledger, .fd = -1};
    if (lazy)
        return 0;
    if (ledger_open(&sink->ledger, error) < 0)
        return -1;
    if (!ledger.header.size)
        return 0;
    if (salvage_header(&sink->ledger, error) < 0)
        return -1;
    ledger_check_header(&sink->ledger);
    return 0;
}

void sink_open_fd(struct sink *sink, int fd, const char *name, struct bytes header)
{
    struct stat file = {};

    fstat(fd, &file);
    *sink = (struct sink){.kind = SINK_DEVICE, .name = name, .fd = fd, .header = header};
    if (S_ISFIFO(file.st_mode))
        sink->kind = SINK_PIPE;
    if (S_ISREG(file.st_mode))
        sink->kind = SINK_FILE;
    if (S_ISREG(file.st_mode) && file.st_size > 0)
        sink->header = NO_BYTES;
}

void sink_mind_torn_line(struct sink *sink)
{
    if (sink->kind != SINK_FILE)
        return;

    /* The shell opened it for writing only. */
    char *path = string_format("/proc/self/fd/%d", sink->fd);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    uint8_t last;

    if (fd >= 0 && lseek(fd, -1, SEEK_END) >= 0 && read(fd, &last, 1) == 1 && last != '\n')
        sink->header = BYTES("\n");
    io_close(&fd);
    free(path);
}

void sink_open_command(struct sink *sink, const char *command, struct bytes header)
{
    *sink = (struct sink){
        .kind = SINK_COMMAND, .name = "--exec", .command = command, .fd = -1, .header = header};
}

void sink_close(struct sink *sink)
{
    if (sink->kind == SINK_LEDGER && sink->name)
        ledger_close(&sink->ledger);
    else if (sink->fd > STDERR_FILENO)
        close(sink->fd);
}

static int run_command(const struct sink *sink, struct bytes lines, struct error *error)
{
    struct child child;

    if (child_start(&child, sink->command, STDIN_FILENO, STATUS_OUTPUT, error) < 0)
        return error_prefix(error, "--exec");
    /* A pipe fails only if the command stops reading. Its exit status says whether that is well. */
    if (io_write(child.fd, sink->header) == 0)
        io_write(child.fd, lines);
    if (child_finish(&child, STATUS_OUTPUT, error) == 0)
        return 0;
    error_prefix(error, "--exec");
    return error_advise(error, "its batch was not committed");
}

static int write_lines(struct sink *sink, struct bytes lines, struct error *error)
{
    struct ledger_mark mark;

    sink->unsynced = true;
    if (sink->kind == SINK_LEDGER)
        return ledger_prepare(&sink->ledger, &mark, error) < 0
                   ? -1
                   : ledger_append(&sink->ledger, lines, error);

    const struct bytes header = sink->header;
    sink->header = NO_BYTES;
    if (io_write(sink->fd, header) == 0 && io_write(sink->fd, lines) == 0)
        return 0;
    if (errno == EPIPE)
        return error_cancelled(error);
    return error_system(error, STATUS_OUTPUT, "cannot write %s", sink->name);
}

static int write_harmless(struct sink *sink, struct bytes lines, struct error *error)
{
    struct buffer shown = {};

    buffer_add(&shown, sink->eraser);
    terminal_write(lines, &shown);

    const int result = write_lines(sink, buffer_view(&shown), error);
    buffer_free(&shown);
    return result;
}

int sink_write(struct sink *sink, struct bytes lines, struct error *error)
{
    if (lines.size == 0)
        return 0;
    if (sink->guards_terminal)
        return write_harmless(sink, lines, error);
    return sink->kind == SINK_COMMAND ? run_command(sink, lines, error)
                                      : write_lines(sink, lines, error);
}

int sink_write_header(struct sink *sink, struct error *error)
{
    const struct bytes header = sink->kind == SINK_LEDGER ? sink->ledger.header : sink->header;

    return header.size && sink->kind != SINK_COMMAND ? write_lines(sink, NO_BYTES, error) : 0;
}

int sink_sync(struct sink *sink, struct error *error)
{
    const bool due = sink->unsynced && (sink->kind == SINK_LEDGER || sink->kind == SINK_FILE);

    sink->unsynced = false;
    if (!due)
        return 0;
    return durable_sync(sink->kind == SINK_LEDGER ? sink->ledger.fd : sink->fd, sink->name, error);
}
