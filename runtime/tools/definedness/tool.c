// Keeps each thread's register shadow through what happens between instructions: thread starts, signals, system calls
// and hooks.
#include <stdlib.h>

#include "runtime/tools/definedness/registers.h"

// A handler that leaves by longjmp never returns for its entry, so the oldest make way.
enum { MAX_INTERRUPTED = 16 };

// The registers of code that a signal handler interrupted, newest first. Kept only if some were undefined.
struct interrupted_shadow {
    uint64_t frame;
    struct taint_mask taint;
    struct register_shadow shadow;
};

static void start(void)
{
    definedness_tracks_origins = process.options.track_origins != ORIGINS_NO;
}

static void forget_interrupted(struct interrupted_shadow **link)
{
    struct interrupted_shadow *entry = *link;
    *link = entry->shadow.interrupted;
    free(entry);
}

static void thread_ended(struct thread *thread)
{
    while (register_shadow_of(thread)->interrupted)
        forget_interrupted(&register_shadow_of(thread)->interrupted);
    thread->taint = (struct taint_mask){0};
}

static void registers_written(struct thread *thread, uint32_t gprs)
{
    registers_define(thread, (struct taint_mask){{gprs & ~(1U << ARCH_STACK_POINTER)}});
}

static void scratch_registers_dropped(struct thread *thread)
{
    registers_define(thread, (struct taint_mask){{ARCH_SCRATCH_TAINT}});
}

// Returns whether any was undefined.
static bool define_all_registers(struct thread *thread)
{
    struct taint_mask tainted = thread->taint;
    uint32_t any = 0;
    for (unsigned i = 0; i < ARCH_TAINT_WORDS; i++)
        any |= tainted.words[i];
    registers_define(thread, tainted);
    return any != 0;
}

static void signal_entered(struct thread *thread, uint64_t frame)
{
    struct register_shadow *shadow = register_shadow_of(thread);
    unsigned kept = 0;
    for (struct interrupted_shadow **link = &shadow->interrupted; *link;) {
        if ((*link)->frame == frame || ++kept == MAX_INTERRUPTED)
            forget_interrupted(link);
        else
            link = &(*link)->shadow.interrupted;
    }
    struct interrupted_shadow entry = {frame, thread->taint, *shadow};
    if (define_all_registers(thread)) {
        shadow->interrupted = xmalloc(sizeof entry);
        *shadow->interrupted = entry;
    }
}

static void signal_returned(struct thread *thread, uint64_t frame)
{
    struct register_shadow *shadow = register_shadow_of(thread);
    define_all_registers(thread);
    struct interrupted_shadow **link = &shadow->interrupted;
    while (*link && (*link)->frame != frame)
        link = &(*link)->shadow.interrupted;
    if (!*link)
        return;
    thread->taint = (*link)->taint;
    memcpy(shadow->cells, (*link)->shadow.cells, sizeof shadow->cells);
    memcpy(shadow->origins, (*link)->shadow.origins, sizeof shadow->origins);
    forget_interrupted(link);
}

const struct tool definedness_tool = {
    .start = start,
    .thread_ended = thread_ended,
    .registers_written = registers_written,
    .scratch_registers_dropped = scratch_registers_dropped,
    .signal_entered = signal_entered,
    .signal_returned = signal_returned,
};
