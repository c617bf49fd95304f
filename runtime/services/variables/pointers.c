// Names a heap block by the pointer or Fortran descriptor that holds its start. That must be in memory, in the frame of
// the function at fault or among the static variables of its unit. It is slow, and keeps nothing.
#include <dwarf.h>

#include "runtime/core/call_stack.h"
#include "runtime/core/space.h"
#include "runtime/services/variables/internal.h"

struct search {
    const struct known_module *known;
    const struct frame_layout *layout;
    struct holding_frame frame;
    struct variable *variable; // has the block's start and size, and a name once one is found
    bool has_holder, has_several_types;
    void *held_type; // the entry of the element type by which the last holder knows the block; NULL for void
};

// 0 if the location is not a plain one. A dummy argument's goes through a pointer.
static uint64_t place_of(const struct search *search, Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *steps = NULL;
    size_t count = 0;
    Dwarf_Addr address = 0;
    if (static_address(entry, &address))
        return address + search->known->module->bias;
    if (!search->layout->has_base || !dwarf_attr(entry, DW_AT_location, &attribute) ||
        dwarf_getlocation(&attribute, &steps, &count) != 0 || !count || steps[0].atom != DW_OP_fbreg)
        return 0;
    address = search->frame.frame_address + search->layout->base + steps[0].number;
    return count == 1 ? address : count == 2 && steps[1].atom == DW_OP_deref ? word_at(address) : 0;
}

static bool read_bound(Dwarf_Die *range, unsigned name, uint64_t descriptor, int64_t *bound)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *steps = NULL;
    size_t count = 0;
    if (read_constant(range, name, bound))
        return true;
    return dwarf_attr(range, name, &attribute) && dwarf_getlocation(&attribute, &steps, &count) == 0 && count == 3 &&
           steps[0].atom == DW_OP_push_object_address && steps[1].atom == DW_OP_plus_uconst &&
           steps[2].atom == DW_OP_deref && guest_read(bound, descriptor + steps[1].number, sizeof *bound);
}

// An array of one dimension whose end is not stated reaches to the block's.
static bool read_shape(Dwarf_Die *array, uint64_t descriptor, struct variable *variable)
{
    Dwarf_Die range;
    uint64_t size = variable->element_size;
    for (int end = dwarf_child(array, &range); !end; end = dwarf_siblingof(&range, &range)) {
        int64_t first = 1, last = 0;
        if (variable->rank == MOST_DIMENSIONS ||
            (dwarf_hasattr(&range, DW_AT_lower_bound) && !read_bound(&range, DW_AT_lower_bound, descriptor, &first)))
            return false;
        uint64_t count = read_bound(&range, DW_AT_upper_bound, descriptor, &last)
                             ? (uint64_t)last - first + 1
                             : variable->size / variable->element_size;
        if (!count || __builtin_mul_overflow(size, count, &size))
            return false;
        variable->dimensions[variable->rank++] = (struct dimension){first, count};
    }
    return size == variable->size;
}

static void name_block(struct search *search, Dwarf_Die *entry, Dwarf_Die *type, Dwarf_Die *element, uint64_t place)
{
    Dwarf_Attribute name;
    bool is_pointer = dwarf_tag(type) == DW_TAG_pointer_type;
    struct variable found = {.name = dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_name, &name)),
                             .start = search->variable->start,
                             .size = search->variable->size,
                             .pointer = place,
                             .is_fortran = dwarf_tag(type) == DW_TAG_array_type && is_fortran(type),
                             // Nothing holds an explicit-shape dummy array to the type of what it is given.
                             .is_ambiguous = place == search->variable->start,
                             .may_be_view = is_pointer || dwarf_hasattr(type, DW_AT_associated)};
    read_element_type(element, &found);
    if (!found.name || !found.element_size || found.size < 2 * found.element_size)
        return;
    if (is_pointer)
        found.dimensions[found.rank++] = (struct dimension){0, found.size / found.element_size};
    if (is_pointer || (found.is_fortran && read_shape(type, place, &found)))
        *search->variable = found;
}

static void consider(struct search *search, Dwarf_Die *entry)
{
    Dwarf_Die type, element;
    uint64_t place = place_of(search, entry);
    if (!place || !dwarf_hasattr_integrate(entry, DW_AT_name) || !type_of(entry, &type))
        return;
    bool holds_start = dwarf_tag(&type) == DW_TAG_pointer_type || dwarf_hasattr(&type, DW_AT_data_location);
    if ((holds_start ? word_at(place) : place) != search->variable->start)
        return;
    void *held_type = type_of(&type, &element) ? element.addr : NULL;
    search->has_several_types |= search->has_holder && held_type != search->held_type;
    search->has_holder = true;
    search->held_type = held_type;
    if (held_type && !search->variable->name)
        name_block(search, entry, &type, &element, place);
}

static void search_scope(struct search *search, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die entry;
    for (int end = depth > DEEPEST_SCOPE || dwarf_child(scope, &entry); !end; end = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        bool is_visible = tag == DW_TAG_module || tag == DW_TAG_namespace ||
                          ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
                           dwarf_haspc(&entry, search->frame.pc - search->known->module->bias) > 0);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            consider(search, &entry);
        else if (is_visible)
            search_scope(search, &entry, depth + 1);
    }
}

static bool search_frame(struct thread *thread, struct holding_frame frame, struct variable *variable)
{
    struct known_module *known = known_module_at(frame.pc);
    struct search search = {known, layout_recall(thread, frame.pc), frame, .variable = variable};
    if (!known || !search.layout || search.layout != layout_recall(thread, frame.function))
        return false;
    Dwarf_Die function, unit;
    lock_acquire(&variables_lock);
    if (symbolizer_function_die(known->symbolizer, frame.pc - known->module->bias, &function)) {
        search_scope(&search, &function, 0);
        if (dwarf_diecu(&function, &unit, NULL, NULL))
            search_scope(&search, &unit, 0);
    }
    lock_release(&variables_lock);
    variable->is_ambiguous |= search.has_several_types;
    return variable->name;
}

bool variables_name_block(struct thread *thread, uint64_t pc, uint64_t start, uint64_t size, struct variable *variable)
{
    struct holding_frame frame = {0};
    *variable = (struct variable){.start = start, .size = size};
    if (call_stack_frame_holding(thread, pc, 0, &frame) && layout_recall(thread, frame.pc))
        return search_frame(thread, frame, variable);
    // A library's function is at fault for its caller.
    return frame.frame_address && call_stack_frame_holding(thread, 0, frame.frame_address, &frame) &&
           search_frame(thread, frame, variable);
}
