// What is known of each of the program's descriptors, and the findings about them. Host context, any thread.
//
// The kernel alone says whether a descriptor is open. So one that arrives in a way that calls.c does not know can go
// unreported at exit, but gives no false finding.
#pragma once

#include "runtime/core/tool.h"

void tracking_start(void);
// What the parent had open is the parent's to close.
void tracking_forked(struct thread *thread);
void tracking_job_changed(bool is_in_job);
void tracking_finish(struct thread *thread, const struct ending *ending);

// After the call that made it.
void tracking_opened(struct thread *thread, int descriptor);
// Before the call that closes them, since another thread may be given their numbers at once.
void tracking_closing(struct thread *thread, unsigned first, unsigned last);
// The kernel has refused a call that was given this descriptor. It is a finding if the descriptor is not open.
void tracking_refused(struct thread *thread, int descriptor, bool is_close);
