// Calls the libraries' clean-up functions between exit() and _exit(). See library_cleanup.h.
//
// They run as MPI's code does, neither checked nor counted. They also drop pointers, to putenv()'s strings and from
// the plug-ins that they unload, so the search for leaks comes first, and only their releases count afterwards.
#include "runtime/tools/memcheck/library_cleanup.h"

#include "common/compare.h"
#include "runtime/core/port.h"
#include "runtime/findings/output.h"
#include "runtime/tools/memcheck/checker.h"
#include "runtime/tools/memcheck/leaks.h"

// In the order of the calls, since libstdc++ needs libc.
enum { CXX_CLEANUP, LIBC_CLEANUP, CLEANUP_COUNT };

static uint64_t cleanups[CLEANUP_COUNT], exit_function;
static bool is_over;

// The call of _exit() that is being put off.
static struct {
    uint64_t function, status, return_address;
} ending;

static enum hook_action on_cleanup_returned(struct thread *thread, void *data);

// A new address is a stub that enters its function as a call from another module would.
static enum hook_action go_on(struct thread *thread, unsigned next)
{
    while (next < CLEANUP_COUNT && !cleanups[next])
        next++;
    if (next < CLEANUP_COUNT) {
        uint64_t catcher = hook_new_address(0);
        hook_add(catcher, HOOK_IN_ALL_MODES, on_cleanup_returned, (void *)(uintptr_t)next);
        arch_set_return_address(thread, catcher);
        thread->registers.pc = hook_new_address(cleanups[next]);
    } else {
        mode_leave(thread);
        hook_set_argument(thread, 0, ending.status);
        thread->registers.pc = hook_new_address(ending.function);
    }
    return HOOK_JUMP;
}

static enum hook_action on_cleanup_returned(struct thread *thread, void *data)
{
    arch_undo_return(thread, ending.return_address);
    return go_on(thread, (uintptr_t)data + 1);
}

static void count_thread(struct thread *thread, void *count)
{
    (void)thread;
    ++*(unsigned *)count;
}

// After a plain _exit(), libc's clean-up would write out buffers that the program meant to drop. Another thread could
// still be using what it frees.
static bool is_safe(struct thread *thread)
{
    unsigned threads = 0;
    threads_visit(count_thread, &threads);
    return threads == 1 &&
           (call_stack_function(thread, 1) == exit_function || call_stack_function(thread, 2) == exit_function);
}

static enum hook_action on_final_exit(struct thread *thread, void *data)
{
    (void)data;
    if (is_over || thread->mode != MODE_PROGRAM || process.options.leak_check == LEAK_CHECK_NO ||
        !output_wants_leaks() || !is_safe(thread))
        return HOOK_RUN;
    if (!hook_is_in_host_context(thread))
        return HOOK_AGAIN_IN_HOST;
    is_over = true;
    ending.status = hook_argument(thread, 0);
    ending.return_address = arch_return_address(thread);
    leak_scan_ahead(thread);
    mode_enter(thread, MODE_LIBRARY);
    return go_on(thread, 0);
}

static uint64_t address_of(const struct module *module, const char *name)
{
    struct symbol symbol;
    return module_find_symbol(module, name, &symbol) ? symbol.address : 0;
}

void library_cleanup_module_loaded(const struct module *module, bool is_libc)
{
    if (process.options.runs_cxx_cleanup && !cleanups[CXX_CLEANUP] && has_prefix(module->soname, "libstdc++"))
        cleanups[CXX_CLEANUP] = address_of(module, "_ZN9__gnu_cxx9__freeresEv");
    if (!is_libc || exit_function)
        return;
    if (process.options.runs_libc_cleanup)
        cleanups[LIBC_CLEANUP] = address_of(module, "__libc_freeres");
    exit_function = address_of(module, "exit");
    ending.function = address_of(module, "_exit");
    if (exit_function && ending.function)
        hook_add(ending.function, HOOK_IN_PROGRAM, on_final_exit, NULL);
}

void library_cleanup_module_unloaded(const struct module *module)
{
    for (size_t i = 0; i < CLEANUP_COUNT; i++)
        if (cleanups[i] >= module->start && cleanups[i] < module->end)
            cleanups[i] = 0;
}

void library_cleanup_forgo(void)
{
    is_over = true;
}
