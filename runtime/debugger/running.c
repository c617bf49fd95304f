// The packets that let threads run, and those that say why they stopped. GDB has its own numbers for signals.
#include <string.h>
#include <unistd.h>

#include "runtime/core/signals.h"
#include "runtime/debugger/internal.h"

static unsigned gdb_signal(int number)
{
    enum { UNKNOWN = 143, REALTIME_33 = 45, REALTIME_32 = 77, REALTIME_64 = 78 };
    static const uint8_t others[SIGNAL_COUNT + 1] = {
        [SIGBUS] = 10,  [SIGUSR1] = 30, [SIGUSR2] = 31,     [SIGSTKFLT] = UNKNOWN, [SIGCHLD] = 20,
        [SIGCONT] = 19, [SIGSTOP] = 17, [SIGTSTP] = 18,     [SIGURG] = 16,         [SIGIO] = 23,
        [SIGPWR] = 32,  [SIGSYS] = 12,  [32] = REALTIME_32, [64] = REALTIME_64,
    };
    return others[number] ? others[number] : number > 32 ? REALTIME_33 + number - 33 : number;
}

// 0 if Linux has none.
static int linux_signal(uint64_t gdb_number)
{
    int number = SIGNAL_COUNT;
    while (number && gdb_signal(number) != gdb_number)
        number--;
    return number;
}

void answer_passed_signals(struct packet *packet)
{
    unreported_signals = 0;
    while (packet->next < packet->end) {
        int number = linux_signal(packet_number(packet));
        unreported_signals |= number ? signal_bit(number) : 0;
    }
    fputs("OK", packet->answer);
}

// The first action that names a thread is the one that counts.
void answer_resume(struct packet *packet)
{
    for (struct thread *thread = world_threads(); thread; thread = thread->next)
        debugged_of(thread)->orders = (struct orders){.stays = true};
    while (packet->next < packet->end) {
        struct resume_action action = packet_resume_action(packet);
        struct orders orders = {.steps = action.steps,
                                .range_start = action.range_start,
                                .range_end = action.range_end,
                                .signal = linux_signal(action.gdb_signal)};
        for (struct thread *thread = world_threads(); thread; thread = thread->next)
            if (debugged_of(thread)->orders.stays && (action.tid <= 0 || action.tid == thread->tid))
                debugged_of(thread)->orders = orders;
    }
    watchpoints_refresh(packet->thread);
    connection_await_stop();
    holding_release();
}

// An interrupt is shown in the first thread that was running.
static struct thread *stopped_thread(const struct stop *stop)
{
    struct thread *thread = thread_with_tid(stop->tid);
    for (struct thread *each = world_threads(); each && !thread; each = each->next)
        if (!debugged_of(each)->orders.stays)
            thread = each;
    return thread ? thread : world_threads();
}

void print_stop(FILE *answer)
{
    const struct stop *stop = holding_reason();
    struct thread *thread = stopped_thread(stop);
    int number = SIGTRAP;
    if (stop->reason == STOP_ATTACH || stop->reason == STOP_INTERRUPT)
        number = stop->reason == STOP_ATTACH ? 0 : SIGINT;
    else if (stop->reason == STOP_SIGNAL)
        number = (int)stop->detail;
    fprintf(answer, "T%02xthread:p%x.%x;", gdb_signal(number), getpid(), thread->tid);
    registers_print_pointers(thread, answer);
    if (stop->reason == STOP_BREAKPOINT)
        fputs("swbreak:;", answer);
    if (stop->reason == STOP_WATCHPOINT)
        fprintf(answer, "watch:%lx;", stop->detail);
    select_thread(thread->tid);
}

void print_ending(FILE *answer, const struct ending *ending)
{
    bool is_signal = ending->kind == ENDING_SIGNAL;
    fprintf(answer, "%c%02x;process:%x", is_signal ? 'X' : 'W',
            is_signal ? gdb_signal(ending->code) : (unsigned)ending->code, getpid());
}
