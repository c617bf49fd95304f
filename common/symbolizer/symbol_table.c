// Reads .symtab and .dynsym into sorted ranges, and chooses among the aliases of an address.
#include "common/symbolizer/symbol_table.h"

#include <stdlib.h>
#include <string.h>

#include "common/symbolizer/elf_file.h"

enum { VERSION_IS_HIDDEN = 0x8000 };

static bool is_wanted(const GElf_Sym *symbol, const GElf_Shdr *section, bool functions)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    if (!functions)
        return type == STT_OBJECT && symbol->st_size;
    return type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && section->sh_flags & SHF_EXECINSTR);
}

static void load_section(struct symbol_table *table, Elf *elf, const char *section_name, bool functions)
{
    Elf_Scn *section = elf ? elf_file_section(elf, section_name) : NULL;
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header))
        return;
    bool is_dynamic = header.sh_type == SHT_DYNSYM;
    Elf_Data *data = elf_getdata(section, NULL);
    Elf_Data *versions = is_dynamic ? elf_getdata(elf_file_section(elf, ".gnu.version"), NULL) : NULL;
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(data, i, &symbol); i++) {
        GElf_Shdr home;
        if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= SHN_LORESERVE ||
            !gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &home) || !is_wanted(&symbol, &home, functions))
            continue;
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (!name || !name[0] || name[0] == '.' || name[0] == '$')
            continue;
        GElf_Versym version = 0;
        if (versions)
            gelf_getversym(versions, i, &version);
        const char *at = strchr(name, '@');
        size_t item = table->symbols.count;
        *VECTOR_PUSH(&table->symbols) =
            (struct elf_symbol){name, GELF_ST_BIND(symbol.st_info), version & VERSION_IS_HIDDEN || (at && at[1] != '@'),
                                GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC};
        // Only the full table shows where the next function starts, so only there does a label reach further.
        if (symbol.st_size)
            range_index_add(&table->sized, symbol.st_value, symbol.st_value + symbol.st_size, item);
        else
            range_index_add(&table->labels, symbol.st_value,
                            is_dynamic ? symbol.st_value + 1 : home.sh_addr + home.sh_size, item);
    }
}

void symbol_table_load(struct symbol_table *table, Elf *elf, Elf *debug, bool functions)
{
    load_section(table, debug && elf_file_section(debug, ".symtab") ? debug : elf, ".symtab", functions);
    load_section(table, elf, ".dynsym", functions);
    range_index_sort(&table->sized);
    range_index_sort(&table->labels);
    table->is_loaded = true;
}

// Lower is better. Each term outweighs all those after it.
static uint64_t obscurity(const struct elf_symbol *symbol)
{
    static const char *const outdated[] = {"index", "rindex", "bcmp"};
    uint64_t is_second_name = strncasecmp(symbol->name, "pmpi", 4) == 0;
    for (size_t i = 0; i < COUNT_OF(outdated); i++)
        is_second_name |= strcmp(symbol->name, outdated[i]) == 0;
    uint64_t underscores = min_u64(strspn(symbol->name, "_"), 3);
    return is_second_name << 40 | underscores << 36 | (uint64_t)(symbol->binding == STB_LOCAL) << 35 |
           (uint64_t)symbol->is_old_version << 34 | (uint64_t)(symbol->binding == STB_WEAK) << 33 |
           (uint32_t)strcspn(symbol->name, "@");
}

static const struct elf_symbol *best_alias(const struct symbol_table *table, const struct range_index *index,
                                           const struct range *last, uint64_t address)
{
    const struct elf_symbol *best = &table->symbols.items[last->item];
    for (const struct range *range = last; range-- > index->ranges.items && range->start == last->start;) {
        const struct elf_symbol *alias = &table->symbols.items[range->item];
        if (range->end > address && (obscurity(alias) < obscurity(best) ||
                                     (obscurity(alias) == obscurity(best) && strcmp(alias->name, best->name) < 0)))
            best = alias;
    }
    return best;
}

const struct elf_symbol *symbol_table_find(const struct symbol_table *table, uint64_t address, uint64_t *start,
                                           uint64_t *size)
{
    const struct range *range = range_index_find(&table->sized, address);
    if (range) {
        *start = range->start;
        *size = range->end - range->start;
        return best_alias(table, &table->sized, range, address);
    }
    const struct range *label = range_index_find(&table->labels, address);
    const struct range *previous = range_index_before(&table->sized, address);
    if (!label || (previous && previous->start >= label->start))
        return NULL;
    *start = label->start;
    *size = 0;
    return best_alias(table, &table->labels, label, address);
}

void symbol_table_clear(struct symbol_table *table)
{
    free(table->symbols.items);
    range_index_clear(&table->sized);
    range_index_clear(&table->labels);
    *table = (struct symbol_table){0};
}
