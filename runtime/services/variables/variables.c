// Finds the variable at an address, and puts it into words.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/compare.h"
#include "common/formats/variable_line.h"
#include "common/search.h"
#include "runtime/core/call_stack.h"
#include "runtime/services/variables/internal.h"

bool variables_room_in_frame(const struct frame_layout *layout, uint64_t frame_address, uint64_t address,
                             struct room *room)
{
    int64_t offset = (int64_t)(address - frame_address);
    size_t low = 0;
    LOWER_BOUND(low, layout->rooms.count, layout->rooms.items[low].named_end <= offset);
    if (low == layout->rooms.count || layout->rooms.items[low].low > offset)
        return false;
    const struct frame_room *found = &layout->rooms.items[low];
    *room = (struct room){frame_address + found->low, frame_address + found->high, frame_address, .layout = layout};
    return true;
}

bool variables_static_room(uint64_t address, struct room *room)
{
    struct known_module *known = known_module_at(address);
    const struct static_room *found = known ? static_room_at(known, address) : NULL;
    if (found)
        *room = (struct room){.low = found->low, .high = found->high};
    return found;
}

// After a jump that the trace took for no call, the frame may not be the function's.
static const struct frame_layout *layout_of_frame(struct thread *thread, const struct holding_frame *frame)
{
    const struct frame_layout *layout = layout_recall(thread, frame->pc);
    return layout && layout == layout_recall(thread, frame->function) ? layout : NULL;
}

static bool find_dynamic_room(struct thread *thread, const struct frame_layout *layout,
                              const struct holding_frame *frame, uint64_t address, struct room *room)
{
    struct variable array;
    if (!layout->dynamic_arrays)
        return false;
    thread_need_libc(thread);
    if (!dynamic_arrays_find(layout, frame->frame_address, frame->pc, address, &array))
        return false;
    *room = (struct room){array.start, array.start + array.size, frame->frame_address, .layout = layout,
                          .is_dynamic = true};
    return true;
}

bool variables_find_room(struct thread *thread, uint64_t pc, uint64_t address, struct room *room)
{
    if (address < thread->stack_low || address >= thread->stack_high) {
        const struct known_module *known = known_module_at(address);
        if (known && !known->has_rooms)
            thread_need_libc(thread);
        return known && variables_static_room(address, room);
    }
    struct holding_frame frame;
    if (!variables_known.has_frames || !call_stack_frame_holding(thread, pc, address, &frame))
        return false;
    const struct frame_layout *layout = layout_of_frame(thread, &frame);
    if (!layout || !(variables_room_in_frame(layout, frame.frame_address, address, room) ||
                     find_dynamic_room(thread, layout, &frame, address, room)))
        return false;
    room->pc = frame.pc;
    return true;
}

// What lies below the stack pointer is a frame's only while that has no callee, and so only as far as it is used.
static bool survey_stack(struct thread *thread, uint64_t pc, uint64_t address, struct surroundings *place)
{
    struct holding_frame frame;
    uint64_t stack_pointer = thread_stack_pointer(thread);
    if (address < stack_pointer - ARCH_RED_ZONE || !call_stack_frame_holding(thread, pc, address, &frame))
        return false;
    const struct frame_layout *layout = layout_of_frame(thread, &frame);
    place->function = frame.function;
    place->is_frame_bottom = place->is_variable && place->room.is_dynamic;
    if (place->is_variable)
        return true;
    uint64_t low = frame.low ? frame.low : min_u64(stack_pointer, address);
    place->room = (struct room){low, frame.frame_address, frame.frame_address, .pc = frame.pc};
    for (size_t i = 0; layout && i < layout->rooms.count; i++) {
        gap_clip(&place->room, address, frame.frame_address + layout->rooms.items[i].low);
        gap_clip(&place->room, address, frame.frame_address + layout->rooms.items[i].named_end);
    }
    place->is_frame_bottom = place->room.low == low;
    if (layout && place->is_frame_bottom)
        dynamic_arrays_clip(layout, &place->room, address);
    return true;
}

bool variables_survey(struct thread *thread, uint64_t pc, uint64_t address, struct surroundings *place)
{
    *place = (struct surroundings){0};
    place->is_variable = variables_find_room(thread, pc, address, &place->room);
    if (address >= thread->stack_low && address < thread->stack_high)
        return survey_stack(thread, pc, address, place);
    if (place->is_variable)
        return true;
    place->room = (struct room){.high = INT64_MAX};
    gap_clip(&place->room, address, thread->stack_low);
    gap_clip(&place->room, address, thread->stack_high);
    known_modules_clip(&place->room, address);
    struct known_module *known = known_module_at(address);
    if (known)
        static_rooms_clip(known, &place->room, address);
    return true;
}

DEFINE_THREAD_STATE(struct recent_buffers, recent_buffers_of);

bool (*variables_find_range)(struct thread *thread, uint64_t address, struct anchored_range *range);

// An anchor for a frame costs a new translation of its function, which only a busy buffer repays.
static void remember_buffer(struct thread *thread, uint64_t start)
{
    enum { MISSES_PER_SEARCH = 64 };
    struct recent_buffer *recent = recent_buffer_at(thread, start);
    struct anchored_range range;
    if (++recent->misses % MISSES_PER_SEARCH || !variables_find_range)
        return;
    thread_need_libc(thread);
    if (variables_find_range(thread, start, &range))
        recent->range = range;
}

bool variables_find_overrun(struct thread *thread, uint64_t start, uint64_t size, struct overrun *overrun)
{
    struct room *room = &overrun->room;
    remember_buffer(thread, start);
    if (process.options.ignores_bounds || !variables_find_room(thread, 0, start, room) || size <= room->high - start)
        return false;
    overrun->inside = start;
    overrun->outside = room->high;
    thread_need_libc(thread);
    return true;
}

bool variables_may_copy_frames(const struct overrun *overrun, uint64_t size)
{
    const struct room *room = &overrun->room;
    struct variable variable;
    return room->frame_address && size > room->frame_address - overrun->inside &&
           !(variables_identify(room, overrun->inside, true, &variable) && variable.rank);
}

static bool is_in_scope(const struct room *room, const struct declaration *local)
{
    const struct known_module *known = known_module_at(room->pc);
    Dwarf_Die scope = local->scope;
    return known && dwarf_haspc(&scope, room->pc - known->module->bias) > 0;
}

// Of the variables that hold the address, the longest in scope.
static bool choose(const struct declaration *list, const struct room *room, uint64_t address, bool any_scope,
                   struct variable *variable)
{
    const struct declaration *best = NULL;
    bool best_is_in_scope = false;
    uint64_t place = address - room->frame_address;
    for (const struct declaration *each = list; each; each = each->next) {
        if (place - each->variable.start >= each->variable.size)
            continue;
        bool in_scope = !room->layout || is_in_scope(room, each);
        if ((in_scope || any_scope) && (!best || in_scope > best_is_in_scope ||
                                        (in_scope == best_is_in_scope && each->variable.size > best->variable.size))) {
            best = each;
            best_is_in_scope = in_scope;
        }
    }
    if (!best)
        return false;
    *variable = best->variable;
    // A static variable that is shorter than its symbol is part of an EQUIVALENCE.
    variable->is_ambiguous =
        room->layout ? !best->owns_slot : !best->is_common && variable->size != room->high - room->low;
    for (const struct declaration *each = list; each; each = each->next)
        variable->is_ambiguous |= each != best && (each->variable.start - variable->start < variable->size ||
                                                   variable->start - each->variable.start < each->variable.size);
    variable->start += room->frame_address;
    return true;
}

static bool identify_static(const struct room *room, uint64_t address, struct variable *variable)
{
    struct known_module *known = known_module_at(address);
    struct static_room *found = known ? static_room_at(known, address) : NULL;
    if (!found)
        return false;
    lock_acquire(&variables_lock);
    if (!choose(static_declarations(known, found), room, address, true, variable))
        *variable = (struct variable){.name = found->symbol, .start = found->low, .size = found->high - found->low};
    lock_release(&variables_lock);
    return true;
}

bool variables_identify(const struct room *room, uint64_t address, bool any_scope, struct variable *variable)
{
    if (!room->layout)
        return identify_static(room, address, variable);
    if (room->is_dynamic)
        return dynamic_arrays_find(room->layout, room->frame_address, room->pc, address, variable);
    lock_acquire(&variables_lock);
    bool is_found = choose(room->layout->locals, room, address, any_scope, variable);
    lock_release(&variables_lock);
    return is_found;
}

static int64_t divide_down(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

// The dimension that varies most slowly takes whatever lies beyond the array.
static void find_indexes(const struct variable *variable, uint64_t address, int64_t *indexes)
{
    int64_t rest = divide_down((int64_t)(address - variable->start), (int64_t)variable->element_size);
    for (unsigned step = 0; step < variable->rank; step++) {
        unsigned i = variable->is_fortran ? step : variable->rank - 1 - step;
        int64_t count = (int64_t)variable->dimensions[i].count;
        int64_t carried = step + 1 < variable->rank ? divide_down(rest, count) : 0;
        indexes[i] = variable->dimensions[i].first + rest - carried * count;
        rest = carried;
    }
}

static void print_element(FILE *stream, const struct variable *variable, const char *name, uint64_t address)
{
    int64_t indexes[MOST_DIMENSIONS] = {0};
    find_indexes(variable, address, indexes);
    fputs(name, stream);
    for (unsigned i = 0; i < variable->rank; i++)
        fprintf(stream, "%s%" PRId64, variable->is_fortran ? (i ? "," : "(") : (i ? "][" : "["), indexes[i]);
    fputs(variable->is_fortran ? ") of " : "] of ", stream);
    for (unsigned i = 0; i < variable->rank; i++) {
        struct dimension dimension = variable->dimensions[i];
        fputs(i ? " x " : "", stream);
        if (dimension.first == variable->is_fortran)
            fprintf(stream, "%" PRIu64, dimension.count);
        else
            fprintf(stream, "%" PRId64 ":%" PRId64, dimension.first, dimension.first + (int64_t)dimension.count - 1);
    }
}

struct variable_text variable_text(const struct variable *variable, uint64_t address)
{
    struct variable_text line = {""};
    FILE *stream = fmemopen(line.text, sizeof line.text - 1, "w");
    if (!stream)
        return line;
    char *demangled = variable->element_size ? NULL : demangle(variable->name);
    const char *name = demangled ? demangled : variable->name;
    fprintf(stream, VARIABLE_LINE_START "%s" VARIABLE_NAME_END, name);
    if (variable->rank && variable->element_size)
        print_element(stream, variable, name, address);
    else
        fprintf(stream, "byte %" PRId64 " of %" PRIu64, (int64_t)(address - variable->start), variable->size);
    fclose(stream);
    free(demangled);
    return line;
}

void variables_describe_overrun(const struct overrun *overrun, char *text, size_t text_size)
{
    struct variable variable = {
        .name = "?", .start = overrun->room.low, .size = overrun->room.high - overrun->room.low};
    variables_identify(&overrun->room, overrun->inside, true, &variable);
    uint64_t address = overrun->outside;
    bool is_before = address < variable.start;
    snprintf(text, text_size, "Address 0x%" PRIx64 " is %" PRIu64 " bytes %s a %s variable of size %" PRIu64 "\n%s",
             address, is_before ? variable.start - address : address - min_u64(address, variable.start + variable.size),
             is_before ? "before" : "after", overrun->room.layout ? "local" : "static", variable.size,
             variable_text(&variable, address).text);
}

bool variables_has_dwarf(uint64_t address)
{
    const struct known_module *known = known_module_at(address);
    return known && known->has_dwarf;
}

bool variables_function_at(uint64_t pc, struct function_facts *facts)
{
    const struct frame_layout *layout = layout_recall(thread_current(), pc);
    if (layout)
        *facts = layout->facts;
    return layout;
}

bool variables_function_parts(uint64_t pc, struct code_span parts[FUNCTION_PARTS])
{
    const struct frame_layout *layout = layout_recall(thread_current(), pc);
    if (layout)
        memcpy(parts, layout->parts, sizeof layout->parts);
    return layout && layout->parts[0].end;
}

bool variables_are_on_one_line(uint64_t pc, uint64_t other_pc)
{
    struct known_module *known = known_module_at(pc);
    const char *files[2] = {NULL};
    unsigned lines[2] = {0};
    if (!known)
        return false;
    lock_acquire(&variables_lock);
    struct symbolizer *symbolizer = known_module_symbolizer(known);
    bool are_known = symbolizer_line(symbolizer, pc - known->module->bias, &files[0], &lines[0]) &&
                     symbolizer_line(symbolizer, other_pc - known->module->bias, &files[1], &lines[1]);
    lock_release(&variables_lock);
    return are_known && lines[0] && lines[0] == lines[1] && equal(files[0], files[1]);
}

bool variables_may_view_as(uint64_t pc, enum value_class class, uint64_t size)
{
    const struct frame_layout *layout = layout_recall(thread_current(), pc);
    return !layout || layout->viewed_types & type_bit(class, size);
}
