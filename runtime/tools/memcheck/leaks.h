// The leak check: which live blocks the program can still reach. Host context.
#pragma once

#include "runtime/tools/memcheck/heap/heap.h"

// In the order of the leak kinds in enum finding_kind, and of the bits of enum leak_kinds.
enum reach { REACH_LOST, REACH_INDIRECTLY_LOST, REACH_POSSIBLE, REACH_CERTAIN, REACH_COUNT };

// The pointers into a block that may count as pointers to its start.
enum heuristic { HEURISTIC_NONE, HEURISTIC_LENGTH, HEURISTIC_NEW_ARRAY, HEURISTIC_STRING, HEURISTIC_BASE_CLASS };
// A set has a bit for each. --leak-check-heuristics has them from bit 0.
#define ALL_HEURISTICS UINT32_MAX

struct leak_node {
    uint64_t start;
    uint64_t size : 48;
    uint64_t reach : 4;     // enum reach
    uint64_t heuristic : 4; // the one without which it would only be possibly reached
    uint64_t
        is_root : 1; // MPI's or an allocator's own block, or one that a child of a fork has inherited: never reported
    uint64_t is_custom : 1;  // declared by a client request
    uint64_t indirect_bytes; // of the blocks that are lost with this one
    stack_id allocated;
    uint32_t holder; // of one that is indirectly lost: 1 + the index of the block that points to it
};

typedef VECTOR(struct leak_node) leak_nodes;

// ---- leak_scan.c. With the world stopped.

// Every live block, in order of address. The caller frees the items.
leak_nodes leak_scan(struct thread *thread, unsigned heuristics);
// Every word of the roots and the live blocks that points into the range.
typedef void pointer_visitor(uint64_t holder, uint64_t pointer, void *context);
void leak_find_pointers(struct thread *thread, uint64_t start, uint64_t size, pointer_visitor *visit, void *context);

// ---- leak_roots.c

struct root_visitor {
    // With `if_written`, only the pages that differ from their file.
    void (*range)(uint64_t start, uint64_t end, bool if_written, void *context);
    void (*value)(uint64_t value, void *context); // of a register; may be NULL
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

struct leak_query {
    bool is_full; // loss records are shown, and not only the LEAK SUMMARY
    bool reports; // they are findings, and not only lines in the log
    enum leak_delta delta;
    unsigned kinds; // enum leak_kinds
    unsigned heuristics;
    uint64_t most_records; // the largest are shown
};

// These two stop the world. The second makes findings of what the options ask for.
void leak_search(struct thread *thread, struct leak_query query);
void leak_check(struct thread *thread, bool is_full, enum leak_delta delta);
// Makes the search for the check at exit now. That check then only leaves out the blocks that have been freed since.
void leak_scan_ahead(struct thread *thread);
// The HEAP SUMMARY, and the check that --leak-check asks for.
void leak_check_at_exit(struct thread *thread);
struct leak_summary leak_last_summary(void);

// What the last search found, with the world stopped. Records count from 1, and a block in none has 0.
leak_nodes leak_last_nodes(void);
size_t leak_record_count(void);
size_t leak_record_of(const struct leak_node *node);
void leak_log_record(size_t record);
