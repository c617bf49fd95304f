// Recognises a program that is built with a sanitizer. The runtime does the same for libraries, as they are loaded.
#pragma once

// Returns why the ELF file cannot be run, or NULL if it uses none of common/sanitizers.h.
const char *sanitized_problem(const char *path);
