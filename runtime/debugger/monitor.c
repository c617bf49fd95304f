// Finds and runs a monitor command, among the general ones here and those that tools offer.
#include "runtime/debugger/monitor.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/core/space.h"
#include "runtime/core/system_calls.h"
#include "runtime/findings/finding.h"
#include "runtime/findings/output.h"
#include "runtime/services/commands/commands.h"

static bool answers_in_log;

// ---- The general commands

static bool is_possible(const char *command, const struct tool *tool)
{
    if (!tool_is_running(tool))
        log_line("%s needs %s", command, tool->commands->requirement);
    return tool_is_running(tool);
}

static bool show_location(struct command_line *line)
{
    for (const struct tool *const *tool = tools_known(); *tool; tool++)
        if ((*tool)->commands && (*tool)->commands->locate)
            return is_possible("v.info location", *tool) && (*tool)->commands->locate(line);
    return false;
}

static void show_open_files(void)
{
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char path[PATH_MAX];
        long descriptor = strtol(entry->d_name, NULL, 10);
        ssize_t length = readlinkat(dirfd(folder), entry->d_name, path, sizeof path);
        if (length > 0 && descriptor != dirfd(folder) && !descriptor_is_protected(descriptor))
            log_line("Open file descriptor %ld: %.*s", descriptor, (int)length, path);
    }
    if (folder)
        closedir(folder);
}

static void show_threads(void)
{
    for (struct thread *thread = world_threads(); thread; thread = thread->next) {
        log_line("Thread %u (lwpid %d)", thread->number, thread->tid);
        if (options_count_calls(&process.options))
            log_stack(call_stack_capture(thread, mode_is_mpi(thread->mode) ? 0 : thread->registers.pc, 0));
    }
}

static bool run_info(struct command_line *line)
{
    enum { ALL_ERRORS, LAST_ERROR, LOCATION, ERROR_COUNT, OPEN_FILES, THREADS };
    switch (monitor_choice(monitor_word(line), "all_errors last_error location n_errs_found open_fds scheduler")) {
    case ALL_ERRORS:
        findings_log_again(SIZE_MAX);
        return true;
    case LAST_ERROR:
        findings_log_again(1);
        return true;
    case LOCATION:
        return show_location(line);
    case ERROR_COUNT:
        log_line("n_errs_found %lu n_errs_shown %lu%s%s", finding_error_count(), findings_shown_count(),
                 *line->rest ? " " : "", line->rest);
        return true;
    case OPEN_FILES:
        show_open_files();
        return true;
    case THREADS:
        show_threads();
        return true;
    default:
        return false;
    }
}

static bool run_set(struct command_line *line)
{
    int choice = monitor_choice(monitor_word(line), "mixed_output log_output");
    if (choice < 0)
        return false;
    log_line("answers will go to %s, and findings to the log", choice ? "the log" : "the debugger");
    answers_in_log = choice;
    return true;
}

static bool run_change_options(struct command_line *line)
{
    const char *word = monitor_word(line);
    bool is_changed = true;
    if (!word)
        log_line("These can be changed: " CHANGEABLE_OPTIONS);
    for (; word; word = monitor_word(line))
        is_changed &= findings_change_option(word);
    return is_changed;
}

static monitor_function run_help;

static const struct monitor_command general_commands[] = {
    {"help", "", "this list; any word may be cut short", run_help},
    {"v.info", "all_errors|last_error|location ADDRESS|n_errs_found [TEXT]|open_fds|scheduler",
     "findings so far, what lies at an address, open files, or the threads' stacks", run_info},
    {"v.set", "mixed_output|log_output", "whether answers go to the debugger or to the log", run_set},
    {"v.clo", "[OPTION...]", "changes options, or lists those that can be changed", run_change_options},
    {0},
};

static const struct monitor_command *commands_of(const struct tool *tool)
{
    static const struct monitor_command none;
    return tool->commands && tool->commands->monitor ? tool->commands->monitor : &none;
}

static void list_commands(const struct monitor_command *command)
{
    for (; command->name; command++)
        log_line("%s%s%s\n    %s", command->name, *command->arguments ? " " : "", command->arguments, command->purpose);
}

static bool run_help(struct command_line *line)
{
    (void)line;
    list_commands(general_commands);
    FOR_EACH_TOOL (tool, commands)
        if (tool != &monitor_tool)
            list_commands(commands_of(tool));
    return true;
}

// Returns NULL unless just one name starts with the word.
static const struct monitor_command *find_command(const char *word, const struct tool **owner)
{
    const struct monitor_command *found = NULL;
    unsigned fitting = 0;
    for (const struct tool *const *tool = tools_known(); *tool; tool++)
        for (const struct monitor_command *command = commands_of(*tool); command->name; command++)
            if (!strncmp(command->name, word, strlen(word))) {
                found = command;
                *owner = *tool;
                fitting++;
            }
    return fitting == 1 ? found : NULL;
}

enum monitor_result monitor_run(struct thread *thread, const char *text, FILE *answer)
{
    char *words = xstrdup(text);
    struct command_line line = {thread, words};
    const char *name = monitor_word(&line);
    const struct tool *owner = NULL;
    const struct monitor_command *command = find_command(name ? name : "help", &owner);
    enum monitor_result result = MONITOR_UNKNOWN;
    if (command) {
        world_stop();
        FILE *before = log_divert(answers_in_log ? NULL : answer);
        bool is_done = is_possible(command->name, owner) && command->run(&line);
        log_divert(before);
        world_resume();
        result = is_done ? MONITOR_DONE : MONITOR_REFUSED;
    }
    free(words);
    return result;
}

static bool client_request_for_monitor(struct thread *thread, const uint64_t request[6], uint64_t *result)
{
    enum { MONITOR_COMMAND = 0x1202 };
    if (request[0] != MONITOR_COMMAND)
        return false;
    char *text = guest_string(request[1]);
    *result = !text || monitor_run(thread, text, NULL) == MONITOR_UNKNOWN;
    if (*result && text)
        log_line("Warning: there is no monitor command '%s'; 'help' lists them", text);
    free(text);
    return true;
}

const struct tool monitor_tool = {
    .stage = STAGE_OUTSIDE,
    .commands = &(const struct tool_commands){.monitor = general_commands},
    .client_request = client_request_for_monitor,
};
