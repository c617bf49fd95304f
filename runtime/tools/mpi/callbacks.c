// Returns to program mode for the functions that the program gives the library to call. The library gets a new
// address for each, whose hook notes which function is meant and goes on to the wrappers' one trampoline.
#include "common/containers/map.h"
#include "runtime/core/hook.h"
#include "runtime/tools/mpi/buffers.h"
#include "runtime/tools/mpi/calls.h"
#include "runtime/tools/mpi/deadlock/stillness.h"

struct callback {
    uint64_t function, address;
    bool combines;
};

static uint64_t trampoline;
static struct map callbacks; // by function, and by the address that stands for it

void callbacks_use_trampoline(uint64_t address)
{
    trampoline = address;
    map_clear(&callbacks);
}

static enum hook_action note_callback(struct thread *thread, void *callback)
{
    mpi_thread_of(thread)->callback = callback;
    return HOOK_RUN;
}

uint64_t callback_address(uint64_t function, bool combines)
{
    struct callback *callback = map_get_pointer(&callbacks, function);
    if (!callback) {
        // The library knows its own functions, and the null ones, by their addresses.
        const struct module *module = module_at(function);
        if (function < process.page_size || (module && module->role != ROLE_PROGRAM))
            return function;
        callback = xmalloc(sizeof *callback);
        *callback = (struct callback){function, hook_new_address(trampoline), false};
        hook_add(callback->address, HOOK_IN_ALL_MODES, note_callback, callback);
        map_put(&callbacks, function, (uint64_t)callback);
        map_put(&callbacks, callback->address, (uint64_t)callback);
    }
    callback->combines |= combines;
    return callback->address;
}

uint64_t callback_enter(struct thread *thread)
{
    const struct callback *callback = mpi_thread_of(thread)->callback;
    calls_unwind(thread, thread_stack_pointer(thread));
    struct mpi_frame *frame = mpi_thread_of(thread)->frame;
    stillness_interrupt(mpi_thread_of(thread));
    // The program has its own handler for the error, if there was one.
    if (frame)
        frame->raised_code = 0;
    if (callback->combines && mpi.checks_memory)
        // A progress thread is in no call, so what it lifts stays lifted.
        pending_lift_for_reduction(frame ? frame : &(struct mpi_frame){0});
    mode_enter(thread, MODE_PROGRAM);
    return callback->function;
}

void callback_leave(struct thread *thread)
{
    calls_unwind(thread, thread_stack_pointer(thread));
    stillness_resume(mpi_thread_of(thread));
    mpi.clock++;
    mode_leave(thread);
}

static enum hook_action replace_callbacks(struct thread *thread, void *data)
{
    const struct mpi_function *function = data;
    lock_acquire(&mpi.lock);
    for (unsigned i = 0; i < MOST_ARGUMENTS; i++)
        if (function->callbacks >> (i + 1) & 1)
            hook_set_argument(thread, i, callback_address(hook_argument(thread, i), function->traits & TRAIT_COMBINES));
    lock_release(&mpi.lock);
    return HOOK_RUN;
}

void callbacks_catch_at(uint64_t entry, const struct mpi_function *function)
{
    hook_add(entry, HOOK_IN_ALL_MODES, replace_callbacks, (void *)function);
}
