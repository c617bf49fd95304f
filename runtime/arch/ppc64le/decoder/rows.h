// The notation of the decoder's table. A pattern joins the opcode fields of one of the ISA's instruction formats.
// Reserved bits are in no pattern, since processors ignore them.
#pragma once

#include "runtime/arch/ppc64le/decoder/opcode.h"

// clang-format off
#define ROW(name, pattern, operation, size, ...) {name, pattern, NO_PREFIX, OP_##operation, size, {__VA_ARGS__}}
#define PREFIXED(form, name, pattern, operation, size, ...) \
    {name, pattern, PREFIX_##form, OP_##operation, size, {__VA_ARGS__}}

#define BITS(lowest, count, value) (((1ULL << (count)) - 1) << (lowest) << 32 | (uint64_t)(value) << (lowest))

#define D(primary)        BITS(26, 6, primary)
#define DS(primary, xo)   (D(primary) | BITS(0, 2, xo))
#define DQ(primary, xo)   (D(primary) | BITS(0, 3, xo))
#define DQ_PAIR(primary, xo) (D(primary) | BITS(0, 4, xo))
#define X(primary, xo)    (D(primary) | BITS(1, 10, xo))
#define XO(primary, xo)   (D(primary) | BITS(1, 9, xo))
#define XS(primary, xo)   (D(primary) | BITS(2, 9, xo))
#define A(primary, xo)    (D(primary) | BITS(1, 5, xo))
#define MD(primary, xo)   (D(primary) | BITS(2, 3, xo))
#define MDS(primary, xo)  (D(primary) | BITS(1, 4, xo))
#define Z22(primary, xo)  XO(primary, xo)
#define Z23(primary, xo)  (D(primary) | BITS(1, 8, xo))
#define VX(xo)            (D(4) | BITS(0, 11, xo))
#define VC(xo)            (D(4) | BITS(0, 10, xo))
#define VA(xo)            (D(4) | BITS(0, 6, xo))
#define VX_DECIMAL(xo)    (D(4) | BITS(10, 1, 1) | BITS(0, 9, xo))
#define XX2(primary, xo)  XS(primary, xo)
#define XX3(primary, xo)  (D(primary) | BITS(3, 8, xo))
#define XX3_RC(primary, xo) (D(primary) | BITS(3, 7, xo))
#define XX3_SHW(primary, xo) (D(primary) | BITS(10, 1, 0) | BITS(3, 5, xo))
#define XX2_DCMX(primary, xo) (D(primary) | BITS(7, 4, xo) | BITS(3, 3, 5))
#define XX4(primary, xo)  (D(primary) | BITS(4, 2, xo))

// An extended opcode in the place of RA, and the number of a special-purpose register.
#define EO(value)   BITS(16, 5, value)
#define SPR(number) (BITS(16, 5, (number) % 32) | BITS(11, 5, (number) / 32))
// clang-format on
