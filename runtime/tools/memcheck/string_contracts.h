// What each of libc's optimised string and memory functions reads and writes by its contract, as opposed to the
// whole vectors that its code touches.
#pragma once

#include "common/base.h"

// How the units of a read bear on what the function does.
enum read_use {
    READ_COPIED,
    READ_SEARCHED, // each is compared with the `sought` values
    READ_DECIDING, // every bit counts
};

struct string_read {
    uint64_t start, size;
    enum read_use use;
    uint32_t sought[2];
};

// In bytes. The first `copied` bytes at `to` come from `from`, and the rest of `written` are defined.
struct string_effects {
    struct string_read reads[2];
    unsigned read_count;
    uint64_t to, from, copied, written;
    uint64_t kept; // bytes just before `to` that belong to the destination too
};

struct string_call {
    uint64_t arguments[3];
    unsigned width; // of a unit: 1, or that of wchar_t
    struct string_effects effects;
};

// A contract adds to call->effects, which start with no read and nothing written. It reads the guest's memory, so it
// may fault; the read that it was measuring is then listed with no bound.
typedef void string_contract(struct string_call *call);

enum string_traits {
    TRAIT_WIDE = 1,
    TRAIT_NO_OVERLAP = 2,
    TRAIT_NEEDS_LIBC = 4, // its contract calls a function that may use the locale or a stack canary
};

struct string_function {
    const char *name;
    // A letter an argument: 'p' a pointer, 'n' a count of units, 'c' a character that is sought, 'v' one that is
    // stored.
    const char *arguments;
    string_contract *contract;
    unsigned traits; // enum string_traits
};

// Of two names for one address, the first is the one to report.
extern const struct string_function string_functions[];
extern const size_t string_function_count;

// The hooks know these, to take a shorter way.
string_contract contract_memcpy, contract_memset, contract_memcmp;
