// Findings about how the program uses MPI. A `format` gives the headline, and after a newline the detail. `posted_at`
// is the stack of an earlier call that the finding is about, or 0.
//
// An error that a call returns to the program is no finding. So what is wrong before a call is held in its frame, and
// is reported only if the call succeeds, goes on for seconds, or the process ends inside it.
#pragma once

#include "runtime/findings/finding.h"
#include "runtime/tools/mpi/state.h"

// At the thread's MPI call.
COLD void misuse_report(struct thread *thread, enum finding_kind kind, stack_id posted_at, const char *format, ...)
    PRINTF_LIKE(4);
// For a finding that has its stacks. Takes over `text`, which is as a format gives it.
COLD void misuse_report_text(struct thread *thread, struct finding finding, char *text);

// Does nothing if the frame holds one already.
COLD void misuse_hold(struct mpi_frame *frame, enum finding_kind kind, stack_id posted_at, const char *format, ...)
    PRINTF_LIKE(4);
// The rest need a held finding.
void misuse_make_held_warning(struct mpi_frame *frame);
void misuse_relate_held(struct mpi_frame *frame, struct related_stack related);
// These two leave none. `outcome` is one more line of detail, or NULL.
COLD void misuse_report_held(struct mpi_frame *frame, const char *outcome);
COLD void misuse_drop_held(struct mpi_frame *frame);

// A call may hang because of the very mistake that it holds. The first returns whether any has lasted too long, and the
// second, which needs the world stopped, reports what those hold.
bool misuse_age_held(unsigned elapsed_ms);
void misuse_report_overdue(void);
