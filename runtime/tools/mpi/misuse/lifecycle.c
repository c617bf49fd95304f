// Calls outside MPI_Init and MPI_Finalize, a missing MPI_Finalize, and thread levels.
#include "runtime/tools/mpi/misuse/lifecycle.h"

#include <stdlib.h>

#include "runtime/tools/mpi/misuse/misuse.h"

#define TOO_EARLY_FORMAT "%s was called before MPI_Init"
#define TOO_LATE_FORMAT "%s was called after MPI_Finalize"

static stack_id initialised_at, finalised_at; // of MPI_COMM_WORLD, not of sessions
static uint32_t main_thread;                  // the number of the one that called MPI_Init, or 0
static _Atomic bool was_asked_to_end;

// Another library, such as OpenSHMEM, may start MPI unseen. Only an MPI_Init that succeeds later shows that these
// calls were early, so they wait for it.
struct early_call {
    const struct mpi_function *function;
    stack_id stack;
};
static struct early_call early_calls[16];
static size_t early_count;

static void note_early_call(const struct mpi_frame *frame)
{
    if (early_count == COUNT_OF(early_calls))
        return;
    stack_id stack = frame_stack(frame);
    if (!early_count || early_calls[early_count - 1].stack != stack)
        early_calls[early_count++] = (struct early_call){frame->function, stack};
}

// The frame of a call that an error handler left by an exception stays behind, with its interruption.
static const struct mpi_frame *concurrent_call(const struct mpi_thread *own)
{
    for (const struct mpi_thread *other = mpi.threads; other; other = other->next)
        if (other != own && other->frame && !other->belongs_to_library && !other->frame->interruptions &&
            !(other->frame->function->traits & (TRAIT_ANYTIME | TRAIT_ANYTHREAD)))
            return other->frame;
    return NULL;
}

static void check_thread(const struct mpi_frame *frame)
{
    enum thread_level level = mpi.world.thread_level;
    const struct mpi_thread *own = mpi_thread_of(frame->thread);
    if (mpi.world.has_concurrent_calls || !main_thread || own->belongs_to_library ||
        call_is(frame->call, TRAIT_ANYTHREAD))
        return;
    const struct mpi_frame *other = level == LEVEL_SERIALIZED ? concurrent_call(own) : NULL;
    if (other)
        misuse_report(frame->thread, FINDING_MPI_THREAD_LEVEL, initialised_at,
                      "%s was called while another thread was in %s\nThe provided level is MPI_THREAD_SERIALIZED",
                      frame->function->name, other->function->name);
    else if (level != LEVEL_SERIALIZED && frame->thread->number != main_thread)
        misuse_report(frame->thread, FINDING_MPI_THREAD_LEVEL, initialised_at,
                      "%s was called by a thread that did not initialise MPI\nThe provided level is MPI_THREAD_%s",
                      frame->function->name, level == LEVEL_SINGLE ? "SINGLE" : "FUNNELED");
}

void lifecycle_check_call(struct mpi_frame *frame)
{
    // A call that a binding makes for itself has no traffic, and the program's own call follows it.
    if (call_is(frame->call, TRAIT_ANYTIME) || !frame->traffic)
        return;
    if (mpi.openings)
        check_thread(frame);
    else if (mpi.has_finalised)
        misuse_hold(frame, FINDING_MPI_LIFECYCLE, finalised_at, TOO_LATE_FORMAT, frame->function->name);
    else
        note_early_call(frame);
}

void lifecycle_initialised(const struct mpi_frame *frame)
{
    if (frame->function->action != ACTION_INIT)
        return;
    initialised_at = frame_stack(frame);
    main_thread = frame->thread->number;
    for (size_t i = 0; i < early_count; i++)
        misuse_report_text(frame->thread,
                           (struct finding){.kind = FINDING_MPI_LIFECYCLE, .stack = early_calls[i].stack},
                           xasprintf(TOO_EARLY_FORMAT, early_calls[i].function->name));
    early_count = 0;
}

void lifecycle_finalised(const struct mpi_frame *frame)
{
    if (frame->function->action == ACTION_FINALIZE)
        finalised_at = frame_stack(frame);
}

bool lifecycle_explain(struct thread *thread, const struct mpi_function *function, bool has_error_class)
{
    bool initialises = function->action == ACTION_INIT || function->action == ACTION_SESSION_INIT;
    if (function->action == ACTION_INIT && initialised_at)
        misuse_report(thread, FINDING_MPI_LIFECYCLE, initialised_at,
                      "%s was called, but MPI may be initialised only once", function->name);
    else if (mpi.openings || initialises || (has_error_class && !mpi.has_finalised))
        return false;
    else if (mpi.has_finalised)
        misuse_report(thread, FINDING_MPI_LIFECYCLE, finalised_at, TOO_LATE_FORMAT, function->name);
    else
        misuse_report(thread, FINDING_MPI_LIFECYCLE, 0, TOO_EARLY_FORMAT, function->name);
    return true;
}

void lifecycle_check_ending(struct thread *thread, const struct ending *ending)
{
    if (!mpi.checks_memory || ending->kind != ENDING_EXIT || ending->code || was_asked_to_end || !initialised_at ||
        finalised_at)
        return;
    // An attribute's callback may exit from inside MPI_Finalize.
    for (const struct mpi_frame *frame = mpi_thread_of(thread)->frame; frame; frame = frame->outer)
        if (frame->function->action == ACTION_FINALIZE)
            return;
    misuse_report_text(thread, (struct finding){.kind = FINDING_MPI_LIFECYCLE, .stack = initialised_at},
                       xstrdup("The process exited with status 0, but never called MPI_Finalize"));
}

void lifecycle_asked_to_end(void)
{
    was_asked_to_end = true;
}
