// One shadow for memory that several processes share. Hook and host context; calls must not overlap.
//
// The shadow pages that lie wholly within the range are mapped from a file that all the processes have. Shadow is not
// aligned as its memory is, so the bytes at each end have their pages in common with the process's other memory. Those
// are copied instead, whenever the processes may be synchronising.
#pragma once

#include "runtime/services/shadow/shadow.h"

struct shared_shadow;

// The range is mirrored, has the same place in its page in every process, and counts as defined at first. The file is
// new, and may be closed afterwards. Returns NULL on failure.
struct shared_shadow *shadow_share(uint64_t start, uint64_t size, int file);
void shadow_unshare(struct shared_shadow *shared);

// Before this process may signal to the others, and after it may have heard from them.
void shadow_publish(struct shared_shadow *shared);
void shadow_refresh(struct shared_shadow *shared);
