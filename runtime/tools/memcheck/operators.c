// C++'s operator new and delete run as they are, because programs replace any subset of them. The call stack at
// malloc and free tells which of them was called.
#include <pthread.h>
#include <string.h>

#include "common/containers/map.h"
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

// The compiler may inline a program's own operators, and then one side of a pair looks like plain malloc or free.
static enum { MATCH_NOTHING, MATCH_OPERATORS, MATCH_ALL } matching = MATCH_ALL;

static struct entry *entry_for(uint64_t address)
{
    uint64_t index = address >> 4;
    while (table[index % TABLE_SIZE].address && table[index % TABLE_SIZE].address != address)
        index++;
    return &table[index % TABLE_SIZE];
}

static void add_operator(uint64_t address, enum family family)
{
    struct entry *entry = entry_for(address);
    if (!entry->address && entry_count == TABLE_SIZE / 2) {
        matching = MATCH_NOTHING;
        return;
    }
    entry_count += !entry->address;
    entry->family = family;
    __atomic_store_n(&entry->address, address, __ATOMIC_RELEASE);
}

// An executable may have the C++ library linked into it. Its operators and the program's own then look alike.
static void add_linked_in_operator(const struct symbol *symbol, void *context)
{
    (void)context;
    const char *name = symbol->name;
    if (name[0] != '_' || name[1] != 'Z' || (name[2] != 'n' && name[2] != 'd'))
        return;
    for (size_t i = 0; i < COUNT_OF(operator_names); i++)
        if (!strcmp(name, operator_names[i].symbol)) {
            matching = min_u64(matching, symbol->is_exported ? MATCH_NOTHING : MATCH_OPERATORS);
            add_operator(symbol->address, operator_names[i].family);
        }
}

static bool is_standard(const struct module *module)
{
    return !strncmp(module->soname, "libstdc++", strlen("libstdc++")) ||
           !strncmp(module->soname, "libc++", strlen("libc++"));
}

void operators_module_loaded(const struct module *module)
{
    if (module->is_executable) {
        module_visit_symbols(module, add_linked_in_operator, NULL);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(operator_names); i++) {
        struct symbol symbol;
        if (!module_find_symbol(module, operator_names[i].symbol, &symbol))
            continue;
        if (is_standard(module))
            add_operator(symbol.address, operator_names[i].family);
        else
            matching = MATCH_NOTHING;
    }
}

void operators_module_unloaded(const struct module *module)
{
    for (struct entry *entry = table; entry < table + TABLE_SIZE; entry++)
        if (entry->address >= module->start && entry->address < module->end)
            entry->family = FAMILY_MALLOC;
}

unsigned operators_family(uint64_t function)
{
    _Static_assert(FAMILY_MALLOC == 0, "it stands for no operator");
    return entry_for(function)->family;
}

// The names of the C++ library's own types are constants only where it is linked in.
static bool holds_cxx_library(const struct module *module)
{
    static const char *const names[] = {"St9bad_alloc", "N10__cxxabiv1"};
    const Elf64_Shdr *constants = module->is_loaded ? module_section(module, ".rodata") : NULL;
    for (size_t i = 0; constants && !is_standard(module) && i < COUNT_OF(names); i++)
        if (memmem(module_file(module) + constants->sh_offset, constants->sh_size, names[i], strlen(names[i])))
            return true;
    return false;
}

// An object may have its own copy of the C++ library, with operators that no symbol names.
static bool may_be_hidden_operator(stack_id stack)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct map answers; // 1 + each, by module
    size_t depth = 0;
    const code_ref *frames = stack ? call_stack_frames(stack, &depth) : NULL;
    uint32_t caller = depth > 1 ? code_ref_module(frames[1]) : 0;
    pthread_mutex_lock(&lock);
    if (caller && !map_get(&answers, caller))
        map_put(&answers, caller, 1 + holds_cxx_library(module_by_id(caller)));
    bool is_hidden = map_get(&answers, caller) > 1;
    pthread_mutex_unlock(&lock);
    return is_hidden;
}

bool operators_mismatch(const struct block *block, enum family released, stack_id stack)
{
    if (block->family == released)
        return false;
    if (block->family != FAMILY_MALLOC && released != FAMILY_MALLOC)
        return matching >= MATCH_OPERATORS;
    return matching == MATCH_ALL && !may_be_hidden_operator(released == FAMILY_MALLOC ? stack : block->allocated);
}
