// What a test of the precise step needs on any architecture: the translator's choice of when to take it, and stand-ins
// for what it calls. Those must leave the vector registers alone.
#include "tests/definedness/stand_ins.h"

#include <string.h>

#include "runtime/services/shadow/shadow.h"

unsigned finding_count;

struct taint_mask taint_of(const struct state *undefined)
{
    struct taint_mask taint = {0};
    for (unsigned cell = 0; cell < ARCH_CELL_COUNT; cell++)
        if (undefined->words[cell])
            taint.words[arch_part_of(cell).bit / 32] |= 1U << arch_part_of(cell).bit % 32;
    return taint;
}

bool needs_step(const struct thread *thread, const struct instruction *instruction)
{
    struct taint_mask touched = definedness_touched(instruction);
    for (unsigned i = 0; i < ARCH_TAINT_WORDS; i++)
        if (touched.words[i] & thread->taint.words[i])
            return true;
    for (unsigned i = 0; i < instruction->access_count; i++)
        if (instruction->accesses[i].shape > SHAPE_MASKED ||
            shadow_find(MEMORY_ADDRESS, MEMORY_SIZE, SHADOW_UNDEFINED) < MEMORY_SIZE)
            return true;
    return false;
}

void host_enter(struct thread *thread)
{
    (void)thread;
}

void host_leave(struct thread *thread)
{
    (void)thread;
}

bool guest_read(void *to, uint64_t from, size_t size)
{
    memcpy(to, (const void *)from, size);
    return true;
}

bool guest_try(struct thread *thread, void (*work)(void *context), void *context)
{
    (void)thread;
    work(context);
    return true;
}

static void count_condition(struct thread *thread, uint64_t pc, origin_id origin)
{
    (void)thread, (void)pc, (void)origin;
    finding_count++;
}

static void count_value(struct thread *thread, uint64_t pc, unsigned size, origin_id origin)
{
    (void)size;
    count_condition(thread, pc, origin);
}

static void count_access(struct thread *thread, uint64_t pc, uint64_t address, uint64_t size, bool is_write)
{
    (void)address, (void)size, (void)is_write;
    count_condition(thread, pc, 0);
}

static __attribute__((constructor)) void count_findings(void)
{
    definedness_reporter = (struct definedness_reporter){count_access, count_condition, count_value};
}
