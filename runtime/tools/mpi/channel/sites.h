// Lets a finding show a stack from another rank. A note names a stack by its sender's own id, and the frames go ahead
// of it the first time that a receiver needs them.
#pragma once

#include "runtime/tools/mpi/channel/note.h"

// Makes sure that the member can look the stack up, and returns it. `function` is the MPI function that was called
// there, or NULL; it must outlast the process's use of MPI.
stack_id site_announce(int rank, stack_id stack, const char *function);
// The function that was given for one of this rank's own stacks.
const char *site_own_function(stack_id stack);

struct site {
    stack_id stack; // an imported one, or 0
    const char *function;
};

// A stack that the member has announced.
struct site site_of(int rank, stack_id stack);

static inline struct site note_site(const struct note *note)
{
    return site_of(note->source, note->site);
}

// For NOTE_MODULE and NOTE_SITE.
void sites_read(const struct note *note);
