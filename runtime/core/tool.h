// A tool is a plug-in: a set of listeners to events, and what it declares of when it runs. Every callback is optional,
// and runs in host context unless it says otherwise. docs/tools.md shows how to write one.
#pragma once

#include "runtime/core/module.h"
#include "runtime/core/process.h"
#include "runtime/core/thread.h"

struct syscall {
    long number;
    uint64_t arguments[6];
};

// An event reaches the tools of an earlier stage first.
enum tool_stage {
    STAGE_OPENING = -2, // opens the log and the record
    STAGE_STACKS,       // keeps the call stacks
    STAGE_ANALYSIS,     // the default
    STAGE_CLOSING,      // completes the log and the record
    STAGE_OUTSIDE,      // tells other processes, once the results are safe
};

enum { MOST_TOOLS = 31, MOST_NEEDS = 6 };

// What translated code records for the tools: see probes.h.
struct probe_set {
    bool calls;          // call events in the trace
    bool call_arguments; // ...with their arguments; this may not change during a run
    bool counts;         // thread_instructions() and each block's executions
    bool accesses;       // block events in the trace; needs `calls` and `counts`
    bool branches;       // ...with where each conditional or indirect branch went
    // The tool's instrumenter follows accesses itself. Blocks then have a description of them and two scratch
    // registers, and no event waits in the trace, so the top frame is always the running one. Where that cannot be,
    // because another tool reads the trace, it gets `accesses` instead.
    bool inline_accesses;
};

// Strings from malloc(), which the list owns.
typedef VECTOR(char *) word_list;

// How an exec will be carried out.
struct exec_plan {
    const char *path;       // as the guest gave it
    const char *executable; // the ELF file that will run, after any #! lines
    char *const *arguments;
    bool is_for_mpi;  // the MPI library is starting a program for itself, such as a singleton's daemon
    bool is_followed; // the new program gets a runtime; a tool may clear this
    word_list prefix; // a tool may name a command to run natively instead, which gets `path` and then `arguments`
};

typedef void cost_visitor(code_ref function, uint64_t instructions, void *context);

struct tool {
    // ---- When it runs

    // A tool with a name runs only if --extra-tool names it.
    const char *name;
    // NULL for always.
    bool (*is_wanted)(const struct options *options);
    // Tools that run whenever this one does, if they are wanted. They need no line in runtime/main.c.
    const struct tool *needs[MOST_NEEDS];
    // Within its stage, each event reaches this tool after the one and before the other, if those run at all.
    const struct tool *after, *before;
    enum tool_stage stage;

    // ---- Translated code

    // Asked by probes_choose(). Translated code records all that any tool wants.
    struct probe_set (*wanted_probes)(void);
    // Follows the trace while the tool wants `calls`: see calls/observer.h.
    const struct trace_observer *observer;
    // Adds code to blocks: see instrumenter.h.
    const struct instrumenter *instrumenter;

    // What it offers to `mpigrind control` and to GDB's `monitor`: see runtime/services/commands/commands.h.
    const struct tool_commands *commands;

    // ---- Events

    // Before the guest is mapped.
    void (*start)(void);
    // The other threads are stopped and every trace is drained. For ENDING_EXEC the exec can still fail, rarely,
    // and then the process goes on.
    void (*finish)(struct thread *thread, const struct ending *ending);
    // With the world stopped and every trace drained, on a thread that may run no guest code: appends the counts
    // that `finish` would, and leaves them as they are.
    void (*checkpoint)(void);
    // Around the time for which the child of a vfork has the thread. What it does is not to be counted.
    void (*thread_lent)(struct thread *thread, bool is_lent);
    // Before `finish` for an exec. In the child of a vfork, which has no `finish`, these two are all that is called.
    void (*exec_planned)(struct exec_plan *plan);
    // Just before a followed exec: adds the options that the tool needs in the new runtime.
    void (*exec_options)(word_list *words);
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
    // The runtime has put the thread in a function whose red zone is there, with no call.
    void (*stack_grew)(struct thread *thread, uint64_t start, uint64_t size);
    // Hook context: longjmp or an exception is about to leave functions that will not return.
    void (*frames_abandoned)(struct thread *thread);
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
    // The thread is about to get SIGILL, because the instruction at thread->registers.pc cannot be decoded or, with
    // `is_absent`, because this processor lacks it.
    void (*met_unknown_instruction)(struct thread *thread, bool is_absent);
    // No file has a symbol for the function at that address: it is in the vDSO, or an IFUNC has chosen it.
    void (*function_named)(uint64_t address, const char *name);

    // Hook context: the program has been given a heap block, by the call at `site` (0 if unknown). Raised only if a
    // tool needs allocations_tool.
    void (*allocated)(struct thread *thread, uint64_t start, uint64_t size, uint64_t site);
    // Likewise: the block at `start`, if there is one, is about to be freed or resized. Not raised under memory
    // checking.
    void (*released)(struct thread *thread, uint64_t start);
    // A new finding other than a leak was shown. Hook or host context, with locks held.
    void (*finding_shown)(struct thread *thread, const char *headline);
    // Every `period_ms`, on the service thread, which runs no guest code. Only a process whose counts are kept has it.
    void (*tick)(unsigned period_ms);

    // Lean context: the thread is at the entry of a function of MPI, coming from outside the library.
    void (*mpi_entered)(const struct thread *thread);
    // Hook context: MPI_Init begins, or MPI_Finalize has ended. In between, the end of this process makes the launcher
    // kill the other ranks.
    void (*job_changed)(bool is_in_job);
    // Holding no lock: the rank is about to call MPI_Abort; and the program calls MPI_Pcontrol.
    void (*aborting)(void);
    void (*profiling_controlled)(long level);

    // ---- Questions, which the first tool that knows answers

    // A Valgrind client request: its number and five arguments. Returns true if it was this tool's. *result starts
    // as the program's default.
    bool (*client_request)(struct thread *thread, const uint64_t request[6], uint64_t *result);
    // With the world stopped: the library call that the thread is in, which the caller frees; or NULL.
    char *(*describe_call)(const struct thread *thread);
    // Whether a library started the thread for itself, so that the user has no interest in it.
    bool (*is_library_thread)(const struct thread *thread);
    // On the thread itself: visits the self instructions of each function since the last time. Returns how many calling
    // contexts it had to look at.
    size_t (*visit_recent_costs)(struct thread *thread, cost_visitor *visit, void *context);
    // Any thread: whether a debugger is attached or awaited, so that a thread which stands still may move again.
    bool (*is_debugging)(void);
};

// Before the guest is mapped: has the tool run, with those that it needs, if the options want it.
void tools_offer(const struct tool *tool);
// After the last of those: puts the tools in their declared order, and where that is silent, in the order of their
// offers. Ends the process if the declarations contradict each other, or if --extra-tool names no tool.
void tools_arrange(void);

// Every tool that was offered or needed, whether it runs or not, and then NULL.
const struct tool *const *tools_known(void);
bool tool_is_running(const struct tool *tool);

// These ask the question of the same name.
char *tools_describe_call(const struct thread *thread);
bool tools_is_library_thread(const struct thread *thread);
bool tools_are_debugging(void);

// For each pointer in struct tool: the running tools that set it, in order, and then NULL.
extern const struct tool *tool_listeners[sizeof(struct tool) / sizeof(void *)][MOST_TOOLS + 1];
#define TOOLS_WITH(member) tool_listeners[offsetof(struct tool, member) / sizeof(void *)]

// These three work in any context.
#define TOOLS_LISTEN(event) (TOOLS_WITH(event)[0] != NULL)
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared
#define FOR_EACH_TOOL(name, member)                                                                                    \
    for (const struct tool *const *place_ = TOOLS_WITH(member), *name; (name = *place_); place_++)
// NOLINTEND(bugprone-macro-parentheses)
#define TOOLS_CALL(event, ...)                                                                                         \
    do {                                                                                                               \
        FOR_EACH_TOOL (listener_, event)                                                                               \
            listener_->event(__VA_ARGS__);                                                                             \
    } while (0)
