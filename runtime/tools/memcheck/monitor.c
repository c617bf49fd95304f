// Reads a monitor command's words and finds the command. The general ones are here too.
#include "runtime/tools/memcheck/monitor.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/core/space.h"
#include "runtime/core/system_calls.h"
#include "runtime/findings/finding.h"
#include "runtime/findings/output.h"
#include "runtime/tools/memcheck/monitor_words.h"

#define SPACES " \t\r\n"

static bool answers_in_log;

// ---- Words

char *monitor_word(struct command_line *line)
{
    line->rest += strspn(line->rest, SPACES);
    char *word = line->rest;
    line->rest += strcspn(word, SPACES);
    if (*line->rest)
        *line->rest++ = 0;
    return *word ? word : NULL;
}

int monitor_choice(const char *word, const char *choices)
{
    int found = -1, fitting = 0, position = 0;
    for (const char *choice = choices; word && *choice; position++) {
        size_t length = strcspn(choice, " ");
        if (!strncmp(choice, word, strlen(word))) {
            if (length == strlen(word))
                return position;
            found = position;
            fitting++;
        }
        choice += length + (choice[length] != 0);
    }
    if (fitting == 1)
        return found;
    if (word)
        log_line("'%s' is %s; expected one of: %s", word, fitting ? "ambiguous" : "unknown", choices);
    else
        log_line("expected one of: %s", choices);
    return -1;
}

bool monitor_number(const char *word, uint64_t *number)
{
    char *end = NULL;
    errno = 0;
    if (word && isdigit((unsigned char)*word))
        *number = strtoull(word, &end, word[0] == '0' && tolower(word[1]) == 'x' ? 16 : 10);
    if (end && !*end && !errno)
        return true;
    log_line("expected a number, such as 16 or 0x10%s%s", word ? ", not " : "", word ? word : "");
    return false;
}

bool monitor_range(struct command_line *line, uint64_t *start, uint64_t *size)
{
    for (char *bracket = line->rest; (bracket = strpbrk(bracket, "[]"));)
        *bracket = ' ';
    if (!monitor_number(monitor_word(line), start))
        return false;
    const char *length = monitor_word(line);
    *size = 1;
    if (length && !monitor_number(length, size))
        return false;
    if (monitor_word(line) || *start + *size < *start) {
        log_line("expected just an address and a length that fits above it");
        return false;
    }
    return true;
}

// ---- The general commands

static bool checks_memory(const char *command)
{
    if (!options_check_memory(&process.options))
        log_line("%s needs --tool=memcheck", command);
    return options_check_memory(&process.options);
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
        return checks_memory("v.info location") && monitor_location(line);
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

static monitor_command run_help;

static const struct command {
    const char *name, *arguments, *purpose;
    monitor_command *run;
    bool needs_memcheck;
} commands[] = {
    {"help", "", "this list; any word may be cut short", run_help, false},
    {"v.info", "all_errors|last_error|location ADDRESS|n_errs_found [TEXT]|open_fds|scheduler",
     "findings so far, what lies at an address, open files, or the threads' stacks", run_info, false},
    {"v.set", "mixed_output|log_output", "whether answers go to the debugger or to the log", run_set, false},
    {"v.clo", "[OPTION...]", "changes options, or lists those that can be changed", run_change_options, false},
    {"xb", "ADDRESS [LENGTH]", "bytes under their undefined bits; __ is not addressable", monitor_xb, true},
    {"get_vbits", "ADDRESS [LENGTH]", "the undefined bits alone", monitor_get_vbits, true},
    {"make_memory", "noaccess|undefined|defined|Definedifaddressable ADDRESS [LENGTH]", "marks the bytes so",
     monitor_make_memory, true},
    {"check_memory", "addressable|defined ADDRESS [LENGTH]", "whether they are so, and where they lie",
     monitor_check_memory, true},
    {"leak_check",
     "[full*|summary] [kinds KINDS|reachable|possibleleak*|definiteleak] [heuristics LIST] "
     "[new|increased*|changed|any] [unlimited*|limited COUNT]",
     "searches for leaks; * marks the defaults", monitor_leak_check, true},
    {"block_list", "RECORD|FIRST..LAST [unlimited*|limited COUNT] [heuristics LIST]",
     "the blocks of loss records of the last search", monitor_block_list, true},
    {"who_points_at", "ADDRESS [LENGTH]", "the places that hold pointers into the range", monitor_who_points_at, true},
};

static bool run_help(struct command_line *line)
{
    (void)line;
    for (const struct command *command = commands; command < commands + COUNT_OF(commands); command++)
        if (!command->needs_memcheck || options_check_memory(&process.options))
            log_line("%s%s%s\n    %s", command->name, *command->arguments ? " " : "", command->arguments,
                     command->purpose);
    return true;
}

// No name is the start of another.
static const struct command *find_command(const char *word)
{
    const struct command *found = NULL;
    unsigned fitting = 0;
    for (const struct command *command = commands; command < commands + COUNT_OF(commands); command++)
        if (!strncmp(command->name, word, strlen(word))) {
            found = command;
            fitting++;
        }
    return fitting == 1 ? found : NULL;
}

enum monitor_result monitor_run(struct thread *thread, const char *text, FILE *answer)
{
    char *words = xstrdup(text);
    struct command_line line = {thread, words};
    const char *name = monitor_word(&line);
    const struct command *command = find_command(name ? name : "help");
    enum monitor_result result = MONITOR_UNKNOWN;
    if (command) {
        world_stop();
        FILE *before = log_divert(answers_in_log ? NULL : answer);
        bool is_done = (!command->needs_memcheck || checks_memory(command->name)) && command->run(&line);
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

const struct tool monitor_tool = {.client_request = client_request_for_monitor};
