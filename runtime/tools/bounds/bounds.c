// Finds overruns of variables that lie outside the heap, and so have no red zones. It reports only what is certain: see
// docs/variables.md. The tools that know a call's contract check its buffers themselves, with variables_overrun().
#include "runtime/tools/bounds/formatting.h"
#include "runtime/tools/bounds/index.h"
#include "runtime/tools/bounds/walk.h"
#include "runtime/tools/memcheck/memcheck.h"

// For the block that is being emitted. It ends at its first branch, so it can run into only one loop.
struct block_plan {
    struct loop loop;
    uint64_t probe, start; // the instruction ahead of which the loop is checked, or 0; and where the loop is entered
    bool checks_indexes;
};

THREAD_STATE(struct block_plan, block_plan_of);
DEFINE_THREAD_STATE(struct block_plan, block_plan_of);

static bool is_wanted(const struct options *options)
{
    return options_check_memory(options) && !options->ignores_bounds;
}

static void find_loop_entry(const struct block_source *source, struct block_plan *plan)
{
    const struct instruction *last = source_last(source);
    if (loop_around(source->module, last->address, &plan->loop)) {
        if (plan->loop.head > source->destination.pc)
            plan->probe = plan->start = plan->loop.head;
    } else if (last->flow == FLOW_JUMP && loop_around(source->module, last->target, &plan->loop)) {
        plan->probe = last->address;
        plan->start = last->target;
    }
}

static void plan_block(struct emitter *emitter)
{
    const struct block_source *source = emitter->source;
    struct block_plan *plan = block_plan_of(emitter->thread);
    *plan = (struct block_plan){0};
    if (emitter->mode != MODE_PROGRAM || source->may_change || !variables_has_dwarf(source->destination.pc))
        return;
    find_loop_entry(source, plan);
    struct function_facts function;
    plan->checks_indexes =
        arch_may_index(source) && variables_function_at(source->destination.pc, &function) && function.is_unoptimised;
    emitter->needs_scratch |= plan->checks_indexes;
}

static void before_instruction(struct emitter *emitter)
{
    const struct block_plan *plan = block_plan_of(emitter->thread);
    const struct walk_plan *walks =
        emitter->pc == plan->probe ? walk_plan_make(emitter, plan->loop, plan->start) : NULL;
    if (walks)
        arch_emit_walk_tests(emitter, walks);
    if (plan->checks_indexes)
        arch_emit_index_check(emitter);
}

static void module_unloaded(struct module *module)
{
    (void)module;
    loops_forget();
}

const struct tool bounds_tool = {
    .is_wanted = is_wanted,
    .needs = {&variables_tool},
    .after = &memcheck_tool,
    .instrumenter =
        &(const struct instrumenter){.emit = {[AT_PLANNING] = plan_block, [BEFORE_INSTRUCTION] = before_instruction}},
    .module_loaded = formatting_module_loaded,
    .module_unloaded = module_unloaded,
};
