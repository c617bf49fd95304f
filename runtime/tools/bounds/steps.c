// What the decoding of steps has in common on all architectures. See steps.h.
#include "runtime/tools/bounds/steps.h"

#include "runtime/core/port.h"
#include "runtime/core/space.h"

bool read_instruction(uint64_t pc, struct instruction *instruction)
{
    uint8_t bytes[ARCH_MAX_INSTRUCTION_LENGTH];
    return guest_read(bytes, pc, sizeof bytes) && decode_instruction(pc, bytes, sizeof bytes, instruction) == DECODE_OK;
}

void steps_read(struct step_list *list, const struct instruction *instruction)
{
    size_t first = list->steps.count;
    uint32_t unknown = instruction->gprs_written;
    if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL ||
        instruction->flow >= FLOW_SYSCALL) {
        steps_add(list, step_of_kind(STEP_CALL, NO_PLACE, NO_PLACE, NO_PLACE));
        unknown = (unknown | arch_result_registers()) & ~(1U << ARCH_STACK_POINTER);
    } else {
        arch_read_steps(list, instruction);
    }
    for (size_t i = first; i < list->steps.count; i++) {
        const struct step *step = &list->steps.items[i];
        if (step->to < ARCH_GPR_COUNT && step_writes(step, step->to))
            unknown &= ~(1U << step->to);
    }
    for (; unknown; unknown &= unknown - 1)
        steps_add(list, step_copy(__builtin_ctz(unknown), UNKNOWN_PLACE));
    for (size_t i = first; i < list->steps.count; i++)
        list->steps.items[i].pc = instruction->address;
}

bool steps_read_table_entry(const struct module *module, uint64_t address, uint64_t *entry)
{
    const Elf64_Shdr *table = address >= module->start && address < module->end ? module_section(module, ".got") : NULL;
    return table && address - module->bias - table->sh_addr < table->sh_size &&
           guest_read(entry, address, sizeof *entry);
}
