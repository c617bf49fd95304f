// The program's global, module, COMMON and stack variables, from symbols and DWARF. A module's symbols are read when an
// address in it is first asked about, and a function's DWARF when its frame is. Hook and host context, with or without
// HOOK_SPARES_LIBC unless a function says otherwise, and on the thread itself.
#pragma once

#include <elfutils/libdw.h>

#include "runtime/core/call_stack.h"
#include "runtime/core/tool.h"
#include "runtime/services/variables/value_class.h"

extern const struct tool variables_tool;

enum { MOST_DIMENSIONS = 7 };

struct variable {
    const char *name;
    uint64_t start, size;
    uint64_t element_size; // of a scalar too; 0 if only a symbol tells of the variable
    enum value_class class;
    unsigned rank; // 0 for a scalar
    struct dimension {
        int64_t first;
        uint64_t count;
    } dimensions[MOST_DIMENSIONS]; // as the source lists them
    Dwarf_Die record;              // the type of its elements if they are structures, and else zeroed
    uint64_t pointer;              // where the address of a heap array is kept
    bool is_fortran, is_unsigned;
    bool is_ambiguous; // its bytes may hold something of another type: an alias, or a compiler's temporary
    bool may_be_view;  // a pointer gives it its type, and another pointer may give it another
};

// The bytes that whatever lies at some address is sure to stay within. A COMMON block is one room, and so are variables
// that overlap. Where the compiler may have put a temporary in a variable's slot, the room reaches up to the next one.
struct room {
    uint64_t low, high;
    uint64_t frame_address; // the canonical frame address, or 0 for static storage
    uint64_t pc;            // where the frame's function is
    const struct frame_layout *layout;
    bool is_dynamic; // of a struct dynamic_array
};

// Bytes that start in a room and leave it.
struct overrun {
    struct room room;
    uint64_t inside, outside; // an address in the variable, and the first one that is wrong
};

// Around the static storage of all modules that have symbols; and whether any module has DWARF.
extern struct variables_known {
    uint64_t low, high;
    bool has_frames;
} variables_known;

// A quick test that rules out the heap. Any context.
static inline bool variables_may_hold(const struct thread *thread, uint64_t address)
{
    return (address >= variables_known.low && address < variables_known.high) ||
           (variables_known.has_frames && address >= thread->stack_low && address < thread->stack_high);
}

// `pc` is where the innermost function is, or 0 if that has no frame yet.
bool variables_find_room(struct thread *thread, uint64_t pc, uint64_t address, struct room *room);

// What is known of any address: the room that holds it, or else the gap between rooms.
struct surroundings {
    struct room room;
    bool is_variable;
    bool is_frame_bottom; // it is below all of a frame's slots, where each call may have another layout
    uint64_t function;    // whose frame it is in, or 0 outside the thread's stack
};
// False for an address on the stack that is in no known frame. It needs libc.
bool variables_survey(struct thread *thread, uint64_t pc, uint64_t address, struct surroundings *place);

// A room or a gap, for as long as it is one. An address is in it if *anchor + bias + address is below `count`, and the
// anchor gets another value when the frame or the module goes away.
struct anchored_range {
    const uint64_t *anchor;
    uint64_t bias, count;
};

// Any context.
static inline bool range_holds(const struct anchored_range *range, uint64_t address)
{
    return *range->anchor + range->bias + address < range->count;
}

// Set by the tool that keeps anchors. False if it has none yet for that address. It needs libc.
extern bool (*variables_find_range)(struct thread *thread, uint64_t address, struct anchored_range *range);

// Where the buffers of calls have lately been, by their addresses.
struct recent_buffers {
    struct recent_buffer {
        struct anchored_range range; // with no anchor at first
        unsigned misses;
    } entries[32];
};

THREAD_STATE(struct recent_buffers, recent_buffers_of);

static inline struct recent_buffer *recent_buffer_at(const struct thread *thread, uint64_t address)
{
    struct recent_buffers *recent = recent_buffers_of(thread);
    return &recent->entries[(address >> 4 ^ address >> 9) % COUNT_OF(recent->entries)];
}

bool variables_find_overrun(struct thread *thread, uint64_t start, uint64_t size, struct overrun *overrun);
// Whether the buffer of the innermost call starts in a variable and does not end in it.
static inline bool variables_overrun(struct thread *thread, uint64_t start, uint64_t size, struct overrun *overrun)
{
    if (!variables_may_hold(thread, start))
        return false;
    const struct anchored_range *range = &recent_buffer_at(thread, start)->range;
    uint64_t offset = range->anchor ? *range->anchor + range->bias + start : 0;
    return !(offset < range->count && size <= range->count - offset) &&
           variables_find_overrun(thread, start, size, overrun);
}

// Coroutines and collectors copy whole frames, from a scalar that marks a place on the stack.
bool variables_may_copy_frames(const struct overrun *overrun, uint64_t size);
// As variables_overrun(), for a call that a program might copy frames with.
static inline bool variables_copy_overrun(struct thread *thread, uint64_t start, uint64_t size, struct overrun *overrun)
{
    return variables_overrun(thread, start, size, overrun) && !variables_may_copy_frames(overrun, size);
}

// ---- These need libc.

// The variable of that room which holds the address. With `any_scope`, it need not be in scope.
bool variables_identify(const struct room *room, uint64_t address, bool any_scope, struct variable *variable);

// The array by which the innermost function at `pc`, or else its caller, knows that heap block.
bool variables_name_block(struct thread *thread, uint64_t pc, uint64_t start, uint64_t size, struct variable *variable);

// The innermost member that holds the address, if that is a number or an array of numbers. False for padding, and in a
// union.
bool variables_member_at(const struct variable *variable, uint64_t address, struct variable *member);

// A line of a finding's detail, with the element at that address, which may lie outside the variable.
struct variable_text {
    char text[300];
};
struct variable_text variable_text(const struct variable *variable, uint64_t address);
// Two such lines: how far the address is from the variable, and the element.
void variables_describe_overrun(const struct overrun *overrun, char *text, size_t text_size);

// An array whose size its function works out, and which lies below the slots of the frame. A slot is given by its
// distance from the canonical frame address, and 0 is none.
struct dynamic_array {
    struct variable variable; // but for its start, size and dimensions
    int32_t start_slot;
    struct dynamic_range {
        struct dynamic_bound {
            int32_t slot;
            int64_t constant; // is added to the slot's value, and has 30 bits
        } first, last;
    } ranges[MOST_DIMENSIONS];
};
// The one whose address that slot holds while the function is at `pc`; or NULL.
const struct dynamic_array *variables_dynamic_array(const struct frame_layout *layout, uint64_t pc, int64_t slot);
// As it is in that frame now. False if it is empty, or the slots describe nothing in the frame.
bool variables_measure(const struct dynamic_array *array, uint64_t frame_address, struct variable *variable);

// What is known of the function around some code.
struct function_facts {
    const struct frame_layout *layout;
    bool is_unoptimised, is_by_gcc;
    // Unoptimised code reaches its variables from one register, which is this far below the canonical frame address.
    bool has_frame_register;
    uint8_t frame_register;
    uint64_t frame_offset;
};
enum { FUNCTION_PARTS = 2 }; // a compiler may split off a cold one
bool variables_has_dwarf(uint64_t address);
// False if it has no DWARF.
bool variables_function_at(uint64_t pc, struct function_facts *facts);
// All the code of the function, followed by empty spans. False if it has no DWARF, or more parts.
bool variables_function_parts(uint64_t pc, struct code_span parts[FUNCTION_PARTS]);
// Whether two instructions of one module come from the same line of source.
bool variables_are_on_one_line(uint64_t pc, uint64_t other_pc);
// The room at that distance from the function's canonical frame address, as if that address were `frame_address`.
bool variables_room_in_frame(const struct frame_layout *layout, uint64_t frame_address, uint64_t address,
                             struct room *room);
bool variables_static_room(uint64_t address, struct room *room);
// Whether the function at `pc` has a pointer or a dummy array through which it could see memory as that type.
bool variables_may_view_as(uint64_t pc, enum value_class class, uint64_t size);
