#include "base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Our threads block some signals and we ignore others; a command must inherit neither. */
static void restore_signals(posix_spawnattr_t *attributes)
{
    sigset_t signals;

    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    posix_spawnattr_setsigdefault(attributes, &signals);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

int child_start(struct child *child, const char *command, int piped, enum status status,
                struct error *error)
{
    char *const arguments[] = {"sh", "-c", "--", (char *)command, nullptr};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_system(error, status, "cannot create a pipe");

    const int theirs = ends[piped == STDOUT_FILENO];
    child->fd = ends[piped != STDOUT_FILENO];
    posix_spawnattr_init(&attributes);
    restore_signals(&attributes);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs, piped);
    if (piped != STDIN_FILENO)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    const int cause =
        posix_spawn(&child->pid, "/bin/sh", &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    close(theirs);
    if (cause == 0)
        return 0;
    close(child->fd);
    errno = cause;
    return error_system(error, status, "cannot run /bin/sh");
}

int child_finish(struct child *child, enum status status, struct error *error)
{
    int ending;

    close(child->fd);
    while (waitpid(child->pid, &ending, 0) < 0)
        if (errno != EINTR)
            return error_system(error, status, "cannot wait for the command");
    if (WIFSIGNALED(ending))
        return error_set(error, status, "the command was killed: %s", strsignal(WTERMSIG(ending)));
    if (WEXITSTATUS(ending) != 0)
        return error_set(error, status, "the command exited with status %d", WEXITSTATUS(ending));
    return 0;
}
