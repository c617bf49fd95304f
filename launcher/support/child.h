// Runs other programs and waits for them.
#pragma once

#include <sys/types.h>

#include "common/base.h"

// How signals for the job reach the child, which must get each of them once.
enum child_role {
    CHILD_MPIEXEC, // a second SIGINT or SIGTERM would make it leave without ending its ranks
    CHILD_PROCESS, // the program itself, started by a user
    CHILD_RANK,    // the program itself, started by a launcher that signals its ranks' whole process groups
};

struct child {
    pid_t pid; // 0 in the child itself
    enum child_role role;
    int wait_status;    // as waitpid() gives it, once it has ended
    int ending_signal;  // the last signal that asked this process to end, or 0
    bool wants_summary; // that is why child_wait() returned: see SUMMARY_SIGNAL
};

// Like fork(). From now on the signals that would end this process are held, and child_wait() passes them on. The
// child has the signal mask that this process had, and does not outlive it.
struct child child_fork(enum child_role role);
// The same, but where that would end this process, the pid is -1.
struct child child_try_fork(enum child_role role);

// Returns true once the child has ended, or false: after about `seconds`, when it wants a summary, or at the first
// signal that asks it to end.
bool child_wait(struct child *child, int seconds);

// The status that a shell would give for the child.
int child_exit_status(const struct child *child);

// Runs a command to its end, and returns its exit status. With `is_sheltered` it has a process group of its own, so
// that it also ends properly if ours is killed.
int child_run(char *const *command, bool is_sheltered);

// What a command prints, or "" if it cannot run. `variable` is "NAME=value" to add to its environment, or NULL.
const char *child_output(char *const *command, const char *variable);

// Ends this process by the same signal as ended the child, with no second core file.
_Noreturn void die_by_signal(int signal_number);
