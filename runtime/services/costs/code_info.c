// Keeps a symbolizer for each module that the profilers ask about.
#include "runtime/services/costs/code_info.h"

#include <string.h>

#include "common/containers/map.h"
#include "runtime/core/lock.h"

struct module_info {
    struct symbolizer *symbolizer; // with no file open until a name is asked for
    bool has_lines;
};

static struct lock lock = LOCK_INITIALIZER(LOCK_CODE_INFO);
static struct map by_module, parameters_by_function;

static struct symbolizer *new_symbolizer(const struct module *module)
{
    return symbolizer_open(&(struct object_identity){module->path, module->build_id, module->build_id_size,
                                                     module->file_size, module->modified_ns, NULL});
}

static const struct module_info *info_of(const struct module *module)
{
    struct module_info *info = map_get_pointer(&by_module, module->id);
    if (!info) {
        info = xmalloc(sizeof *info);
        struct symbolizer *glance = new_symbolizer(module);
        *info = (struct module_info){new_symbolizer(module), symbolizer_has_lines(glance)};
        symbolizer_close(glance);
        map_put(&by_module, module->id, (uint64_t)info);
    }
    return info;
}

code_ref code_info_line_ref(uint64_t address)
{
    const struct module *module = module_at(address);
    // The loader's lines would show the lazy resolver, whose cost is dropped.
    if (!module || module->role != ROLE_PROGRAM)
        return 0;
    lock_acquire(&lock);
    bool has_lines = info_of(module)->has_lines;
    lock_release(&lock);
    return has_lines ? code_ref_make(module->id, address - module->bias) : 0;
}

bool code_info_function(uint64_t address, struct symbol_match *match)
{
    const struct module *module = module_at(address);
    if (!module)
        return false;
    lock_acquire(&lock);
    bool found = symbolizer_function(info_of(module)->symbolizer, address - module->bias, match);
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
    lock_acquire(&lock);
    const struct parameters *parameters = map_get_pointer(&parameters_by_function, ref);
    Dwarf_Die die;
    if (!parameters && symbolizer_function_die(info_of(module)->symbolizer, code_ref_offset(ref), &die))
        parameters = parameters_of(&die);
    map_put(&parameters_by_function, ref, (uint64_t)(parameters ? parameters : &none));
    lock_release(&lock);
    return parameters == &none ? NULL : parameters;
}
