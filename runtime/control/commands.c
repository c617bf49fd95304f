// Carries out the commands of `mpigrind control` and `mpigrind status`, on the service thread with the world stopped.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/run_directory/requests.h"
#include "common/text.h"
#include "runtime/control/internal.h"
#include "runtime/core/trace.h"
#include "runtime/debugger/debugger.h"
#include "runtime/findings/finding.h"
#include "runtime/findings/output.h"
#include "runtime/tools/callgraph/callgraph.h"
#include "runtime/tools/memcheck/leaks.h"
#include "runtime/tools/mpi/mpi_tool.h"

static stack_id stack_of(struct thread *thread)
{
    return call_stack_capture(thread, mode_is_mpi(thread->mode) ? 0 : thread->registers.pc, 0);
}

static const char *state_name(bool is_in_mpi)
{
    enum debugger_state state = debugger_state();
    if (state == DEBUGGER_AWAITED || state == DEBUGGER_HOLDS)
        return state == DEBUGGER_AWAITED ? "waiting for GDB" : "stopped in GDB";
    return !options_count_calls(&process.options) ? "running" : is_in_mpi ? LIVE_IN_MPI : "in the program";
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
    fprintf(answer, "%s\n%s\n%s\n%" PRIu64 "\n%" PRIu64 "\n", state_name(call), call ? call : "", place ? place : "",
            finding_error_count(), finding_warning_count());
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

static void stop_waiting(FILE *answer)
{
    fputs(debugger_stop_waiting() ? "going on\n" : "was not waiting for GDB\n", answer);
}

static const struct command {
    const char *name;
    void (*run)(FILE *answer);
    bool (*is_possible)(const struct options *options); // NULL for always
} commands[] = {
    {"status", show_status, NULL},
    {"continue", stop_waiting, NULL},
    {"backtrace", show_backtraces, options_count_calls},
    {"leak-check", check_leaks, options_check_memory},
    {"instrumentation on", instrument, options_count_calls},
    {"instrumentation off", stop_instrumenting, options_count_calls},
    {"zero", zero, options_count_calls},
    {"dump", dump, options_count_calls},
};

// Returns NULL, or why not.
static const char *attach_gdb(const char *words)
{
    char *name = NULL;
    long seconds = strtol(words, &name, 10);
    name += *name == ' ';
    struct run_path session;
    bool is_right = seconds > 0 && session_find(process.options.out_dir, name, &session);
    return is_right ? debugger_attach(session, seconds) : "the session's folder is not its owner's";
}

static char *serve_gdb(const char *name, bool attaches)
{
    const char *refusal = NULL;
    if (!process.options.allows_gdb)
        refusal = "it was started with --vgdb=no";
    else if (debugger_state() == DEBUGGER_RUNS || debugger_state() == DEBUGGER_HOLDS)
        refusal = "another GDB is attached";
    else if (attaches)
        refusal = attach_gdb(name + strlen(LIVE_ATTACH));
    return xasprintf("%c%s\n", refusal ? LIVE_REFUSED : LIVE_DONE, refusal ? refusal : process.executable);
}

char *command_run(const char *name)
{
    bool attaches = !strncmp(name, LIVE_ATTACH, strlen(LIVE_ATTACH));
    if (attaches || !strcmp(name, LIVE_PROGRAM))
        return serve_gdb(name, attaches);
    const struct command *command = commands;
    while (command < commands + COUNT_OF(commands) && strcmp(command->name, name) != 0)
        command++;
    if (command == commands + COUNT_OF(commands))
        return xasprintf("%cthis rank's mpigrind has no command '%s'\n", LIVE_REFUSED, name);
    if (command->is_possible && !command->is_possible(&process.options))
        return xasprintf("%c%s needs %s\n", LIVE_REFUSED, name,
                         command->is_possible == options_check_memory ? "--tool=memcheck" : "a tool other than none");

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
