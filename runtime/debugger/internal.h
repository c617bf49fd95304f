// What the files of this folder share.
#pragma once

#include <setjmp.h>

#include "runtime/core/debugging.h"
#include "runtime/debugger/debugger.h"
#include "runtime/debugger/packet.h"
#include "runtime/debugger/register_image.h"

enum stop_reason {
    STOP_ATTACH,
    STOP_INTERRUPT,
    STOP_BREAKPOINT,
    STOP_STEP,
    STOP_WATCHPOINT,
    STOP_SIGNAL,
    STOP_FINDING
};

struct stop {
    enum stop_reason reason;
    int tid;
    uint64_t detail; // the signal, or the watched address
    char text[256];  // the finding
};

// What GDB last told a thread to do.
struct orders {
    bool stays, steps;
    uint64_t range_start, range_end; // a step goes on while it is in here
    int signal;
    bool takes_back_registers; // GDB died, perhaps half way through changing them
    bool dies;
};

// The thread's own, except while it is held.
struct debugged_thread {
    struct orders orders;
    bool has_started;
    bool is_parked;    // it waits until whoever lets it go clears this
    bool single_steps; // its cache stops at every instruction
    bool has_finding;
    struct stop finding;
    uint64_t leaves;     // the address that it steps from
    int reported_signal; // the one that it is held for
    int expected_signal; // sent on GDB's behalf, so not reported
    siginfo_t last_signal;
    struct guest_call *call; // the innermost that it is making for GDB
};

THREAD_STATE(struct debugged_thread, debugged_of);

// A thread as it was when it came to be held.
struct held_state {
    uint64_t pc, stack_pointer;
    uint8_t registers[REGISTER_IMAGE_LIMIT];
};

// ---- holding.c: the threads' side. A thread is held if it is parked, or in a system call after which it will park.

// These are for the thread that serves GDB.
void holding_connect(void);
// With the world stopped: drops all that GDB set, and lets every thread go.
void holding_disconnect(bool is_orderly);
// Has every thread held, unless they already are for another reason.
void holding_request(enum stop_reason reason);
// Why they are being held; NULL while they run.
const struct stop *holding_reason(void);
bool holding_is_complete(void);
// Parks a held thread that is in a system call. False if it will not come.
bool holding_park(struct thread *thread);
// With the world stopped: lets the threads follow their orders.
void holding_release(void);
// Whether a signal that ends the job came while they were held.
bool holding_sees_job_end(void);

// The signals that GDB does not want to hear of, a bit each.
extern uint64_t unreported_signals;
// The number of the first finding to stop at; negative for none.
extern long first_finding_to_stop_at;

void holding_start(void);
void holding_finding_shown(struct thread *thread, const char *headline);
void holding_thread_started(struct thread *thread, struct thread *parent);
void holding_thread_ended(struct thread *thread);
void holding_forked(struct thread *thread);

// ---- guest_calls.c: the functions that GDB calls. On the thread itself.

enum call_ending { CALL_RETURNED = 1, CALL_UNWOUND, CALL_ABANDONED };

struct guest_call {
    struct guest_call *outer;
    const struct held_state *before;
    uint64_t return_address, entry_stack_pointer;
    jmp_buf ended;
};

// Whether GDB has set the registers to call a function. If so, fills in `call`.
bool guest_call_prepare(struct thread *thread, const struct held_state *before, struct guest_call *call);
// Runs it, and then puts back all of the thread's state that GDB does not.
enum call_ending guest_call_run(struct thread *thread, struct guest_call *call);
_Noreturn void guest_call_end(struct thread *thread, enum call_ending ending);

// ---- breakpoints.c. They change with the world stopped.

bool breakpoint_is_at(uint64_t address);
void breakpoint_set(uint64_t address, bool is_set);
bool watchpoint_set(struct thread *borrowed, uint64_t address, uint64_t size, bool is_set);
bool watchpoints_exist(void);
// Takes the values that later ones are compared with.
void watchpoints_refresh(struct thread *borrowed);
// The address of one whose bytes have changed, or 0.
uint64_t watchpoint_changed(struct thread *thread);
void breakpoints_clear(void);

// ---- memory.c. On `thread`, or with it borrowed. Only the guest's memory can be reached.

// Returns how many of the bytes are there.
size_t memory_read(struct thread *thread, void *to, uint64_t from, size_t size);
// 0 if it is not there.
uint64_t memory_word(struct thread *thread, uint64_t address);
// Code and constants too, with the world stopped.
bool memory_write(struct thread *thread, uint64_t to, const void *from, size_t size);
bool memory_is_guests(uint64_t address);

// ---- registers.c

void registers_describe(FILE *xml);
size_t registers_image_size(void);
// Where the register with GDB's number is in an image; false if there is none.
bool register_find(uint64_t number, size_t *offset, size_t *size);
// Lists the registers that point to code or data, as a stop packet does. That is mostly all that a step needs.
void registers_print_pointers(struct thread *thread, FILE *answer);
// What this changes becomes defined.
void registers_write(struct thread *thread, uint8_t *image);

// ---- connection.c

// Shows text on GDB's console, during a monitor command or before a stop.
void connection_print(const char *text);
// These take effect once the packet in hand has its answer.
void connection_stop_acknowledging(void);
void connection_close(void);
// The packet in hand is answered by the next stop.
void connection_await_stop(void);

// ---- answers.c. The handlers run with the world stopped, and with the packet's thread borrowed.

void answer_packet(struct packet packet);
// NULL if there is none.
struct thread *thread_with_tid(int tid);
void select_thread(int tid);

// ---- running.c

void answer_resume(struct packet *packet);
void answer_passed_signals(struct packet *packet);
// With every thread held.
void print_stop(FILE *answer);
void print_ending(FILE *answer, const struct ending *ending);

// ---- documents.c

void answer_document(struct packet *packet);
void answer_thread_local_address(struct packet *packet);

// ---- files.c

void answer_file_request(struct packet *packet);
void files_close_all(void);
