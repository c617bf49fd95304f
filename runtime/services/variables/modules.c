// Keeps the list of modules that can tell of variables.
#include <string.h>

#include "common/own_code.h"
#include "runtime/findings/output.h"
#include "runtime/services/variables/internal.h"

struct variables_known variables_known = {.low = UINT64_MAX};
struct lock variables_lock = LOCK_INITIALIZER(LOCK_VARIABLES);

static struct known_module *_Atomic modules;

struct recent_layouts {
    struct recent_layout {
        uint64_t pc;
        const struct frame_layout *layout;
    } entries[128];
};

THREAD_STATE(struct recent_layouts, recent_layouts_of);
DEFINE_THREAD_STATE(struct recent_layouts, recent_layouts_of);

struct known_module *known_module_at(uint64_t address)
{
    struct known_module *known = modules;
    while (known && !(address >= known->module->start && address < known->module->end && known->is_loaded))
        known = known->next;
    return known;
}

void known_modules_clip(struct room *gap, uint64_t address)
{
    for (const struct known_module *known = modules; known; known = known->next) {
        if (known->is_loaded) {
            gap_clip(gap, address, known->module->start);
            gap_clip(gap, address, known->module->end);
        }
    }
}

struct symbolizer *known_module_symbolizer(struct known_module *known)
{
    if (!known->symbolizer)
        known->symbolizer = output_open_symbolizer(known->module);
    return known->symbolizer;
}

const struct frame_layout *layout_recall(struct thread *thread, uint64_t pc)
{
    struct recent_layouts *recent = recent_layouts_of(thread);
    struct recent_layout *entry = &recent->entries[(pc ^ pc >> 7) % COUNT_OF(recent->entries)];
    if (entry->pc == pc)
        return entry->layout;
    *entry = (struct recent_layout){pc, NULL};
    struct known_module *known = known_module_at(pc);
    if (known && known->has_dwarf) {
        thread_need_libc(thread);
        lock_acquire(&variables_lock);
        entry->layout = layout_at(known, pc);
        lock_release(&variables_lock);
    }
    return entry->layout;
}

// The debug files of a distribution's libraries are left alone: inflating libc's would cost more than many a whole run.
static struct symbolizer *open_if_debug_file_exists(const struct module *module)
{
    if (!module->inode || (!module->is_executable && is_system_object(module->path)) ||
        (!module->build_id_size && !module_section(module, ".gnu_debuglink")))
        return NULL;
    struct symbolizer *symbolizer = output_open_symbolizer(module);
    if (symbolizer_has_lines(symbolizer))
        return symbolizer;
    symbolizer_close(symbolizer);
    return NULL;
}

// NULL if nothing tells of its variables.
static struct known_module *add_known_module(const struct module *module)
{
    struct known_module found = {.module = module,
                                 .has_symbols = module_section(module, ".symtab"),
                                 .has_dwarf = module_section(module, ".debug_info"),
                                 .next = modules};
    if (!found.has_dwarf)
        found.has_dwarf = (found.symbolizer = open_if_debug_file_exists(module));
    if (!found.has_symbols && !found.has_dwarf)
        return NULL;
    modules = memcpy(xmalloc(sizeof found), &found, sizeof found);
    return modules;
}

static void module_loaded(struct module *module)
{
    struct known_module *known = modules;
    while (known && known->module != module)
        known = known->next;
    if (module->role != ROLE_PROGRAM || (!known && !(known = add_known_module(module))))
        return;
    known->is_loaded = true;
    variables_known.low = min_u64(variables_known.low, module->start);
    variables_known.high = max_u64(variables_known.high, module->end);
    variables_known.has_frames |= known->has_dwarf;
}

static void module_unloaded(struct module *module)
{
    for (struct known_module *known = modules; known; known = known->next)
        if (known->module == module)
            known->is_loaded = false;
    for (struct thread *thread = world_threads(); thread; thread = thread->next)
        memset(recent_layouts_of(thread), 0, sizeof(struct recent_layouts));
}

const struct tool variables_tool = {.module_loaded = module_loaded, .module_unloaded = module_unloaded};
