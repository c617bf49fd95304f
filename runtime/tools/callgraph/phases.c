// Dumps and zeroing. A function's return can end a phase in the middle of a replay, where the world cannot be
// stopped. So the end is only noted in a list, and each thread acts on its own profile when it next looks there.

#include "runtime/core/lock.h"
#include "runtime/core/probes.h"
#include "runtime/tools/callgraph/profile.h"

struct dump {
    size_t cut; // how many cuts came before it
    char *name;
};

atomic_size_t phases_cut_count;

static struct lock lock = LOCK_INITIALIZER(LOCK_PHASES);
static VECTOR(struct dump) dumps; // by phase

void phases_cut(const char *name)
{
    lock_acquire(&lock);
    if (name)
        *VECTOR_PUSH(&dumps) = (struct dump){phases_cut_count, xstrdup(name)};
    phases_cut_count++;
    lock_release(&lock);
}

// With the lock held, which also keeps one profile's chunks together. A NULL name writes nothing.
static void empty(struct callgraph_thread *profile, uint32_t phase, const char *name)
{
    if (profile->thread)
        probes_harvest(profile->thread);
    cache_settle(profile->cache);
    if (name)
        profile_write(profile, phase, name);
    tree_zero(&profile->tree);
    cost_table_zero(&profile->instructions);
    cache_zero(profile->cache);
    profile->cuts_seen = phases_cut_count;
}

// All that a profile holds is from before the first cut that it has not seen. Returns NULL if that cut drops it.
static const char *held_phase(const struct callgraph_thread *profile, uint32_t *phase)
{
    *phase = dumps.count;
    if (profile->cuts_seen == phases_cut_count)
        return "";
    while (*phase && dumps.items[*phase - 1].cut >= profile->cuts_seen)
        --*phase;
    return *phase < dumps.count && dumps.items[*phase].cut == profile->cuts_seen ? dumps.items[*phase].name : NULL;
}

void phases_catch_up(struct callgraph_thread *profile)
{
    if (!phases_are_behind(profile))
        return;
    lock_acquire(&lock);
    uint32_t phase = 0;
    const char *name = held_phase(profile, &phase);
    empty(profile, phase, name);
    lock_release(&lock);
}

void phases_flush(struct callgraph_thread *profile)
{
    phases_catch_up(profile);
    lock_acquire(&lock);
    empty(profile, dumps.count, "");
    lock_release(&lock);
}

// The caches are not settled, so that the final counts do not depend on when checkpoints fell. The world is
// stopped, so the lock is not needed; nor may it be taken, since a checkpoint holds the output's.
void phases_snapshot(struct callgraph_thread *profile)
{
    uint32_t phase = 0;
    const char *name = held_phase(profile, &phase);
    if (profile->thread)
        probes_harvest(profile->thread);
    if (name)
        profile_write(profile, phase, name);
}

void phases_discard(struct callgraph_thread *profile)
{
    lock_acquire(&lock);
    empty(profile, 0, NULL);
    lock_release(&lock);
}

void phases_restart(void)
{
    dumps.count = 0;
}
