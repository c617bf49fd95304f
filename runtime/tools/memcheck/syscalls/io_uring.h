// What io_uring.c must hear of, besides its own calls: where the guest maps its rings.
#pragma once

#include "common/base.h"

// After a file has been mapped.
void io_uring_note_mapping(uint64_t address, uint64_t descriptor, uint64_t offset);
void io_uring_note_unmapping(uint64_t start, uint64_t size);
