// The conditions of jcc, setcc and cmovcc, as they are encoded. Adding 1 negates an even one.
#pragma once

enum condition {
    IF_OVERFLOW = 0,
    IF_BELOW = 2,
    IF_NOT_BELOW = 3,
    IF_EQUAL = 4,
    IF_NOT_EQUAL = 5,
    IF_BELOW_OR_EQUAL = 6,
    IF_ABOVE = 7,
    IF_SIGN = 8,
    IF_PARITY = 10,
    IF_LESS = 12,
    IF_LESS_OR_EQUAL = 14,
};
