// Work for the machine's other cores. Only the main thread starts and awaits tasks, and only it may call HDF5.
#pragma once

#include "common/base.h"

// Put it first in a struct that holds the task's data. It must not move between task_start() and task_await().
struct task {
    void (*run)(struct task *task);
    enum { TASK_DONE, TASK_QUEUED, TASK_RUNNING } state;
    struct task *previous, *next;
};

// How many cores this process may use, up to the number that a merge can keep busy.
size_t usable_cores(void);

// With one core, the task runs at once.
void task_start(struct task *task, void (*run)(struct task *task));
// Runs the task here if no thread has taken it, and otherwise other tasks meanwhile. A zeroed task counts as done.
void task_await(struct task *task);

// The main thread's processor time outside tasks, which more cores would not shorten.
double serial_seconds(void);

// For a forked child, which has none of the threads: its tasks run at once.
void tasks_forget_threads(void);
