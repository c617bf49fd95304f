// What the files of the monitor commands share: the words of a command line, and the commands themselves.
#pragma once

#include "runtime/core/thread.h"

struct command_line {
    struct thread *thread;
    char *rest; // what has not been read yet
};

// The next word, or NULL at the end.
char *monitor_word(struct command_line *line);

// The functions from here on return false, or -1, after they have logged what is wrong.

// The position of `word` in a list such as "a b c". It may be cut short as long as only one fits. It may be NULL.
int monitor_choice(const char *word, const char *choices);
bool monitor_number(const char *word, uint64_t *number);
// The end of the line: "ADDRESS [LENGTH]" or "ADDRESS[LENGTH]".
bool monitor_range(struct command_line *line, uint64_t *start, uint64_t *size);

// These run with the world stopped, and answer with log_line().
typedef bool monitor_command(struct command_line *line);
monitor_command monitor_xb, monitor_get_vbits, monitor_make_memory, monitor_check_memory, monitor_location;
monitor_command monitor_leak_check, monitor_block_list, monitor_who_points_at;
