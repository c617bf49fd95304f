// Writes the counts so far to a file beside the record, replacing the last such file atomically.
#include "runtime/control/internal.h"
#include "runtime/core/trace.h"
#include "runtime/findings/output.h"

static void append_counts(void)
{
    TOOLS_CALL(checkpoint);
}

void checkpoint_write(void)
{
    // Replaying can end a phase, which belongs in the record itself.
    for (struct thread *thread = world_threads(); thread; thread = thread->next)
        trace_drain(thread);
    record_write_checkpoint(append_counts);
}
