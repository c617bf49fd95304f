// The commands that a tool offers: live ones for `mpigrind control`, and monitor commands for GDB and for
// VALGRIND_MONITOR_COMMAND. All run with the world stopped.
#pragma once

#include <stdio.h>

#include "runtime/core/tool.h"

struct command_line {
    struct thread *thread;
    char *rest; // what has not been read yet
};

// It runs on the service thread, with every trace drained.
struct live_command {
    const char *name;
    void (*run)(FILE *answer);
    bool changes_counts; // a checkpoint follows, since the last one holds what the command has dropped
};

// It answers with log_line(), and returns false if its arguments were wrong.
typedef bool monitor_function(struct command_line *line);

struct monitor_command {
    const char *name, *arguments, *purpose; // no name may be the start of another
    monitor_function *run;
};

// Each list may be NULL, and ends with a command that has no name.
struct tool_commands {
    const char *requirement; // what a user is told that they need, if the tool does not run
    const struct live_command *live;
    const struct monitor_command *monitor;
    monitor_function *locate; // for `v.info location`
};

// ---- Reading the words of a monitor command

// The next word, or NULL at the end.
char *monitor_word(struct command_line *line);

// The functions from here on return false, or -1, after they have logged what is wrong.

// The position of `word` in a list such as "a b c". It may be cut short as long as only one fits. It may be NULL.
int monitor_choice(const char *word, const char *choices);
bool monitor_number(const char *word, uint64_t *number);
// The end of the line: "ADDRESS [LENGTH]" or "ADDRESS[LENGTH]".
bool monitor_range(struct command_line *line, uint64_t *start, uint64_t *size);
