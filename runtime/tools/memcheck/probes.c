// Decides how closely each block is checked, on any architecture, and hands the emission to the code for this one.
#include "runtime/tools/memcheck/probes.h"

DEFINE_THREAD_STATE(struct probe_state, probe_state_of);

struct memory_probes memory_probes;

static enum check_level check_level_of(enum mode mode, const struct module *module)
{
    enum module_role role = module ? module->role : ROLE_PROGRAM;
    if (mode == MODE_UNCHECKED)
        return CHECK_NOTHING;
    // An allocator keeps its lists in freed blocks, and looks for headers in front of live ones.
    if (!mode_is_counted(mode) || role == ROLE_MPI_WRAPPERS || (module && module->is_allocator))
        return CHECK_STORES_DEFINE;
    return role == ROLE_VDSO ? CHECK_VDSO : role == ROLE_LOADER ? CHECK_LOADER : CHECK_ALL;
}

static enum check_level level_of_block(const struct block_source *source)
{
    return source->destination.entry == ENTRY_CHECKED ? CHECK_NOTHING
                                                      : check_level_of(source->destination.mode, source->module);
}

// Of the function around `pc`.
static struct frame_facts frame_facts_at(struct thread *thread, const struct module *module, uint64_t pc)
{
    struct function_extent function;
    struct region region;
    if (!module || !module_function_at(module, pc, &function))
        return (struct frame_facts){.uses_red_zone = !module || !module_in_plt(module, pc)};
    struct map *frames = &probe_state_of(thread)->frames;
    code_ref key = code_ref_make(module->id, function.start - module->bias);
    union {
        uint64_t word;
        struct frame_facts facts;
    } entry = {map_get(frames, key)};
    _Static_assert(sizeof entry == sizeof entry.word, "the facts must fit a value of the map");
    if (!entry.facts.is_known) {
        entry.facts.uses_red_zone = true;
        if (space_find(function.start, &region))
            entry.facts = arch_frame_facts(function.start, min_u64(function.end, region.end));
        entry.facts.is_known = true;
        map_put(frames, key, entry.word);
    }
    return entry.facts;
}

unsigned probes_red_zone_in_use(struct thread *thread)
{
    uint64_t pc = thread->registers.pc;
    struct frame_facts facts = frame_facts_at(thread, module_at(pc), pc);
    // The thread that asks is in the body of a function. Any other may have been stopped in an epilogue.
    return !facts.uses_red_zone || (facts.spares_red_zone && thread == thread_current()) ? 0 : ARCH_RED_ZONE;
}

static bool changes_frame(const struct block_source *source)
{
    for (unsigned i = 0; i < source->count; i++) {
        const struct instruction *instruction = &source->instructions[i];
        bool is_pop = instruction->stack_effect == STACK_PUSH_POP && instruction->stack_change > 0;
        if ((instruction->stack_effect && instruction->flow == FLOW_NEXT && !is_pop) ||
            instruction->flow == FLOW_RETURN)
            return true;
    }
    return false;
}

static struct block_survey survey(const struct block_source *source)
{
    enum check_level level = level_of_block(source);
    uint64_t probed = level >= CHECK_VDSO; // the taint guard
    for (unsigned i = 0; i < source->count; i++)
        probed |= (uint64_t)is_probed(level, &source->instructions[i]) << i;
    return (struct block_survey){.probed = probed, .reports = level >= CHECK_LOADER};
}

static void plan(struct emitter *emitter)
{
    const struct block_source *source = emitter->source;
    struct probe_state *state = checks_of(emitter);
    state->level = level_of_block(source);
    state->frame = (struct frame_facts){0};
    if (state->level >= CHECK_LOADER && changes_frame(source))
        state->frame = frame_facts_at(emitter->thread, source->module, source->destination.pc);
    if (state->level)
        arch_plan_checks(emitter);
}

// Taint cannot arise in a clean block, so one test at its entry covers all of its instructions.
static void emit_guard(struct emitter *emitter)
{
    enum check_level level = checks_of(emitter)->level;
    struct taint_mask touched = {0};
    for (unsigned index = 0; level >= CHECK_VDSO && index < emitter->source->count; index++) {
        struct taint_mask own = definedness_touched(&emitter->source->instructions[index]);
        for (unsigned word = 0; word < ARCH_TAINT_WORDS; word++)
            touched.words[word] |= own.words[word];
    }
    if (level)
        arch_emit_taint_guard(emitter, level >= CHECK_VDSO ? &touched : NULL);
}

static void emit_checks(struct emitter *emitter)
{
    if (checks_of(emitter)->level)
        arch_emit_checks(emitter);
}

static bool marks_frame(const struct emitter *emitter)
{
    return emitter->instruction->stack_effect != STACK_UNCHANGED && checks_of(emitter)->level >= CHECK_LOADER;
}

static void emit_frame_before(struct emitter *emitter)
{
    if (marks_frame(emitter))
        arch_emit_frame_before(emitter);
}

static void emit_frame_after(struct emitter *emitter)
{
    if (marks_frame(emitter))
        arch_emit_frame_after(emitter);
}

// A function that takes no address can leave no pointer to its frame behind.
static void emit_return(struct emitter *emitter)
{
    if (checks_of(emitter)->frame.escapes)
        arch_emit_red_zone_release(emitter);
}

static bool uses_red_zone(struct thread *thread, struct destination destination)
{
    const struct module *module = module_at(destination.pc);
    return check_level_of(destination.mode, module) >= CHECK_LOADER &&
           frame_facts_at(thread, module, destination.pc).uses_red_zone;
}

const struct instrumenter memory_instrumenter = {
    .survey = survey,
    .emit = {[AT_PLANNING] = plan,
             [AT_BLOCK_ENTRY] = emit_guard,
             [AT_CHECKS] = emit_checks,
             [ARCH_FRAME_POINT] = emit_frame_before,
             [AFTER_INSTRUCTION] = emit_frame_after,
             [AT_RETURN] = emit_return},
    .wants_entry = uses_red_zone,
    .emit_entry = arch_emit_red_zone_mark,
};
