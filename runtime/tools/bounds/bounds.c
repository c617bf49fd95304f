// Finds overruns of variables that lie outside the heap, and so have no red zones. It reports only what is certain: see
// docs/variables.md. The tools that know a call's contract check its buffers themselves, with variables_overrun().
#include "runtime/core/port.h"
#include "runtime/tools/bounds/formatting.h"
#include "runtime/tools/bounds/frames.h"
#include "runtime/tools/bounds/index.h"
#include "runtime/tools/bounds/watch.h"
#include "runtime/tools/memcheck/memcheck.h"

// A function, or the cold part of one, and what is emitted for it.
struct code_facts {
    const struct module *module; // NULL if there is nothing to emit
    struct function_extent extent;
    const struct function_plan *plan;
    struct frame_cell *frame;
    bool is_checked;
};

// For the block that is being emitted.
struct block_plan {
    struct code_facts code; // around the latest instruction
    bool has_indexes, owes_poll;
    const struct index_check *indexes[BLOCK_MAX_INSTRUCTIONS];
};

THREAD_STATE(struct block_plan, block_plan_of);
DEFINE_THREAD_STATE(struct block_plan, block_plan_of);

static bool is_wanted(const struct options *options)
{
    return options_check_memory(options) && !options->ignores_bounds;
}

static struct code_facts facts_at(struct thread *thread, const struct block_source *source, uint64_t pc)
{
    struct code_facts code = {.is_checked = source->destination.mode == MODE_PROGRAM && !source->may_change &&
                                            variables_has_dwarf(pc)};
    const struct module *module = code.is_checked || frames_are_followed(thread) ? module_at(pc) : NULL;
    if (!module || !module_function_at(module, pc, &code.extent))
        return (struct code_facts){0};
    code.module = module;
    code.plan = code.is_checked ? walk_plan_of(module, code.extent) : NULL;
    code.frame = frames_cell_of(thread, module, code.extent.start);
    return code;
}

// A block may run on into another function.
static const struct code_facts *facts_of_instruction(struct emitter *emitter, unsigned index)
{
    struct code_facts *code = &block_plan_of(emitter->thread)->code;
    const struct instruction *instruction = &emitter->source->instructions[index];
    if (!index || (code->module ? instruction->address - code->extent.start >= code->extent.end - code->extent.start
                                : instruction[-1].flow != FLOW_NEXT))
        *code = facts_at(emitter->thread, emitter->source, instruction->address);
    return code;
}

// The core looks beyond a block for live flags only if it knows that a probe would otherwise save them.
static struct block_survey survey(const struct block_source *source)
{
    struct block_survey survey = {0};
    const struct function_plan *plan = facts_at(thread_current(), source, source->destination.pc).plan;
    for (unsigned i = 0; plan && i < source->count; i++)
        if (map_get(&plan->sites, source->instructions[i].address))
            survey.probed |= 1ULL << i | 1ULL << min_u64(i + 1, source->count - 1);
    return survey;
}

static void plan_block(struct emitter *emitter)
{
    struct block_plan *block = block_plan_of(emitter->thread);
    const struct code_facts *code = facts_of_instruction(emitter, 0);
    block->owes_poll = false;
    block->has_indexes = code->is_checked && indexes_plan(emitter, code->module, code->extent, block->indexes);
    emitter->needs_scratch |= block->has_indexes;
    for (unsigned i = 0; code->plan && i < emitter->source->count; i++)
        emitter->needs_scratch |=
            walks_are_tested_at(emitter->thread, code->plan, emitter->source->instructions[i].address);
}

// The plan of a function that this jump may enter at a place where its graph has no edge.
static const struct function_plan *plan_entered_sideways(struct emitter *emitter, const struct code_facts *code)
{
    const struct instruction *jump = emitter->instruction;
    if (jump->flow == FLOW_INDIRECT_JUMP)
        return code->plan;
    if (!code->is_checked || (jump->flow != FLOW_JUMP && jump->flow != FLOW_BRANCH) ||
        (jump->target >= code->extent.start && jump->target < code->extent.end))
        return NULL;
    struct function_extent other;
    return module_function_at(code->module, jump->target, &other) && jump->target != other.start &&
                   jump->target != arch_second_entry(code->module, other.start)
               ? walk_plan_of(code->module, other)
               : NULL;
}

static void at_instruction_start(struct emitter *emitter)
{
    struct block_plan *block = block_plan_of(emitter->thread);
    const struct code_facts *code = emitter->index ? facts_of_instruction(emitter, emitter->index) : &block->code;
    if (block->owes_poll)
        arch_emit_poll(emitter);
    block->owes_poll = false;
    if (code->plan)
        walks_emit_at_start(emitter, code->plan);
    const struct function_plan *entered = plan_entered_sideways(emitter, code);
    if (entered)
        walks_emit_loss_of_track(emitter, entered);
    if (code->frame)
        frames_emit_at_start(emitter, code->frame);
}

static void before_instruction(struct emitter *emitter)
{
    const struct block_plan *block = block_plan_of(emitter->thread);
    if (block->has_indexes && block->indexes[emitter->index])
        index_emit(emitter, block->indexes[emitter->index]);
}

static void after_instruction(struct emitter *emitter)
{
    struct block_plan *block = block_plan_of(emitter->thread);
    if (block->code.frame)
        frames_emit_after(emitter, block->code.frame);
    block->owes_poll = block->code.plan && walks_emit_after(emitter, block->code.plan);
}

static void start(void)
{
    variables_find_range = watch_find_range;
    memcheck_before_invalid_access = watch_judge_scan_at;
}

static void module_loaded(struct module *module)
{
    formatting_module_loaded(module);
    static_anchor_renew();
}

static void module_unloaded(struct module *module)
{
    (void)module;
    static_anchor_renew();
}

static void frames_abandoned(struct thread *thread)
{
    frames_forget(thread);
    watches_end(thread);
}

// The thread may inherit the cells of one that had another stack.
static void thread_started(struct thread *thread, struct thread *parent)
{
    (void)parent;
    frames_abandoned(thread);
    static_anchor_renew();
}

const struct tool bounds_tool = {
    .is_wanted = is_wanted,
    .needs = {&variables_tool},
    .after = &memcheck_tool,
    .instrumenter = &(const struct instrumenter){.survey = survey,
                                                 .emit = {[AT_PLANNING] = plan_block,
                                                          [AT_INSTRUCTION_START] = at_instruction_start,
                                                          [BEFORE_INSTRUCTION] = before_instruction,
                                                          [AFTER_INSTRUCTION] = after_instruction}},
    .start = start,
    .thread_started = thread_started,
    .module_loaded = module_loaded,
    .module_unloaded = module_unloaded,
    .frames_abandoned = frames_abandoned,
};
