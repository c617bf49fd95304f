// How the assembly files define their functions. None of them uses a TOC, so each has one entry point.
#pragma once

// clang-format off
#define SYMBOL(name) .globl name; .hidden name; name
#define FUNCTION(name) .type name, @function; .p2align 4; SYMBOL(name)
#define START_OF_FILE .abiversion 2; .machine power8; .section .note.GNU-stack, "", @progbits; .text
// clang-format on
