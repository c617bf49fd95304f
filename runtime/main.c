// The runtime: `runtime OPTION... -- PROGRAM ARGUMENT...` runs a program under translation, in this very process.
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "runtime/core/code_writers.h"
#include "runtime/core/guest_mappings.h"
#include "runtime/core/hook_table.h"
#include "runtime/core/layout.h"
#include "runtime/core/port.h"
#include "runtime/core/services.h"
#include "runtime/core/signals.h"
#include "runtime/core/system_calls.h"
#include "runtime/core/tool.h"
#include "runtime/core/vdso.h"
#include "runtime/core/world.h"

#define OFFER(name)                                                                                                    \
    do {                                                                                                               \
        extern const struct tool name;                                                                                 \
        tools_offer(&(name));                                                                                          \
    } while (0)

// Each tool says for itself when it runs, what it needs, and where it comes in the order.
static void choose_tools(void)
{
    OFFER(output_tool);
    OFFER(memcheck_tool);
    OFFER(bounds_tool);
    OFFER(callgraph_tool);
    OFFER(massif_tool);
    OFFER(mpi_tool);
    OFFER(blocking_tool);
    OFFER(gpu_tool);
    OFFER(descriptors_tool);
    OFFER(example_tool);
    OFFER(debugger_tool);
    OFFER(control_tool);
    tools_arrange();
}

static void read_command_line(char **words)
{
    process.options = options_default();
    char **word = process.option_words = words + 1;
    for (; *word && strcmp(*word, "--") != 0; word++) {
        char *error = NULL;
        enum option_result result = options_apply(&process.options, *word, &error);
        if (result != OPTION_TAKEN)
            fatal("%s", result == OPTION_BAD_VALUE ? error : xasprintf("unknown option %s", *word));
    }
    if (!*word || !word[1])
        fatal("this program is started by the mpigrind command");
    *word = NULL;
    process.arguments = word + 1;
    if (!process.options.first_pid)
        process.options.first_pid = getpid();
    process.is_first = process.options.first_pid == getpid();
    process.page_size = sysconf(_SC_PAGESIZE);
    process.runtime = realpath("/proc/self/exe", NULL);
    if (!process.runtime)
        fatal("cannot read /proc/self/exe: %m");
    process.parts_folder = dirname(xstrdup(process.runtime));
}

static _Noreturn void cannot_run(const char *name, int error)
{
    dprintf(STDERR_FILENO, "mpigrind: %s: %s\n", name, strerror(error));
    _exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

// As a shell would.
static const char *search_path(const char *name)
{
    const char *variable = getenv("PATH");
    const char *folders = variable ? variable : "/usr/local/bin:/usr/bin:/bin";
    int error = ENOENT;
    if (strchr(name, '/'))
        return name;
    for (const char *folder = folders;; folder++) {
        int length = (int)strcspn(folder, ":");
        char *path = xasprintf("%.*s%s%s", length, folder, length ? "/" : "", name);
        struct program_file file;
        int failure = program_file_open(path, &file);
        program_file_free(&file);
        if (!failure)
            return path;
        free(path);
        error = failure == ENOENT || failure == ENOTDIR ? error : failure;
        folder += length;
        if (!*folder)
            cannot_run(name, error);
    }
}

// Follows #! lines, and changes the arguments as the kernel would.
static void find_executable(const char *name)
{
    struct program_file file;
    int error = program_file_open(name, &file);
    if (error || file.is_foreign)
        cannot_run(name, error ? error : ENOEXEC);
    process.executable = realpath(file.path, NULL);
    if (!process.executable)
        process.executable = xstrdup(file.path);
    process.is_script = file.arguments.count;
    if (process.is_script) {
        for (char **word = process.arguments + 1; *word; word++)
            *VECTOR_PUSH(&file.arguments) = *word;
        *VECTOR_PUSH(&file.arguments) = NULL;
        process.arguments = (char **)file.arguments.items;
    }
    free(file.path);
}

static struct loaded_object load_or_fail(const char *path, enum module_role role, bool is_executable)
{
    struct loaded_object object;
    int error = load_object(path, role, is_executable, &object);
    if (error)
        cannot_run(path, error);
    return object;
}

int main(int count, char **words)
{
    (void)count;
    // Each further arena would take 64 MiB of a limited address space.
    mallopt(M_ARENA_MAX, 2);
    read_command_line(words);
    const char *name = process.options.exec_path ? process.options.exec_path : search_path(process.arguments[0]);
    find_executable(name);
    prctl(PR_SET_NAME, basename(xstrdup(name)));
    arch_start();
    choose_tools();

    // A program at a fixed address must find its place free.
    struct guest_range fixed = object_fixed_span(process.executable);
    if (fixed.size)
        space_insert((struct region){fixed.start, fixed.start + fixed.size, .kind = REGION_FILE});
    struct thread *thread = engine_acquire();
    if (!thread)
        fatal("cannot map the code cache: %m");
    signals_start(thread);
    world_join(thread);
    TOOLS_CALL(start);
    probes_choose();
    hooks_start();
    code_writers_start();
    arch_thread_start(thread);
    space_remove(fixed.start, fixed.start + fixed.size);

    struct loaded_object program = load_or_fail(process.executable, ROLE_PROGRAM, true), interpreter = {0};
    if (program.interpreter)
        interpreter = load_or_fail(program.interpreter, ROLE_LOADER, false);
    struct guest_start start = build_initial_stack(name, &program, &interpreter, vdso_copy());
    proc_self_start(start);
    thread->stack_low = guest_stack_announce();
    thread->stack_high = STACK_TOP;
    arch_reset_registers(thread, program.interpreter ? interpreter.entry : program.entry, start.stack_pointer);
    TOOLS_CALL(thread_started, thread, NULL);
    signals_set_mask(thread->engine->signals.mask);
    thread_run(thread);
}
