// Finds a module's symbols by name, and its functions by address.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/core/lock.h"
#include "runtime/core/module_list.h"
#include "runtime/core/process.h"
#include "runtime/core/space.h"

static bool read_symbol(const struct module *module, const struct symbol_table *table, size_t index,
                        struct symbol *symbol)
{
    const Elf64_Sym *entry = &table->symbols[index];
    if (entry->st_shndx == SHN_UNDEF || !entry->st_name || entry->st_name >= table->names_size)
        return false;
    *symbol = (struct symbol){
        .name = table->names + entry->st_name,
        .address = entry->st_value + (entry->st_shndx == SHN_ABS ? 0 : module->bias),
        .size = entry->st_size,
        .type = ELF64_ST_TYPE(entry->st_info),
        .is_exported = table == &module->tables->exported,
    };
    return true;
}

static bool is_old_version(const struct module *module, size_t index)
{
    const Elf64_Half hidden = 0x8000;
    const Elf64_Shdr *versions = module->tables->versions;
    const Elf64_Half *version = versions ? MODULE_ARRAY(module, Elf64_Half, versions->sh_offset + index * 2, 2) : NULL;
    return version && *version & hidden;
}

static bool matches(const struct module *module, const struct symbol_table *table, size_t index, const char *name,
                    struct symbol *symbol)
{
    return read_symbol(module, table, index, symbol) && !strcmp(symbol->name, name) &&
           !(symbol->is_exported && is_old_version(module, index));
}

static bool find_by_scan(const struct module *module, const struct symbol_table *table, const char *name,
                         struct symbol *symbol)
{
    for (size_t index = 0; index < table->count; index++)
        if (matches(module, table, index, name, symbol))
            return true;
    return false;
}

static bool find_by_hash(const struct module *module, const char *name, struct symbol *symbol)
{
    const Elf64_Shdr *section = module->tables->gnu_hash;
    const uint32_t *words = MODULE_ARRAY(module, uint32_t, section->sh_offset, section->sh_size);
    uint64_t word_count = section->sh_size / sizeof *words;
    if (!words || word_count < 4 || !words[0])
        return false;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    uint64_t bucket_count = words[0], first_symbol = words[1];
    uint64_t buckets = 4 + 2 * (uint64_t)words[2], chains = buckets + bucket_count;
    if (chains > word_count)
        return false;
    const struct symbol_table *table = &module->tables->exported;
    for (uint64_t index = words[buckets + hash % bucket_count];
         index >= first_symbol && index < table->count && chains + index - first_symbol < word_count; index++) {
        uint32_t link = words[chains + index - first_symbol];
        if ((link | 1) == (hash | 1) && matches(module, table, index, name, symbol))
            return true;
        if (link & 1)
            break;
    }
    return false;
}

bool module_find_symbol(const struct module *module, const char *name, struct symbol *symbol)
{
    const struct module_tables *tables = module->tables;
    if (!module_is_intact(module))
        return false;
    if (tables->gnu_hash ? find_by_hash(module, name, symbol) : find_by_scan(module, &tables->exported, name, symbol))
        return true;
    return module->is_static && find_by_scan(module, &tables->full, name, symbol);
}

void module_visit_symbols(const struct module *module, void (*visit)(const struct symbol *symbol, void *context),
                          void *context)
{
    const struct symbol_table *tables[] = {&module->tables->exported, &module->tables->full};
    struct symbol symbol;
    for (size_t i = 0; i < COUNT_OF(tables) && module_is_intact(module); i++)
        for (size_t index = 0; index < tables[i]->count; index++)
            if (read_symbol(module, tables[i], index, &symbol))
                visit(&symbol, context);
}

bool module_imports(const struct module *module, const char *name)
{
    const struct symbol_table *table = &module->tables->exported;
    if (!module_is_intact(module))
        return false;
    for (const Elf64_Sym *entry = table->symbols; entry < table->symbols + table->count; entry++)
        if (entry->st_shndx == SHN_UNDEF && entry->st_name < table->names_size &&
            !strcmp(table->names + entry->st_name, name))
            return true;
    return false;
}

// The loader has mapped the segments in order as far as the code, and the table comes before that or with it.
bool module_move_export(const struct module *module, const char *name, uint64_t address)
{
    const struct symbol_table *table = &module->tables->exported;
    const Elf64_Shdr *section = module_section(module, ".dynsym");
    struct symbol symbol;
    size_t index = 0;
    while (index < table->count && !matches(module, table, index, name, &symbol))
        index++;
    if (!section || index == table->count || section->sh_addr > symbol.address - module->bias)
        return false;
    uint64_t place = module->bias + section->sh_addr + index * sizeof(Elf64_Sym) + offsetof(Elf64_Sym, st_value);
    void *page = (void *)align_down(place, process.page_size);
    struct region region;
    if (!space_find(place, &region) || region.shared || mprotect(page, process.page_size, PROT_READ | PROT_WRITE))
        return false;
    bool is_table = *(const uint64_t *)place == symbol.address - module->bias;
    if (is_table)
        *(uint64_t *)place = address - module->bias;
    mprotect(page, process.page_size, region.protection);
    return is_table;
}

static int compare_extents(const void *left, const void *right)
{
    const struct function_extent *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

static void sort_functions(const struct module *module)
{
    static struct lock lock = LOCK_INITIALIZER(LOCK_MODULE_SYMBOLS);
    struct module_tables *tables = module->tables;
    lock_acquire(&lock);
    struct symbol symbol;
    size_t count = tables->has_sorted_functions || !module_is_intact(module) ? 0 : tables->full.count;
    for (size_t index = 0; index < count; index++)
        if (read_symbol(module, &tables->full, index, &symbol) &&
            (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC))
            *VECTOR_PUSH(&tables->functions) = (struct function_extent){.start = symbol.address,
                                                                        .end = symbol.address + symbol.size,
                                                                        .is_cold_part = strstr(symbol.name, ".cold")};
    if (!tables->has_sorted_functions && tables->functions.count)
        qsort(tables->functions.items, tables->functions.count, sizeof(struct function_extent), compare_extents);
    __atomic_store_n(&tables->has_sorted_functions, true, __ATOMIC_RELEASE);
    lock_release(&lock);
}

static bool function_from_symbols(const struct module *module, uint64_t address, struct function_extent *extent)
{
    const struct module_tables *tables = module->tables;
    if (!__atomic_load_n(&tables->has_sorted_functions, __ATOMIC_ACQUIRE))
        sort_functions(module);
    size_t low = 0, high = tables->functions.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (tables->functions.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return false;
    *extent = tables->functions.items[low - 1];
    // Assembly often gives a function no size.
    if (extent->end == extent->start && low < tables->functions.count)
        extent->end = tables->functions.items[low].start;
    return address < extent->end;
}

// A cold part's unwind entry comes straight after its function's, while the linker puts its code lower.
static uint64_t likely_cold_part(const struct module *module, uint64_t next_entry, uint64_t function)
{
    const int32_t *entry = module_bytes_at(module, next_entry, 12);
    uint64_t start = entry && entry[0] && entry[1] ? module->bias + next_entry + 8 + entry[2] : 0;
    return start < function ? start : 0;
}

bool module_is_between_symbols(const struct module *module, uint64_t address)
{
    struct function_extent extent;
    return module->tables->full.count && !function_from_symbols(module, address, &extent);
}

// .eh_frame_hdr lists every function that has unwind information, stripped or not, in the one encoding that linkers
// use.
static bool function_from_unwind_index(const struct module *module, uint64_t address, struct function_extent *extent)
{
    static const uint8_t usual_header[] = {1, 0x1b, 0x03, 0x3b};
    const Elf64_Phdr *segment = module->tables->unwind_index;
    const uint32_t *header = segment ? MODULE_ARRAY(module, uint32_t, segment->p_offset, 12) : NULL;
    if (!header || memcmp(header, usual_header, sizeof usual_header) != 0)
        return false;
    const struct {
        int32_t start, entry;
    } *rows = module_bytes(module, segment->p_offset + 12, header[2] * 8ULL);
    int64_t wanted = (int64_t)(address - module->bias - segment->p_vaddr);
    size_t low = 0, high = rows ? header[2] : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (rows[middle].start <= wanted)
            low = middle + 1;
        else
            high = middle;
    }
    const int32_t *entry = low ? module_bytes_at(module, segment->p_vaddr + rows[low - 1].entry, 20) : NULL;
    if (!entry)
        return false;
    // The entry's start and size are 4 bytes each, or 8 in the large code model.
    bool is_large = entry[3] == -1 || entry[3] == 0;
    extent->start = module->bias + segment->p_vaddr + rows[low - 1].start;
    extent->end = extent->start + (uint32_t)entry[is_large ? 4 : 3];
    extent->is_cold_part = false;
    extent->likely_cold_part =
        likely_cold_part(module, segment->p_vaddr + rows[low - 1].entry + 4 + entry[0], extent->start);
    return address < extent->end;
}

bool module_function_at(const struct module *module, uint64_t address, struct function_extent *extent)
{
    if (module_in_plt(module, address))
        return false;
    return function_from_symbols(module, address, extent) || function_from_unwind_index(module, address, extent);
}
