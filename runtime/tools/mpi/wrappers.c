// Finds, maps and relocates the wrappers. The guest's loader never sees them.
#include "runtime/tools/mpi/wrappers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "runtime/core/port.h"
#include "runtime/core/space.h"
#include "runtime/tools/mpi/wrapper_cache.h"

struct import {
    const Elf64_Rela *relocation;
    const char *name;
};

static struct module *wrappers;
static VECTOR(struct import) missing_imports;

// The path of the wrappers with that name, which may be NULL, if there are any.
static char *find_file(const char *name)
{
    const char *folders[] = {getenv("MPIGRIND_WRAPPERS"), process.parts_folder};
    for (size_t i = 0; name && i < COUNT_OF(folders); i++) {
        char *path = folders[i] ? xasprintf("%s/wrappers-%s.so", folders[i], name) : NULL;
        if (path && access(path, F_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}

static uint64_t address_in(const struct module *module, const char *name)
{
    struct symbol symbol;
    return module_find_symbol(module, name, &symbol) && symbol.type != STT_GNU_IFUNC ? symbol.address : 0;
}

static uint64_t resolve(const struct mpi_library *library, const char *name)
{
    if (!strcmp(name, "runtime_unwind_table")) {
        const Elf64_Shdr *section = module_section(wrappers, ".eh_frame");
        return section ? wrappers->bias + section->sh_addr : 0;
    }
    if (!strncmp(name, "runtime_", strlen("runtime_")))
        return request_address(name);
    if (!strncmp(name, "PMPI", strlen("PMPI")))
        return map_get(&library->functions, library_key(name + strlen("PMPI"), strlen(name) - strlen("PMPI")));
    // The executable may hold a copy of the library's data, which is then the one in use.
    for (const struct module *module = NULL; (module = module_next_loaded(module));) {
        struct symbol symbol;
        if (module->is_executable && module_find_symbol(module, name, &symbol) && symbol.type == STT_OBJECT)
            return symbol.address;
    }
    return map_get(&library->data, hash_bytes(name, strlen(name)));
}

static bool apply(const Elf64_Rela *relocation, uint64_t symbol)
{
    uint64_t value;
    return arch_relocation_value(relocation, wrappers->bias, symbol, &value) &&
           guest_write(wrappers->bias + relocation->r_offset, &value, sizeof value);
}

// Returns what is wrong, or NULL.
static char *relocate(const struct mpi_library *library, const char *section_name)
{
    const uint8_t *file = module_file(wrappers);
    const Elf64_Shdr *section = module_section(wrappers, section_name);
    const Elf64_Shdr *symbols = module_section(wrappers, ".dynsym"), *names = module_section(wrappers, ".dynstr");
    for (size_t i = 0; section && symbols && names && i < section->sh_size / sizeof(Elf64_Rela); i++) {
        const Elf64_Rela *relocation = (const Elf64_Rela *)(file + section->sh_offset) + i;
        const Elf64_Sym *symbol = (const Elf64_Sym *)(file + symbols->sh_offset) + ELF64_R_SYM(relocation->r_info);
        const char *name = (const char *)file + names->sh_offset + symbol->st_name;
        uint64_t address = symbol->st_shndx != SHN_UNDEF ? wrappers->bias + symbol->st_value : 0;
        if (!address && *name && !(address = resolve(library, name))) {
            bool is_mpi = !strncmp(name, "PMPI", strlen("PMPI")) || !strncmp(name, "runtime_", strlen("runtime_"));
            if (is_mpi && ELF64_ST_BIND(symbol->st_info) != STB_WEAK)
                return xasprintf("%s needs %s, which is missing", wrappers->path, name);
            if (!is_mpi)
                *VECTOR_PUSH(&missing_imports) = (struct import){relocation, name};
        }
        if (!apply(relocation, address))
            return xasprintf("%s has a relocation that cannot be applied", wrappers->path);
    }
    return NULL;
}

void wrappers_import_from(const struct module *module)
{
    // Not the program's own allocator, if it has one: that is its to count and check.
    if (strncmp(module->soname, "libc.", strlen("libc.")) != 0 &&
        strncmp(module->soname, "libgcc_s.", strlen("libgcc_s.")) != 0 && !module->is_static)
        return;
    for (size_t i = missing_imports.count; i-- > 0;) {
        uint64_t address = address_in(module, missing_imports.items[i].name);
        if (address && apply(missing_imports.items[i].relocation, address))
            missing_imports.items[i] = missing_imports.items[--missing_imports.count];
    }
}

// Takes `path`. The problem replaces any earlier one.
static const struct mpi_wrappers *load(const struct mpi_library *library, char *path, char **problem)
{
    free(*problem);
    missing_imports.count = 0;
    wrappers = module_map(path, ROLE_MPI_WRAPPERS);
    struct mpi_wrappers *exported = wrappers ? (struct mpi_wrappers *)address_in(wrappers, "mpigrind_wrappers") : NULL;
    if (!wrappers)
        *problem = xasprintf("%s cannot be loaded (%s)", path, strerror(errno));
    else if (!exported || exported->protocol != WRAPPER_PROTOCOL)
        *problem = xasprintf("%s is not from this version of mpigrind", path);
    else if (!(*problem = relocate(library, ".rela.dyn")))
        *problem = relocate(library, ".rela.plt");
    free(path);
    if (!exported || *problem)
        return NULL;
    exported->checks_memory = mpi.checks_memory;
    exported->synchronises_sends = process.options.mpi_sync_sends;
    for (const struct module *module = NULL; (module = module_next_loaded(module));)
        wrappers_import_from(module);
    return exported;
}

// Extensions do not count, since a library may well export some that its mpi.h does not declare.
static bool has_every_function(const struct mpi_wrappers *loaded, const struct mpi_library *library)
{
    struct map known = {0};
    for (const struct mpi_function *function = loaded->functions; function->name; function++)
        if (map_get(&library->standard_functions, (uint64_t)function->real))
            map_put(&known, (uint64_t)function->real, true);
    bool has_all = known.count == library->standard_functions.count;
    map_clear(&known);
    return has_all;
}

// In order: wrappers that the user or the site built for this very library; its family's, if they have all its
// functions; ones that are built for it now, or were before; and its family's after all.
const struct mpi_wrappers *wrappers_load(struct mpi_library *library, char **problem)
{
    *problem = NULL;
    char *path = find_file(base_name(library->module->path));
    if (path)
        return load(library, path, problem);
    path = find_file(library->family);
    const struct mpi_wrappers *loaded = path ? load(library, path, problem) : NULL;
    if (loaded && has_every_function(loaded, library))
        return loaded;
    // Nothing tells which compiler a static link came from.
    path = library->module->is_executable ? NULL : wrapper_cache_get(library->module->path, &library->build_problem);
    if (path)
        return load(library, path, problem);
    if (!loaded && !*problem)
        *problem = library->build_problem ? xasprintf("there are no wrappers for it, and %s", library->build_problem)
                                          : xstrdup("there are no wrappers for it");
    return loaded;
}
