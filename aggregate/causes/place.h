// Which frame of a stack is the place to fix, and how frames are named where a name must be short or last.
#pragma once

#include "aggregate/store/schema.h"
#include "aggregate/support/interner.h"

// In the language's runtime, libc or MPI.
bool is_runtime_frame(const struct frame_row *frame);
bool is_own_frame(const struct frame_row *frame);
// The innermost frame in the user's source. Without one, it is the first outside the runtime, or else 0.
size_t place_in_stack(const struct frame_row *frames, size_t count);

// False for a frame with no symbol, whose function is an object and an offset.
bool frame_has_name(const struct frame_row *frame);
// A C++ name with nothing between the brackets of its templates and parameters: "std::vector<>::at()".
const char *folded_name(struct interner *texts, const char *name);
// "libhdf5.so" for /usr/lib/libhdf5.so.103.3.0
const char *unversioned_name(struct interner *texts, const char *object);
