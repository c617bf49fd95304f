// Names, files and lines for addresses in one ELF file (library target `symbolizer`).
//
// Addresses are those that the ELF file itself gives, before any load bias. Everything is read on first use, from
// local files only, and no file descriptor stays open. Strings belong to the symbolizer and last until it is closed.
// It takes no lock, so one thread at a time may use it.
#pragma once

#include <elfutils/libdw.h>

#include "common/base.h"

// Which file ran. The build id decides if there is one; otherwise the size and time do, unless both are 0.
struct object_identity {
    const char *path;
    const uint8_t *build_id;
    size_t build_id_size;
    uint64_t file_size, modified_ns;
    const char *copy_path; // where a copy of the file may be, which is tried first; or NULL
};

// Unless it is OBJECT_FOUND, every lookup finds nothing: a rebuilt file never gives wrong lines. A file that
// is overwritten while it is open becomes OBJECT_CHANGED, and the strings that it has given may then read as anything.
enum object_state { OBJECT_FOUND, OBJECT_MISSING, OBJECT_CHANGED };

struct source_frame {
    const char *function; // demangled ("grid::smooth(int)"; "module::procedure" for Fortran), or NULL
    const char *symbol;   // the same as the linker spells it, which suppressions match; NULL when `function` is
    const char *file;     // with its folder, or NULL
    unsigned line;        // 0 if unknown
    bool inlined;         // into the next frame
};

struct symbol_match {
    const char *name;   // demangled
    const char *symbol; // as the linker spells it, less any @version
    uint64_t start, size;
    bool is_indirect; // an IFUNC, whose code only chooses the real function
};

enum { SYMBOLIZER_MAX_FRAMES = 64 };

// Copies what it keeps of `identity`, and never fails.
struct symbolizer *symbolizer_open(const struct object_identity *identity) __attribute__((returns_nonnull));
void symbolizer_close(struct symbolizer *symbolizer);
// Before any question: a folder that stands for /, and is tried first. It may be NULL, and is not copied.
void symbolizer_set_sysroot(struct symbolizer *symbolizer, const char *sysroot);
// For all symbolizers, before the first: one more folder that is laid out like /usr/lib/debug. It may be NULL, and is
// not copied.
void symbolizers_add_debug_folder(const char *folder);

enum object_state symbolizer_state(struct symbolizer *symbolizer);
// Whether the file, or a separate debug file for it, has line information. It reads section headers only.
bool symbolizer_has_lines(struct symbolizer *symbolizer);
// Whether it holds whole sections in memory, because they were compressed. It may be NULL.
bool symbolizer_is_bulky(const struct symbolizer *symbolizer);

// The frames at an instruction, innermost first: the inlined ones, then the function that holds them. Always gives
// at least one, whose fields may all be empty. `capacity` is at least 1. The very start of an IFUNC stands for
// the function that it chooses, and has only its name.
size_t symbolizer_frames(struct symbolizer *symbolizer, uint64_t address, struct source_frame *frames, size_t capacity);

// Just the innermost file and line, which is much cheaper. Returns false if they are unknown.
bool symbolizer_line(struct symbolizer *symbolizer, uint64_t address, const char **file, unsigned *line);
// Whether the code comes from a later line of the file that declares the entry.
bool symbolizer_is_after_declaration(struct symbolizer *symbolizer, uint64_t address, Dwarf_Die *entry);
// Where the function that starts at `entry` is defined, even if its first instruction was inlined from elsewhere.
bool symbolizer_definition(struct symbolizer *symbolizer, uint64_t entry, const char **file, unsigned *line);

// The function or the variable around an address, from the symbol tables alone. Among aliases the public name wins:
// malloc over __libc_malloc, MPI_Send over PMPI_Send.
bool symbolizer_function(struct symbolizer *symbolizer, uint64_t address, struct symbol_match *match);
bool symbolizer_variable(struct symbolizer *symbolizer, uint64_t address, struct symbol_match *match);

// Every variable that has a symbol, with its aliases, in order of address. The name is as the file has it.
void symbolizer_visit_variables(struct symbolizer *symbolizer,
                                void (*visit)(const char *symbol, uint64_t start, uint64_t size, void *context),
                                void *context);

// The DWARF entry of the function around an address, for what the calls above do not tell.
bool symbolizer_function_die(struct symbolizer *symbolizer, uint64_t address, Dwarf_Die *function);
// All the DWARF, or NULL.
Dwarf *symbolizer_dwarf(struct symbolizer *symbolizer);

// A C++, Rust or Fortran symbol as its source spells it, or NULL if it is not mangled. The caller frees it.
char *demangle(const char *symbol);
