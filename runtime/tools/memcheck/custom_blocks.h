// The blocks that a program's own allocators declare by client request, alone or in pools. Host context; lookups
// also in hook context.
#pragma once

#include "runtime/tools/memcheck/heap/heap.h"

enum pool_flags {
    POOL_AUTO_FREE = 1, // freeing a chunk frees the blocks that were declared inside it
};

void custom_allocate(struct thread *thread, uint64_t start, uint64_t size, uint64_t red_zone, bool zeroed);
void custom_resize(struct thread *thread, uint64_t start, uint64_t old_size, uint64_t size, uint64_t red_zone);
void custom_free(struct thread *thread, uint64_t start);

// Records a block of an explicit heap, and its release. The caller keeps the shadow. Hook context too.
void custom_record(const struct heap_block *block, uint64_t red_zone);
void custom_record_release(uint64_t start, stack_id stack);

// A pool is named by its anchor, which is any address. Using one that does not exist is a finding.
void pool_create(uint64_t anchor, uint64_t red_zone, bool zeroed, unsigned flags);
void pool_destroy(struct thread *thread, uint64_t anchor);
void pool_move(struct thread *thread, uint64_t anchor, uint64_t new_anchor);
bool pool_exists(uint64_t anchor);
void pool_allocate(struct thread *thread, uint64_t anchor, uint64_t start, uint64_t size);
void pool_free(struct thread *thread, uint64_t anchor, uint64_t start);
// Frees whatever lies outside the range.
void pool_trim(struct thread *thread, uint64_t anchor, uint64_t start, uint64_t size);
// Changes the record of a chunk, and no shadow.
void pool_change(struct thread *thread, uint64_t anchor, uint64_t start, uint64_t new_start, uint64_t size);

// As heap_find_near() and heap_visit().
bool custom_find_near(uint64_t address, struct heap_block *block);
void custom_visit(void (*visit)(const struct heap_block *block, void *context), void *context);
// As heap_mark_inherited().
void custom_mark_inherited(void);
