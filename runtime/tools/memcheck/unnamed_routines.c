// In a stripped static executable, libc's string functions cannot be hooked. They compare whole vectors, undefined
// bytes beyond their data included, and sort the result out afterwards. So in the code that an IFUNC has chosen, what
// passes from a vector or mask to a general register or the flags counts as defined, as does whatever else the
// architecture tests bytes with. Copies stay exact.
#include "runtime/tools/memcheck/unnamed_routines.h"

#include <stdlib.h>

#include "common/containers/map.h"
#include "runtime/core/lock.h"
#include "runtime/core/port.h"
#include "runtime/core/space.h"
#include "runtime/tools/definedness/step.h"

static const struct module *executable;
static struct lock lock = LOCK_INITIALIZER(LOCK_UNNAMED_ROUTINES);
static struct map chosen_code; // the address of each instruction

void unnamed_routines_expect(const struct module *stripped)
{
    executable = stripped;
}

static bool decode_at(uint64_t pc, struct instruction *instruction)
{
    uint8_t bytes[ARCH_MAX_INSTRUCTION_LENGTH];
    return pc >= executable->start && pc < executable->end && guest_read(bytes, pc, sizeof bytes) &&
           decode_instruction(pc, bytes, sizeof bytes, instruction) == DECODE_OK;
}

// What the entry leads to without a call. The targets of a jump table lie between it and the last of the rest.
static void add_routine(uint64_t entry)
{
    struct instruction instruction;
    uint64_t table_jump = UINT64_MAX, last = 0;
    VECTOR(uint64_t) unread = {0};
    *VECTOR_PUSH(&unread) = entry;
    while (unread.count) {
        uint64_t pc = unread.items[--unread.count];
        if (map_get(&chosen_code, pc) || !decode_at(pc, &instruction))
            continue;
        map_put(&chosen_code, pc, 1);
        last = max_u64(last, pc);
        if (instruction.flow == FLOW_INDIRECT_JUMP && !instruction.access_count)
            table_jump = min_u64(table_jump, pc);
        if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_BRANCH)
            *VECTOR_PUSH(&unread) = instruction.target;
        if (instruction.flow == FLOW_NEXT || arch_is_conditional(&instruction))
            *VECTOR_PUSH(&unread) = pc + instruction.length;
    }
    free(unread.items);
    for (uint64_t pc = table_jump; pc < last && decode_at(pc, &instruction); pc += instruction.length)
        map_put(&chosen_code, pc, 1);
}

// With no loader, the only calls that go through relocations are those of IFUNCs.
static bool is_chosen_code(uint64_t pc)
{
    const Elf64_Shdr *table = module_section(executable, ".rela.plt");
    if (!table)
        table = module_section(executable, ".rela.dyn");
    const Elf64_Rela *relocations = table ? (const Elf64_Rela *)(module_file(executable) + table->sh_offset) : NULL;
    lock_acquire(&lock);
    for (size_t i = 0; table && i < table->sh_size / sizeof *relocations; i++) {
        uint64_t entry;
        if (guest_read(&entry, executable->bias + relocations[i].r_offset, sizeof entry))
            add_routine(entry);
    }
    uint64_t lone_routine = arch_lone_string_routine_at(executable, pc);
    if (lone_routine)
        add_routine(lone_routine);
    bool is_chosen = map_get(&chosen_code, pc);
    lock_release(&lock);
    return is_chosen;
}

static bool sums_up_vectors(const struct step_plan *plan)
{
    bool reads_vector = false;
    for (unsigned i = 0; i < plan->input_count; i++)
        reads_vector |= plan->inputs[i].kind == OPERAND_REGISTER;
    for (unsigned i = 0; i < plan->output_count; i++)
        if (plan->outputs[i].kind != OPERAND_GPR)
            return false;
    return reads_vector;
}

const void *unnamed_routines_plan(struct arena *arena, const struct instruction *instruction, enum check_level level)
{
    struct step_plan *plan = (struct step_plan *)definedness_plan(arena, instruction, level);
    if (executable && (sums_up_vectors(plan) || arch_may_test_bytes(instruction)) &&
        is_chosen_code(instruction->address)) {
        plan->step = step_define;
        plan->shortcut = SHORTCUT_NONE;
    }
    return plan;
}
