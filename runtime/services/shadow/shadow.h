// Shadow memory: a byte of flags for each guest byte. The memory checker, its definedness rules and the MPI layer share
// it. Use it only when options_check_memory() holds. Hook and host context, unless a function says lean.
//
// A guest page is mirrored when its shadow is mapped and kept up to date. Every other byte is not addressable, and
// its shadow is unmapped or SHADOW_NO_ACCESS. That exact value, with no other flag, is the only one that means
// "not addressable".
#pragma once

#include "runtime/core/process.h"
#include "runtime/core/space.h"
#include "runtime/services/shadow/sparse.h"

// A shadow byte, at its guest address plus SHADOW_OFFSET. 0 is addressable and defined.
enum shadow_flags {
    SHADOW_UNDEFINED = 0x01,
    SHADOW_PARTIAL = 0x02, // with SHADOW_UNDEFINED: only some bits are, and a side table says which
    SHADOW_NO_READ = 0x04,
    SHADOW_NO_WRITE = 0x08,
    SHADOW_PENDING = 0x10,  // the two flags above come from an unfinished MPI operation
    SHADOW_RELEASED = 0x20, // in a frame that is gone; it may or may not come with SHADOW_UNDEFINED
    // With SHADOW_UNDEFINED and without --track-origins: the byte has an origin all the same, as one from another rank
    // does. A new block or frame writes no origins then, so the others in the table are stale.
    SHADOW_TRACED = 0x40,
    SHADOW_DEFINEDNESS = SHADOW_UNDEFINED | SHADOW_PARTIAL | SHADOW_RELEASED | SHADOW_TRACED, // what a store replaces
    SHADOW_NO_ACCESS = SHADOW_NO_READ | SHADOW_NO_WRITE,
};

// Where undefined bits came from. 0 is unknown. Without --track-origins only bits from another rank have one.
typedef uint32_t origin_id;

static inline uint8_t *shadow_of(uint64_t address)
{
    return (uint8_t *)(address + SHADOW_OFFSET);
}

// ---- Ranges of guest memory. Any address is safe to ask about.

// The offset of the first byte whose shadow has one of `flags` (enum shadow_flags), or `size`. Lean.
uint64_t shadow_find(uint64_t start, uint64_t size, uint8_t flags);
// Makes the addressable bytes among them defined. Lean.
void shadow_define(uint64_t start, uint64_t size);
// Copies definedness and origins as memmove would, between the addressable bytes. Lean.
void shadow_copy(uint64_t to, uint64_t from, uint64_t size);
// Makes them addressable and undefined.
void shadow_make_undefined(uint64_t start, uint64_t size, origin_id origin);
// Makes those bits of each addressable byte undefined, and keeps the rest of its state.
void shadow_add_undefined(uint64_t start, uint64_t size, uint8_t bits, origin_id origin);
// The byte at `start` has SHADOW_UNDEFINED. Returns how many from there have the same undefined bits, and with
// --track-origins the same origin.
uint64_t shadow_undefined_run(uint64_t start, uint64_t size, uint8_t *bits);
// As shadow_make_undefined(), for a frame whose function is returning. Lean.
void shadow_release_frame(uint64_t start, uint64_t size);
// Sets or clears SHADOW_PENDING with the given access flags on the addressable bytes, keeping their definedness.
void shadow_set_pending(uint64_t start, uint64_t size, uint8_t access_flags);
void shadow_clear_pending(uint64_t start, uint64_t size);

// As shadow_find(), and faster for a long range that is wholly defined. It is not lean.
uint64_t shadow_find_in_bulk(uint64_t start, uint64_t size, uint8_t flags);

// ---- Ranges that no other thread may be writing, such as the buffer of a receive (shadow_long.c). From
// SHADOW_LONG_RANGE on, these keep the shadow from becoming resident.

enum { SHADOW_LONG_RANGE = 32 << 20 };

// As shadow_find() and shadow_define().
uint64_t shadow_find_exclusive(uint64_t start, uint64_t size, uint8_t flags);
void shadow_define_exclusive(uint64_t start, uint64_t size);
// As shadow_copy(), to another range, which is all addressable and not pending.
void shadow_copy_to_new_block(uint64_t to, uint64_t from, uint64_t size);

// One change, as it is made to a byte and to a range. `flags` is passed to both.
struct shadow_change {
    uint8_t (*byte)(uint8_t shadow, uint8_t flags);
    void (*range)(uint64_t start, uint64_t size, uint8_t flags);
    uint8_t flags;
};
bool shadow_is_long(uint64_t start, uint64_t size);
// For a range of which that holds.
void shadow_change_long(uint64_t start, uint64_t size, const struct shadow_change *change);

// ---- Single accesses, for the precise step. Lean. `undefined` has a set bit for each undefined bit.

// Returns the union of the bytes' shadow flags. Bytes that may not be read come back as wholly undefined.
uint8_t shadow_load(uint64_t start, unsigned size, uint8_t *undefined);
// Returns the union of the bytes' flags from before. Bytes that are not addressable stay so.
uint8_t shadow_store(uint64_t start, unsigned size, const uint8_t *undefined, origin_id origin);
origin_id shadow_origin(uint64_t address);

// ---- The state of each guest page, and the bytes of mirrored ones (shadow.c). Lean.

enum page_state {
    PAGE_ABSENT,
    PAGE_RESERVED, // mapped, but never yet with any permission
    PAGE_MIRRORED,
};

// The state of the page at `start`. *run_end is where that state ends, or `end`.
enum page_state page_state_run(uint64_t start, uint64_t end, uint64_t *run_end);
// Whether all of the range is mapped and has never had any permission. That is how the host sees a GPU's memory.
static inline bool shadow_is_device_memory(uint64_t start, uint64_t size)
{
    uint64_t run_end;
    return start < start + size && page_state_run(start, start + size, &run_end) == PAGE_RESERVED &&
           run_end == start + size;
}
// Whole pages. Only for shadow_map.c.
void page_state_set(uint64_t start, uint64_t end, enum page_state state);

// Whether other processes have the page's shadow too, so that it must stay mapped. Only shadow_shared.c sets that.
bool page_is_shared(uint64_t address);
void page_set_shared(uint64_t start, uint64_t end, bool is_shared);

// Gives the mirrored bytes among them that shadow, whatever they had.
void shadow_fill(uint64_t start, uint64_t size, uint8_t value);
// Adds SHADOW_RELEASED to the addressable bytes among them.
void shadow_add_released(uint64_t start, uint64_t size);
// Makes them defined if they may all be written and none is released, and returns whether.
bool shadow_define_writable(uint64_t start, uint64_t size);
// Gives `to` the very shadow of `from`, addressability included. The ranges are mirrored and do not overlap.
void shadow_move(uint64_t to, uint64_t from, uint64_t size);
// The offset of the first byte that is not addressable, or `size`. A pending byte is addressable.
uint64_t shadow_find_unaddressable(uint64_t start, uint64_t size);
// For the undefined bytes among them.
void shadow_set_origin(uint64_t start, uint64_t size, origin_id origin);
// Whether any byte has ever been pending (shadow_pending.c).
extern bool shadow_has_pending;

// ---- Mapping shadow (shadow_map.c). Hook and host context.

// Mirrors whole pages with every shadow byte 0, SHADOW_UNDEFINED or SHADOW_NO_ACCESS. It takes no memory until it is
// written. False if there is no room.
bool shadow_map(uint64_t start, uint64_t size, uint8_t value);
// Mirrors whole pages as defined, but maps their shadow only when a fault asks for it.
void shadow_map_on_demand(uint64_t start, uint64_t size);
// As shadow_fill() on mirrored bytes, but by mapping afresh: it touches little and gives memory back.
void shadow_reset(uint64_t start, uint64_t size, uint8_t value);
// Mirrors `to` with the shadow pages of `from`, which then has none. Both are whole pages, and none is addressable.
// *is_anonymous says whether that shadow is sure to map no file, before and after. False if there is no room.
bool shadow_relocate(uint64_t to, uint64_t size, uint64_t from, uint64_t from_size, bool *is_anonymous);
// Gives whole pages of shadow, at their own address, one value that takes no memory. No thread may be writing them.
// False if that cannot be afforded, and nothing has changed.
bool shadow_replace_pages(uint64_t shadow, uint64_t size, uint8_t value);
// Whether the shadow of a long range has had to be written out, for lack of mappings.
extern bool shadow_has_filled_long_range;
// Whether the process can afford that many more of the kernel's mappings, to save memory.
bool shadow_may_add_mappings(unsigned count);

// The callbacks of struct tool.
void shadow_memory_mapped(uint64_t start, uint64_t size, int protection);
void shadow_memory_unmapped(uint64_t start, uint64_t size);
void shadow_memory_protected(uint64_t start, uint64_t size, int protection);
void shadow_memory_moved(uint64_t from, uint64_t to, uint64_t size);
bool shadow_runtime_fault(uint64_t address);
