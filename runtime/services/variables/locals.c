// The layout of a function's frame. Only a variable that has one place for its whole life counts.
//
// Compilers let objects whose lives do not overlap share a slot, at one start address. An unnamed temporary may thus
// lie where DWARF has a shorter variable, and reach as far as the next slot.
#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/core/port.h"
#include "runtime/core/space.h"
#include "runtime/services/variables/internal.h"

enum {
    SMALLEST_SHARED_SLOT = 32, // without optimisation, GCC gives anything smaller a slot of its own
    LONGEST_PROLOGUE = 32,     // in instructions
    STACK_PROBE_STEP = 4096,
};

struct reading {
    struct frame_layout *layout;
    Dwarf_Die *function;
    bool may_have_dynamic_arrays;
    bool has_moving_data;     // some variable is in a register, or has a list of locations
    struct map passed_places; // the addresses in the frame that calls are given
};

// How far the prologue takes the stack pointer below the canonical frame address, if that is plain to see. An
// unoptimised function that has not made a frame by its first branch makes none.
static bool find_frame_size(uint64_t pc, bool is_unoptimised, int64_t *size)
{
    *size = ARCH_CALL_PUSH;
    for (unsigned count = 0; count < LONGEST_PROLOGUE; count++) {
        uint8_t bytes[ARCH_MAX_INSTRUCTION_LENGTH];
        struct instruction instruction;
        if (!guest_read(bytes, pc, sizeof bytes) ||
            decode_instruction(pc, bytes, sizeof bytes, &instruction) != DECODE_OK ||
            instruction.stack_effect > STACK_CONSTANT)
            return false;
        if (instruction.flow != FLOW_NEXT || instruction.stack_change > 0)
            break;
        *size -= instruction.stack_change;
        if (instruction.stack_effect == STACK_CONSTANT || instruction.stack_change < -(int)sizeof(uint64_t))
            return instruction.stack_change % STACK_PROBE_STEP && instruction.stack_change < -(int)sizeof(uint64_t);
        pc += instruction.length;
    }
    return is_unoptimised && !*size;
}

// A frame pointer points at its own saved value, below the return address; or, where a call pushes none, at the
// bottom of the frame.
static bool find_register_offset(unsigned dwarf_register, uint64_t entry, bool is_unoptimised, int64_t *offset)
{
    *offset = 2 * sizeof(uint64_t);
    if (dwarf_register == ARCH_DWARF_FRAME_POINTER && ARCH_CALL_PUSH != 0)
        return true;
    return (dwarf_register == ARCH_DWARF_FRAME_POINTER || dwarf_register == ARCH_DWARF_STACK_POINTER) && entry &&
           find_frame_size(entry, is_unoptimised, offset);
}

// GCC counts from the canonical frame address. Clang names a register, and means its value after the prologue.
static void find_base(struct frame_layout *layout, Dwarf_Die *function)
{
    struct function_facts *facts = &layout->facts;
    const Dwarf_Op *base = sole_operation(function, DW_AT_frame_base);
    if (!base)
        return;
    bool is_canonical = base->atom == DW_OP_call_frame_cfa;
    unsigned dwarf_register = is_canonical ? ARCH_DWARF_FRAME_POINTER : base->atom - DW_OP_reg0;
    int64_t offset = 0;
    bool is_known = (!is_canonical || facts->is_unoptimised) &&
                    find_register_offset(dwarf_register, layout->parts[0].start, facts->is_unoptimised, &offset);
    layout->has_base = is_canonical || is_known;
    layout->base = is_canonical ? 0 : -offset;
    facts->has_frame_register = is_known;
    facts->frame_register = dwarf_register == ARCH_DWARF_FRAME_POINTER ? ARCH_FRAME_POINTER : ARCH_STACK_POINTER;
    facts->frame_offset = offset;
}

static void find_parts(struct frame_layout *layout, Dwarf_Die *function, uint64_t bias)
{
    Dwarf_Addr base = 0, start = 0, end = 0;
    unsigned count = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0; count++) {
        if (count == FUNCTION_PARTS || start >= end) {
            memset(layout->parts, 0, sizeof layout->parts);
            return;
        }
        layout->parts[count] = (struct code_span){start + bias, end + bias};
    }
}

static void read_compiler(struct frame_layout *layout, Dwarf_Die *function, const char *producer, unsigned version)
{
    layout->facts.is_by_gcc = !strncmp(producer, "GNU ", strlen("GNU "));
    if (layout->facts.is_by_gcc) {
        const char *level = NULL;
        for (const char *at = producer; (at = strstr(at, " -O")); at++)
            level = at + strlen(" -O");
        layout->facts.is_unoptimised = strstr(producer, " -g") && !strstr(producer, "GIMPLE") &&
                                       !strstr(producer, "-fomit-frame-pointer") && (!level || *level == '0');
        return;
    }
    // Clang records no options, but describes calls only when it optimises.
    const Dwarf_Op *base = sole_operation(function, DW_AT_frame_base);
    bool has_plain_base = base && (base->atom == DW_OP_reg0 + ARCH_DWARF_FRAME_POINTER || ARCH_CALL_PUSH == 0);
    layout->facts.is_unoptimised = strstr(producer, "clang") && version >= 4 && has_plain_base &&
                                   !dwarf_hasattr(function, DW_AT_call_all_calls) &&
                                   !dwarf_hasattr(function, DW_AT_GNU_all_call_sites);
}

static void add_local(struct reading *reading, Dwarf_Die *entry, Dwarf_Die *scope)
{
    Dwarf_Attribute location;
    const Dwarf_Op *place = sole_operation(entry, DW_AT_location);
    reading->layout->viewed_types |= viewed_type(entry);
    // Clang gives such an array a list of locations even without optimisation.
    if (reading->may_have_dynamic_arrays && dwarf_tag(entry) == DW_TAG_variable &&
        !(place && place->atom == DW_OP_fbreg) && dynamic_array_read(reading->layout, reading->function, entry, scope))
        return;
    reading->has_moving_data |=
        (dwarf_attr(entry, DW_AT_location, &location) && dwarf_whatform(&location) != DW_FORM_exprloc) ||
        (place && place->atom >= DW_OP_reg0 && place->atom <= DW_OP_reg31);
    if (!place || place->atom != DW_OP_fbreg || !reading->layout->has_base || dwarf_tag(entry) != DW_TAG_variable)
        return;
    struct declaration *local = declaration_read(entry);
    int64_t start = reading->layout->base + (int32_t)place->number;
    if (!local || (int32_t)place->number != (int64_t)place->number ||
        start + (int64_t)local->variable.size > -ARCH_CALL_PUSH) {
        free(local);
        return;
    }
    local->variable.start = start;
    local->scope = *scope;
    local->next = reading->layout->locals;
    reading->layout->locals = local;
}

static void add_passed_place(struct reading *reading, Dwarf_Die *parameter)
{
    const Dwarf_Op *value = sole_operation(
        parameter, dwarf_tag(parameter) == DW_TAG_call_site_parameter ? DW_AT_call_value : DW_AT_GNU_call_site_value);
    if (value && value->atom == DW_OP_fbreg)
        map_put(&reading->passed_places, reading->layout->base + value->number, true);
}

static void read_scope(struct reading *reading, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die entry;
    if (depth > DEEPEST_SCOPE || dwarf_child(scope, &entry) != 0)
        return;
    do {
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            add_local(reading, &entry, scope);
        else if (tag == DW_TAG_call_site_parameter || tag == DW_TAG_GNU_call_site_parameter)
            add_passed_place(reading, &entry);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine || tag == DW_TAG_call_site ||
                 tag == DW_TAG_GNU_call_site)
            read_scope(reading, &entry, depth + 1);
    } while (dwarf_siblingof(&entry, &entry) == 0);
}

// With a stack protector, GCC sorts all variables into shared slots. The outermost scope of C++ may be a nested one.
static bool owns_slot(const struct frame_layout *layout, struct declaration *local, const char *producer)
{
    if (!layout->facts.is_unoptimised || !layout->facts.is_by_gcc)
        return layout->facts.is_unoptimised;
    return !strstr(producer, "-fstack-protector") &&
           (local->variable.size < SMALLEST_SHARED_SLOT ||
            (dwarf_tag(&local->scope) == DW_TAG_subprogram && !strstr(producer, "C++")));
}

static int by_address(const void *left, const void *right)
{
    int64_t a = ((const struct frame_room *)left)->low, b = ((const struct frame_room *)right)->low;
    return (a > b) - (a < b);
}

// An optimised scalar may be described by where its value was copied from, in the middle of a temporary. One that
// lives as long as its function, and whose address a call is given, is really there.
static bool is_sure_start(const struct frame_layout *layout, struct declaration *local)
{
    return layout->facts.is_unoptimised || local->variable.rank || local->variable.size >= SMALLEST_SHARED_SLOT ||
           (local->is_passed && dwarf_tag(&local->scope) == DW_TAG_subprogram);
}

static void make_rooms(struct frame_layout *layout)
{
    const int64_t open_end = 0; // above every variable, so it survives the merging
    for (struct declaration *local = layout->locals; local; local = local->next) {
        int64_t start = (int64_t)local->variable.start, end = start + (int64_t)local->variable.size;
        *VECTOR_PUSH(&layout->rooms) =
            (struct frame_room){start, end, local->owns_slot ? end : open_end, is_sure_start(layout, local)};
    }
    struct frame_room *rooms = layout->rooms.items;
    if (!rooms)
        return;
    qsort(rooms, layout->rooms.count, sizeof *rooms, by_address);
    struct frame_room *last = rooms;
    for (const struct frame_room *room = rooms + 1; room < rooms + layout->rooms.count; room++) {
        if (room->low < last->named_end) {
            last->is_sure_start |= room->low == last->low && room->is_sure_start;
            last->named_end = room->named_end > last->named_end ? room->named_end : last->named_end;
            last->high = room->high > last->high ? room->high : last->high;
        } else {
            *++last = *room;
        }
    }
    layout->rooms.count = last - rooms + 1;
    int64_t next_slot = -ARCH_CALL_PUSH;
    for (size_t i = layout->rooms.count; i--;) {
        rooms[i].high = rooms[i].high == open_end ? next_slot : rooms[i].high;
        next_slot = rooms[i].is_sure_start ? rooms[i].low : next_slot;
    }
}

static struct frame_layout *read_layout(Dwarf_Die *function, uint64_t bias)
{
    struct frame_layout *layout = xcalloc(1, sizeof *layout);
    struct reading reading = {.layout = layout, .function = function};
    Dwarf_Die unit;
    Dwarf_Attribute attribute;
    Dwarf_Half version = 0;
    const char *producer = dwarf_cu_die(function->cu, &unit, &version, NULL, NULL, NULL, NULL, NULL)
                               ? dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute))
                               : NULL;
    layout->facts.layout = layout;
    find_parts(layout, function, bias);
    // How other compilers lay out their frames has not been studied.
    if (!producer || (strncmp(producer, "GNU ", strlen("GNU ")) != 0 && !strstr(producer, "clang")))
        return layout;
    read_compiler(layout, function, producer, version);
    find_base(layout, function);
    // gfortran's automatic arrays are on the heap unless it is told otherwise.
    reading.may_have_dynamic_arrays = layout->facts.is_unoptimised && layout->has_base &&
                                      (!is_fortran(function) || strstr(producer, " -fstack-arrays"));
    read_scope(&reading, function, 0);
    layout->facts.is_unoptimised &= !reading.has_moving_data;
    layout->facts.has_frame_register &= layout->facts.is_unoptimised;
    for (struct declaration *local = layout->locals; local; local = local->next) {
        local->owns_slot = owns_slot(layout, local, producer);
        local->is_passed = map_get(&reading.passed_places, local->variable.start);
    }
    map_clear(&reading.passed_places);
    make_rooms(layout);
    return layout;
}

const struct frame_layout *layout_at(struct known_module *known, uint64_t pc)
{
    Dwarf_Die function;
    if (!symbolizer_function_die(known_module_symbolizer(known), pc - known->module->bias, &function))
        return NULL;
    struct frame_layout *layout = map_get_pointer(&known->layouts, (uint64_t)function.addr);
    if (!layout) {
        layout = read_layout(&function, known->module->bias);
        map_put(&known->layouts, (uint64_t)function.addr, (uint64_t)layout);
    }
    return layout;
}
