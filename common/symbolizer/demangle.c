// Turns linker symbols back into the names of their source: libiberty knows C++ and Rust, and Fortran is here.
#include "common/symbolizer/symbolizer.h"

// libiberty declares its own xmalloc and the like, which nothing here uses.
#define LIBIBERTY_H
#include <ansidecl.h>
#include <demangle.h>
#include <string.h>

// How each compiler spells procedure P of module M: the prefix, M, the separator, P, the suffix.
static const struct {
    const char *prefix, *separator, *suffix;
} fortran_spellings[] = {
    {"__", "_MOD_", ""}, // GNU
    {"_QM", "P", ""},    // LLVM
    {"", "_mp_", "_"},   // Intel
};

static char *demangle_fortran(const char *symbol)
{
    for (size_t i = 0; i < COUNT_OF(fortran_spellings); i++) {
        size_t prefix_length = strlen(fortran_spellings[i].prefix);
        if (strncmp(symbol, fortran_spellings[i].prefix, prefix_length) != 0)
            continue;
        const char *module = symbol + prefix_length;
        const char *separator = strstr(module, fortran_spellings[i].separator);
        if (!separator || module[0] < 'a' || module[0] > 'z')
            continue;
        const char *name = separator + strlen(fortran_spellings[i].separator);
        int length = (int)strlen(name) - (int)strlen(fortran_spellings[i].suffix);
        if (length > 0 && strcmp(name + length, fortran_spellings[i].suffix) == 0)
            return xasprintf("%.*s::%.*s", (int)(separator - module), module, length, name);
    }
    return NULL;
}

char *demangle(const char *symbol)
{
    if (strncmp(symbol, "_Z", 2) != 0 && strncmp(symbol, "_R", 2) != 0)
        return demangle_fortran(symbol);
    // Rust's older symbols are valid C++ ones too.
    char *name = rust_demangle(symbol, 0);
    return name ? name : cplus_demangle_v3(symbol, DMGL_PARAMS | DMGL_ANSI);
}
