// How the rest of the core keeps the list of modules, and what a module's files share.
#pragma once

#include "runtime/core/module.h"

// The guest has mapped a file's bytes as code. Registers a module if they are an ELF object's.
void modules_mapped(uint64_t address, int descriptor, uint64_t offset);
// With the world stopped: unloads the modules whose code began in the range.
void modules_unmapped(uint64_t start, uint64_t end);
// Lets go of the pages of the modules' files that the runtime has read. They come back when they are read again.
void modules_drop_pages(void);

// What the modules mapped from now on are, until the next call. The loader sets it.
void modules_expect(enum module_role role, bool is_executable);
// Registers an image that is in no file and stays in place.
struct module *module_add_image(const char *name, const uint8_t *image, size_t size, enum module_role role);

struct symbol_table {
    const Elf64_Sym *symbols;
    size_t count;
    const char *names;
    size_t names_size;
};

struct address_range {
    uint64_t start, end;
};

struct module_tables {
    const uint8_t *file;
    struct mapped_file *mapping; // of `file`, if it is one
    uint64_t code_start;
    const Elf64_Phdr *segments;
    const Elf64_Shdr *sections;
    size_t segment_count, section_count;
    const char *section_names;
    size_t section_names_size;

    struct symbol_table exported, full;
    const Elf64_Shdr *gnu_hash, *versions;
    struct address_range plts[4];
    const Elf64_Phdr *unwind_index;

    // From `full`, sorted when first needed.
    VECTOR(struct function_extent) functions;
    bool has_sorted_functions;
};

// False once the file has been overwritten. The tables then point at anything, and the module has no symbols or
// sections.
bool module_is_intact(const struct module *module);
// `size` bytes of the file, or NULL if it is too short.
const void *module_bytes(const struct module *module, uint64_t offset, uint64_t size);
// The same as an array of `type`, and NULL too if it is misaligned for that.
#define MODULE_ARRAY(module, type, offset, size)                                                                       \
    ((offset) % _Alignof(type) ? NULL : (const type *)module_bytes(module, offset, size))
// `size` bytes of 32-bit words, at an address as the file gives it.
const void *module_bytes_at(const struct module *module, uint64_t address, uint64_t size);

bool module_in_plt_section(const struct module *module, uint64_t address);
// Whether the module has a full symbol table, and no function in that holds the address.
bool module_is_between_symbols(const struct module *module, uint64_t address);

// Fills in the tables, the bounds, the soname and the build id from tables->file. False if it is no ELF object of
// this architecture.
bool module_read_headers(struct module *module);
