// Shadow memory, as the rest of the memory checker sees it. memcheck.h has the operations that others use.
//
// A guest page is mirrored when its shadow is mapped and kept up to date. Every other byte is not addressable, and
// its shadow is unmapped or SHADOW_NO_ACCESS. That exact value, with no other flag, is the only one that means
// "not addressable".
#pragma once

#include "runtime/core/probes.h"
#include "runtime/core/space.h"
#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/memcheck/sparse.h"

static inline uint8_t *shadow_of(uint64_t address)
{
    return (uint8_t *)(address + SHADOW_OFFSET);
}

// ---- The state of each guest page, and the bytes of mirrored ones (shadow.c). Lean.

enum page_state {
    PAGE_ABSENT,
    PAGE_RESERVED, // mapped, but never yet with any permission
    PAGE_MIRRORED,
};

// The state of the page at `start`. *run_end is where that state ends, or `end`.
enum page_state page_state_run(uint64_t start, uint64_t end, uint64_t *run_end);
// Whole pages. Only for shadow_map.c.
void page_state_set(uint64_t start, uint64_t end, enum page_state state);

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
// Does nothing unless origins are tracked.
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
// Frees whole pages of shadow, at their own address, that hold only zeros and that no thread is writing.
bool shadow_give_back(uint64_t shadow, uint64_t size);
// Whether the process can afford that many more of the kernel's mappings, to save memory.
bool shadow_may_add_mappings(unsigned count);

// The callbacks of struct tool.
void shadow_memory_mapped(uint64_t start, uint64_t size, int protection);
void shadow_memory_unmapped(uint64_t start, uint64_t size);
void shadow_memory_protected(uint64_t start, uint64_t size, int protection);
void shadow_memory_moved(uint64_t from, uint64_t to, uint64_t size);
bool shadow_runtime_fault(uint64_t address);
