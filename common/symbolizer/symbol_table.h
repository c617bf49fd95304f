// The functions or the variables of an ELF file, by address. Empty when zeroed.
#pragma once

#include <gelf.h>

#include "common/symbolizer/range_index.h"

struct elf_symbol {
    const char *name; // may end in @version
    uint8_t binding;
    bool is_old_version, is_indirect;
};

struct symbol_table {
    VECTOR(struct elf_symbol) symbols;
    struct range_index sized;
    struct range_index labels; // symbols with no size, as assembly leaves them
    bool is_loaded;
};

// `debug` may be NULL. Both must outlive the table.
void symbol_table_load(struct symbol_table *table, Elf *elf, Elf *debug, bool functions);
// The best-named symbol around an address, or NULL.
const struct elf_symbol *symbol_table_find(const struct symbol_table *table, uint64_t address, uint64_t *start,
                                           uint64_t *size);
void symbol_table_clear(struct symbol_table *table);
