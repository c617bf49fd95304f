// The memory checker as a tool: it hands the core's events to the shadow, the hooks and the leak check.
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "common/compare.h"
#include "runtime/findings/output.h"
#include "runtime/services/allocations/allocations.h"
#include "runtime/tools/definedness/definedness.h"
#include "runtime/tools/memcheck/allocator_call.h"
#include "runtime/tools/memcheck/commands.h"
#include "runtime/tools/memcheck/custom_blocks.h"
#include "runtime/tools/memcheck/fortran_main.h"
#include "runtime/tools/memcheck/heap/exposure.h"
#include "runtime/tools/memcheck/leaks.h"
#include "runtime/tools/memcheck/library_cleanup.h"
#include "runtime/tools/memcheck/other_allocators.h"
#include "runtime/tools/memcheck/probes.h"
#include "runtime/tools/memcheck/syscalls/check.h"
#include "runtime/tools/memcheck/unnamed_routines.h"
#include "runtime/tools/memcheck/unwinding.h"
#include "runtime/tools/memcheck/value_flow.h"

DEFINE_THREAD_STATE(struct memcheck_thread, memcheck_of);

static void start(void)
{
    memory_probes = (struct memory_probes){.plan = unnamed_routines_plan, .step = definedness_step};
    if (tracks_value_origins())
        memory_probes = (struct memory_probes){value_flow_plan, value_flow_step, .steps_everywhere = true};
    memory_probes.reports_every_frame = process.options.track_origins != ORIGINS_NO;
    // Library code passes over a store to a pending byte, and must not pass over one that has no shadow.
    shadow_plane = (struct shadow_plane){.is_used = true, .when_unmapped = (uint8_t)~SHADOW_PENDING};
    allocations_take_over();
    allocator_choose_paths();
    definedness_reporter =
        (struct definedness_reporter){memcheck_report_access, memcheck_report_condition, memcheck_report_value};
}

// Findings and allocations ask for stacks too often to unwind.
static struct probe_set wanted_probes(void)
{
    return (struct probe_set){.calls = true};
}

// The ranks of a job that is being ended have little time, and their blocks are in the middle of being used.
static bool deserves_leak_check(const struct ending *ending)
{
    bool is_ended_with_job = ending->kind == ENDING_SIGNAL && ending->code == SIGTERM && process.options.world_size > 1;
    return ending->kind != ENDING_EXEC && ending->kind != ENDING_ABORTED && !ending->is_early && !is_ended_with_job;
}

static void finish(struct thread *thread, const struct ending *ending)
{
    if (ending->kind == ENDING_SIGNAL && ending->is_fault)
        report_fatal_access(thread, ending->fault_address);
    if (thread && ending->kind != ENDING_SIGNAL)
        replacements_finish(thread);
    if (deserves_leak_check(ending) && output_wants_leaks())
        leak_check_at_exit(thread);
}

// The parent answers for the blocks that it made, and its other threads' pointers to them are gone in the child.
static void forked(struct thread *thread)
{
    (void)thread;
    heap_mark_inherited();
    custom_mark_inherited();
    library_cleanup_forgo();
}

static void thread_started(struct thread *thread, struct thread *parent)
{
    // The first stack has room to grow far beyond what is mirrored so far.
    struct region stack;
    if (!parent && space_find(thread_stack_pointer(thread), &stack))
        shadow_map_on_demand(stack.start, stack.end - stack.start);
    if (!parent)
        unwinding_first_thread_started(thread);
    memcheck_of(thread)->arena = heap_arena_join();
    arch_probes_start(&probe_state_of(thread)->arch);
    origin_thread_started(thread);
    leak_thread_started(thread);
}

static void thread_ended(struct thread *thread)
{
    leak_thread_ended(thread);
    map_clear(&probe_state_of(thread)->frames);
    heap_arena_leave(memcheck_of(thread)->arena);
    free(memcheck_of(thread)->frame_origins);
    free(memcheck_of(thread)->value_flow);
    free(memcheck_of(thread)->state_before);
    *memcheck_of(thread) = (struct memcheck_thread){0};
}

static bool defines(const struct module *module, const char *name)
{
    struct symbol symbol;
    return module_find_symbol(module, name, &symbol);
}

// Another allocator may define every public name of glibc's, but not its private ones.
static bool has_glibcs_malloc(const struct module *module)
{
    return has_prefix(module->soname, "libc.so") ||
           (module->is_static && (defines(module, "_int_malloc") || defines(module, "__malloc_fork_lock_parent")));
}

static void hook_allocator(struct module *module)
{
    bool is_glibcs = has_glibcs_malloc(module);
    if (is_glibcs)
        malloc_hook_libc(module);
    if (is_glibcs || module->role == ROLE_LOADER || !other_allocators_take_over(module))
        operators_module_loaded(module, is_glibcs);
}

static void stripped_static_executable_loaded(const struct module *module)
{
    unnamed_routines_expect(module);
    log_note_once(NOTE_CHECK_OFF, "stripped-static", 0,
                  "%s is static and stripped, so its malloc cannot be found and heap blocks are not checked\n"
                  "  Check the program before it is stripped, or link it dynamically.",
                  module->path);
}

static enum hook_action on_network_opened(struct thread *thread, void *data)
{
    (void)data;
    if (!mode_is_mpi(thread->mode))
        memcheck_expose_heap();
    return HOOK_RUN;
}

// A program that uses one of these libraries by itself can register any block, with no call into MPI.
static void hook_network_library(const struct module *module)
{
    static const char *const openers[] = {"ibv_alloc_pd", "uct_md_open", "fi_fabric", "psm2_init"};
    struct symbol symbol;
    for (size_t i = 0; i < COUNT_OF(openers); i++)
        if (module_find_symbol(module, openers[i], &symbol))
            hook_add(symbol.address, HOOK_IN_PROGRAM, on_network_opened, NULL);
}

static void module_loaded(struct module *module)
{
    bool is_static_executable = module->is_static && module->is_executable;
    bool has_libc = is_static_executable || has_prefix(module->soname, "libc.so");
    hook_allocator(module);
    hook_network_library(module);
    unwinding_module_loaded(module, has_libc);
    fortran_main_module_loaded(module, has_libc);
    library_cleanup_module_loaded(module, has_libc);
    if (is_static_executable && !module_section(module, ".symtab"))
        stripped_static_executable_loaded(module);
    if (has_libc)
        string_hook_libc(module);
}

static void module_unloaded(struct module *module)
{
    operators_module_unloaded(module);
    library_cleanup_module_unloaded(module);
    origin_forget_places();
}

static void memory_mapped(uint64_t start, uint64_t size, int protection)
{
    shadow_memory_mapped(start, size, protection);
    leak_memory_replaced(start, size);
}

static void memory_unmapped(uint64_t start, uint64_t size)
{
    shadow_memory_unmapped(start, size);
    if (tracks_value_origins())
        value_origins_set(start, size, 0);
    leak_memory_replaced(start, size);
}

static void signal_passed(struct thread *thread, uint64_t frame)
{
    (void)frame;
    if (tracks_value_origins())
        value_flow_forget_calls(thread);
}

static void tick(unsigned period_ms)
{
    heap_purge();
    heap_sweep_shadow(period_ms);
}

const struct tool memcheck_tool = {
    .is_wanted = options_check_memory,
    .needs = {&call_stack_tool, &retries_tool, &definedness_tool, &syscall_check_tool, &heap_use_tool, &variables_tool},
    .after = &definedness_tool,
    .wanted_probes = wanted_probes,
    .instrumenter = &memory_instrumenter,
    .stack_grew = origin_stack_grew,
    .mpi_entered = exposure_note_call,
    .start = start,
    .finish = finish,
    .forked = forked,
    .thread_started = thread_started,
    .thread_ended = thread_ended,
    .module_loaded = module_loaded,
    .module_unloaded = module_unloaded,
    .memory_mapped = memory_mapped,
    .memory_unmapped = memory_unmapped,
    .memory_protected = shadow_memory_protected,
    .memory_moved = shadow_memory_moved,
    .memory_written = shadow_define,
    .runtime_fault = shadow_runtime_fault,
    .signal_entered = signal_passed,
    .signal_returned = signal_passed,
    .jumped_to_nowhere = report_invalid_jump,
    .client_request = requests_handle,
    .tick = tick,
    .commands = &memcheck_commands,
};
