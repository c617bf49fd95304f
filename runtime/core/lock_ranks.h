// Every lock of the runtime, with what it guards, in the order of taking. A thread that holds a lock may take only
// those further down, so no two threads can each wait for the other's. A new lock gets a line here, below every lock
// that its callers may hold.
#pragma once

// clang-format off
#define LOCK_RANKS(RANK)                                                                                               \
    RANK(LOCK_WORLD, "held from world_stop() to world_resume()")                                                       \
    /* A finding may be reported under these. */                                                                       \
    RANK(LOCK_MPI, "the MPI tool's tables")                                                                            \
    RANK(LOCK_IO_URINGS, "the rings that the program has set up")                                                      \
    RANK(LOCK_TRACKED_DESCRIPTORS, "what --track-fds knows of the program's descriptors")                               \
    RANK(LOCK_HOOK_RESOLVER, "the running of IFUNC resolvers")                                                         \
    RANK(LOCK_OPERATORS, "the operators new and delete that have been seen")                                           \
    RANK(LOCK_UNNAMED_ROUTINES, "string functions with no symbol")                                                     \
    RANK(LOCK_EXPLICIT_BLOCKS, "the blocks of allocators' explicit heaps")                                             \
    RANK(LOCK_CUSTOM_BLOCKS, "blocks and pools from client requests")                                                  \
    RANK(LOCK_NAMED_RANGES, "ranges from VALGRIND_CREATE_BLOCK")                                                       \
    RANK(LOCK_DEADLOCK_BOARD, "this rank's statement")                                                                 \
    /* Capturing a stack replays the trace, which takes these. */                                                      \
    RANK(LOCK_PROFILES, "the list of threads' profiles")                                                               \
    RANK(LOCK_PHASES, "the ends of phases")                                                                            \
    RANK(LOCK_TRIGGERS, "the functions that start and end counting")                                                   \
    /* These get memory from the address space. */                                                                     \
    RANK(LOCK_CODE_CACHES, "the list of threads' code caches")                                                         \
    RANK(LOCK_ARENA_LIST, "which thread uses which of the heap's arenas")                                              \
    RANK(LOCK_ARENA, "one arena's slabs and quarantine")                                                               \
    RANK(LOCK_SPANS, "the heap's unused spans")                                                                        \
    RANK(LOCK_UNWINDER, "libdw")                                                                                       \
    RANK(LOCK_LOOPS, "the loops of each function")                                                                     \
    RANK(LOCK_VARIABLES, "what symbols and DWARF have told of variables")                                              \
    RANK(LOCK_ADDRESS_SPACE, "the guest's mappings")                                                                   \
    /* A module is unloaded with the address space locked, so its listeners may take only these. */                    \
    RANK(LOCK_OUTPUT, "the log, the record and the findings")                                                          \
    RANK(LOCK_GDB_THREADS, "the threads that GDB holds")                                                               \
    RANK(LOCK_GDB_CONNECTION, "sending to GDB")                                                                        \
    RANK(LOCK_THREAD_LIST, "the list of guest threads")                                                                \
    RANK(LOCK_IGNORED_RANGES, "where addresses are not reported")                                                      \
    RANK(LOCK_WINDOW_GUARDS, "the red zones of windows")                                                               \
    RANK(LOCK_PINS, "the blocks that live windows expose")                                                             \
    RANK(LOCK_LEAK_ROOTS, "the leak search's roots")                                                                   \
    RANK(LOCK_CODE_INFO, "functions and lines for the profilers")                                                      \
    RANK(LOCK_MASSIF, "the blocks of the program's own allocator")                                                     \
    RANK(LOCK_HEAP_USE, "the heap profile")                                                                            \
    RANK(LOCK_DATA_MAP, "which data structure has each address")                                                       \
    RANK(LOCK_HOOKS, "the table of hooks")                                                                             \
    RANK(LOCK_MODULES, "the list of modules")                                                                          \
    RANK(LOCK_MODULE_SYMBOLS, "the first reading of a module's symbols")                                               \
    RANK(LOCK_STACK_TABLE, "the interned stacks")                                                                      \
    RANK(LOCK_SHADOW_MAP, "the mappings of shadow memory")                                                             \
    RANK(LOCK_SIGNAL_ACTIONS, "the guest's signal handlers")                                                           \
    RANK(LOCK_DESCRIPTORS, "the runtime's own file descriptors")
// clang-format on

#define LOCK_RANK_NAME(name, guards) name,
enum lock_rank { LOCK_RANKS(LOCK_RANK_NAME) LOCK_RANK_COUNT };
