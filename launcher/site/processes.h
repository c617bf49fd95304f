// Other processes of this host, as /proc shows them.
#pragma once

#include <sys/types.h>

#include "launcher/support/words.h"

struct host_process {
    pid_t pid, parent;
    char state;    // as in ps: R, S, D, T or Z
    char name[16]; // as in ps, so it may be cut short
    pid_t branch;  // for processes_below(): the root's child that it is, or descends from
};

// All zero if there is no such process.
struct host_process process_find(pid_t pid);
// The path of its executable; or its name, if it is another user's.
const char *process_program(const struct host_process *process);
// Whether it was started with that variable in its environment.
bool process_has_variable(pid_t pid, const char *name);
// The word after `option` in its command line, or NULL.
const char *process_option(pid_t pid, const char *option);

typedef VECTOR(struct host_process) process_list;

// The descendants of `root` that have not ended. The caller frees the list.
process_list processes_below(pid_t root);
