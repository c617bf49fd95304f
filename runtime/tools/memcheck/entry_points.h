// The functions of jemalloc, tcmalloc, mimalloc and TBB's allocator that make, resize, release or measure a block.
#pragma once

#include "common/base.h"

enum entry_action {
    ENTRY_ALLOCATES,
    ENTRY_RESIZES,
    ENTRY_RELEASES,
    ENTRY_DUPLICATES, // a string
    ENTRY_EXPANDS,    // returns the block if it has that size already, and otherwise NULL
    ENTRY_MEASURES,   // returns the block's usable size
    ENTRY_ROUNDS,     // returns the usable size that a request would get
    ENTRY_OWNS,       // returns 1 if the block is the allocator's
    ENTRY_INTERNAL,   // no entry point: it sets the library up, and never frees what it allocates
    // The rest concern explicit heaps: see explicit/explicit.h.
    ENTRY_MAKES_HEAP,
    ENTRY_RESETS_HEAP,    // frees all its blocks
    ENTRY_DESTROYS_HEAP,  // with all its blocks
    ENTRY_DISSOLVES_HEAP, // and its blocks live on
    ENTRY_CHOOSES_HEAP,   // for the thread's calls that name none
    ENTRY_VISITS_HEAP,
    ENTRY_CONTROLS, // mallctl() and its kin
    ENTRY_COLLECTS, // touches freed blocks
};

enum entry_traits {
    ENTRY_ZEROES = 1,       // new bytes
    ENTRY_THROWS = 2,       // when it fails
    ENTRY_PAGE_ALIGNED = 4, // the block
    ENTRY_WHOLE_PAGES = 8,  // its size
    ENTRY_FREES_ON_FAILURE = 16,
    ENTRY_ANY_FAMILY = 32,  // it is meant to serve for C++'s operators and for malloc alike
    ENTRY_KEEPS_EMPTY = 64, // resizing to 0 bytes gives a block, where others release it
    ENTRY_IS_REALLOC = 128, // C's, which must not be asked for 0 bytes
    ENTRY_SMALL = 256,      // it takes only small sizes
    ENTRY_POOLED = 512,     // its blocks can be released only through their own heap
};

struct entry_point {
    const char *names; // between spaces
    enum entry_action action;
    // A letter for each argument, as far as it matters: block, size, count of elements, alignment, offset at which the
    // alignment holds, jemalloc's flags, place for the result, text, heap, the size of a released block (z),
    // the program's callbacks (k), or - for none of these.
    const char *arguments;
    unsigned traits;
};

// Each list ends with a row that has no names. The first is what takes the place of libc's.
extern const struct entry_point standard_entry_points[];

struct allocator_library {
    const char *markers[2]; // a module that has both functions holds the library
    const struct entry_point *entry_points;
    const char *prefix; // a build may put this before each name, libc's included; or NULL
    unsigned traits;    // of all its entry points
    // The functions that allocate any size, from the thread's heap and from the one in their first argument; or NULL.
    const char *general[2];
};

// It ends with a row that has no markers.
extern const struct allocator_library allocator_libraries[];
