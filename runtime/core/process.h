// The guest process as a whole: its options, its command, and how it ends.
#pragma once

#include "common/options.h"

struct process {
    struct options options;
    char **option_words; // as given to the runtime, ending in NULL
    char **arguments;    // the guest's argv
    const char *executable;
    const char *runtime;      // the path of this program
    const char *parts_folder; // lib/mpigrind, where the runtime and the wrappers are
    uint64_t page_size;
    bool is_script; // the executable is the interpreter of a #! line
    bool is_first;  // the process that the rank started as, before or after an exec
};

// Set before the tools start; read-only afterwards, except in the child of a fork.
extern struct process process;

enum ending_kind { ENDING_EXIT, ENDING_SIGNAL, ENDING_EXEC, ENDING_ABORTED };

struct ending {
    enum ending_kind kind;
    int code;               // the exit status, or the signal
    bool is_fault;          // the signal came from an instruction, at thread->registers.pc
    uint64_t fault_address; // if is_fault
    bool is_followed;       // for ENDING_EXEC: the new program gets a runtime too
    bool is_early;          // for ENDING_EXIT: it comes from process_end_soon(), and the program had not finished
};

struct thread;

// With the world stopped: brings every count up to date, and calls the tools' finish.
void process_finish_tools(struct thread *thread, const struct ending *ending);
// Host context. Stops the other threads, lets the tools finish, and ends the process that way.
_Noreturn void process_end(struct thread *thread, struct ending ending);
// Hook and host context, on the thread itself, with any locks held. The process exits with `status`, which is not 0,
// before the thread's next system call or turn of a loop.
void process_end_soon(struct thread *thread, int status);
bool process_is_ending_early(void);
// Host context, holding no lock: carries that out, if it was asked for.
void process_end_if_due(struct thread *thread);

// Moves one of the runtime's descriptors to where the guest can neither see nor close it, and returns its new
// number. It closes on exec. descriptor_release() closes it.
int descriptor_protect(int descriptor);
void descriptor_release(int descriptor);
