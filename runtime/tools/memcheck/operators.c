// C++'s operator new and delete run as they are, because programs replace any subset of them. The call stack at
// malloc and free tells which of them was called.
#include <string.h>

#include "runtime/tools/memcheck/checker.h"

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

static bool has_standard_operators(const struct module *module)
{
    struct symbol symbol;
    // In a static executable, the library's operator new is what brings in the new-handler.
    if (module->is_static)
        return module_find_symbol(module, "_ZSt15get_new_handlerv", &symbol);
    return !strncmp(module->soname, "libstdc++", strlen("libstdc++")) ||
           !strncmp(module->soname, "libc++", strlen("libc++"));
}

void operators_module_loaded(const struct module *module)
{
    bool is_standard = has_standard_operators(module);
    for (const struct operator_name *name = operator_names; name < operator_names + COUNT_OF(operator_names); name++) {
        struct symbol symbol;
        if (!module_find_symbol(module, name->symbol, &symbol))
            continue;
        struct entry *entry = entry_for(symbol.address);
        // The compiler may inline a program's own operators, and then one side of a pair looks like plain malloc.
        if (!is_standard || (!entry->address && entry_count == TABLE_SIZE / 2)) {
            must_match = false;
            return;
        }
        entry_count += !entry->address;
        entry->family = name->family;
        __atomic_store_n(&entry->address, symbol.address, __ATOMIC_RELEASE);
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
