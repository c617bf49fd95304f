// Finds C++'s operator new and delete in each module, and decides what is a MismatchedFree. See operators.h.
#include <string.h>

#include "common/compare.h"
#include "common/containers/map.h"
#include "runtime/core/lock.h"
#include "runtime/findings/output.h"
#include "runtime/tools/memcheck/checker.h"

enum { TABLE_SIZE = 1 << 13 };
// An inlined operator may call a helper. This many callers of the allocator are looked at for one.
enum { DEEPEST_INLINED_CALLER = 4 };
enum { BOTH_OPERATORS = 1 << FAMILY_NEW | 1 << FAMILY_NEW_ARRAY };

static const struct operator_form forms[] = {
    {"_Znwm", FAMILY_NEW, false, 0, 0},
    {"_ZnwmRKSt9nothrow_t", FAMILY_NEW, false, 0, 0},
    {"_ZnwmSt11align_val_t", FAMILY_NEW, false, 0, 1},
    {"_ZnwmSt11align_val_tRKSt9nothrow_t", FAMILY_NEW, false, 0, 1},
    {"_ZdlPv", FAMILY_NEW, true, 0, 0},
    {"_ZdlPvm", FAMILY_NEW, true, 1, 0},
    {"_ZdlPvRKSt9nothrow_t", FAMILY_NEW, true, 0, 0},
    {"_ZdlPvSt11align_val_t", FAMILY_NEW, true, 0, 1},
    {"_ZdlPvmSt11align_val_t", FAMILY_NEW, true, 1, 2},
    {"_ZdlPvSt11align_val_tRKSt9nothrow_t", FAMILY_NEW, true, 0, 1},
    {"_Znam", FAMILY_NEW_ARRAY, false, 0, 0},
    {"_ZnamRKSt9nothrow_t", FAMILY_NEW_ARRAY, false, 0, 0},
    {"_ZnamSt11align_val_t", FAMILY_NEW_ARRAY, false, 0, 1},
    {"_ZnamSt11align_val_tRKSt9nothrow_t", FAMILY_NEW_ARRAY, false, 0, 1},
    {"_ZdaPv", FAMILY_NEW_ARRAY, true, 0, 0},
    {"_ZdaPvm", FAMILY_NEW_ARRAY, true, 1, 0},
    {"_ZdaPvRKSt9nothrow_t", FAMILY_NEW_ARRAY, true, 0, 0},
    {"_ZdaPvSt11align_val_t", FAMILY_NEW_ARRAY, true, 0, 1},
    {"_ZdaPvmSt11align_val_t", FAMILY_NEW_ARRAY, true, 1, 2},
    {"_ZdaPvSt11align_val_tRKSt9nothrow_t", FAMILY_NEW_ARRAY, true, 0, 1},
};

// Open addressing. Threads read it with no lock, so entries never move: an unloaded one becomes FAMILY_MALLOC.
static struct entry {
    uint64_t address;
    unsigned family;
} table[TABLE_SIZE];
static unsigned entry_count;
static bool is_table_full;

static struct lock lock = LOCK_INITIALIZER(LOCK_OPERATORS);
static struct map defined_families; // by module: a bit for each family of which it has a replacement

static struct entry *entry_for(uint64_t address)
{
    uint64_t index = address >> 4;
    while (table[index % TABLE_SIZE].address && table[index % TABLE_SIZE].address != address)
        index++;
    return &table[index % TABLE_SIZE];
}

unsigned operators_family(uint64_t function)
{
    _Static_assert(FAMILY_MALLOC == 0, "it stands for no operator");
    return entry_for(function)->family;
}

const struct operator_form *operators_form_of_symbol(const char *name)
{
    if (name[0] != '_' || name[1] != 'Z' || (name[2] != 'n' && name[2] != 'd'))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (!strcmp(name, forms[i].symbol))
            return &forms[i];
    return NULL;
}

static bool is_standard(const struct module *module)
{
    return has_prefix(module->soname, "libstdc++") || has_prefix(module->soname, "libc++");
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

// ---- Where an operator cannot be seen on the stack. The lock is held.

// A bit for each operator's family that may be inlined in the code at `address`, and that of FAMILY_MALLOC if a call
// of malloc or free from there may be any operator's.
static unsigned unseen_families(const struct module *module, uint64_t address)
{
    if (is_standard(module))
        return 0;
    unsigned defined = map_get(&defined_families, module->id), inlined = 0;
    bool holds_library = holds_cxx_library(module);
    bool is_known = inlined_operators_at(module, address, &inlined);
    if (inlined)
        return inlined | 1 << FAMILY_MALLOC;
    // The operators of a linked-in C++ library are never inlined, but they may have no symbols.
    if (holds_library)
        return !is_known || !defined ? 1 << FAMILY_MALLOC : 0;
    return is_known || !defined ? 0 : defined | 1 << FAMILY_MALLOC;
}

static void note_unseen(const struct module *module)
{
    char key[48];
    snprintf(key, sizeof key, "unseen-operators %lx", hash_bytes(module->path, strlen(module->path)));
    log_note_once(NOTE_CHECK_OFF, key, 0,
                  "MismatchedFree is off for some calls in %s, where its own operator new or delete may be inlined or "
                  "have no symbol\n  To check those, build it with -g, and the operators with -fno-inline.",
                  module->path);
}

static bool is_in_main(const struct module *module, code_ref frame)
{
    struct symbol symbol;
    return module->is_executable && module->is_loaded && module_find_symbol(module, "main", &symbol) &&
           module->bias + code_ref_offset(frame) - symbol.address < symbol.size;
}

// Whether the program may have called something else than the stack shows. To a call of malloc or free, any unseen
// operator matters. To a call of an operator, only one of the other family does.
static bool may_mislead(stack_id stack, unsigned family)
{
    unsigned kind = family & FAMILY_KIND;
    unsigned misleading = kind == FAMILY_MALLOC ? 1 << FAMILY_MALLOC : BOTH_OPERATORS & ~(1U << kind);
    size_t depth = 0;
    const code_ref *frames = stack ? call_stack_frames(stack, &depth) : NULL;
    const struct module *innermost = depth ? module_by_id(code_ref_module(frames[0])) : NULL;
    bool starts_at_operator = innermost && operators_family(innermost->bias + code_ref_offset(frames[0])) & FAMILY_KIND;
    for (size_t level = 1; level < depth && level <= (starts_at_operator ? 1 : DEEPEST_INLINED_CALLER); level++) {
        const struct module *module = module_by_id(code_ref_module(frames[level]));
        if (!module)
            continue;
        // No operator reaches its helper by way of libc or main, and the code beyond has no debug information.
        if (level > 1 && has_prefix(module->soname, "libc.so"))
            break;
        bool is_suspect = level == 1 || map_get(&defined_families, module->id);
        if (is_suspect && unseen_families(module, code_ref_offset(frames[level])) & misleading) {
            note_unseen(module);
            return true;
        }
        if (is_in_main(module, frames[level]))
            break;
    }
    return false;
}

static bool is_doubtful(stack_id stack, unsigned family)
{
    static struct map answers; // 1 + each
    uint64_t key = (stack + 1ULL) << 8 | family;
    lock_acquire(&lock);
    if (!map_get(&answers, key))
        map_put(&answers, key, 1 + may_mislead(stack, family));
    bool answer = map_get(&answers, key) > 1;
    lock_release(&lock);
    return answer;
}

bool operators_are_certain(const struct heap_block *block, unsigned family, stack_id stack)
{
    unsigned both = block->family | family;
    if (is_table_full || both & FAMILY_ANY || (both & FAMILY_REPLACED && !replacements_all_forward()))
        return false;
    return !is_doubtful(block->allocated, block->family) && !is_doubtful(stack, family);
}

bool operators_mismatch(const struct heap_block *block, unsigned released, stack_id stack)
{
    unsigned made_as = block->family & FAMILY_KIND, released_as = released & FAMILY_KIND;
    if (made_as == released_as || !process.options.shows_mismatched_frees)
        return false;
    if (made_as & released_as) {
        log_note_once(NOTE_CHECK_OFF, "folded-operators", 0,
                      "MismatchedFree cannot tell new from new[], because the linker has made one function of the "
                      "operators for both");
        return false;
    }
    return operators_are_certain(block, released, stack);
}

// ---- Modules

static bool add_function(uint64_t address, unsigned family)
{
    struct entry *entry = entry_for(address);
    if (!entry->address && entry_count == TABLE_SIZE / 2) {
        is_table_full = true;
        log_note_once(NOTE_CHECK_OFF, "many-operators", 0,
                      "MismatchedFree is off, because too many libraries define operator new and delete");
        return false;
    }
    entry_count += !entry->address;
    // The linker may have made one function of several with the same code.
    if (entry->family && ((entry->family ^ family) & FAMILY_ALIGNED || !(family & FAMILY_KIND)))
        family |= FAMILY_ANY;
    entry->family |= family;
    __atomic_store_n(&entry->address, address, __ATOMIC_RELEASE);
    return true;
}

static void add_malloc(uint64_t function)
{
    if (operators_family(function) != FAMILY_REPLACED)
        add_function(function, FAMILY_REPLACED);
}

static void add_operator(const struct symbol *symbol, void *context)
{
    // A function that serves as several operators can be trusted only with the arguments that all of them have.
    static const struct operator_form plain_forms[] = {{.releases = false}, {.releases = true}};
    static struct map first_forms;
    const struct module *module = context;
    const struct operator_form *form = operators_form_of_symbol(symbol->name);
    if (!form)
        return;
    const struct operator_form *first =
        operators_family(symbol->address) ? map_get_pointer(&first_forms, symbol->address) : NULL;
    unsigned flags = is_standard(module) ? 0 : FAMILY_REPLACED;
    if (!add_function(symbol->address, operators_family_of_form(form) | flags))
        return;
    const struct operator_form *shared = first && first != form ? &plain_forms[form->releases] : form;
    map_put(&first_forms, symbol->address, (uint64_t)shared);
    if (is_standard(module)) {
        operators_hook_standard(symbol->address, shared);
        return;
    }
    replacements_watch_operator(symbol->address, shared, symbol->is_exported);
    map_put(&defined_families, module->id, map_get(&defined_families, module->id) | 1U << form->family);
}

// Where both a new and its delete are inlined, no mismatch ever comes up to prompt the note.
static void note_inlined_replacement(const struct module *executable)
{
    if (!map_get(&defined_families, executable->id))
        return;
    bool holds_library = holds_cxx_library(executable);
    for (const struct entry *entry = table; entry < table + TABLE_SIZE; entry++) {
        unsigned inlined = 0;
        if (!(entry->family & FAMILY_KIND) || entry->address < executable->start || entry->address >= executable->end)
            continue;
        bool is_known = inlined_operators_at(executable, entry->address - executable->bias, &inlined);
        if (inlined || (!is_known && !holds_library)) {
            note_unseen(executable);
            return;
        }
    }
}

void operators_module_loaded(const struct module *module, bool is_libc)
{
    struct symbol symbol;
    lock_acquire(&lock);
    if (module_section(module, ".symtab"))
        module_visit_symbols(module, add_operator, (void *)module);
    else
        for (size_t i = 0; i < COUNT_OF(forms); i++)
            if (module_find_symbol(module, forms[i].symbol, &symbol))
                add_operator(&symbol, (void *)module);
    if (!is_libc && module->role != ROLE_LOADER)
        replacements_watch_malloc(module, add_malloc);
    if (module->is_executable)
        note_inlined_replacement(module);
    lock_release(&lock);
}

void operators_module_unloaded(const struct module *module)
{
    for (struct entry *entry = table; entry < table + TABLE_SIZE; entry++)
        if (entry->address >= module->start && entry->address < module->end)
            entry->family = FAMILY_MALLOC;
}
