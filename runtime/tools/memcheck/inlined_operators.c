// Asks debug information where the compiler has inlined operator new or delete. See operators.h.
//
// The answer is that for the whole compilation unit. The frames at one call are not enough, since the compiler merges
// a plain call of free() with an inlined operator delete that has become the same code.
#include <dwarf.h>
#include <string.h>

#include "common/containers/map.h"
#include "common/symbolizer/symbolizer.h"
#include "runtime/tools/memcheck/operators.h"

static unsigned family_bit(const char *symbol)
{
    const struct operator_form *form = symbol ? operators_form_of_symbol(symbol) : NULL;
    return form ? 1U << form->family : 0;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

// Sparse debug information has only the plain name.
static unsigned families_of_function(Dwarf_Die *function)
{
    const char *symbol = text_of(function, DW_AT_linkage_name), *name = dwarf_diename(function);
    if (symbol || (symbol = text_of(function, DW_AT_MIPS_linkage_name)))
        return family_bit(symbol);
    if (!name || (strncmp(name, "operator new", strlen("operator new")) != 0 &&
                  strncmp(name, "operator delete", strlen("operator delete")) != 0))
        return 0;
    return 1U << (strchr(name, '[') ? FAMILY_NEW_ARRAY : FAMILY_NEW);
}

// A unit that was made at link time, or that shares entries with others, does not list all that is inlined in it.
static bool search_unit(Dwarf_Die *unit, unsigned *families)
{
    const char *name = dwarf_diename(unit);
    bool is_complete = name && strcmp(name, "<artificial>") != 0;
    Dwarf_Die die;
    for (int status = dwarf_child(unit, &die); !status; status = dwarf_siblingof(&die, &die)) {
        is_complete &= dwarf_tag(&die) != DW_TAG_imported_unit;
        if (dwarf_tag(&die) == DW_TAG_subprogram && dwarf_hasattr(&die, DW_AT_inline))
            *families |= families_of_function(&die);
    }
    return is_complete;
}

bool inlined_operators_at(const struct module *module, uint64_t address, unsigned *families)
{
    static struct map open_symbolizers; // by module
    struct symbolizer *symbolizer = map_get_pointer(&open_symbolizers, module->id);
    if (!symbolizer) {
        symbolizer = symbolizer_open(&(struct object_identity){module->path, module->build_id, module->build_id_size,
                                                               module->file_size, module->modified_ns, NULL});
        map_put(&open_symbolizers, module->id, (uint64_t)symbolizer);
    }
    struct source_frame frames[SYMBOLIZER_MAX_FRAMES];
    *families = 0;
    for (size_t i = symbolizer_frames(symbolizer, address, frames, COUNT_OF(frames)); i-- > 0;)
        *families |= frames[i].inlined ? family_bit(frames[i].symbol) : 0;
    Dwarf_Die function, unit;
    bool is_known = symbolizer_function_die(symbolizer, address, &function) &&
                    dwarf_diecu(&function, &unit, NULL, NULL) && search_unit(&unit, families);
    if (symbolizer_is_bulky(symbolizer)) {
        map_remove(&open_symbolizers, module->id);
        symbolizer_close(symbolizer);
    }
    return is_known;
}
