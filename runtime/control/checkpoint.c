// Writes the counts so far to a file beside the record, replacing the last such file atomically.
#include <stdlib.h>
#include <unistd.h>

#include "runtime/control/internal.h"
#include "runtime/core/trace.h"
#include "runtime/findings/output.h"

static char *written_path;
static pid_t written_by;

static void append_counts(void)
{
    TOOLS_CALL(checkpoint);
}

void checkpoint_write(void)
{
    // Replaying can end a phase, which belongs in the record itself.
    for (struct thread *thread = world_threads(); thread; thread = thread->next)
        trace_drain(thread);
    char *path = record_write_checkpoint(append_counts);
    if (!path)
        return;
    free(written_path);
    written_path = path;
    written_by = getpid();
}

void checkpoint_remove(void)
{
    if (written_by == getpid() && !record_is_cut_short())
        unlink(written_path);
}
