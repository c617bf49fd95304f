// Paths, PATH searches and small files. The strings returned last as long as the process.
#pragma once

#include "common/files.h"
#include "launcher/support/words.h"

bool file_exists(const char *path);
bool is_regular_file(const char *path);
bool is_executable_file(const char *path);

const char *path_folder(const char *path);
const char *path_absolute(const char *path);
// With symbolic links resolved, or as it is if that fails.
const char *path_real(const char *path);

// The first file called `name` in the folders of PATH that `accept` agrees to, or NULL.
const char *path_search(const char *name, bool (*accept)(const char *path));

// Whether this process has a controlling terminal.
bool has_terminal(void);

enum { LONGEST_TEXT = 1 << 20 };

// Like read_file(), for the first LONGEST_TEXT bytes of a small file such as those under /proc.
const char *file_text(const char *path, size_t *size);

// The running mpigrind command, and a file of the same installation's lib/mpigrind.
const char *own_command(void);
const char *own_part(const char *name);
