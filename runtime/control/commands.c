// Carries out the commands of `mpigrind control` and `mpigrind status`, on the service thread with the world stopped.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/compare.h"
#include "common/run_directory/requests.h"
#include "common/text.h"
#include "runtime/control/internal.h"
#include "runtime/core/probes.h"
#include "runtime/debugger/debugger.h"
#include "runtime/findings/finding.h"
#include "runtime/findings/output.h"
#include "runtime/services/commands/commands.h"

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
    char *call = tools_describe_call(shown);
    for (struct thread *thread = shown->next; thread && !call; thread = thread->next)
        if ((call = tools_describe_call(thread)))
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
        if (tools_is_library_thread(thread))
            continue;
        fprintf(answer, "Thread %u:\n", thread->number);
        stack_print(answer, stack_of(thread));
    }
}

static void stop_waiting(FILE *answer)
{
    fputs(debugger_stop_waiting() ? "going on\n" : "was not waiting for GDB\n", answer);
}

static const struct live_command general_commands[] = {
    {"status", show_status, false},
    {"continue", stop_waiting, false},
    {"backtrace", show_backtraces, false},
    {0},
};

static const struct live_command *find_among(const struct live_command *command, const char *name)
{
    while (command && command->name && strcmp(command->name, name) != 0)
        command++;
    return command && command->name ? command : NULL;
}

// *lacking becomes what the command needs and this run lacks, or NULL.
static const struct live_command *find_command(const char *name, const char **lacking)
{
    const struct live_command *command = find_among(general_commands, name);
    *lacking = command && command->run == show_backtraces && !probes.calls ? "a tool other than none" : NULL;
    for (const struct tool *const *tool = tools_known(); *tool && !command; tool++)
        if ((*tool)->commands && (command = find_among((*tool)->commands->live, name)) && !tool_is_running(*tool))
            *lacking = (*tool)->commands->requirement;
    return command;
}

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
    bool attaches = has_prefix(name, LIVE_ATTACH);
    if (attaches || !strcmp(name, LIVE_PROGRAM))
        return serve_gdb(name, attaches);
    const char *lacking = NULL;
    const struct live_command *command = find_command(name, &lacking);
    if (!command)
        return xasprintf("%cthis rank's mpigrind has no command '%s'\n", LIVE_REFUSED, name);
    if (lacking)
        return xasprintf("%c%s needs %s\n", LIVE_REFUSED, name, lacking);

    struct text answer;
    text_open(&answer);
    fputc(LIVE_DONE, answer.stream);
    world_stop();
    for (struct thread *thread = world_threads(); thread; thread = thread->next)
        trace_drain(thread);
    command->run(answer.stream);
    if (command->changes_counts)
        checkpoint_write();
    world_resume();
    return text_close(&answer);
}
