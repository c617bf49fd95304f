// Reading whole files, and taking paths apart.
#pragma once

#include "common/base.h"

// These read to the end, or until they have `limit` bytes, and put a NUL after the bytes. The caller frees the result.
// On failure they return NULL and set errno. `size` may be NULL.
char *read_descriptor(int descriptor, size_t limit, size_t *size);
// Refuses anything but a regular file, because a pipe or a device could block for ever.
char *read_file(const char *path, size_t limit, size_t *size);

// Whether it is a terminal, a pipe or the like, which writers share and which cannot be renamed.
bool is_stream(const char *path);

// What follows the last slash.
const char *base_name(const char *path);
// The caller frees these. The folder of a bare name is ".".
char *path_in(const char *folder, const char *name) __attribute__((returns_nonnull));
char *folder_of(const char *path) __attribute__((returns_nonnull));
