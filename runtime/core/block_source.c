// Reads a block of guest code and decides what its translation must do.
#include <string.h>
#include <sys/mman.h>

#include "runtime/core/code_changes.h"
#include "runtime/core/debugging.h"
#include "runtime/core/hook_table.h"
#include "runtime/core/port.h"
#include "runtime/core/process.h"
#include "runtime/core/space.h"
#include "runtime/core/translate.h"
#include "runtime/core/vdso.h"

enum { FLAGS_LOOKAHEAD = BLOCK_MAX_INSTRUCTIONS };

bool mode_is_counted(enum mode mode)
{
    return !mode_is_mpi(mode) || process.options.mpi_internals;
}

bool is_function_entry(const struct module *module, uint64_t pc)
{
    struct function_extent function;
    if (!module)
        return hook_real_address(pc) != pc;
    return module_function_at(module, pc, &function) && function.start == arch_function_entered(module, pc) &&
           !function.is_cold_part;
}

uint64_t source_data_address(const struct block_source *source, uint64_t address)
{
    return source->module && source->module->role == ROLE_VDSO ? vdso_data_address(address) : address;
}

static bool is_guest_code(const struct region *region)
{
    return region->protection & PROT_EXEC && region->kind != REGION_RUNTIME;
}

// How many bytes of code there are from `pc` on, as far as one block could reach.
static size_t code_available(const struct module *module, uint64_t pc, bool *changes)
{
    struct region region;
    uint64_t end = pc;
    *changes = false;
    // The next region counts only for an instruction that may straddle the two.
    while (end - pc < ARCH_MAX_INSTRUCTION_LENGTH && space_find(end, &region) && is_guest_code(&region)) {
        end = end == pc ? region.end : min_u64(region.end, pc + ARCH_MAX_INSTRUCTION_LENGTH);
        *changes |= code_may_change(module, &region);
    }
    return min_u64(end - pc, BLOCK_MAX_BYTES);
}

static enum source_result decode_block(const struct engine *engine, struct block_source *source, unsigned limit)
{
    uint64_t start = source->destination.pc;
    size_t available = code_available(source->module, start, &source->may_change);
    const uint8_t *bytes = (const uint8_t *)start;
    // Code that may change is decoded from the very copy that it is later compared with.
    if (source->may_change && !guest_read(source->bytes, start, available))
        return SOURCE_NOT_EXECUTABLE;
    if (source->may_change)
        bytes = source->bytes;

    size_t size = 0;
    enum decode_result result = DECODE_TRUNCATED;
    for (source->count = 0; source->count < limit && size < available;) {
        struct instruction *instruction = &source->instructions[source->count];
        result = decode_instruction(start + size, bytes + size, available - size, instruction);
        if (result != DECODE_OK)
            break;
        source->count++;
        if (source->count > 1 && !arch_block_has_room(source)) {
            source->count--;
            break;
        }
        size += instruction->length;
        // A store could change the instructions that follow it.
        if (arch_block_must_end(instruction) || (source->may_change && !source->in_plt && writes_memory(instruction)))
            break;
        // A stub stays whole, since it is recognised by its shape.
        if (!source->in_plt && debugging_stops_at(engine, start + size))
            break;
    }
    if (!source->count && result == DECODE_ABSENT)
        return SOURCE_ABSENT;
    if (!source->count)
        return result == DECODE_INVALID ? SOURCE_UNDECODABLE : SOURCE_NOT_EXECUTABLE;
    if (!source->may_change)
        memcpy(source->bytes, bytes, size);
    return SOURCE_OK;
}

// The flags that the code at `pc` may read before it writes them, judged from its first instructions.
static uint32_t flags_needed_at(const struct engine *engine, const struct block_source *source, uint64_t pc)
{
    const struct fragment *known =
        fragment_find(engine, (struct destination){pc, source->destination.mode, ENTRY_DIRECT});
    if (known)
        return known->needs_flags ? ARCH_ALL_FLAGS : 0;
    struct region region;
    if (!source->module || !space_find(pc, &region) || !is_guest_code(&region) ||
        code_may_change(source->module, &region))
        return ARCH_ALL_FLAGS;
    uint32_t needed = 0, undecided = ARCH_ALL_FLAGS;
    struct instruction instruction;
    for (unsigned seen = 0; seen < FLAGS_LOOKAHEAD && !needed && undecided && pc >= region.start && pc < region.end;
         seen++) {
        if (module_in_plt(source->module, pc))
            return needed;
        if (decode_instruction(pc, (const uint8_t *)pc, region.end - pc, &instruction) != DECODE_OK)
            break;
        needed |= instruction.flags_read & undecided;
        undecided &= ~instruction.flags_written;
        if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_CALL)
            pc = instruction.target;
        else if (instruction.flow == FLOW_NEXT)
            pc += instruction.length;
        else
            break;
    }
    return needed | undecided;
}

static uint32_t flags_needed_after(const struct engine *engine, const struct block_source *source)
{
    const struct instruction *last = source_last(source);
    uint32_t needed = 0;
    if (last->flow > FLOW_CALL || source->may_change || debugging || engine->stops_everywhere)
        return ARCH_ALL_FLAGS;
    if (last->flow != FLOW_NEXT)
        needed = flags_needed_at(engine, source, last->target);
    if (needed != ARCH_ALL_FLAGS && (last->flow == FLOW_NEXT || last->flow == FLOW_BRANCH))
        needed |= flags_needed_at(engine, source, source_end(source));
    return needed;
}

static void propagate_flags(struct block_source *source, uint32_t after)
{
    source->live_flags[source->count] = after;
    for (unsigned i = source->count; i-- > 0;) {
        const struct instruction *instruction = &source->instructions[i];
        source->live_flags[i] = (source->live_flags[i + 1] & ~instruction->flags_written) | instruction->flags_read;
    }
}

// Looking ahead costs time, so it is done only if a probe would otherwise have to save the flags.
static bool would_gain_from_lookahead(const struct block_source *source)
{
    uint32_t own = 0;
    for (unsigned i = source->count; i-- > 0;) {
        const struct instruction *instruction = &source->instructions[i];
        own = (own & ~instruction->flags_written) | instruction->flags_read;
        bool has_probe = source->probed >> i & 1 || (i == 0 && source->traces_accesses);
        if (has_probe && source->live_flags[i] && !own)
            return true;
    }
    return false;
}

// The ABI leaves the flags undefined across a PLT, whose resolver changes them.
static void find_live_flags(const struct engine *engine, struct block_source *source)
{
    propagate_flags(source, source->in_plt ? 0 : ARCH_ALL_FLAGS);
    if (would_gain_from_lookahead(source))
        propagate_flags(source, flags_needed_after(engine, source));
}

static void classify_jump(struct block_source *source)
{
    const struct instruction *last = source_last(source);
    struct function_extent own = {0};
    source->taken_entry = last->flow == FLOW_INDIRECT_JUMP ? ENTRY_INDIRECT_JUMP : ENTRY_DIRECT;
    source->notes_jump_site = false;
    if (!source->traces_calls)
        return;
    if (last->flow == FLOW_INDIRECT_JUMP) {
        bool is_resolver = source->module && source->module->role == ROLE_LOADER;
        source->notes_jump_site = !source->in_plt && !is_resolver;
        if (source->in_plt)
            source->taken_entry = source->destination.entry == ENTRY_CALLED_STUB ? ENTRY_STUB_CALL : ENTRY_PLT_JUMP;
        return;
    }
    if ((last->flow != FLOW_JUMP && last->flow != FLOW_BRANCH) || source->in_plt)
        return;
    if (source->module && module_function_at(source->module, last->address, &own) && last->target >= own.start &&
        last->target < own.end)
        return;
    // GCC reaches a cold part by a conditional branch, and never makes a tail call by one.
    if (last->flow == FLOW_BRANCH && last->target == own.likely_cold_part)
        return;
    const struct module *module = module_at(last->target);
    if (is_function_entry(module, last->target))
        source->taken_entry = ENTRY_TAIL;
    source->notes_jump_site = source->taken_entry == ENTRY_TAIL || (module && module_in_plt(module, last->target));
}

// Every cycle of blocks has a jump that goes back or an indirect one.
static bool can_close_loop(const struct instruction *last)
{
    if (last->flow == FLOW_JUMP || last->flow == FLOW_BRANCH || last->flow == FLOW_CALL)
        return last->target <= last->address;
    return last->flow == FLOW_INDIRECT_JUMP || last->flow == FLOW_INDIRECT_CALL || last->flow == FLOW_RETURN;
}

static void survey(struct block_source *source)
{
    _Static_assert(BLOCK_MAX_INSTRUCTIONS <= 64, "`probed` has a bit for each");
    source->probed = source->pauses = 0;
    FOR_EACH_TOOL (tool, instrumenter) {
        if (!tool->instrumenter->survey)
            continue;
        struct block_survey own = tool->instrumenter->survey(source);
        source->probed |= own.probed;
        source->pauses |= debugging && own.reports;
    }
}

enum source_result source_read(struct engine *engine, struct destination destination, unsigned limit)
{
    struct block_source *source = engine->source;
    const struct module *module = module_at(destination.pc);
    bool is_counted = mode_is_counted(destination.mode) && !(module && module->role == ROLE_MPI_WRAPPERS);
    source->destination = destination;
    source->module = module;
    source->counts = is_counted && probes.counts;
    source->traces_accesses = source->counts && probes.accesses;
    source->has_inline_accesses = source->counts && probes.inline_accesses;
    source->traces_calls = is_counted && probes.calls && !probes.calls_paused;
    source->in_plt = module && module_in_plt(module, destination.pc);
    enum source_result result = decode_block(engine, source, destination.entry == ENTRY_CHECKED ? 1 : limit);
    if (result != SOURCE_OK)
        return result;
    source->polls = can_close_loop(source_last(source)) && destination.entry == ENTRY_DIRECT;
    survey(source);
    find_live_flags(engine, source);
    classify_jump(source);
    return SOURCE_OK;
}
