// Carries out the commands of `mpigrind control` and `mpigrind status`, on the service thread with the world stopped.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/live.h"
#include "common/text.h"
#include "runtime/control/internal.h"
#include "runtime/core/trace.h"
#include "runtime/findings/finding.h"
#include "runtime/findings/output.h"
#include "runtime/tools/callgraph/callgraph.h"
#include "runtime/tools/memcheck/leaks.h"
#include "runtime/tools/mpi/mpi_tool.h"

static stack_id stack_of(struct thread *thread)
{
    return call_stack_capture(thread, mode_is_mpi(thread->mode) ? 0 : thread->registers.pc, 0);
}

// Shows the first thread that is in an MPI call, or else the first of all.
static void show_status(FILE *answer)
{
    struct thread *shown = world_threads();
    char *call = mpi_describe_call(shown);
    for (struct thread *thread = shown->next; thread && !call; thread = thread->next)
        if ((call = mpi_describe_call(thread)))
            shown = thread;
    char *place = stack_describe_caller(stack_of(shown));
    fprintf(answer, "%s\n%s\n%s\n%" PRIu64 "\n%" PRIu64 "\n", call ? "in MPI" : "in the program", call ? call : "",
            place ? place : "", finding_error_count(), finding_warning_count());
    free(place);
    free(call);
}

static void show_backtraces(FILE *answer)
{
    for (struct thread *thread = world_threads(); thread; thread = thread->next) {
        if (mpi_owns_thread(thread))
            continue;
        fprintf(answer, "Thread %u:\n", thread->number);
        stack_print(answer, stack_of(thread));
    }
}

// The scan may fault on the guest's memory, so it runs as a stopped thread would.
static void scan_for_leaks(struct thread *stopped)
{
    leak_check(stopped, true, DELTA_ANY);
}

static void check_leaks(FILE *answer)
{
    static const char *const names[] = {"definitely lost", "indirectly lost", "possibly lost", "still reachable"};
    signals_borrow_thread(world_threads(), scan_for_leaks);
    struct leak_summary summary = leak_last_summary();
    for (size_t i = 0; i < COUNT_OF(names); i++)
        fprintf(answer, "%s: %" PRIu64 " bytes in %" PRIu64 " blocks\n", names[i], summary.by_reach[i].bytes,
                summary.by_reach[i].blocks);
    fputs("The stacks are in the log.\n", answer);
}

static void instrument(FILE *answer)
{
    callgraph_set_instrumentation(true);
    fputs("instrumentation is on\n", answer);
}

static void stop_instrumenting(FILE *answer)
{
    callgraph_set_instrumentation(false);
    fputs("instrumentation is off\n", answer);
}

// The last checkpoint holds the counts that are dropped.
static void zero(FILE *answer)
{
    callgraph_zero();
    checkpoint_write();
    fputs("the counts are zero\n", answer);
}

static void dump(FILE *answer)
{
    callgraph_dump("mpigrind control");
    checkpoint_write();
    fputs("the counts so far are saved as a phase\n", answer);
}

static const struct command {
    const char *name;
    void (*run)(FILE *answer);
    bool needs_memcheck;
} commands[] = {
    {"status", show_status, false},
    {"backtrace", show_backtraces, false},
    {"leak-check", check_leaks, true},
    {"instrumentation on", instrument, false},
    {"instrumentation off", stop_instrumenting, false},
    {"zero", zero, false},
    {"dump", dump, false},
};

char *command_run(const char *name)
{
    const struct command *command = commands;
    while (command < commands + COUNT_OF(commands) && strcmp(command->name, name) != 0)
        command++;
    if (command == commands + COUNT_OF(commands))
        return xasprintf("%cthis rank's mpigrind has no command '%s'\n", LIVE_REFUSED, name);
    if (command->needs_memcheck && !options_check_memory(&process.options))
        return xasprintf("%c%s needs --tool=memcheck\n", LIVE_REFUSED, name);

    struct text answer;
    text_open(&answer);
    fputc(LIVE_DONE, answer.stream);
    world_stop();
    for (struct thread *thread = world_threads(); thread; thread = thread->next)
        trace_drain(thread);
    command->run(answer.stream);
    world_resume();
    return text_close(&answer);
}
