// The files of --ioctl-file, in which a user says what a driver's requests read and write. One request a line:
//
//     0x30000001  name=UVM_INITIALIZE  device=/dev/nvidia-uvm*  reads=8  writes=8:4  writes=*16:u32@24
//
// docs/system-calls.md has the grammar.
#pragma once

#include "common/base.h"

// Bytes that a request touches. Offsets count from its argument.
struct ioctl_range {
    bool is_write;
    bool is_indirect;   // it starts where the pointer at `offset` points, and not at `offset`
    uint8_t size_width; // if not 0, `size` is the offset of an integer of so many bytes, which holds the size
    uint64_t offset, size;
};

struct ioctl_description {
    uint32_t request;
    char *name, *device; // NULL if not given; `device` is a shell pattern
    VECTOR(struct ioctl_range) ranges;
};

// Empty when zeroed.
struct ioctl_descriptions {
    VECTOR(struct ioctl_description) entries;
};

// Adds a file's requests. Returns NULL, or a line that names the file, the line and the fault, which the caller frees.
char *ioctl_file_load(struct ioctl_descriptions *set, const char *path);
void ioctl_descriptions_clear(struct ioctl_descriptions *set);
