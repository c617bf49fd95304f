// An object is MPI's if it is the library, a binding or a known part of one, or if only such objects need it. One that
// the program needs too is the program's, and becomes so if the program loads something that needs it later.
#include "runtime/tools/mpi/libraries.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/compare.h"
#include "runtime/core/hook.h"
#include "runtime/core/probes.h"
#include "runtime/findings/output.h"
#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/mpi/calls.h"
#include "runtime/tools/mpi/misuse/fatal.h"
#include "runtime/tools/mpi/traffic.h"
#include "runtime/tools/mpi/wrappers.h"

// Some compiler wrappers link the program against these as well.
static const char *const parts_of_mpi[] = {"libopen-pal*", "libopen-rte*", "libmca_common_*", "libmpi_use*",
                                           "libmpl.so*",   "libopa.so*",   "libmpi_gtl_*",    "libopen_mpi.so*"};
// The program reaches these without linking them, by dlopen or through libc.
static const char *const system_runtime[] = {"libc.so*",  "libm.so*",       "libgcc_s.so*", "libdl.so*",
                                             "librt.so*", "libpthread.so*", "libstdc++.so*"};

// How Fortran names end, longest first, and how the matching C name does.
static const struct {
    const char *fortran, *c;
} binding_suffixes[] = {{"_f08ts_large_", "_c"}, {"_f08_large_", "_c"}, {"_f08ts_", ""}, {"_cptr_", ""},
                        {"_f08_", ""},           {"_f90_", ""},         {"_", ""}};

static struct mpi_library library;
static const struct mpi_wrappers *wrappers;
static VECTOR(struct module *) borrowed; // loaded for MPI alone, so far

static bool matches_any(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

static bool exports(const struct module *module, const char *name)
{
    struct symbol symbol;
    return module_find_symbol(module, name, &symbol);
}

static void find_init(const struct symbol *symbol, void *is_found)
{
    *(bool *)is_found |= symbol->name[0] == 'P' && !strncmp(symbol->name, "PMPI_Init", strlen("PMPI_Init"));
}

static bool links_mpi_statically(const struct module *executable)
{
    bool is_found = false;
    module_visit_symbols(executable, find_init, &is_found);
    return is_found;
}

static const char *needed_as(const struct module *module)
{
    const char *slash = strrchr(module->path, '/');
    return *module->soname ? module->soname : slash ? slash + 1 : module->path;
}

static bool needs(const struct module *module, const char *soname)
{
    const Elf64_Shdr *dynamic = module_section(module, ".dynamic"), *names = module_section(module, ".dynstr");
    for (size_t i = 0; dynamic && names && i < dynamic->sh_size / sizeof(Elf64_Dyn); i++) {
        const Elf64_Dyn *entry = (const Elf64_Dyn *)(module_file(module) + dynamic->sh_offset) + i;
        if (entry->d_tag == DT_NEEDED && entry->d_un.d_val < names->sh_size &&
            !strcmp((const char *)module_file(module) + names->sh_offset + entry->d_un.d_val, soname))
            return true;
    }
    return false;
}

static bool is_loaded_for_mpi_alone(const struct module *module)
{
    if (matches_any(needed_as(module), system_runtime, COUNT_OF(system_runtime)))
        return false;
    const struct thread *thread = thread_current();
    if (thread && mode_is_mpi(thread->mode))
        return true;
    bool is_needed = false;
    for (const struct module *other = NULL; (other = module_next_loaded(other));) {
        if (other->role == ROLE_MPI_WRAPPERS || !needs(other, needed_as(module)))
            continue;
        if (other->role == ROLE_PROGRAM)
            return false;
        is_needed = true;
    }
    return is_needed;
}

// Returns whether any were.
static bool take_back_needs_of(const struct module *module)
{
    for (size_t i = 0; i < borrowed.count; i++) {
        struct module *needed = borrowed.items[i];
        if (needs(module, needed_as(needed))) {
            borrowed.items[i] = borrowed.items[--borrowed.count];
            needed->role = ROLE_PROGRAM;
            take_back_needs_of(needed);
            take_back_needs_of(module);
            return true;
        }
    }
    return false;
}

uint64_t library_key(const char *name, size_t length)
{
    char lower[100];
    length = min_u64(length, sizeof lower);
    for (size_t i = 0; i < length; i++)
        lower[i] = (char)tolower((unsigned char)name[i]);
    return hash_bytes(lower, length);
}

const struct mpi_function *wrapped_function(uint64_t address)
{
    for (const struct mpi_function *function = wrappers ? wrappers->functions : NULL; function && function->name;
         function++)
        if ((uint64_t)function->real == address)
            return function;
    return NULL;
}

static void alias_binding(const struct symbol *symbol, void *aliased)
{
    const char *name = symbol->name + (*symbol->name == 'p');
    if (symbol->type != STT_FUNC || strncmp(name, "mpi", 3) != 0 || map_get(aliased, symbol->address))
        return;
    name += name[3] == 'r' ? 4 : 3;
    for (size_t i = 0, length = strlen(name); i < COUNT_OF(binding_suffixes); i++) {
        size_t suffix = strlen(binding_suffixes[i].fortran);
        if (length <= suffix || strcmp(name + length - suffix, binding_suffixes[i].fortran) != 0)
            continue;
        char c_name[100];
        snprintf(c_name, sizeof c_name, "%.*s%s", (int)(length - suffix), name, binding_suffixes[i].c);
        uint64_t address = map_get(&library.functions, library_key(c_name, strlen(c_name)));
        if (!address)
            return;
        map_put(aliased, symbol->address, true);
        hook_alias(symbol->address, address);
        const struct mpi_function *function = wrapped_function(address);
        if (function && function->callbacks)
            callbacks_catch_at(symbol->address, function);
        return;
    }
}

static void alias_bindings(const struct module *module)
{
    struct map aliased = {0};
    module_visit_symbols(module, alias_binding, &aliased);
    map_clear(&aliased);
}

// C names are mixed in case, unlike the Fortran ones that a library may also hold.
static void add_function(const struct symbol *symbol)
{
    if (symbol->type != STT_FUNC || strncmp(symbol->name, "PMPI", strlen("PMPI")) != 0)
        return;
    const char *name = symbol->name + strlen("PMPI");
    uint64_t key = library_key(name, strlen(name));
    if ((*name != '_' && strncmp(name, "X_", 2) != 0) || !strpbrk(name, "abcdefghijklmnopqrstuvwxyz") ||
        strchr(name, '.') || map_get(&library.functions, key))
        return;
    map_put(&library.functions, key, symbol->address);
    if (*name == '_')
        map_put(&library.standard_functions, symbol->address, true);
    record_function_name(symbol->address, symbol->name + 1, true);
}

static enum hook_action explain_unwrapped(struct thread *thread, void *message)
{
    (void)thread;
    output_claim_rank();
    memcheck_expose_heap();
    log_note_once(NOTE_LOSS, "wrappers", 0, "%s", (const char *)message);
    return HOOK_RUN;
}

static void run_unwrapped(const char *problem)
{
    static const char *const starts[] = {"_init", "_init_thread", "_session_init"};
    char *advice =
        library.module->is_executable
            ? xstrdup("Link MPI dynamically, or between -Wl,--whole-archive and -Wl,--no-whole-archive")
            : xasprintf("To build wrappers, run %s/source/mpi-wrappers/build-wrappers MPICC", process.parts_folder);
    char *message =
        xasprintf("MPI calls into %s will not be checked or measured: %s. %s", library.module->path, problem, advice);
    free(advice);
    // Inside the executable, only this makes its calls run in library mode.
    for (size_t i = 0; library.module->is_executable && i < library.functions.capacity; i++)
        if (library.functions.entries[i].value)
            hook_redirect(library.functions.entries[i].value, library.functions.entries[i].value);
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        uint64_t address = map_get(&library.functions, library_key(starts[i], strlen(starts[i])));
        if (address)
            hook_add(address, HOOK_IN_ALL_MODES, explain_unwrapped, message);
    }
}

static enum hook_action explain_newer_function(struct thread *thread, void *function)
{
    if (call_stack_function(thread, 0) != (uint64_t)function)
        return HOOK_RUN;
    memcheck_expose_heap();
    mpi.has_lost_count = true;
    if (!log_has_noted("wrappers"))
        log_note_once(NOTE_CHECK_OFF, "wrappers", call_stack_capture(thread, 0, 0),
                      "The program calls MPI functions that the wrappers lack, and those are not checked%s%s. Run "
                      "%s/source/mpi-wrappers/build-wrappers MPICC",
                      library.build_problem ? ": " : "", library.build_problem ? library.build_problem : "",
                      process.parts_folder);
    return HOOK_RUN;
}

// Such as MPI_Wtime, which programs call millions of times. It has no argument to check and may be called at any time,
// so it needs no wrapper.
static bool only_reads(const struct mpi_function *function)
{
    return function->action == ACTION_LOCAL && function->traits == TRAIT_ANYTIME && !function->size[1];
}

static void redirect_functions(void)
{
    struct map known = {0};
    for (const struct mpi_function *function = wrappers->functions; function->name; function++) {
        map_put(&known, (uint64_t)function->real, true);
        if (!function->real || !function->wrapper)
            continue;
        hook_redirect((uint64_t)function->real, (uint64_t)(only_reads(function) ? function->real : function->wrapper));
        if (only_reads(function))
            hook_add((uint64_t)function->real, HOOK_IN_ALL_MODES | HOOK_SPARES_LIBC, traffic_count_reading,
                     (void *)function);
    }
    for (size_t i = 0; i < library.functions.capacity; i++) {
        uint64_t address = library.functions.entries[i].value;
        if (address && !map_get(&known, address))
            hook_add(address, HOOK_IN_ALL_MODES, explain_newer_function, (void *)address);
    }
    map_clear(&known);
}

static void add_symbol(const struct symbol *symbol, void *context)
{
    (void)context;
    add_function(symbol);
    if (symbol->type == STT_OBJECT && symbol->address)
        map_put(&library.data, hash_bytes(symbol->name, strlen(symbol->name)), symbol->address);
}

static bool has_data(const char *name)
{
    return map_get(&library.data, hash_bytes(name, strlen(name)));
}

// A library with the standard ABI also has the inner symbols of whichever implementation it is. The standard gives it
// its name, and MPICH's has a table of that ABI's handles, which shows in a static link.
static const char *find_family(void)
{
    if (has_prefix(needed_as(library.module), "libmpi_abi.") || has_data("abi_datatype_builtins"))
        return "standard";
    if (has_data("ompi_mpi_comm_world"))
        return "openmpi";
    // Every library of MPICH's ABI exports the first, as MPI_DUP_FN. A static link may leave it out.
    return exports(library.module, "MPIR_Dup_fn") || has_data("MPIR_Process") ? "mpich" : NULL;
}

static void adopt_library(struct module *module)
{
    library = (struct mpi_library){.module = module};
    module_visit_symbols(module, add_symbol, NULL);
    library.family = find_family();
    record_property(PROPERTY_MPI_LIBRARY, module->path);

    char *problem = NULL;
    wrappers = wrappers_load(&library, &problem);
    if (wrappers) {
        mpi.constants = wrappers->constants;
        callbacks_use_trampoline((uint64_t)wrappers->callback_trampoline);
        redirect_functions();
        fatal_watch(module, wrappers->error_classes);
    } else {
        run_unwrapped(problem);
        free(problem);
    }
    for (const struct module *other = NULL; (other = module_next_loaded(other));)
        if (other->role == ROLE_MPI_BINDING || other == module)
            alias_bindings(other);
}

void libraries_loaded(struct module *module)
{
    if (module->role != ROLE_PROGRAM)
        return;
    wrappers_import_from(module);
    bool is_library = exports(module, "PMPI_Init") && exports(module, "PMPI_Comm_size");
    bool is_binding = exports(module, "pmpi_init_") || exports(module, "pmpi_init_f08_");
    if (module->is_executable) {
        // Linked in, the library has no code that can be told from the program's, except by the way in.
        if (links_mpi_statically(module))
            adopt_library(module);
    } else if (is_library || is_binding) {
        module->role = is_binding ? ROLE_MPI_BINDING : ROLE_MPI_LIBRARY;
        if (is_library && !library.module)
            adopt_library(module);
        else if (is_binding && library.module)
            alias_bindings(module);
    } else if (matches_any(needed_as(module), parts_of_mpi, COUNT_OF(parts_of_mpi))) {
        module->role = ROLE_MPI_LIBRARY;
    } else if (is_loaded_for_mpi_alone(module)) {
        module->role = ROLE_MPI_LIBRARY;
        *VECTOR_PUSH(&borrowed) = module;
    } else if (take_back_needs_of(module)) {
        probes_changed();
    }
}

void libraries_unloaded(struct module *module)
{
    for (size_t i = 0; i < borrowed.count; i++)
        if (borrowed.items[i] == module)
            borrowed.items[i] = borrowed.items[--borrowed.count];
    if (module == library.module) {
        map_clear(&library.functions);
        map_clear(&library.standard_functions);
        map_clear(&library.data);
        free(library.build_problem);
        library.module = NULL;
        wrappers = NULL;
    }
}
