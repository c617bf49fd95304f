// Tells call stacks which addresses are the program's own code, so that each goes on until it has one.
//
// Every allocation asks, so the answer comes from symbols and not from debug information. It errs towards no, which
// only makes a stack longer: frames_of() cuts that to the exact frame.
#include "common/own_code.h"

#include <stdlib.h>

#include "common/compare.h"
#include "runtime/findings/internal.h"

// Never changed or freed once its module points to it.
struct own_code {
    bool is_surely_own, is_runtime;
    VECTOR(struct code_span) templates; // in order
};

// Until then, any library outside the runtime is the best that a stack can reach.
static _Atomic bool has_own_lines;

// Templates from the standard library, Eigen and the like are compiled into the program's own object. In a mangled
// name, I opens the arguments of a template and St stands for std.
static void note_template(const struct symbol *symbol, void *context)
{
    struct own_code *code = context;
    const char *name = symbol->type == STT_FUNC ? after_prefix(symbol->name, "_Z") : NULL;
    if (name && (strchr(name, 'I') || has_prefix(name + strspn(name, "NK"), "St")))
        *VECTOR_PUSH(&code->templates) = (struct code_span){symbol->address, symbol->address + symbol->size};
}

static int compare_ranges(const void *left, const void *right)
{
    const struct code_span *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static int compare_with_range(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct code_span *range = item;
    return (address >= range->end) - (address < range->start);
}

static bool is_own_code(uint64_t address, struct code_span *foreign)
{
    const struct module *module = module_at(address);
    const struct own_code *code = module ? module->own_code : NULL;
    if (!code)
        return false;
    if (!code->is_surely_own) {
        *foreign = (struct code_span){module->start, module->end};
        return !code->is_runtime && !has_own_lines;
    }
    return !code->templates.count || !bsearch(&address, code->templates.items, code->templates.count,
                                              sizeof(struct code_span), compare_with_range);
}

void own_code_add_module(struct module *module)
{
    if (module->own_code)
        return;
    struct own_code *code = xcalloc(1, sizeof *code);
    code->is_runtime = !module->is_executable && is_runtime_object(module->path);
    // Distributions leave a link to debug information that is seldom installed.
    bool has_lines = !is_system_object(module->path) &&
                     (module_section(module, ".debug_line") ||
                      (module_section(module, ".gnu_debuglink") && !has_prefix(module->path, "/usr/bin/")));
    code->is_surely_own = has_lines || module->is_executable;
    if (has_lines) {
        has_own_lines = true;
        module_visit_symbols(module, note_template, code);
    }
    if (code->templates.count)
        qsort(code->templates.items, code->templates.count, sizeof(struct code_span), compare_ranges);
    module->own_code = code;
    call_stack_is_own_code = is_own_code;
}
