// Joins an object's symbol tables and its DWARF, opening each only when a question needs it.
#include "common/symbolizer/symbolizer.h"

#include <stdlib.h>
#include <string.h>

#include "common/containers/arena.h"
#include "common/containers/map.h"
#include "common/mapped_file.h"
#include "common/symbolizer/debug_info.h"
#include "common/symbolizer/elf_file.h"
#include "common/symbolizer/symbol_table.h"

struct spelling {
    const char *name, *symbol;
};

struct symbolizer {
    struct object_identity identity;
    const char *sysroot;
    enum object_state state;
    bool is_open, tried_debug_info;
    Elf *elf, *debug_elf;
    struct mapped_file *mapping, *debug_mapping;
    char *debug_path;
    struct debug_info *debug_info;
    struct symbol_table functions, variables;
    struct map spellings; // by the address of the string in the file
    struct arena arena;
};

static char *keep(struct symbolizer *symbolizer, const void *bytes, size_t size)
{
    char *copy = arena_alloc(&symbolizer->arena, size + 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

struct symbolizer *symbolizer_open(const struct object_identity *identity)
{
    struct symbolizer *symbolizer = xcalloc(1, sizeof *symbolizer);
    symbolizer->identity = *identity;
    symbolizer->identity.path = keep(symbolizer, identity->path, strlen(identity->path));
    symbolizer->identity.build_id = (uint8_t *)keep(symbolizer, identity->build_id, identity->build_id_size);
    if (identity->copy_path)
        symbolizer->identity.copy_path = keep(symbolizer, identity->copy_path, strlen(identity->copy_path));
    return symbolizer;
}

void symbolizer_close(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    debug_info_close(symbolizer->debug_info);
    symbol_table_clear(&symbolizer->functions);
    symbol_table_clear(&symbolizer->variables);
    mapped_file_forget(symbolizer->debug_mapping);
    mapped_file_forget(symbolizer->mapping);
    elf_end(symbolizer->debug_elf);
    elf_end(symbolizer->elf);
    free(symbolizer->debug_path);
    map_clear(&symbolizer->spellings);
    arena_clear(&symbolizer->arena);
    free(symbolizer);
}

void symbolizer_set_sysroot(struct symbolizer *symbolizer, const char *sysroot)
{
    symbolizer->sysroot = sysroot;
}

static bool open_in_sysroot(struct symbolizer *symbolizer)
{
    struct object_identity copy = symbolizer->identity;
    if (!symbolizer->sysroot)
        return false;
    char *path = xasprintf("%s/%s", symbolizer->sysroot, copy.path);
    copy.path = keep(symbolizer, path, strlen(path));
    free(path);
    symbolizer->elf = elf_file_open(&copy, &symbolizer->state);
    if (symbolizer->elf)
        symbolizer->identity = copy;
    return symbolizer->elf != NULL;
}

static struct mapped_file *watch(Elf *elf)
{
    size_t size = 0;
    const char *image = elf ? elf_rawfile(elf, &size) : NULL;
    return image ? mapped_file_watch(image, size) : NULL;
}

// Every question comes by here, since a file may be overwritten at any time.
enum object_state symbolizer_state(struct symbolizer *symbolizer)
{
    if (!symbolizer->is_open) {
        symbolizer->is_open = true;
        if (!open_in_sysroot(symbolizer))
            symbolizer->elf = elf_file_open(&symbolizer->identity, &symbolizer->state);
        if (symbolizer->elf && !elf_file_section(symbolizer->elf, ".debug_line"))
            symbolizer->debug_elf = elf_file_open_debug(symbolizer->elf, symbolizer->identity.path, symbolizer->sysroot,
                                                        &symbolizer->debug_path);
        symbolizer->mapping = watch(symbolizer->elf);
        symbolizer->debug_mapping = watch(symbolizer->debug_elf);
    }
    if (!mapped_file_is_intact(symbolizer->mapping) || !mapped_file_is_intact(symbolizer->debug_mapping))
        symbolizer->state = OBJECT_CHANGED;
    return symbolizer->state;
}

static Elf *file_with_dwarf(const struct symbolizer *symbolizer)
{
    return symbolizer->debug_elf ? symbolizer->debug_elf : symbolizer->elf;
}

bool symbolizer_has_lines(struct symbolizer *symbolizer)
{
    return symbolizer_state(symbolizer) == OBJECT_FOUND && debug_info_has_lines(file_with_dwarf(symbolizer));
}

bool symbolizer_is_bulky(const struct symbolizer *symbolizer)
{
    return symbolizer && debug_info_is_inflated(symbolizer->debug_info);
}

static struct debug_info *debug_info(struct symbolizer *symbolizer)
{
    if (symbolizer_state(symbolizer) != OBJECT_FOUND)
        return NULL;
    if (!symbolizer->tried_debug_info && symbolizer_has_lines(symbolizer))
        symbolizer->debug_info = debug_info_open(
            file_with_dwarf(symbolizer), symbolizer->debug_path ? symbolizer->debug_path : symbolizer->identity.path);
    symbolizer->tried_debug_info = true;
    return symbolizer->debug_info;
}

static const struct spelling *spell(struct symbolizer *symbolizer, const char *raw)
{
    struct spelling *spelling = map_get_pointer(&symbolizer->spellings, (uintptr_t)raw);
    if (spelling)
        return spelling;
    spelling = arena_alloc(&symbolizer->arena, sizeof *spelling);
    size_t length = strcspn(raw, "@");
    spelling->symbol = raw[length] ? keep(symbolizer, raw, length) : raw;
    char *demangled = demangle(spelling->symbol);
    spelling->name = demangled ? keep(symbolizer, demangled, strlen(demangled)) : spelling->symbol;
    free(demangled);
    map_put(&symbolizer->spellings, (uintptr_t)raw, (uintptr_t)spelling);
    return spelling;
}

static bool load_symbols(struct symbolizer *symbolizer, struct symbol_table *table)
{
    if (symbolizer_state(symbolizer) != OBJECT_FOUND)
        return false;
    if (!table->is_loaded)
        symbol_table_load(table, symbolizer->elf, symbolizer->debug_elf, table == &symbolizer->functions);
    return true;
}

static bool find_symbol(struct symbolizer *symbolizer, struct symbol_table *table, uint64_t address,
                        struct symbol_match *match)
{
    if (!load_symbols(symbolizer, table))
        return false;
    const struct elf_symbol *found = symbol_table_find(table, address, &match->start, &match->size);
    if (!found)
        return false;
    const struct spelling *spelling = spell(symbolizer, found->name);
    match->is_indirect = found->is_indirect;
    match->name = spelling->name;
    match->symbol = spelling->symbol;
    return true;
}

bool symbolizer_function(struct symbolizer *symbolizer, uint64_t address, struct symbol_match *match)
{
    return find_symbol(symbolizer, &symbolizer->functions, address, match);
}

bool symbolizer_variable(struct symbolizer *symbolizer, uint64_t address, struct symbol_match *match)
{
    return find_symbol(symbolizer, &symbolizer->variables, address, match);
}

void symbolizer_visit_variables(struct symbolizer *symbolizer,
                                void (*visit)(const char *symbol, uint64_t start, uint64_t size, void *context),
                                void *context)
{
    struct symbol_table *table = &symbolizer->variables;
    for (size_t i = 0; load_symbols(symbolizer, table) && i < table->sized.ranges.count; i++) {
        const struct range *range = &table->sized.ranges.items[i];
        visit(table->symbols.items[range->item].name, range->start, range->end - range->start, context);
    }
}

bool symbolizer_line(struct symbolizer *symbolizer, uint64_t address, const char **file, unsigned *line)
{
    return debug_info(symbolizer) && debug_info_line(symbolizer->debug_info, address, file, line);
}

bool symbolizer_is_after_declaration(struct symbolizer *symbolizer, uint64_t address, Dwarf_Die *entry)
{
    return debug_info(symbolizer) && debug_info_is_after_declaration(symbolizer->debug_info, address, entry);
}

bool symbolizer_definition(struct symbolizer *symbolizer, uint64_t entry, const char **file, unsigned *line)
{
    return debug_info(symbolizer) && debug_info_definition(symbolizer->debug_info, entry, file, line);
}

bool symbolizer_function_die(struct symbolizer *symbolizer, uint64_t address, Dwarf_Die *function)
{
    return debug_info(symbolizer) && debug_info_function_die(symbolizer->debug_info, address, function);
}

Dwarf *symbolizer_dwarf(struct symbolizer *symbolizer)
{
    return debug_info(symbolizer) ? debug_info_dwarf(symbolizer->debug_info) : NULL;
}

size_t symbolizer_frames(struct symbolizer *symbolizer, uint64_t address, struct source_frame *frames, size_t capacity)
{
    frames[0] = (struct source_frame){0};
    struct symbol_match match;
    bool has_symbol = symbolizer_function(symbolizer, address, &match);
    bool is_chooser = has_symbol && match.is_indirect && match.start == address;
    size_t count = !is_chooser && debug_info(symbolizer)
                       ? debug_info_frames(symbolizer->debug_info, address, frames, capacity)
                       : 1;
    for (size_t i = 0; i < count; i++)
        if (frames[i].symbol)
            frames[i].function = spell(symbolizer, frames[i].symbol)->name;
    if (has_symbol) {
        frames[count - 1].function = match.name;
        frames[count - 1].symbol = match.symbol;
    }
    return count;
}
