// What the core asks about the code in a module's file. On amd64 a function has one entry, and all stubs are in the
// PLT.
#include "runtime/core/port.h"

bool arch_is_stub(const struct module *module, uint64_t address)
{
    (void)module;
    (void)address;
    return false;
}

uint64_t arch_function_entered(const struct module *module, uint64_t entry)
{
    (void)module;
    return entry;
}

uint64_t arch_second_entry(const struct module *module, uint64_t start)
{
    (void)module;
    return start;
}

void arch_visit_ifunc_choices(const struct module *module, const struct symbol *resolver,
                              void (*visit)(uint64_t routine, void *context), void *context)
{
    (void)module, (void)resolver, (void)visit, (void)context;
}

bool arch_is_conditional(const struct instruction *instruction)
{
    return instruction->flow == FLOW_BRANCH;
}

uint64_t arch_lone_string_routine_at(const struct module *module, uint64_t pc)
{
    (void)module, (void)pc;
    return 0;
}
