// Walks a stack by libdw's reading of .eh_frame. It follows only the stack pointer, the frame pointer and the return
// address, which is all that compilers' tables need between calls.
#include "runtime/core/calls/unwind.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "runtime/core/calls/shadow_stack.h"
#include "runtime/core/hook_table.h"
#include "runtime/core/lock.h"
#include "runtime/core/port.h"
#include "runtime/core/space.h"

struct table {
    Elf *elf;
    Dwarf_CFI *cfi; // NULL if it has none
};

// What is known of the code at one address.
struct rule {
    Dwarf_Frame *frame; // NULL in a PLT, and wherever else no table tells
    uint64_t function;
};

static struct lock lock = LOCK_INITIALIZER(LOCK_UNWINDER); // over these, and libdw
static struct map tables, rules;                           // by module id, and by address
static VECTOR(struct call_frame) found;

static Dwarf_CFI *table_of(const struct module *module)
{
    struct table *table = map_get_pointer(&tables, module->id);
    if (!table) {
        elf_version(EV_CURRENT);
        table = xmalloc(sizeof *table);
        table->elf = module_file(module) ? elf_memory((char *)module_file(module), module->file_size) : NULL;
        table->cfi = table->elf ? dwarf_getcfi_elf(table->elf) : NULL;
        map_put(&tables, module->id, (uint64_t)table);
    }
    return table->cfi;
}

static const struct rule *rule_at(uint64_t address)
{
    static const struct rule none;
    struct rule *rule = map_get_pointer(&rules, address);
    const struct module *module = rule ? NULL : module_at(address);
    if (!module)
        return rule ? rule : &none;
    rule = xcalloc(1, sizeof *rule);
    map_put(&rules, address, (uint64_t)rule);
    struct function_extent extent;
    if (module_function_at(module, address, &extent)) {
        rule->function = arch_function_entered(module, extent.start);
        if (table_of(module))
            dwarf_cfi_addrframe(table_of(module), address - module->bias, &rule->frame);
    }
    return rule;
}

void unwind_forget_tables(void)
{
    for (size_t i = 0; i < rules.capacity; i++) {
        struct rule *rule = (struct rule *)rules.entries[i].value;
        if (rule)
            free(rule->frame);
        free(rule);
    }
    for (size_t i = 0; i < tables.capacity; i++) {
        struct table *table = (struct table *)tables.entries[i].value;
        if (table) {
            dwarf_cfi_end(table->cfi);
            elf_end(table->elf);
        }
        free(table);
    }
    map_clear(&rules);
    map_clear(&tables);
}

struct walk {
    struct stack_position at; // whose return address is 0 unless it is in a register
    uint64_t frame_address;
    struct region readable; // the last that was read
};

// The thread that walks may run no guest code, and then could not recover from a fault.
static bool load(struct walk *walk, uint64_t *value)
{
    uint64_t address = *value;
    bool is_known = address >= walk->readable.start && address < walk->readable.end;
    if (!address || address % sizeof *value || (!is_known && !space_find(address, &walk->readable)) ||
        !(walk->readable.protection & PROT_READ))
        return false;
    *value = *(const uint64_t *)address;
    return true;
}

static bool add_to_register(const struct walk *walk, uint64_t number, uint64_t offset, uint64_t *value)
{
    *value = offset + (number == ARCH_DWARF_STACK_POINTER ? walk->at.stack_pointer : walk->at.frame_pointer);
    return number == ARCH_DWARF_STACK_POINTER || number == ARCH_DWARF_FRAME_POINTER;
}

// Fails on any expression that needs a stack.
static bool evaluate(struct walk *walk, const Dwarf_Op *steps, size_t count, uint64_t *value)
{
    bool is_good = count > 0;
    for (const Dwarf_Op *step = steps; is_good && step < steps + count; step++) {
        if (step->atom == DW_OP_call_frame_cfa)
            *value = walk->frame_address;
        else if (step->atom == DW_OP_plus_uconst)
            *value += step->number;
        else if (step->atom == DW_OP_deref)
            is_good = load(walk, value);
        else if (step->atom == DW_OP_bregx)
            is_good = add_to_register(walk, step->number, step->number2, value);
        else if (step->atom >= DW_OP_breg0 && step->atom <= DW_OP_breg31)
            is_good = add_to_register(walk, step->atom - DW_OP_breg0, step->number, value);
        else
            is_good = false;
    }
    return is_good;
}

// The caller's value of a register that now holds `current`; 0 if it is unknown.
static uint64_t saved_value(struct walk *walk, Dwarf_Frame *frame, int number, uint64_t current)
{
    Dwarf_Op room[3], *steps = NULL;
    size_t count = 0;
    uint64_t value = 0;
    if (dwarf_frame_register(frame, number, room, &steps, &count))
        return 0;
    if (!count)
        return steps ? 0 : current;
    return evaluate(walk, steps, count, &value) && load(walk, &value) ? value : 0;
}

// Moves to the caller, whose pc is 0 if there is none. `is_exact` says whether the pc is at an instruction that has
// yet to run, rather than after a call.
static bool step_out(struct walk *walk, Dwarf_Frame *frame, bool *is_exact)
{
    Dwarf_Op *steps = NULL;
    size_t count = 0;
    int return_column = dwarf_frame_info(frame, NULL, NULL, is_exact);
    if (dwarf_frame_cfa(frame, &steps, &count) || !evaluate(walk, steps, count, &walk->frame_address))
        return false;
    // Only the innermost function can do without the stack.
    if (walk->frame_address < walk->at.stack_pointer + max_u64(ARCH_CALL_PUSH, !walk->at.return_address))
        return false;
    walk->at = (struct stack_position){
        .pc = saved_value(walk, frame, return_column, walk->at.return_address),
        .stack_pointer = walk->frame_address,
        .frame_pointer = saved_value(walk, frame, ARCH_DWARF_FRAME_POINTER, walk->at.frame_pointer),
    };
    return true;
}

static void add_frame(const struct walk *walk, uint64_t function)
{
    *VECTOR_PUSH(&found) = (struct call_frame){
        .stack_pointer = walk->at.stack_pointer - ARCH_CALL_PUSH, .site = walk->at.pc, .function = function};
}

// From a function's entry, or from a stub, which has no frame either.
static void leave_entry(struct walk *walk, uint64_t function)
{
    struct stack_position at = walk->at;
    walk->at = (struct stack_position){at.return_address, at.stack_pointer + ARCH_CALL_PUSH, at.frame_pointer, 0};
    add_frame(walk, function);
}

static uint64_t mpi_function_at(uint64_t gate)
{
    const struct hook *hook = hook_find(gate);
    const struct module *module = module_at(gate);
    return hook && hook->alias ? hook->alias : module ? arch_function_entered(module, gate) : gate;
}

// Returns whether the walk is still at the innermost frame.
static bool start_walk(struct walk *walk, const struct thread *thread)
{
    const struct stack_position *call = &thread->engine->mode_stack.mpi_call;
    uint64_t stack_pointer = thread_stack_pointer(thread), top = stack_pointer;
    if (mode_is_mpi(thread->mode) && call->pc && call->stack_pointer >= stack_pointer) {
        walk->at = *call;
        leave_entry(walk, mpi_function_at(call->pc));
        return false;
    }
    walk->at = (struct stack_position){thread->registers.pc, stack_pointer, thread->registers.gpr[ARCH_FRAME_POINTER],
                                       load(walk, &top) ? arch_return_address(thread) : 0};
    const struct rule *rule = rule_at(walk->at.pc);
    if (rule->frame || !module_at(walk->at.return_address))
        return true;
    leave_entry(walk, rule->function);
    return false;
}

void unwind_shadow_stack(struct thread *thread, size_t limit)
{
    lock_acquire(&lock);
    struct walk walk = {0};
    found.count = 0;
    bool is_exact = start_walk(&walk, thread);
    while (walk.at.pc && found.count < limit) {
        const struct rule *rule = rule_at(walk.at.pc - !is_exact);
        if (!rule->frame || !step_out(&walk, rule->frame, &is_exact))
            break;
        add_frame(&walk, rule->function);
    }
    shadow_stack_replace(thread, found.items, found.count);
    lock_release(&lock);
}
