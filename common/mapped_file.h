// Guards a read-only mapping of a file against the file being overwritten in place, as `cp` does. The mapping then
// shows the new bytes, and raises SIGBUS where the file has become shorter. Any thread.
#pragma once

#include "common/base.h"

// `image` must stay mapped until mapped_file_forget(), which also takes NULL.
struct mapped_file *mapped_file_watch(const void *image, size_t size);
void mapped_file_forget(struct mapped_file *file);
// Whether the file begins as it did. In an ELF file, those bytes hold the layout and the build id. True for NULL.
bool mapped_file_is_intact(const struct mapped_file *file);

// For a handler of SIGBUS. If a watched mapping holds the address, makes all of that mapping zeros, so that the read
// can go on, and returns true.
bool mapped_files_mend(uint64_t address);
