// Where the runtime puts things in the guest's window, and the part of the address-space table that only the core uses.
#pragma once

#include "runtime/core/space.h"

// Code lies in the lowest 2 GiB together with the first code caches, so that translated code reaches its data
// relative to itself, and a code address fits in an immediate. What does not fit goes with the other mappings.
#define CODE_ZONE_START 0x10000000ULL
#define CODE_ZONE_END 0x50000000ULL
#define CACHE_ZONE_END 0x70000000ULL
#define LOW_ZONE_END 0x80000000ULL
#define BREAK_START (512ULL << 30)
#define MAPPING_ZONE_START (1ULL << 40)
#define APART_ZONE_START (2ULL << 40)
#define HEAP_ZONE_START (3ULL << 40)
#define STACK_TOP (GUEST_WINDOW_END - (4ULL << 30))
#define STACK_RESERVATION (60ULL << 30)
// The window's shadow lies between it and here.
#define SHADOW_PLANES_END (20ULL << 40)
// The runtime's own program and libraries lie above this, so only a mapping that asks for its address goes up there.
#define FOREIGN_ZONE_END (64ULL << 40)
#define ADDRESS_SPACE_END (128ULL << 40)

enum zone { ZONE_CODE, ZONE_CACHES, ZONE_LOW, ZONE_MAPPINGS, ZONE_HEAP, ZONE_APART, ZONE_FOREIGN };

// Changes to the table, and to the kernel's mappings, are made with this held. It nests.
void space_lock(void);
void space_unlock(void);

// The lowest free place in the zone, or in the next best one; 0 if there is none.
uint64_t space_place(enum zone zone, uint64_t size);
// Replaces whatever the table had there.
void space_insert(struct region region);
void space_remove(uint64_t start, uint64_t end);

// Maps zeroed memory at a free place and enters it in the table. Returns 0 on failure.
uint64_t space_map_new(enum zone zone, uint64_t size, int protection, enum region_kind kind);
