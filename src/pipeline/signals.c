#include "pipeline/signals.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

/* timeout(1) and sudo deliver one signal twice: to the process, and to its group. */
enum { ECHO_MS = 50 };

static const int stopping[] = {SIGINT, SIGTERM, SIGHUP};

static struct {
    const struct bell *_Atomic bell;
    unsigned grace_seconds;
    bool hangup_reopens;
    atomic_int caught;
    _Atomic int64_t caught_at;
    atomic_bool hung_up;
} signals;

void signals_die(int number)
{
    sigset_t only;

    signal(number, SIG_DFL);
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
    raise(number);
    _exit(128 + number); /* process 1 of a container is immune to its own signals */
}

static void handle(int number)
{
    const int interrupted_errno = errno;
    const struct bell *bell = signals.bell;

    if (number == SIGHUP && signals.hangup_reopens) {
        signals.hung_up = true;
    } else if (!signals.caught) {
        signals.caught = number;
        signals.caught_at = clock_ms();
        alarm(signals.grace_seconds);
    } else if (clock_ms() - signals.caught_at >= ECHO_MS) {
        signals_die(signals.caught);
    }
    if (bell)
        bell_ring(bell);
    errno = interrupted_errno;
}

void signals_catch(const struct bell *bell, unsigned grace_seconds, bool hangup_reopens)
{
    struct sigaction action = {.sa_handler = handle, .sa_flags = SA_RESTART}, inherited;

    signals.bell = bell;
    signals.grace_seconds = grace_seconds;
    signals.hangup_reopens = hangup_reopens;
    sigfillset(&action.sa_mask);
    sigaction(SIGALRM, &action, nullptr);
    for (size_t i = 0; i < COUNT_OF(stopping); i++) {
        sigaction(stopping[i], nullptr, &inherited);
        /* nohup and a shell's & ask us not to die of these. */
        if (inherited.sa_handler != SIG_IGN || (stopping[i] == SIGHUP && hangup_reopens))
            sigaction(stopping[i], &action, nullptr);
    }
}

void signals_forget_bell(void)
{
    signals.bell = nullptr;
}

int signals_caught(void)
{
    return signals.caught;
}

bool signals_take_hangup(void)
{
    return atomic_exchange(&signals.hung_up, false);
}

sigset_t signals_block(void)
{
    sigset_t blocked, before;

    sigemptyset(&blocked);
    sigaddset(&blocked, SIGALRM);
    for (size_t i = 0; i < COUNT_OF(stopping); i++)
        sigaddset(&blocked, stopping[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    return before;
}

void signals_restore(const sigset_t *before)
{
    pthread_sigmask(SIG_SETMASK, before, nullptr);
}
