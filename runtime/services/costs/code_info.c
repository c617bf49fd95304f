// Keeps a symbolizer for each module that the profilers ask about.
#include "runtime/services/costs/code_info.h"

#include <string.h>

#include "common/containers/map.h"
#include "runtime/core/lock.h"
#include "runtime/findings/output.h"

enum { WITHOUT_LINES = 1, WITH_LINES };

static struct lock lock = LOCK_INITIALIZER(LOCK_CODE_INFO);
static struct map symbolizers, line_states; // by the module's id
static struct map parameters_by_function;

static uint64_t known_of(const struct map *map, const struct module *module)
{
    lock_acquire(&lock);
    uint64_t value = map_get(map, module->id);
    lock_release(&lock);
    return value;
}

// Returns with the lock held. Opening a file takes a lock that comes before this one.
static struct symbolizer *lock_symbolizer(const struct module *module)
{
    struct symbolizer *opened = known_of(&symbolizers, module) ? NULL : output_open_symbolizer(module);
    lock_acquire(&lock);
    if (map_get(&symbolizers, module->id))
        symbolizer_close(opened);
    else
        map_put(&symbolizers, module->id, (uint64_t)opened);
    return map_get_pointer(&symbolizers, module->id);
}

// Most modules are never asked for a name, so the file is closed again.
static bool has_lines(const struct module *module)
{
    uint64_t state = known_of(&line_states, module);
    if (!state) {
        struct symbolizer *glance = output_open_symbolizer(module);
        state = symbolizer_has_lines(glance) ? WITH_LINES : WITHOUT_LINES;
        symbolizer_close(glance);
        lock_acquire(&lock);
        map_put(&line_states, module->id, state);
        lock_release(&lock);
    }
    return state == WITH_LINES;
}

code_ref code_info_line_ref(uint64_t address)
{
    const struct module *module = module_at(address);
    // The loader's lines would show the lazy resolver, whose cost is dropped.
    if (!module || module->role != ROLE_PROGRAM || !has_lines(module))
        return 0;
    return code_ref_make(module->id, address - module->bias);
}

bool code_info_function(uint64_t address, struct symbol_match *match)
{
    const struct module *module = module_at(address);
    if (!module)
        return false;
    bool found = symbolizer_function(lock_symbolizer(module), address - module->bias, match);
    lock_release(&lock);
    return found && match->start == address - module->bias;
}

const struct parameters *code_info_parameters(uint64_t function)
{
    static const struct parameters none;
    struct symbol_match match;
    // A dot marks a copy that the compiler made, such as f.isra.0, whose parameters are its own affair.
    if (!code_info_function(function, &match) || strchr(match.symbol, '.'))
        return NULL;
    const struct module *module = module_at(function);
    code_ref ref = module_code_ref(function);
    struct symbolizer *symbolizer = lock_symbolizer(module);
    const struct parameters *parameters = map_get_pointer(&parameters_by_function, ref);
    Dwarf_Die die;
    if (!parameters && symbolizer_function_die(symbolizer, code_ref_offset(ref), &die))
        parameters = parameters_of(&die);
    map_put(&parameters_by_function, ref, (uint64_t)(parameters ? parameters : &none));
    lock_release(&lock);
    return parameters == &none ? NULL : parameters;
}
