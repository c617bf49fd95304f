// Opening an ELF file, and finding the separate debug files that belong to it. elf_end() frees each result.
#pragma once

#include <gelf.h>

#include "common/symbolizer/symbolizer.h"

// NULL unless *state is OBJECT_FOUND.
Elf *elf_file_open(const struct object_identity *identity, enum object_state *state);

// The debug file of `elf`, which was opened from `path`; or NULL. `sysroot` may be NULL. The caller frees *found_path.
Elf *elf_file_open_debug(Elf *elf, const char *path, const char *sysroot, char **found_path);

// The file that dwz shares between debug files, named by the one at `path`; or NULL.
Elf *elf_file_open_shared_debug(const char *path, const char *name, const void *build_id, size_t build_id_size);

// The section, if it has contents. ".debug_x" finds ".zdebug_x" too.
Elf_Scn *elf_file_section(Elf *elf, const char *name);
