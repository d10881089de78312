#include "auth/secret.h"

#include "base/child.h"
#include "base/io.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_SECRET = 64 * KIB };

struct secret {
    const char *file, *command;
    char *text;
};

static int read_output(int fd, struct deadline deadline, struct buffer *out, struct error *error)
{
    uint8_t *room = buffer_reserve(out, LONGEST_SECRET + 1);

    while (out->size <= LONGEST_SECRET) {
        if (deadline_wait(deadline, fd, POLLIN, error) < 0)
            return -1;

        const ssize_t size = read(fd, room + out->size, LONGEST_SECRET + 1 - out->size);
        if (size == 0)
            return 0;
        if (size < 0 && errno != EINTR)
            return error_system(error, STATUS_DENIED, "cannot read its output");
        out->size += (size_t)MAX(size, 0);
    }
    return error_set(error, STATUS_DENIED, "it printed more than %d bytes", LONGEST_SECRET);
}

static int run_command(const char *command, struct deadline deadline, struct buffer *out,
                       struct error *error)
{
    struct child child;
    struct error killed;

    if (child_start(&child, command, STDOUT_FILENO, STATUS_DENIED, error) < 0)
        return -1;
    if (read_output(child.fd, deadline, out, error) == 0)
        return child_finish(&child, STATUS_DENIED, error);
    kill(child.pid, SIGKILL);
    child_finish(&child, STATUS_DENIED, &killed);
    return -1;
}

/* Blank lines go too. Spaces on the last line that has text stay: a password may end with one. */
static struct bytes without_last_line_ends(struct bytes text)
{
    for (size_t at = text.size; at > 0 && isspace(text.data[at - 1]); at--)
        if (text.data[at - 1] == '\n' || text.data[at - 1] == '\r')
            text.size = at - 1;
    return text;
}

/* Editors add a line end, and some a byte-order mark; neither is part of the secret. */
static int keep_text(struct secret *secret, struct bytes text, struct error *error)
{
    static const struct bytes mark = {(const uint8_t *)"\xef\xbb\xbf", 3};

    if (bytes_start_with(text, mark))
        text = bytes_after(text, mark.size);
    text = without_last_line_ends(text);
    if (text.size == 0)
        return error_set(error, STATUS_DENIED, "the secret is empty");
    if (memchr(text.data, '\0', text.size))
        return error_set(error, STATUS_DENIED,
                         "the secret holds NUL bytes, as UTF-16 does; save it as UTF-8");
    string_wipe(secret->text);
    secret->text = bytes_to_string(text);
    return 0;
}

static int read_file(const char *path, struct buffer *out, struct error *error)
{
    /* The name is not repeated: it may be the secret itself, given by mistake. */
    if (access(path, F_OK) == 0)
        return io_read_file(path, LONGEST_SECRET, STATUS_USAGE, out, error);
    error_system(error, STATUS_USAGE, "cannot find the secret's file");
    return error_advise(error, "give the name of a file that holds the secret");
}

static int fetch(struct secret *secret, struct deadline deadline, struct error *error)
{
    struct buffer raw = {};
    int result = secret->file ? read_file(secret->file, &raw, error)
                              : run_command(secret->command, deadline, &raw, error);

    if (result == 0 && (result = keep_text(secret, buffer_view(&raw), error)) < 0 && secret->file)
        error_prefix(error, "%s", secret->file);
    if (result < 0 && !secret->file)
        error_prefix(error, "--secret-cmd");
    buffer_wipe(&raw);
    return result;
}

struct secret *secret_new(struct secret_origin origin, struct error *error)
{
    struct secret *secret = memory_new(1, sizeof *secret);
    char *inherited = origin.variable ? getenv(origin.variable) : nullptr;
    const char *text = origin.text ? origin.text : inherited;
    const bool fetched = origin.file || origin.command;
    int result = 0;

    secret->file = origin.file;
    secret->command = origin.command;
    if (!fetched && text && *text)
        result = keep_text(secret, bytes_of(text), error);
    if (inherited) {
        explicit_bzero(inherited, strlen(inherited)); /* /proc/PID/environ would still show it */
        unsetenv(origin.variable);
    }
    if (fetched)
        result = fetch(secret, (struct deadline){MS_NEVER, -1}, error);
    if (result == 0)
        return secret;
    secret_free(secret);
    return nullptr;
}

void secret_free(struct secret *secret)
{
    if (secret)
        string_wipe(secret->text);
    free(secret);
}

const char *secret_text(const struct secret *secret)
{
    return secret->text;
}

bool secret_can_renew(const struct secret *secret)
{
    struct stat file;

    /* A pipe, as from <(command), can be read only once. */
    return secret->file ? stat(secret->file, &file) == 0 && S_ISREG(file.st_mode)
                        : secret->command != nullptr;
}

int secret_renew(struct secret *secret, struct deadline deadline, struct error *error)
{
    return secret_can_renew(secret) ? fetch(secret, deadline, error) : 0;
}

bool secret_text_is_connection_string(const char *text)
{
    static const char *const keys[] = {"SharedAccessKey=", "SharedAccessSignature=", "AccountKey="};

    for (size_t i = 0; text && i < COUNT_OF(keys); i++)
        if (strcasestr(text, keys[i]))
            return true;
    return false;
}

bool secret_is_connection_string(const struct secret *secret)
{
    return secret_text_is_connection_string(secret->text);
}
