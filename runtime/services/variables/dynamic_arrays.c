// Variable-length arrays, and Fortran's automatic ones if they are on the stack. Unoptimised code keeps the address and
// the bounds of each in slots of its frame. Until its declaration has run, those hold whatever was there before.
#include <dwarf.h>
#include <string.h>

#include "runtime/core/port.h"
#include "runtime/services/variables/internal.h"

// ---- Reading

// The slot that an operation gives the address of, or 0. Clang's lists name the frame's register outright.
static int32_t slot_of(const struct frame_layout *layout, const Dwarf_Op *operation)
{
    bool is_in_frame =
        operation && (operation->atom == DW_OP_fbreg ||
                      (!layout->facts.is_by_gcc && operation->atom == DW_OP_breg0 + ARCH_DWARF_FRAME_POINTER &&
                       layout->facts.frame_register == ARCH_FRAME_POINTER));
    int64_t slot = is_in_frame ? (int64_t)(layout->base + operation->number) : 0;
    return slot == (int32_t)slot && slot <= -(int64_t)sizeof(uint64_t) ? (int32_t)slot : 0;
}

static int32_t slot_read_by(const struct frame_layout *layout, const Dwarf_Op *operations, size_t count)
{
    return count == 2 && operations[1].atom == DW_OP_deref ? slot_of(layout, operations) : 0;
}

struct shape_reading {
    const struct frame_layout *layout;
    Dwarf_Die *function;
    struct dynamic_array *array;
    bool has_slots;
};

// A nested function, or one made from an OpenMP region, may use a type whose bounds are in its parent's frame. An
// expression does not say whose frame it means.
static bool may_borrow_types(Dwarf_Die *function)
{
    return dwarf_hasattr_integrate(function, DW_AT_artificial) || dwarf_hasattr(function, DW_AT_static_link);
}

static bool is_part_of(Dwarf_Die *function, Dwarf_Die *entry)
{
    Dwarf_Die next = {0}; // has an address unless the function ends its unit
    return entry->cu == function->cu && dwarf_siblingof(function, &next) >= 0 && entry->addr > function->addr &&
           (!next.addr || entry->addr < next.addr);
}

// A variable of the program's own may have changed since it gave the bound.
static int32_t slot_of_holder(const struct shape_reading *reading, Dwarf_Die *holder)
{
    Dwarf_Die type;
    bool is_plain = is_part_of(reading->function, holder) && dwarf_hasattr(holder, DW_AT_artificial) &&
                    type_of(holder, &type) && size_of(&type) == sizeof(int64_t);
    return is_plain ? slot_of(reading->layout, sole_operation(holder, DW_AT_location)) : 0;
}

static bool read_bound(const struct shape_reading *reading, Dwarf_Die *range, unsigned name,
                       struct dynamic_bound *bound)
{
    Dwarf_Attribute attribute;
    Dwarf_Die holder;
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    *bound = (struct dynamic_bound){0};
    if (read_constant(range, name, &bound->constant))
        return bound->constant > INT32_MIN / 4 && bound->constant < INT32_MAX / 4;
    if (!dwarf_attr(range, name, &attribute))
        return false;
    if (dwarf_formref_die(&attribute, &holder))
        bound->slot = slot_of_holder(reading, &holder);
    else if (!may_borrow_types(reading->function) && dwarf_getlocation(&attribute, &operations, &count) == 0)
        bound->slot = slot_read_by(reading->layout, operations, count);
    return bound->slot;
}

static bool read_range(Dwarf_Die *range, void *context)
{
    struct shape_reading *reading = context;
    struct dynamic_array *array = reading->array;
    struct dynamic_bound first = {.constant = array->variable.is_fortran}, last;
    if (dwarf_hasattr(range, DW_AT_lower_bound) && !read_bound(reading, range, DW_AT_lower_bound, &first))
        return false;
    if (!read_bound(reading, range, DW_AT_upper_bound, &last)) {
        if (first.slot || !read_bound(reading, range, DW_AT_count, &last))
            return false;
        last.constant += first.constant - 1;
    }
    reading->has_slots |= first.slot || last.slot;
    array->ranges[array->variable.rank++] = (struct dynamic_range){first, last};
    return true;
}

bool dynamic_array_read(struct frame_layout *layout, Dwarf_Die *function, Dwarf_Die *entry, Dwarf_Die *scope)
{
    Dwarf_Attribute attribute;
    struct dynamic_declaration found = {.entry = *entry, .scope = *scope};
    struct variable *variable = &found.array.variable;
    struct shape_reading reading = {layout, function, &found.array, false};
    variable->name = dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_name, &attribute));
    if (!variable->name || dwarf_hasattr(entry, DW_AT_artificial) ||
        !read_ranges_and_type(entry, variable, read_range, &reading) || !reading.has_slots || !variable->element_size ||
        variable->element_size > INT32_MAX || !dwarf_attr(entry, DW_AT_location, &attribute))
        return false;
    Dwarf_Addr base = 0;
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    for (ptrdiff_t at = 0; (at = dwarf_getlocations(&attribute, at, &base, &found.code.start, &found.code.end,
                                                    &operations, &count)) > 0;) {
        found.array.start_slot = slot_read_by(layout, operations, count);
        found.next = layout->dynamic_arrays;
        if (found.array.start_slot)
            layout->dynamic_arrays = memcpy(xmalloc(sizeof found), &found, sizeof found);
    }
    return true;
}

// ---- Finding

// No jump may pass such a declaration, so it has run wherever its scope has come to a later line.
static bool is_live(const struct frame_layout *layout, struct dynamic_declaration *declaration, uint64_t pc)
{
    struct known_module *known = known_module_at(pc);
    uint64_t address = known ? pc - known->module->bias : 0;
    if (!known || !layout->facts.is_unoptimised || address < declaration->code.start ||
        address >= declaration->code.end)
        return false;
    _Atomic uint64_t *cached = &declaration->live_places[(address ^ address >> 4) % COUNT_OF(declaration->live_places)];
    if (*cached == address)
        return true;
    Dwarf_Die entry = declaration->entry, scope = declaration->scope;
    lock_acquire(&variables_lock);
    bool is_live = dwarf_haspc(&scope, address) > 0 &&
                   symbolizer_is_after_declaration(known_module_symbolizer(known), address, &entry);
    lock_release(&variables_lock);
    if (is_live)
        *cached = address;
    return is_live;
}

static uint64_t word_in_frame(uint64_t frame_address, int32_t slot)
{
    return slot ? word_at(frame_address + slot) : 0;
}

static int64_t value_of(struct dynamic_bound bound, uint64_t frame_address)
{
    return (int64_t)((uint64_t)bound.constant + word_in_frame(frame_address, bound.slot));
}

bool variables_measure(const struct dynamic_array *array, uint64_t frame_address, struct variable *variable)
{
    *variable = array->variable;
    variable->start = word_in_frame(frame_address, array->start_slot);
    variable->size = variable->element_size;
    for (unsigned i = 0; i < variable->rank; i++) {
        int64_t first = value_of(array->ranges[i].first, frame_address);
        int64_t last = value_of(array->ranges[i].last, frame_address);
        variable->dimensions[i] = (struct dimension){first, (uint64_t)last - first + 1};
        if (last < first || __builtin_mul_overflow(variable->size, variable->dimensions[i].count, &variable->size))
            return false;
    }
    return variable->size && variable->start < frame_address && variable->size <= frame_address - variable->start;
}

// A Cray pointer may give a part of an array another name, so the one that reaches furthest counts.
bool dynamic_arrays_find(const struct frame_layout *layout, uint64_t frame_address, uint64_t pc, uint64_t address,
                         struct variable *variable)
{
    bool is_found = false;
    for (struct dynamic_declaration *each = layout->dynamic_arrays; each; each = each->next) {
        struct variable other;
        if (!variables_measure(&each->array, frame_address, &other) || address - other.start >= other.size ||
            !is_live(layout, each, pc))
            continue;
        if (!is_found || other.size > variable->size)
            *variable = other;
        variable->is_ambiguous = is_found;
        is_found = true;
    }
    return is_found;
}

void dynamic_arrays_clip(const struct frame_layout *layout, struct room *gap, uint64_t address)
{
    struct variable variable;
    for (const struct dynamic_declaration *each = layout->dynamic_arrays; each; each = each->next) {
        if (variables_measure(&each->array, gap->frame_address, &variable)) {
            gap_clip(gap, address, variable.start);
            gap_clip(gap, address, variable.start + variable.size);
        }
    }
}

const struct dynamic_array *variables_dynamic_array(const struct frame_layout *layout, uint64_t pc, int64_t slot)
{
    for (struct dynamic_declaration *each = layout->dynamic_arrays; each; each = each->next)
        if (each->array.start_slot == slot && is_live(layout, each, pc))
            return &each->array;
    return NULL;
}
