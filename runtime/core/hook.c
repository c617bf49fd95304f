// The table of hooks, redirects and aliases, and the guest addresses that the runtime makes up.
#include "runtime/core/hook_table.h"

#include <string.h>
#include <sys/mman.h>

#include "common/compare.h"
#include "runtime/core/layout.h"
#include "runtime/core/lock.h"
#include "runtime/core/port.h"
#include "runtime/core/tool.h"

enum { THUNK_AREA_SIZE = 1 << 18 };

static struct lock lock = LOCK_INITIALIZER(LOCK_HOOKS);
static struct map hooks;
static uint64_t thunks, thunks_used;
static uint64_t return_catcher;

struct ifunc {
    char *name;
    unsigned modes;
    hook_function function;
    void *data;
    uint64_t implementation, stand_in;
};

const struct hook *hook_find(uint64_t address)
{
    lock_acquire(&lock);
    const struct hook *hook = map_get_pointer(&hooks, address);
    lock_release(&lock);
    return hook;
}

bool hook_exists(uint64_t address)
{
    return hook_find(address);
}

bool hook_applies(const struct hook *hook, enum mode mode)
{
    bool is_checked_mpi = mode_is_mpi(mode) && process.options.mpi_internals;
    return hook->modes >> mode & 1 || (is_checked_mpi && hook->modes == HOOK_IN_PROGRAM);
}

struct destination hook_continuation(const struct hook *hook, uint64_t pc, enum mode mode, enum hook_action action)
{
    if (action == HOOK_RUN_UNCHECKED && mode_is_counted(mode))
        mode = MODE_UNCHECKED;
    if (hook->is_new_address)
        return (struct destination){hook->target, mode, ENTRY_DIRECT};
    return (struct destination){pc, mode, ENTRY_UNHOOKED};
}

// A function with two entries has the one hook at both.
static struct hook *hook_at(uint64_t address)
{
    const struct module *module = module_at(address);
    uint64_t second_entry = module ? arch_second_entry(module, address) : address;
    lock_acquire(&lock);
    struct hook *hook = map_get_pointer(&hooks, address);
    if (!hook) {
        hook = xcalloc(1, sizeof *hook);
        map_put(&hooks, address, (uint64_t)hook);
        map_put(&hooks, second_entry, (uint64_t)hook);
    }
    lock_release(&lock);
    return hook;
}

void hooks_remove(uint64_t start, uint64_t end)
{
    lock_acquire(&lock);
    for (size_t slot = 0; slot < hooks.capacity; slot++)
        while (hooks.entries[slot].value && hooks.entries[slot].key - start < end - start)
            map_remove(&hooks, hooks.entries[slot].key);
    lock_release(&lock);
}

void hook_add(uint64_t address, unsigned modes, hook_function function, void *data)
{
    struct hook *hook = hook_at(address);
    hook->function = function;
    hook->data = data;
    hook->modes = modes & HOOK_IN_ALL_MODES;
    hook->spares_libc = modes & HOOK_SPARES_LIBC;
}

void hook_redirect(uint64_t from, uint64_t to)
{
    hook_at(from)->redirect = to;
}

void hook_alias(uint64_t address, uint64_t function)
{
    hook_at(address)->alias = function;
}

// The address holds a real jump to its target, for programs that read or patch what they call.
uint64_t hook_new_address(uint64_t target)
{
    lock_acquire(&lock);
    if (thunks_used == THUNK_AREA_SIZE)
        fatal("too many hooked functions");
    uint64_t address = thunks + thunks_used;
    thunks_used += ARCH_THUNK_SIZE;
    lock_release(&lock);
    arch_write_thunk((uint8_t *)address, target);
    struct hook *hook = hook_at(address);
    hook->is_new_address = true;
    hook->target = target;
    return address;
}

uint64_t hook_real_address(uint64_t address)
{
    const struct hook *hook = address - thunks < THUNK_AREA_SIZE ? hook_find(address) : NULL;
    return hook && hook->target ? hook->target : address;
}

void hook_on_return(struct thread *thread, void (*returned)(struct thread *thread, void *data), void *data)
{
    struct engine *engine = thread->engine;
    uint64_t stack_pointer = thread_stack_pointer(thread);
    // A longjmp leaves entries behind.
    while (engine->hooks.awaited_count &&
           engine->hooks.awaited_returns[engine->hooks.awaited_count - 1].stack_pointer < stack_pointer)
        engine->hooks.awaited_count--;
    if (engine->hooks.awaited_count == COUNT_OF(engine->hooks.awaited_returns))
        return;
    engine->hooks.awaited_returns[engine->hooks.awaited_count++] =
        (struct awaited_return){arch_return_address(thread), stack_pointer, returned, data};
    arch_set_return_address(thread, return_catcher);
}

static enum hook_action catch_return(struct thread *thread, void *data)
{
    (void)data;
    struct engine *engine = thread->engine;
    arch_undo_return(thread, 0);
    while (engine->hooks.awaited_count) {
        struct awaited_return awaited = engine->hooks.awaited_returns[--engine->hooks.awaited_count];
        if (awaited.stack_pointer == thread_stack_pointer(thread)) {
            arch_set_return_address(thread, awaited.address);
            awaited.returned(thread, awaited.data);
            break;
        }
    }
    return HOOK_RETURN;
}

static void resolver_returned(struct thread *thread, void *data)
{
    static struct lock resolving = LOCK_INITIALIZER(LOCK_HOOK_RESOLVER);
    struct ifunc *ifunc = data;
    uint64_t implementation = thread->registers.gpr[ARCH_RESULT_REGISTER];
    lock_acquire(&resolving);
    if (implementation != ifunc->implementation) {
        ifunc->implementation = ifunc->stand_in = implementation;
        TOOLS_CALL(function_named, implementation, ifunc->name);
        if (ifunc->function) {
            ifunc->stand_in = hook_new_address(implementation);
            hook_add(ifunc->stand_in, ifunc->modes, ifunc->function, ifunc->data);
        }
    }
    hook_set_result(thread, ifunc->stand_in);
    lock_release(&resolving);
}

static enum hook_action resolver_entered(struct thread *thread, void *data)
{
    hook_on_return(thread, resolver_returned, data);
    return HOOK_RUN;
}

void hook_add_ifunc(uint64_t resolver, const char *name, unsigned modes, hook_function function, void *data)
{
    struct ifunc *ifunc = xcalloc(1, sizeof *ifunc + strlen(name) + 1);
    *ifunc = (struct ifunc){(char *)(ifunc + 1), modes, function, data, 0, 0};
    memcpy(ifunc->name, name, strlen(name));
    hook_add(resolver, HOOK_IN_ALL_MODES, resolver_entered, ifunc);
}

// Of several names for one function, the one that programs use is the plainest.
static bool is_plainer(const char *name, const char *other)
{
    static const char *const obsolete[] = {"bcmp", "index", "rindex"};
    for (size_t i = 0; i < COUNT_OF(obsolete); i++)
        if (!strcmp(name, obsolete[i]) || !strcmp(other, obsolete[i]))
            return !strcmp(other, obsolete[i]);
    return strlen(name) < strlen(other);
}

static void name_ifunc(const struct symbol *symbol, void *context)
{
    (void)context;
    if (symbol->type != STT_GNU_IFUNC)
        return;
    const struct hook *hook = hook_find(symbol->address);
    if (!hook || is_plainer(symbol->name, ((const struct ifunc *)hook->data)->name))
        hook_add_ifunc(symbol->address, symbol->name, 0, NULL, NULL);
}

void hooks_name_ifuncs(const struct module *module)
{
    bool is_libc = has_prefix(module->soname, "libc.so") || has_prefix(module->soname, "libm.so");
    if (probes.calls && is_libc)
        module_visit_symbols(module, name_ifunc, NULL);
}

void hooks_start(void)
{
    const int code = PROT_READ | PROT_EXEC;
    thunks = space_map_new(ZONE_CODE, THUNK_AREA_SIZE, code | PROT_WRITE, REGION_ANONYMOUS);
    if (!thunks)
        fatal("cannot map memory for hooks: %m");
    // Only the runtime writes there, and never over code that has run.
    space_lock();
    space_insert((struct region){thunks, thunks + THUNK_AREA_SIZE, code, REGION_FILE, false});
    TOOLS_CALL(memory_mapped, thunks, THUNK_AREA_SIZE, code);
    space_unlock();
    return_catcher = hook_new_address(0);
    hook_add(return_catcher, HOOK_IN_ALL_MODES, catch_return, NULL);
}

bool hook_is_in_host_context(const struct thread *thread)
{
    return !thread->engine->hooks.is_running;
}

uint64_t hook_stack_argument(const struct thread *thread, unsigned index)
{
    return arch_argument(thread, index);
}

void hook_set_argument(struct thread *thread, unsigned index, uint64_t value)
{
    arch_set_argument(thread, index, value);
}
