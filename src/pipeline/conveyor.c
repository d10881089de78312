#include "pipeline/conveyor.h"

#include <pthread.h>
#include <stdlib.h>

struct conveyor {
    pthread_mutex_t lock;
    pthread_cond_t emptied;
    struct gatherer gatherer;
    struct group groups[2], *filling;
    bool sealed, discarded;
    bool awaited, patient; /* how `conveyor_take` last came away empty */
    struct bell bell;
    struct tally tally;
};

struct conveyor *conveyor_new(struct gather_rules rules, struct error *error)
{
    struct conveyor *conveyor = memory_new(1, sizeof *conveyor);

    pthread_mutex_init(&conveyor->lock, nullptr);
    pthread_cond_init(&conveyor->emptied, nullptr);
    conveyor->gatherer.rules = rules;
    group_init(&conveyor->groups[0]);
    group_init(&conveyor->groups[1]);
    conveyor->filling = &conveyor->groups[0];
    if (bell_open(&conveyor->bell, error) == 0)
        return conveyor;
    conveyor_free(conveyor);
    return nullptr;
}

void conveyor_free(struct conveyor *conveyor)
{
    if (!conveyor)
        return;
    group_free(&conveyor->groups[0]);
    group_free(&conveyor->groups[1]);
    bell_close(&conveyor->bell);
    pthread_cond_destroy(&conveyor->emptied);
    pthread_mutex_destroy(&conveyor->lock);
    free(conveyor);
}

static bool is_full(const struct conveyor *conveyor)
{
    return group_size(conveyor->filling) >= conveyor->gatherer.rules.group_size;
}

static bool is_ready(const struct conveyor *conveyor, bool patient)
{
    const struct group *group = conveyor->filling;

    return group->used && !conveyor->discarded &&
           (!patient || group->urgent || conveyor->sealed ||
            group_size(group) >= conveyor->gatherer.rules.ripe_size);
}

/* A courier woken under the lock would often take this core, only to wait for the lock. */
static void unlock_and_announce(struct conveyor *conveyor)
{
    const bool rings =
        conveyor->awaited && (conveyor->sealed || is_ready(conveyor, conveyor->patient));

    conveyor->awaited &= !rings;
    pthread_mutex_unlock(&conveyor->lock);
    if (rings)
        bell_ring(&conveyor->bell);
}

enum gathered conveyor_put(struct conveyor *conveyor, const struct batch *batch,
                           struct outcome *outcome)
{
    enum gathered result = GATHERED_FULL;

    while (result == GATHERED_FULL) {
        pthread_mutex_lock(&conveyor->lock);
        while (!conveyor->sealed && is_full(conveyor))
            pthread_cond_wait(&conveyor->emptied, &conveyor->lock);
        if (conveyor->sealed) {
            pthread_mutex_unlock(&conveyor->lock);
            break;
        }
        if (!conveyor->gatherer.rejected)
            memcpy(conveyor->tally.first_cause, outcome->first_cause, sizeof outcome->first_cause);
        result = group_gather(conveyor->filling, &conveyor->gatherer, batch, outcome);
        conveyor->sealed = result == GATHERED_COUNT || result == GATHERED_REJECT;
        unlock_and_announce(conveyor);
    }
    return result;
}

void conveyor_end_batch(struct conveyor *conveyor)
{
    gatherer_end_batch(&conveyor->gatherer);
}

void conveyor_seal(struct conveyor *conveyor, bool discard)
{
    pthread_mutex_lock(&conveyor->lock);
    conveyor->sealed = true;
    conveyor->discarded |= discard;
    unlock_and_announce(conveyor);
    pthread_cond_broadcast(&conveyor->emptied);
}

struct group *conveyor_take(struct conveyor *conveyor, bool patient, bool *ended)
{
    struct group *group = nullptr;

    /* `filling` changes only here, so the other group is ours without the lock. */
    struct group *spare = &conveyor->groups[conveyor->filling == &conveyor->groups[0]];
    group_clear(spare);

    pthread_mutex_lock(&conveyor->lock);
    if (is_ready(conveyor, patient)) {
        group = conveyor->filling;
        conveyor->filling = spare;
        conveyor->tally.messages = conveyor->gatherer.messages;
        conveyor->tally.written = conveyor->gatherer.written;
        conveyor->tally.rejected = conveyor->gatherer.rejected;
    }
    *ended = !group && conveyor->sealed;
    conveyor->awaited = !group;
    conveyor->patient = patient;
    pthread_mutex_unlock(&conveyor->lock);
    if (group)
        pthread_cond_broadcast(&conveyor->emptied);
    return group;
}

const struct bell *conveyor_bell(const struct conveyor *conveyor)
{
    return &conveyor->bell;
}

struct tally conveyor_tally(struct conveyor *conveyor)
{
    pthread_mutex_lock(&conveyor->lock);
    const struct tally tally = conveyor->tally;
    pthread_mutex_unlock(&conveyor->lock);
    return tally;
}
