// Tells a program's own code from the libraries below it. Ranks use it to decide how far a stack must go, and reports
// to decide where a finding is to be fixed.
#pragma once

#include "common/base.h"

bool is_python_interpreter(const char *path);
// The loader, libc, a language's runtime, an allocator, MPI, or a part of mpigrind.
bool is_runtime_object(const char *path);
// Those, and any other library that the distribution installed.
bool is_system_object(const char *path);
// A header or a Python package that is not the user's.
bool is_system_source(const char *path);
// A source line that the user can edit. `object` and `file` may be NULL or "".
bool is_own_line(const char *object, const char *file, uint64_t line);
