// Lines and inlined calls from DWARF. Strings last until debug_info_close().
#pragma once

#include <gelf.h>

#include "common/symbolizer/symbolizer.h"

// NULL if the file has no usable DWARF. `elf`, opened from `path`, must outlive the result.
struct debug_info *debug_info_open(Elf *elf, const char *path);
void debug_info_close(struct debug_info *info);
bool debug_info_is_inflated(const struct debug_info *info);
Dwarf *debug_info_dwarf(const struct debug_info *info);

bool debug_info_line(struct debug_info *info, uint64_t address, const char **file, unsigned *line);
bool debug_info_is_after_declaration(struct debug_info *info, uint64_t address, Dwarf_Die *entry);
bool debug_info_definition(struct debug_info *info, uint64_t entry, const char **file, unsigned *line);
bool debug_info_function_die(struct debug_info *info, uint64_t address, Dwarf_Die *function);
// As symbolizer_frames(), but it leaves each `function` NULL.
size_t debug_info_frames(struct debug_info *info, uint64_t address, struct source_frame *frames, size_t capacity);

// Whether the file has line information in a form that can be read. It reads only headers.
bool debug_info_has_lines(Elf *elf);
