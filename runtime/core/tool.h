// What the core tells the analyses. Every callback is optional, and runs in host context unless it says otherwise.
// Tools are called in the order of the list in runtime/main.c.
#pragma once

#include "runtime/core/module.h"
#include "runtime/core/process.h"
#include "runtime/core/thread.h"

struct syscall {
    long number;
    uint64_t arguments[6];
};

struct tool {
    // Before the guest is mapped.
    void (*start)(void);
    // The other threads are stopped and every trace is drained. For ENDING_EXEC the exec can still fail, rarely,
    // and then the process goes on.
    void (*finish)(struct thread *thread, const struct ending *ending);
    // With the world stopped and every trace drained, on a thread that may run no guest code: appends the counts
    // that `finish` would, and leaves them as they are.
    void (*checkpoint)(void);
    // In the child of a fork, where `thread` is the only one left. No lock of a tool is held across a fork.
    void (*forked)(struct thread *thread);

    // On the new thread, before its first instruction, while its parent waits. The first thread has no parent.
    void (*thread_started)(struct thread *thread, struct thread *parent);
    // On the ending thread, with its trace drained. Not called for threads that the end of the process takes.
    void (*thread_ended)(struct thread *thread);

    // Before any of its code runs, and so before it is relocated.
    void (*module_loaded)(struct module *module);
    // With the world stopped and every trace drained.
    void (*module_unloaded)(struct module *module);

    // Whole pages, except that the break moves by bytes. New memory may replace old with no memory_unmapped call.
    void (*memory_mapped)(uint64_t start, uint64_t size, int protection);
    void (*memory_unmapped)(uint64_t start, uint64_t size);
    void (*memory_protected)(uint64_t start, uint64_t size, int protection);
    // mremap: after memory_mapped for the new place, and before memory_unmapped for the old one.
    void (*memory_moved)(uint64_t from, uint64_t to, uint64_t size);
    // The runtime wrote there for the guest, as a kernel would: a signal frame, or a thread id.
    void (*memory_written)(uint64_t start, uint64_t size);
    // The runtime gave general registers new values, a bit each.
    void (*registers_written)(struct thread *thread, uint32_t gprs);
    // Lean context: the ABI's caller-saved registers and the flags now hold nothing of the program's. It follows a
    // hook that did not answer HOOK_RUN, and each change of mode. Only called while thread->taint is not zero.
    void (*scratch_registers_dropped)(struct thread *thread);
    // From a signal handler, on any thread, for a fault at an address that no guest mapping holds. Returns true if
    // it made the address usable, so that the access can be tried again.
    bool (*runtime_fault)(uint64_t address);

    // A call that a signal restarts has `before` again, and no `after` for the first try.
    void (*syscall_before)(struct thread *thread, const struct syscall *call);
    void (*syscall_after)(struct thread *thread, const struct syscall *call, long result);

    // The frame at `frame` is built and the handler is about to run; and sigreturn has restored that frame. A
    // handler that leaves by longjmp never gets the second.
    void (*signal_entered)(struct thread *thread, uint64_t frame);
    void (*signal_returned)(struct thread *thread, uint64_t frame);
    // That handler is for a signal such as SIGTERM, which a launcher follows with SIGKILL.
    void (*asked_to_end)(void);
    // The thread is about to fault because thread->registers.pc is not executable.
    void (*jumped_to_nowhere)(struct thread *thread);

    // A Valgrind client request: its number and five arguments. Returns true if it was this tool's. *result starts
    // as the program's default.
    bool (*client_request)(struct thread *thread, const uint64_t request[6], uint64_t *result);
};

extern const struct tool *tools[];
extern size_t tool_count;

#define TOOLS_CALL(callback, ...)                                                                                      \
    do {                                                                                                               \
        for (size_t tool_index = 0; tool_index < tool_count; tool_index++)                                             \
            if (tools[tool_index]->callback)                                                                           \
                tools[tool_index]->callback(__VA_ARGS__);                                                              \
    } while (0)
