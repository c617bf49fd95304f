// What the files of this service share. Nothing is freed, so what has been published may be read without the lock.
#pragma once

#include "common/containers/map.h"
#include "common/symbolizer/symbolizer.h"
#include "runtime/core/lock.h"
#include "runtime/core/space.h"
#include "runtime/services/variables/variables.h"

enum { DEEPEST_SCOPE = 100 };

struct declaration {
    struct variable variable; // a local's start is its distance from the canonical frame address
    Dwarf_Die scope;          // of a local
    bool is_common;
    bool is_passed; // a call gets a local's address
    bool owns_slot; // no temporary can share a local's bytes
    struct declaration *next;
};

// An array has one of these for each stretch of code in which a slot holds its address.
struct dynamic_declaration {
    struct dynamic_array array;
    struct code_span code; // as the file gives it
    Dwarf_Die entry, scope;
    _Atomic uint64_t live_places[16]; // a cache of addresses in the code at which the array exists
    struct dynamic_declaration *next;
};

struct static_room {
    uint64_t low, high;
    const char *symbol;
    struct declaration *declarations; // from the units that have been read
};

struct known_module {
    const struct module *module;
    bool has_symbols; // in its own file
    bool has_dwarf;   // there, or in a separate debug file
    _Atomic bool is_loaded, has_rooms;
    VECTOR(struct static_room) rooms; // in order of address
    struct symbolizer *symbolizer;
    Dwarf_CU *last_unit; // whose static variables have been read
    bool has_read_all_units;
    struct map layouts; // by the address of the function's DWARF entry
    struct known_module *next;
};

// Distances from the canonical frame address. Variables cover it up to `named_end`.
struct frame_room {
    int64_t low, named_end, high;
    bool is_sure_start; // of a slot
};

struct frame_layout {
    struct declaration *locals;
    struct dynamic_declaration *dynamic_arrays;
    VECTOR(struct frame_room) rooms; // in order of address
    uint64_t viewed_types;           // see type_bit()
    int64_t base;                    // the frame base, from the canonical frame address
    bool has_base;
    struct function_facts facts;
    struct code_span parts[FUNCTION_PARTS]; // all empty if there are more
};

// Shrinks a gap so that the boundary is not inside it, and the address stays in it.
static inline void gap_clip(struct room *gap, uint64_t address, uint64_t boundary)
{
    if (boundary <= address)
        gap->low = max_u64(gap->low, boundary);
    else
        gap->high = min_u64(gap->high, boundary);
}

// 0 if the guest has none there.
static inline uint64_t word_at(uint64_t address)
{
    uint64_t word = 0;
    return guest_read(&word, address, sizeof word) ? word : 0;
}

// ---- modules.c

extern struct lock variables_lock;

// NULL unless the module there has symbols or DWARF. It needs no lock.
struct known_module *known_module_at(uint64_t address);
// Shrinks a gap around the address until it crosses the bounds of no such module.
void known_modules_clip(struct room *gap, uint64_t address);
struct symbolizer *known_module_symbolizer(struct known_module *known);
// With a cache for each thread. NULL if the function has no DWARF.
const struct frame_layout *layout_recall(struct thread *thread, uint64_t pc);

// ---- declarations.c

// Without typedefs and qualifiers.
bool type_of(Dwarf_Die *entry, Dwarf_Die *type);
bool is_fortran(Dwarf_Die *entry);
// False if the attribute is absent, or is computed at run time.
bool read_constant(Dwarf_Die *entry, unsigned name, int64_t *value);
// 0 for an array, and wherever else it is not stated.
uint64_t size_of(Dwarf_Die *type);
// Sets the class, the size and the record of the variable's elements.
void read_element_type(Dwarf_Die *type, struct variable *variable);
// Those, after passing each range of an array to `add_range`, which raises the rank. False if that fails.
bool read_ranges_and_type(Dwarf_Die *entry, struct variable *variable, bool (*add_range)(Dwarf_Die *, void *),
                          void *context);
// Those and the dimensions, of a zeroed variable. False unless its size is constant.
bool read_shape_and_type(Dwarf_Die *entry, struct variable *variable);
// NULL unless the entry has a name, and a type of constant size. The caller sets the start.
struct declaration *declaration_read(Dwarf_Die *entry);
// The one operation of an attribute that is a location and no list; or NULL.
const Dwarf_Op *sole_operation(Dwarf_Die *entry, unsigned attribute_name);
// The type_bit() of what a pointer, a reference or a Fortran array refers to; or 0.
uint64_t viewed_type(Dwarf_Die *entry);
uint64_t type_bit(enum value_class class, uint64_t size);

// ---- dynamic_arrays.c. These need libc.

// Adds the variable to the layout if slots of the frame describe it. False if it has no bounds in such slots.
bool dynamic_array_read(struct frame_layout *layout, Dwarf_Die *function, Dwarf_Die *entry, Dwarf_Die *scope);
// The one that holds the address while its function is at `pc`. It may take the lock.
bool dynamic_arrays_find(const struct frame_layout *layout, uint64_t frame_address, uint64_t pc, uint64_t address,
                         struct variable *variable);
// Shrinks a gap in the frame until it crosses the bounds of none.
void dynamic_arrays_clip(const struct frame_layout *layout, struct room *gap, uint64_t address);

// ---- statics.c and locals.c. The caller holds the lock.

// As the file gives it.
bool static_address(Dwarf_Die *entry, Dwarf_Addr *address);
const struct declaration *static_declarations(struct known_module *known, struct static_room *room);
const struct frame_layout *layout_at(struct known_module *known, uint64_t pc);

// These take the lock, when they first need the module's symbols. The second shrinks a gap until it holds no room.
struct static_room *static_room_at(struct known_module *known, uint64_t address);
void static_rooms_clip(struct known_module *known, struct room *gap, uint64_t address);
