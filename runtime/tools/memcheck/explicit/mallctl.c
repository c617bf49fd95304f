// Follows jemalloc's mallctl() and its kin, through which a program makes, resets and destroys arenas.
//
// A setting has a name, such as "arena.7.reset", or a list of numbers (a MIB) that mallctlnametomib() gave for that
// name. The numbers differ between versions, so they are learnt from that call.
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tools/memcheck/explicit/library_call.h"

enum setting { CREATE, CREATE_WITH_CONFIG, LOOKUP, THREAD_ARENA, EXTENT_HOOKS, RESET, DESTROY, OTHER_SETTING };

// A * is an arena's index.
static const char *const setting_names[] = {
    [CREATE] = "arenas.create",
    [CREATE_WITH_CONFIG] = "experimental.arenas_create_ext",
    [LOOKUP] = "arenas.lookup",
    [THREAD_ARENA] = "thread.arena",
    [EXTENT_HOOKS] = "arena.*.extent_hooks",
    [RESET] = "arena.*.reset",
    [DESTROY] = "arena.*.destroy",
};

enum { LONGEST_MIB = 3, MIB_ARENA = 1 };
static _Atomic uint64_t mib_keys[OTHER_SETTING];

struct control {
    enum setting setting;
    uint64_t arena;
    unsigned old_value, new_value; // which arguments point to these
};

// ---- Which setting it is

static struct control read_name(uint64_t address)
{
    struct control control = {.setting = OTHER_SETTING, .old_value = 1, .new_value = 3};
    char *name = guest_string(address);
    for (enum setting setting = 0; name && setting < OTHER_SETTING; setting++)
        if (!fnmatch(setting_names[setting], name, 0))
            control.setting = setting;
    if (control.setting != OTHER_SETTING)
        control.arena = strtoul(strchr(name, '.') + 1, NULL, 10);
    free(name);
    return control;
}

// Tells MIBs apart by all but their arena. It is 0 for one that no setting here could have.
static uint64_t read_mib(uint64_t address, uint64_t length, uint64_t *arena)
{
    uint64_t mib[LONGEST_MIB] = {0};
    if (length <= MIB_ARENA || length > LONGEST_MIB || !guest_read(mib, address, length * sizeof *mib))
        return 0;
    *arena = mib[MIB_ARENA];
    return length << 48 | mib[0] << 24 | mib[length - 1];
}

static struct control read_numbers(uint64_t address, uint64_t length)
{
    struct control control = {.setting = OTHER_SETTING, .old_value = 2, .new_value = 4};
    uint64_t key = read_mib(address, length, &control.arena);
    for (enum setting setting = 0; key && setting < OTHER_SETTING; setting++)
        if (mib_keys[setting] == key)
            control.setting = setting;
    return control;
}

static bool has_succeeded(const struct thread *thread)
{
    return !(int)thread->registers.gpr[ARCH_RESULT_REGISTER];
}

// A program may ask for only the first numbers of a name, which other settings share.
static void learn_mib(struct thread *thread, struct library_call *call)
{
    enum setting setting = call->size;
    uint64_t length, arena, whole = strchr(setting_names[setting], '*') ? LONGEST_MIB : LONGEST_MIB - 1;
    if (has_succeeded(thread) && guest_read(&length, call->place, sizeof length) && length == whole)
        mib_keys[setting] = read_mib(call->address, length, &arena);
}

static void enter_translation(struct thread *thread)
{
    enum setting setting = read_name(hook_argument(thread, 0)).setting;
    struct library_call *call = setting == OTHER_SETTING ? NULL : library_call_enter(thread);
    if (!call)
        return;
    call->size = setting;
    call->address = hook_argument(thread, 1);
    call->place = hook_argument(thread, 2);
    call->returned = learn_mib;
}

// ---- What it does

// `place` holds the address of an extent_hooks_t, as the start of an arena_config_t does too. One trivial function may
// serve as several hooks, and gets the first of these roles, which assumes the least.
static bool watch_extent_hooks(struct thread *thread, const struct hooked_entry *entry, uint64_t place)
{
    enum { ALLOC, DALLOC, DESTROY_EXTENT, COMMIT, DECOMMIT, PURGE_LAZY, PURGE_FORCED, SPLIT, MERGE, HOOK_COUNT };
    static const struct {
        uint8_t hook, role;
    } roles[] = {{SPLIT, CALLBACK_OTHER},       {MERGE, CALLBACK_OTHER},
                 {COMMIT, CALLBACK_PURGES},     {DECOMMIT, CALLBACK_PURGES},
                 {PURGE_LAZY, CALLBACK_PURGES}, {PURGE_FORCED, CALLBACK_PURGES},
                 {DALLOC, CALLBACK_MAY_TAKE},   {DESTROY_EXTENT, CALLBACK_TAKES_BACK},
                 {ALLOC, CALLBACK_LENDS_EXTENT}};
    uint64_t table, functions[HOOK_COUNT];
    if (!guest_read(&table, place, sizeof table) || !guest_read(functions, table, sizeof functions))
        return true;
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (!callback_watch(thread, entry, functions[roles[i].hook], roles[i].role))
            return false;
    return true;
}

static bool read_arena(const struct hooked_entry *entry, uint64_t place, heap_key *heap)
{
    uint32_t index = 0;
    bool is_read = place && guest_read(&index, place, sizeof index);
    *heap = heap_key_make(entry->module, index + 1ULL);
    return is_read;
}

static void note_made_arena(struct thread *thread, struct library_call *call)
{
    if (has_succeeded(thread) && read_arena(call->entry, call->place, &call->heap))
        blocks_begin_heap(call->heap);
}

static void note_threads_arena(struct thread *thread, struct library_call *call)
{
    if (has_succeeded(thread))
        *default_heap_of(thread) = blocks_is_made_heap(call->heap) ? call->heap : 0;
}

// jemalloc knows nothing of the checked heap, which passes for its first arena.
static bool answer_lookup(struct thread *thread, uint64_t old_value, uint64_t new_value)
{
    const uint32_t first_arena = 0;
    uint64_t start;
    struct heap_block block;
    return guest_read(&start, new_value, sizeof start) && heap_find(start, &block) &&
           allocator_store_result(thread, old_value, &first_arena, sizeof first_arena);
}

// The program's variable stays as it is, and the library reads the raw address from the call's record.
static void translate_lookup(struct thread *thread, struct library_call *call, unsigned argument)
{
    struct explicit_block block;
    if (!guest_read(&call->address, hook_argument(thread, argument), sizeof call->address) ||
        !blocks_find(call->address, &block))
        return;
    call->address = block.raw;
    hook_set_argument(thread, argument, (uint64_t)&call->address);
}

enum hook_action mallctl_entered(struct thread *thread, const struct hooked_entry *entry)
{
    if (entry->place) {
        enter_translation(thread);
        return HOOK_RUN;
    }
    uint64_t first = hook_argument(thread, 0);
    struct control control = entry->text ? read_name(first) : read_numbers(first, hook_argument(thread, 1));
    const enum setting setting = control.setting;
    uint64_t old_value = hook_argument(thread, control.old_value), new_value = hook_argument(thread, control.new_value);
    bool creates = setting == CREATE || setting == CREATE_WITH_CONFIG;
    if ((creates || setting == EXTENT_HOOKS) && new_value && !watch_extent_hooks(thread, entry, new_value))
        return HOOK_AGAIN_IN_HOST;
    if (setting == LOOKUP && answer_lookup(thread, old_value, new_value))
        return allocator_answer(thread, 0);
    heap_key heap = heap_key_make(entry->module, control.arena + 1);
    if (setting == EXTENT_HOOKS && new_value && !blocks_is_made_heap(heap))
        library_with_lent_default = entry->module;
    // jemalloc refuses both for its own arenas, and refuses to destroy one that a thread has chosen.
    if ((setting == RESET || (setting == DESTROY && *default_heap_of(thread) != heap)) && blocks_is_made_heap(heap))
        heap_release_all(thread, heap, setting == DESTROY);

    struct library_call *call = setting != OTHER_SETTING || explicit_heaps_are_used ? library_call_enter(thread) : NULL;
    if (call && creates) {
        call->entry = entry;
        call->place = old_value;
        call->returned = note_made_arena;
    } else if (call && setting == THREAD_ARENA && read_arena(entry, new_value, &call->heap)) {
        call->returned = note_threads_arena;
    } else if (call && setting == LOOKUP) {
        translate_lookup(thread, call, control.new_value);
    }
    return HOOK_RUN;
}
