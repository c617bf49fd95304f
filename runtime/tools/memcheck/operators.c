// C++'s operator new and delete run as they are, because programs replace any subset of them. The call stack at
// malloc and free tells which of them was called.
#include <string.h>

#include "runtime/tools/memcheck/checker.h"

#define NEW_HANDLER "_ZSt15get_new_handlerv"
enum { TABLE_SIZE = 512 };

static const struct operator_name {
    const char *symbol;
    enum family family;
} operator_names[] = {
    {"_Znwm", FAMILY_NEW},
    {"_ZnwmRKSt9nothrow_t", FAMILY_NEW},
    {"_ZnwmSt11align_val_t", FAMILY_NEW},
    {"_ZnwmSt11align_val_tRKSt9nothrow_t", FAMILY_NEW},
    {"_ZdlPv", FAMILY_NEW},
    {"_ZdlPvm", FAMILY_NEW},
    {"_ZdlPvRKSt9nothrow_t", FAMILY_NEW},
    {"_ZdlPvSt11align_val_t", FAMILY_NEW},
    {"_ZdlPvmSt11align_val_t", FAMILY_NEW},
    {"_ZdlPvSt11align_val_tRKSt9nothrow_t", FAMILY_NEW},
    {"_Znam", FAMILY_NEW_ARRAY},
    {"_ZnamRKSt9nothrow_t", FAMILY_NEW_ARRAY},
    {"_ZnamSt11align_val_t", FAMILY_NEW_ARRAY},
    {"_ZnamSt11align_val_tRKSt9nothrow_t", FAMILY_NEW_ARRAY},
    {"_ZdaPv", FAMILY_NEW_ARRAY},
    {"_ZdaPvm", FAMILY_NEW_ARRAY},
    {"_ZdaPvRKSt9nothrow_t", FAMILY_NEW_ARRAY},
    {"_ZdaPvSt11align_val_t", FAMILY_NEW_ARRAY},
    {"_ZdaPvmSt11align_val_t", FAMILY_NEW_ARRAY},
    {"_ZdaPvSt11align_val_tRKSt9nothrow_t", FAMILY_NEW_ARRAY},
};

// Open addressing. Threads read it with no lock, so entries never move: an unloaded one becomes FAMILY_MALLOC.
static struct entry {
    uint64_t address;
    enum family family;
} table[TABLE_SIZE];
static unsigned entry_count;
static bool must_match = true;

static struct entry *entry_for(uint64_t address)
{
    uint64_t index = address >> 4;
    while (table[index % TABLE_SIZE].address && table[index % TABLE_SIZE].address != address)
        index++;
    return &table[index % TABLE_SIZE];
}

// What one module defines.
struct definitions {
    uint64_t addresses[COUNT_OF(operator_names)];
    bool has_new_handler;
};

static void note_definition(const struct symbol *symbol, void *context)
{
    struct definitions *definitions = context;
    const char *name = symbol->name;
    if (name[0] != '_' || name[1] != 'Z')
        return;
    definitions->has_new_handler |= name[2] == 'S' && !strcmp(name, NEW_HANDLER);
    for (size_t i = 0; (name[2] == 'n' || name[2] == 'd') && i < COUNT_OF(operator_names); i++)
        if (!strcmp(name, operator_names[i].symbol))
            definitions->addresses[i] = symbol->address;
}

// An executable may have the C++ library linked into it, with nothing exported.
static struct definitions definitions_in(const struct module *module)
{
    struct definitions definitions = {0};
    struct symbol symbol;
    if (module->is_executable)
        module_visit_symbols(module, note_definition, &definitions);
    else
        for (size_t i = 0; i < COUNT_OF(operator_names); i++)
            if (module_find_symbol(module, operator_names[i].symbol, &symbol))
                definitions.addresses[i] = symbol.address;
    definitions.has_new_handler |= !module->is_executable && module_find_symbol(module, NEW_HANDLER, &symbol);
    return definitions;
}

void operators_module_loaded(const struct module *module)
{
    struct definitions definitions = definitions_in(module);
    // The library's operator new is what brings in the new-handler.
    bool is_standard = definitions.has_new_handler || !strncmp(module->soname, "libc++", strlen("libc++"));
    for (size_t i = 0; i < COUNT_OF(operator_names); i++) {
        if (!definitions.addresses[i])
            continue;
        struct entry *entry = entry_for(definitions.addresses[i]);
        // The compiler may inline a program's own operators, and then one side of a pair looks like plain malloc.
        if (!is_standard || (!entry->address && entry_count == TABLE_SIZE / 2)) {
            must_match = false;
            return;
        }
        entry_count += !entry->address;
        entry->family = operator_names[i].family;
        __atomic_store_n(&entry->address, definitions.addresses[i], __ATOMIC_RELEASE);
    }
}

void operators_module_unloaded(const struct module *module)
{
    for (struct entry *entry = table; entry < table + TABLE_SIZE; entry++)
        if (entry->address >= module->start && entry->address < module->end)
            entry->family = FAMILY_MALLOC;
}

// One operator may call another, and the outermost is the one that the program used.
enum family operators_family(struct thread *thread, unsigned *levels)
{
    enum family family = FAMILY_MALLOC;
    for (*levels = 0; entry_count; ++*levels) {
        enum family outer = entry_for(call_stack_function(thread, *levels + 1))->family;
        if (outer == FAMILY_MALLOC)
            break;
        family = outer;
    }
    return family;
}

bool operators_must_match(void)
{
    return must_match;
}
