// Keeps a symbolizer for each module that the profilers ask about.
#include "runtime/tools/costs/code_info.h"

#include <pthread.h>

#include "common/map.h"

struct module_info {
    struct symbolizer *symbolizer;
    bool has_lines;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map by_module;

static const struct module_info *info_of(const struct module *module)
{
    struct module_info *info = map_get_pointer(&by_module, module->id);
    if (!info) {
        info = xmalloc(sizeof *info);
        info->symbolizer = symbolizer_open(&(struct object_identity){
            module->path, module->build_id, module->build_id_size, module->file_size, module->modified_ns});
        info->has_lines = symbolizer_has_lines(info->symbolizer);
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
    pthread_mutex_lock(&lock);
    bool has_lines = info_of(module)->has_lines;
    pthread_mutex_unlock(&lock);
    return has_lines ? code_ref_make(module->id, address - module->bias) : 0;
}

bool code_info_function(uint64_t address, struct symbol_match *match)
{
    const struct module *module = module_at(address);
    if (!module)
        return false;
    pthread_mutex_lock(&lock);
    bool found = symbolizer_function(info_of(module)->symbolizer, address - module->bias, match);
    pthread_mutex_unlock(&lock);
    return found && match->start == address - module->bias;
}
