// Variables in static storage. Symbols give the bounds, so DWARF is read only for a name or a type.
#include <dwarf.h>
#include <stdlib.h>

#include "common/search.h"
#include "runtime/services/variables/internal.h"

// In any other section, the linker may have gathered separate variables for the program to walk as one array.
static const char *const plain_sections[] = {".data", ".bss", ".rodata", ".data.rel.ro", ".ldata", ".lbss", ".lrodata"};

struct gathering {
    struct known_module *known;
    const Elf64_Shdr *sections[COUNT_OF(plain_sections)];
};

// The address is as the file gives it.
static void add_room(const char *symbol, uint64_t address, uint64_t size, void *context)
{
    struct gathering *gathering = context;
    uint64_t start = address + gathering->known->module->bias;
    for (size_t i = 0; size && start + size > start && i < COUNT_OF(plain_sections); i++)
        if (gathering->sections[i] && address - gathering->sections[i]->sh_addr < gathering->sections[i]->sh_size)
            *VECTOR_PUSH(&gathering->known->rooms) = (struct static_room){start, start + size, xstrdup(symbol), NULL};
}

static void add_symbol(const struct symbol *symbol, void *context)
{
    const struct gathering *gathering = context;
    if (symbol->type == STT_OBJECT)
        add_room(symbol->name, symbol->address - gathering->known->module->bias, symbol->size, context);
}

static int by_address(const void *left, const void *right)
{
    uint64_t a = ((const struct static_room *)left)->low, b = ((const struct static_room *)right)->low;
    return (a > b) - (a < b);
}

static void read_rooms(struct known_module *known)
{
    struct gathering gathering = {.known = known};
    for (size_t i = 0; i < COUNT_OF(plain_sections); i++)
        gathering.sections[i] = module_section(known->module, plain_sections[i]);
    if (known->has_symbols)
        module_visit_symbols(known->module, add_symbol, &gathering);
    else
        symbolizer_visit_variables(known_module_symbolizer(known), add_room, &gathering);
    struct static_room *rooms = known->rooms.items;
    if (rooms)
        qsort(rooms, known->rooms.count, sizeof *rooms, by_address);
    size_t kept = 0;
    for (size_t i = 0; i < known->rooms.count; i++) {
        if (kept && rooms[i].low < rooms[kept - 1].high) {
            rooms[kept - 1].high = max_u64(rooms[kept - 1].high, rooms[i].high);
            free((char *)rooms[i].symbol);
        } else {
            rooms[kept++] = rooms[i];
        }
    }
    known->rooms.count = kept;
    known->has_rooms = true;
}

static size_t first_room_after(const struct known_module *known, uint64_t address)
{
    size_t i = 0;
    LOWER_BOUND(i, known->rooms.count, known->rooms.items[i].high <= address);
    return i;
}

static struct static_room *search(const struct known_module *known, uint64_t address)
{
    size_t low = first_room_after(known, address);
    return low < known->rooms.count && known->rooms.items[low].low <= address ? &known->rooms.items[low] : NULL;
}

struct static_room *static_room_at(struct known_module *known, uint64_t address)
{
    if (!known->has_rooms) {
        lock_acquire(&variables_lock);
        if (!known->has_rooms)
            read_rooms(known);
        lock_release(&variables_lock);
    }
    return search(known, address);
}

void static_rooms_clip(struct known_module *known, struct room *gap, uint64_t address)
{
    static_room_at(known, address);
    size_t next = first_room_after(known, address);
    if (next)
        gap_clip(gap, address, known->rooms.items[next - 1].high);
    if (next < known->rooms.count)
        gap_clip(gap, address, known->rooms.items[next].low);
}

bool static_address(Dwarf_Die *entry, Dwarf_Addr *address)
{
    const Dwarf_Op *operation = sole_operation(entry, DW_AT_location);
    if (operation && operation->atom == DW_OP_addr) {
        *address = operation->number;
        return true;
    }
    Dwarf_Attribute location, indexed;
    return operation && (operation->atom == DW_OP_addrx || operation->atom == DW_OP_GNU_addr_index) &&
           dwarf_getlocation_attr(dwarf_attr(entry, DW_AT_location, &location), operation, &indexed) == 0 &&
           dwarf_formaddr(&indexed, address) == 0;
}

// Every procedure that uses a COMMON block declares its members again.
static bool is_listed(const struct static_room *room, const struct variable *variable)
{
    for (const struct declaration *other = room->declarations; other; other = other->next)
        if (other->variable.start == variable->start && other->variable.size == variable->size &&
            other->variable.class == variable->class && other->variable.element_size == variable->element_size)
            return true;
    return false;
}

static void add_variable(struct known_module *known, Dwarf_Die *entry, bool is_common)
{
    Dwarf_Addr address = 0;
    struct static_room *room = static_address(entry, &address) ? search(known, address + known->module->bias) : NULL;
    struct declaration *declaration = room ? declaration_read(entry) : NULL;
    if (!declaration)
        return;
    declaration->variable.start = address + known->module->bias;
    if (is_listed(room, &declaration->variable)) {
        free(declaration);
        return;
    }
    declaration->is_common = is_common;
    declaration->next = room->declarations;
    room->declarations = declaration;
}

static void read_scope(struct known_module *known, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die entry;
    if (depth > DEEPEST_SCOPE || dwarf_child(scope, &entry) != 0)
        return;
    do {
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_variable)
            add_variable(known, &entry, dwarf_tag(scope) == DW_TAG_common_block);
        else if (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
                 tag == DW_TAG_module || tag == DW_TAG_common_block)
            read_scope(known, &entry, depth + 1);
    } while (dwarf_siblingof(&entry, &entry) == 0);
}

// Units are read until one declares the variable. Any unit may declare a COMMON block in a way of its own.
const struct declaration *static_declarations(struct known_module *known, struct static_room *room)
{
    Dwarf *dwarf = known->has_dwarf ? symbolizer_dwarf(known_module_symbolizer(known)) : NULL;
    while (dwarf && !known->has_read_all_units && (!room->declarations || room->declarations->is_common)) {
        Dwarf_Die unit;
        if (dwarf_get_units(dwarf, known->last_unit, &known->last_unit, NULL, NULL, &unit, NULL) != 0)
            known->has_read_all_units = true;
        else if (unit.addr)
            read_scope(known, &unit, 0);
    }
    return room->declarations;
}
