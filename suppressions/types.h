// The types of entry that Memcheck has, and the findings that each stands for. The kinds that only mpigrind has are
// their own types, under the tool name "mpigrind", which Valgrind skips.
#pragma once

#include "suppressions/suppressions.h"

#define KIND_BIT(kind) (1ULL << (kind))
#define LEAK_KIND_BITS                                                                                                 \
    (KIND_BIT(FINDING_LEAK_DEFINITE) | KIND_BIT(FINDING_LEAK_INDIRECT) | KIND_BIT(FINDING_LEAK_POSSIBLE) |             \
     KIND_BIT(FINDING_LEAK_REACHABLE))
#define LEAK_KINDS_PREFIX "match-leak-kinds:"

_Static_assert(FINDING_KIND_COUNT <= 64, "a set of kinds is one word");

// TYPE_OF_CORE is plain too, but its tool is CoreError instead of Memcheck.
enum type_shape { TYPE_PLAIN, TYPE_SIZED, TYPE_WITH_PARAMETER, TYPE_WITH_LEAK_KINDS, TYPE_OF_CORE };

struct suppression_type {
    const char *name;
    uint64_t kinds;
    enum type_shape shape;
};

static const struct suppression_type suppression_types[] = {
    {"Cond", KIND_BIT(FINDING_UNINIT_CONDITION), TYPE_PLAIN},
    {"Value0", KIND_BIT(FINDING_UNINIT_CONDITION), TYPE_PLAIN},
    {"Value", KIND_BIT(FINDING_UNINIT_VALUE), TYPE_SIZED},
    {"Addr", KIND_BIT(FINDING_INVALID_READ) | KIND_BIT(FINDING_INVALID_WRITE), TYPE_SIZED},
    {"Jump", KIND_BIT(FINDING_INVALID_JUMP), TYPE_PLAIN},
    {"Param", KIND_BIT(FINDING_SYSCALL_PARAM), TYPE_WITH_PARAMETER},
    {"Free", KIND_BIT(FINDING_INVALID_FREE) | KIND_BIT(FINDING_MISMATCHED_FREE), TYPE_PLAIN},
    {"Overlap", KIND_BIT(FINDING_OVERLAP), TYPE_PLAIN},
    {"User", KIND_BIT(FINDING_CLIENT_CHECK), TYPE_PLAIN},
    {"FishyValue", KIND_BIT(FINDING_FISHY_VALUE), TYPE_WITH_PARAMETER},
    {"Leak", LEAK_KIND_BITS, TYPE_WITH_LEAK_KINDS},
    {"Mempool", KIND_BIT(FINDING_INVALID_FREE), TYPE_PLAIN},
    {"SizeMismatch", KIND_BIT(FINDING_MISMATCHED_FREE), TYPE_PLAIN},
    {"AlignMismatch", KIND_BIT(FINDING_MISMATCHED_FREE), TYPE_PLAIN},
    {"ReallocZero", KIND_BIT(FINDING_REALLOC_SIZE_ZERO), TYPE_PLAIN},
    {"BadAlign", KIND_BIT(FINDING_INVALID_ALIGNMENT), TYPE_PLAIN},
    {"FdNotClosed", KIND_BIT(FINDING_FD_NOT_CLOSED), TYPE_OF_CORE},
    {"FdBadClose", KIND_BIT(FINDING_FD_BAD_CLOSE), TYPE_OF_CORE},
    {"FdBadUse", KIND_BIT(FINDING_FD_BAD_USE), TYPE_OF_CORE},
    // Valid in a file, but mpigrind has no such finding.
    {"CoreMem", 0, TYPE_PLAIN},
    {"BadSize", 0, TYPE_PLAIN},
    {"UnsafeZeroSize", 0, TYPE_PLAIN},
};

// In the order of enum finding_kind, from FINDING_LEAK_DEFINITE.
static const char *const leak_kind_words[] = {"definite", "indirect", "possible", "reachable"};
