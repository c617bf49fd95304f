// The ELF objects that the guest has mapped. A module is never freed, so an unloaded one keeps its identity.
// It is used again when the same file is loaded at the same address. Hook and host context.
#pragma once

#include <elf.h>

#include "common/base.h"
#include "common/formats/record.h"

enum module_role {
    ROLE_PROGRAM,
    ROLE_LOADER,       // ld.so
    ROLE_VDSO,         // reads the kernel's data, which has no shadow
    ROLE_MPI_LIBRARY,  // entering it from the program switches to MODE_LIBRARY until it returns
    ROLE_MPI_BINDING,  // likewise, to MODE_BINDING
    ROLE_MPI_WRAPPERS, // never checked or counted, in any mode
    ROLE_GPU_DRIVER,   // as ROLE_MPI_LIBRARY, but it is no part of MPI
};

struct module {
    uint32_t id; // from 1, in order of loading
    const char *path;
    const char *soname;  // "" without one
    uint64_t start, end; // of all its segments
    uint64_t bias;       // run-time address less the file's
    uint64_t file_size, modified_ns;
    uint64_t inode; // 0 if it has no file
    uint8_t build_id[32];
    uint32_t build_id_size;
    uint64_t file_key; // tells its file from others: see code_writers.c
    bool is_executable, is_static, is_loaded;
    bool may_change;       // the process can write to its file
    bool is_file_kept;     // a module_unloaded callback may set it, and then owns the mapping of module_file()
    bool is_file_copied;   // see module_move_to_copy()
    bool is_allocator;     // a module_loaded callback may set it: all its code is a replaced allocator's
    enum module_role role; // a module_loaded callback may set it
    const struct own_code *_Atomic own_code; // for runtime/findings/own_code.c
    struct module_tables *tables;
};

struct symbol {
    const char *name;
    uint64_t address, size; // at run time
    uint8_t type;           // STT_FUNC, STT_GNU_IFUNC, STT_OBJECT, ...
    bool is_exported;
};

// NULL if no loaded module holds the address.
struct module *module_at(uint64_t address);
// NULL past the last one.
struct module *module_by_id(uint32_t id);
// The loaded modules, in order of address: the one after `previous`, or with NULL the first.
struct module *module_next_loaded(const struct module *previous);
code_ref module_code_ref(uint64_t address);

// A defined symbol, in its default version. Exported ones are found by hash, and the full symbol table is searched
// only in a static executable.
bool module_find_symbol(const struct module *module, const char *name, struct symbol *symbol);
// Every defined symbol, exported or not; one that is in both tables comes twice.
void module_visit_symbols(const struct module *module, void (*visit)(const struct symbol *symbol, void *context),
                          void *context);
// Whether the module needs that symbol from another.
bool module_imports(const struct module *module, const char *name);
// From a module_loaded callback: has the dynamic loader resolve an exported name to `address` instead. Calls within the
// module may not go by it. False if the loader's table cannot be changed.
bool module_move_export(const struct module *module, const char *name, uint64_t address);
// The header of a section, or NULL.
const Elf64_Shdr *module_section(const struct module *module, const char *name);
// The file's own bytes, while the module is loaded.
const uint8_t *module_file(const struct module *module);

// With the world stopped: makes the whole process use a copy of that file from now on. False if any of it could not.
bool module_move_to_copy(struct module *module);

// The bounds of the function around `address`, from symbols and unwind tables.
struct function_extent {
    uint64_t start, end;
    bool is_cold_part; // split off another function by the compiler
    // Where no symbol tells: the start of what is probably this function's cold part, or 0.
    uint64_t likely_cold_part;
};
bool module_function_at(const struct module *module, uint64_t address, struct function_extent *extent);
bool module_in_plt(const struct module *module, uint64_t address);

// The module of a file that another rank has loaded. If this process has not loaded it, a module that never is loaded
// stands for it, and *is_new is set the first time. NULL if there are too many modules.
struct module *module_import(const struct record_module *file, bool *is_new);

// Maps the segments of a shared object into the guest, and registers it with that role. Nothing is relocated or
// run. Returns NULL with errno set on failure.
struct module *module_map(const char *path, enum module_role role);
