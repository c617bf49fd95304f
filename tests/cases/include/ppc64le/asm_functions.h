// Functions written in assembly, with the symbols that a compiler would give them.
#pragma once

// One that needs no TOC pointer, so it has a single entry point.
#define FUNCTION(name, text) __asm__(".text; .p2align 4; .type " #name ",@function\n" #name ":\n" text "\n.size " #name ",.-" #name)

// One whose global entry point spends two instructions on finding its TOC.
#define FUNCTION_WITH_TOC(name, text) \
    FUNCTION(name, "addis 2,12,.TOC.-" #name "@ha; addi 2,2,.TOC.-" #name "@l; .localentry " #name ",.-" #name "\n" text)
