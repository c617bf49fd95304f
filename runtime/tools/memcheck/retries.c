// The precise step runs ahead of its instruction. If that then faults on a page that the program has protected, and a
// handler lets it try again, it would have its effect on shadow twice. So once a program protects memory of its own,
// a step on such a page keeps the state from before, and the fault brings that back. Built for lean context.
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "runtime/core/probes.h"
#include "runtime/services/shadow/shadow.h"
#include "runtime/services/shadow/value_origins.h"
#include "runtime/tools/definedness/registers.h"
#include "runtime/tools/memcheck/probes.h"
#include "runtime/tools/memcheck/thread_state.h"
#include "runtime/tools/memcheck/unnamed_routines.h"

enum { GRANULE = 4096 };

struct state_before {
    uint64_t pc; // 0 if nothing is kept
    struct taint_mask taint;
    struct register_shadow registers;
    uint64_t address; // of the memory that the instruction writes
    unsigned size;
    uint8_t undefined[ARCH_VECTOR_SIZE];
    origin_id origin;
};

static struct sparse denied; // the PROT_* bits that each page lacks
static bool is_careful;

static uint64_t slot_of(uint64_t address)
{
    return address % SPARSE_SIZE / GRANULE * sizeof(uint32_t);
}

static bool will_fault(const struct thread *thread, const struct step_plan *plan, struct operand operand,
                       unsigned wanted)
{
    if (operand.kind != OPERAND_MEMORY)
        return false;
    uint64_t address = arch_address(&thread->registers, &plan->addresses[operand.place]);
    return (sparse_word(&denied, slot_of(address)) | sparse_word(&denied, slot_of(address + operand.size - 1))) &
           wanted;
}

static void keep_state(struct thread *thread, const struct step_plan *plan)
{
    host_enter(thread);
    if (!memcheck_of(thread)->state_before)
        memcheck_of(thread)->state_before = xmalloc(sizeof(struct state_before));
    host_leave(thread);
    struct state_before *state = memcheck_of(thread)->state_before;
    state->pc = thread->registers.pc;
    state->taint = thread->taint;
    state->registers = *register_shadow_of(thread);
    state->size = 0;
    for (const struct operand *output = plan->outputs; output < plan->outputs + plan->output_count; output++)
        if (output->kind == OPERAND_MEMORY && output->size <= sizeof state->undefined) {
            state->address = arch_address(&thread->registers, &plan->addresses[output->place]);
            state->size = output->size;
            state->origin = shadow_origin(state->address);
            shadow_load(state->address, state->size, state->undefined);
        }
}

static void careful_step(struct thread *thread, const void *any_plan)
{
    const struct step_plan *plan = any_plan;
    bool faults = false;
    for (unsigned i = 0; i < plan->input_count; i++)
        faults |= will_fault(thread, plan, plan->inputs[i], PROT_READ);
    for (unsigned i = 0; i < plan->output_count; i++)
        faults |= will_fault(thread, plan, plan->outputs[i], PROT_WRITE);
    if (faults)
        keep_state(thread, plan);
    else if (memcheck_of(thread)->state_before)
        memcheck_of(thread)->state_before->pc = 0;
    definedness_step(thread, plan);
}

static const void *careful_plan(struct arena *arena, const struct instruction *instruction, enum check_level level)
{
    struct step_plan *plan = (struct step_plan *)unnamed_routines_plan(arena, instruction, level);
    if (instruction->access_count)
        plan->shortcut = SHORTCUT_NONE;
    return plan;
}

static void signal_entered(struct thread *thread, uint64_t frame)
{
    (void)frame;
    struct state_before *state = memcheck_of(thread)->state_before;
    if (!state || !state->pc)
        return;
    if (state->pc == thread_interrupted_pc(thread)) {
        thread->taint = state->taint;
        *register_shadow_of(thread) = state->registers;
        shadow_store(state->address, state->size, state->undefined, state->origin);
    }
    state->pc = 0;
}

static void memory_protected(uint64_t start, uint64_t size, int protection)
{
    sparse_fill(&denied, slot_of(start), slot_of(align_up(start + size, GRANULE)),
                ~protection & (PROT_READ | PROT_WRITE));
}

static void memory_mapped(uint64_t start, uint64_t size, int protection)
{
    (void)protection;
    if (is_careful)
        memory_protected(start, size, PROT_READ | PROT_WRITE);
}

// What the loader protects, and code that is made at run time, hold nothing undefined and stay as they are.
static void syscall_after(struct thread *thread, const struct syscall *call, long result)
{
    (void)thread;
    uint64_t start = call->arguments[0], size = call->arguments[1];
    if (call->number != SYS_mprotect || result || call->arguments[2] & (PROT_WRITE | PROT_EXEC) || is_careful ||
        tracks_value_origins())
        return;
    struct region region;
    if (!space_find(start, &region) ||
        (region.kind == REGION_FILE && shadow_find(start, size, SHADOW_UNDEFINED) == size))
        return;
    world_stop();
    is_careful = true;
    memory_probes.plan = careful_plan;
    memory_probes.step = careful_step;
    probes_changed();
    world_resume();
}

const struct tool retries_tool = {
    .before = &definedness_tool,
    .memory_mapped = memory_mapped,
    .memory_protected = memory_protected,
    .syscall_after = syscall_after,
    .signal_entered = signal_entered,
};
