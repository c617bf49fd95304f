// What the runtime keeps of a guest thread's signals. Private, as engine.h is.
#pragma once

#include <signal.h>

#include "arch_engine.h"

enum { SIGNAL_STACK_SIZE = 1 << 16 };

struct caught_signal {
    siginfo_t info; // si_signo is 0 when there is none
    struct arch_fault fault;
};

struct signal_state {
    struct caught_signal pending, fault;
    uint64_t mask, suspended_mask, held;
    bool is_suspended;
    stack_t guest_stack;          // as the guest's sigaltstack set it
    uint8_t *own_stack;           // for the runtime's handler
    struct guest_action *actions; // the process's, except in the child of a vfork
};
