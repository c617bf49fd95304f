// Decides which modules hold an allocator that the checked heap can stand in for, and hooks their entry points.
//
// An allocator can be replaced only if every function that takes one of its blocks is known, since any other would look
// for a header that is not there. That holds for the libraries of entry_points.c, and for a shared library that exports
// nothing but libc's and C++'s names. Any other malloc runs as it is: see replacements.c.
#include "runtime/tools/memcheck/other_allocators.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/compare.h"
#include "common/containers/map.h"
#include "runtime/findings/output.h"
#include "runtime/tools/memcheck/checker.h"
#include "runtime/tools/memcheck/entry_hook.h"

struct found_entry {
    struct symbol symbol;
    struct hooked_entry entry;
};

struct survey {
    const struct module *module;
    const struct allocator_library *library; // NULL for one that has only the standard names
    bool replaces_libc;
    struct map rows; // struct entry_point, by the hash of each of its names
    VECTOR(struct found_entry) found;
    bool exports_more;
};

struct code_range {
    code_ref start;
    uint64_t size;
};

static VECTOR(struct code_range) internal_functions;

static uint64_t hash_name(const char *name)
{
    return hash_bytes(name, strlen(name));
}

static bool exports(const struct module *module, const char *name)
{
    struct symbol symbol;
    return module_find_symbol(module, name, &symbol);
}

// ---- Which library it is

static void note_function(const struct symbol *symbol, void *functions)
{
    if (symbol->type == STT_FUNC)
        map_put(functions, hash_name(symbol->name), true);
}

// An executable exports only the names that libc also has. A copy that is hidden and does not replace malloc, as in
// Python, is used through its internals too.
static const struct allocator_library *identify(const struct module *module, bool replaces_libc)
{
    struct map functions = {0};
    if (replaces_libc)
        module_visit_symbols(module, note_function, &functions);
    const struct allocator_library *library = allocator_libraries;
    for (; library->markers[0]; library++) {
        unsigned count = 0;
        for (size_t i = 0; i < COUNT_OF(library->markers); i++)
            count += exports(module, library->markers[i]) || map_get(&functions, hash_name(library->markers[i]));
        if (count == COUNT_OF(library->markers))
            break;
    }
    map_clear(&functions);
    return library->markers[0] ? library : NULL;
}

// A library that only has an allocator linked into it has other code too, which must be checked.
static bool is_allocators_library(const struct module *module)
{
    return has_prefix(module->soname, "libjemalloc") || has_prefix(module->soname, "libmimalloc") ||
           has_prefix(module->soname, "libtbbmalloc");
}

// Such a malloc is there to watch or to change what libc's does, which it must go on doing.
static bool may_forward(const struct module *module)
{
    return module_imports(module, "dlsym") || module_imports(module, "dlvsym") ||
           module_imports(module, "__libc_malloc") || module_imports(module, "__libc_memalign");
}

// Whether --soname-synonyms=somalloc=PATTERN names the module. An executable's soname is spelled NONE.
static bool is_named_by_user(const struct module *module)
{
    return !fnmatch(process.options.malloc_soname, *module->soname ? module->soname : "NONE", 0);
}

// ---- Its entry points

static void index_rows(struct survey *survey, const struct entry_point *rows, const char *prefix)
{
    for (const struct entry_point *row = rows; row->names; row++) {
        for (const char *word = row->names; *word; word += strspn(word, " ")) {
            char name[128];
            int length = (int)strcspn(word, " ");
            snprintf(name, sizeof name, "%s%.*s", prefix, length, word);
            map_put(&survey->rows, hash_name(name), (uint64_t)row);
            word += length;
        }
    }
}

static struct hooked_entry describe_operator(const struct operator_form *form)
{
    const char *arguments = form->alignment_argument ? "sa" : "s";
    if (form->releases)
        arguments =
            form->size_argument ? (form->alignment_argument ? "bsa" : "bs") : (form->alignment_argument ? "ba" : "b");
    bool throws = !form->releases && !strstr(form->symbol, "nothrow");
    struct hooked_entry entry =
        entry_describe(form->symbol, &(struct entry_point){NULL, form->releases ? ENTRY_RELEASES : ENTRY_ALLOCATES,
                                                           arguments, throws ? ENTRY_THROWS : 0});
    entry.family = operators_family_of_form(form);
    return entry;
}

static void find_entry(const struct symbol *symbol, void *context)
{
    struct survey *survey = context;
    const struct entry_point *row = map_get_pointer(&survey->rows, hash_name(symbol->name));
    const struct operator_form *form = survey->replaces_libc ? operators_form_of_symbol(symbol->name) : NULL;
    if (symbol->type != STT_FUNC || (!row && !form)) {
        bool is_linkers = equal(symbol->name, "_init") || equal(symbol->name, "_fini") || symbol->type == STT_NOTYPE;
        survey->exports_more |= symbol->is_exported && !is_linkers;
        return;
    }
    // An exported symbol is visited first, and again if the module has a full table.
    for (size_t i = 0; i < survey->found.count; i++)
        if (equal(survey->found.items[i].symbol.name, symbol->name))
            return;
    struct hooked_entry entry = form ? describe_operator(form) : entry_describe(symbol->name, row);
    entry.traits |= survey->library ? survey->library->traits : 0;
    entry.has_own_blocks = survey->library;
    entry.module = survey->module->id;
    *VECTOR_PUSH(&survey->found) = (struct found_entry){*symbol, entry};
}

// ---- Hooking

// A new address enters a function as a call from another module would.
static void find_general_functions(struct survey *survey)
{
    const char *const *names = survey->library->general;
    struct found_entry *first = survey->found.items, *last = first + survey->found.count;
    uint64_t general[COUNT_OF(survey->library->general)] = {0};
    for (size_t i = 0; i < COUNT_OF(general) && names[i]; i++)
        for (const struct found_entry *found = first; found < last; found++)
            if (equal(found->symbol.name, names[i]))
                general[i] = hook_new_address(found->symbol.address);
    for (struct found_entry *found = first; found < last; found++)
        found->entry.general = general[found->entry.heap != 0];
}

// What one hook can do for all the names at the address of `found`.
static struct hooked_entry merge_aliases(const struct survey *survey, const struct found_entry *found)
{
    struct hooked_entry merged = found->entry;
    for (const struct found_entry *alias = survey->found.items; alias < survey->found.items + survey->found.count;
         alias++) {
        if (alias->symbol.address != found->symbol.address)
            continue;
        if (alias->entry.family != merged.family)
            merged.family = FAMILY_ANY;
        if (strlen(alias->entry.name) < strlen(merged.name))
            memcpy(merged.name, alias->entry.name, sizeof merged.name);
        merged.traits |= alias->entry.traits & (ENTRY_THROWS | ENTRY_IS_REALLOC);
    }
    if (merged.family == FAMILY_ANY && merged.action == ENTRY_RELEASES)
        merged.size = merged.alignment = 0;
    return merged;
}

// In tcmalloc and mimalloc, free and the operators delete are one function under several names. Callers in other
// modules get an address for each name, so that MismatchedFree can tell them apart.
static void hook_entry(const struct survey *survey, const struct found_entry *found)
{
    const struct module *module = survey->module;
    if (found->entry.action == ENTRY_INTERNAL) {
        *VECTOR_PUSH(&internal_functions) =
            (struct code_range){module_code_ref(found->symbol.address), found->symbol.size};
        return;
    }
    struct hooked_entry merged = merge_aliases(survey, found);
    entry_hook_add(found->symbol.address, &merged);
    if (merged.family == found->entry.family)
        return;
    uint64_t stand_in = found->symbol.is_exported ? hook_new_address(found->symbol.address) : 0;
    if (stand_in)
        entry_hook_add(stand_in, &found->entry);
    bool is_apart = stand_in && module_move_export(module, found->symbol.name, stand_in);
    if (found->entry.family & FAMILY_KIND && (!is_apart || module->is_executable))
        log_note_once(NOTE_CHECK_OFF, "aliased-operators", 0,
                      "MismatchedFree is off in %s, whose allocator has one function for free and delete\n"
                      "  To check it, link with the allocator's shared library.",
                      module->path);
}

bool other_allocators_take_over(struct module *module)
{
    struct survey survey = {.module = module, .replaces_libc = exports(module, "malloc")};
    bool is_users_choice = process.options.malloc_soname;
    if (is_users_choice && !is_named_by_user(module))
        return false;
    survey.library = identify(module, survey.replaces_libc);
    bool may_be_plain = survey.replaces_libc && (is_users_choice || (!module->is_executable && !may_forward(module)));
    if (!survey.library && !may_be_plain)
        return false;
    const char *prefix = survey.library ? survey.library->prefix : NULL;
    if (survey.replaces_libc)
        index_rows(&survey, standard_entry_points, "");
    if (prefix)
        index_rows(&survey, standard_entry_points, prefix);
    if (survey.library)
        index_rows(&survey, survey.library->entry_points, prefix ? prefix : "");
    module_visit_symbols(module, find_entry, &survey);
    if (survey.library)
        find_general_functions(&survey);
    module->is_allocator = survey.library && is_allocators_library(module);
    bool is_replaced = survey.library || is_users_choice || !survey.exports_more;
    for (size_t i = 0; is_replaced && i < survey.found.count; i++)
        hook_entry(&survey, &survey.found.items[i]);
    map_clear(&survey.rows);
    free(survey.found.items);
    return is_replaced && survey.replaces_libc;
}

bool other_allocators_made_for_themselves(stack_id allocated)
{
    size_t depth = 0;
    const code_ref *frames = internal_functions.count && allocated ? call_stack_frames(allocated, &depth) : NULL;
    for (size_t i = 0; depth > 1 && i < internal_functions.count; i++)
        if (frames[1] - internal_functions.items[i].start < internal_functions.items[i].size)
            return true;
    return false;
}
