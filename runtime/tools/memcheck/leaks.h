// The leak check: which live blocks the program can still reach. Host context.
#pragma once

#include "runtime/tools/memcheck/heap.h"

// In the order of the leak kinds in enum finding_kind, and of the bits of enum leak_kinds.
enum reach { REACH_LOST, REACH_INDIRECTLY_LOST, REACH_POSSIBLE, REACH_CERTAIN, REACH_COUNT };

struct leak_node {
    uint64_t start, size;
    uint64_t indirect_bytes; // of the blocks that are lost with this one
    stack_id allocated;
    uint8_t reach; // enum reach
    bool is_library;
};

typedef VECTOR(struct leak_node) leak_nodes;

// ---- leak_scan.c. With the world stopped.

// Every live block, in order of address. The caller frees the items.
leak_nodes leak_scan(struct thread *thread);

// ---- leak_roots.c

struct root_visitor {
    // With `if_written`, only the pages that differ from their file.
    void (*range)(uint64_t start, uint64_t end, bool if_written, void *context);
    void (*value)(uint64_t value, void *context);
    void *context;
};

// With the world stopped: the registers, and the memory outside the heap, that may hold pointers in use.
void leak_visit_roots(const struct root_visitor *visitor);
// Stacks of ended threads stay mapped, and what is left on them is no root.
void leak_thread_started(const struct thread *thread);
void leak_thread_ended(const struct thread *thread);
void leak_memory_replaced(uint64_t start, uint64_t size);

// ---- leak_report.c

// Which loss records to show, by how they compare with the check before.
enum leak_delta { DELTA_ANY, DELTA_INCREASED, DELTA_CHANGED, DELTA_NEW };

struct leak_amount {
    uint64_t bytes, blocks;
};

struct leak_summary {
    struct leak_amount by_reach[REACH_COUNT], suppressed;
};

// Stops the world, reports loss records if `is_full`, and writes the LEAK SUMMARY.
void leak_check(struct thread *thread, bool is_full, enum leak_delta delta);
// The HEAP SUMMARY, and the check that --leak-check asks for.
void leak_check_at_exit(struct thread *thread);
struct leak_summary leak_last_summary(void);
