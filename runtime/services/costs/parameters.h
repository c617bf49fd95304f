// Which argument registers hold a function's parameters, from its DWARF entry and the ABI.
#pragma once

#include <elfutils/libdw.h>

#include "common/base.h"

enum parameter_kind { PARAMETER_UNKNOWN, PARAMETER_SIGNED, PARAMETER_UNSIGNED, PARAMETER_POINTER };

struct parameter {
    const char *name; // libdw's, or NULL
    enum parameter_kind kind;
    unsigned size, place; // in bytes, and among the argument registers; unless the kind is unknown
};

struct parameters {
    VECTOR(struct parameter) list;
    bool is_variadic;
};

// NULL for a function whose convention is not C's. The result lasts for good.
struct parameters *parameters_of(Dwarf_Die *function);
