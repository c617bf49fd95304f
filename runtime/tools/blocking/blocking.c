// The time that the first thread spends in system calls outside MPI, by call path. In a rank it counts only from
// MPI_Init to MPI_Finalize, as the instruction clock does.
#include <stdlib.h>

#include "common/clock.h"
#include "common/containers/map.h"
#include "runtime/core/call_stack.h"
#include "runtime/findings/output.h"

// Quicker calls count together, with no stack.
enum { LONG_CALL_NS = 100000 };

// Only the first thread touches these, or else the world is stopped.
static struct map by_stack; // to struct record_blocked
static uint64_t start_ns, job_start_ns;
static _Atomic uint64_t latest_job_start_ns;
static _Atomic bool has_left_job;

static void forget(void)
{
    for (size_t i = 0; i < by_stack.capacity; i++)
        free((void *)by_stack.entries[i].value);
    map_clear(&by_stack);
}

// Any thread may call MPI_Init.
static void job_changed(bool is_in_job)
{
    has_left_job = !is_in_job;
    if (is_in_job)
        latest_job_start_ns = monotonic_ns();
}

static void forget_time_before_job(void)
{
    if (job_start_ns != latest_job_start_ns)
        forget();
    job_start_ns = latest_job_start_ns;
}

static void syscall_before(struct thread *thread, const struct syscall *call)
{
    (void)call;
    if (thread->number == 1)
        start_ns = mode_is_mpi(thread->mode) || has_left_job ? 0 : monotonic_ns();
}

static void syscall_after(struct thread *thread, const struct syscall *call, long result)
{
    (void)call;
    (void)result;
    if (thread->number != 1 || !start_ns)
        return;
    uint64_t wall_ns = monotonic_ns() - start_ns;
    start_ns = 0;
    forget_time_before_job();
    stack_id stack = wall_ns < LONG_CALL_NS ? 0 : call_stack_capture(thread, 0, 0);
    struct record_blocked *blocked = map_get_pointer(&by_stack, stack);
    if (!blocked)
        map_put(&by_stack, stack, (uint64_t)(blocked = xcalloc(1, sizeof *blocked)));
    blocked->calls++;
    blocked->wall_ns += wall_ns;
}

static void write_times(void)
{
    forget_time_before_job();
    for (size_t i = 0; i < by_stack.capacity; i++)
        if (by_stack.entries[i].value)
            record_append_with_stack(RECORD_BLOCKED, (void *)by_stack.entries[i].value, sizeof(struct record_blocked),
                                     by_stack.entries[i].key);
}

static void finish(struct thread *thread, const struct ending *ending)
{
    (void)thread;
    (void)ending;
    if (output_wants_costs())
        write_times();
    forget();
}

// The child's time runs beside its rank's, so it is no part of that.
static void forked(struct thread *thread)
{
    (void)thread;
    forget();
    start_ns = 0;
    has_left_job = true;
}

const struct tool blocking_tool = {
    .is_wanted = options_count_calls,
    .needs = {&call_stack_tool},
    .finish = finish,
    .checkpoint = write_times,
    .forked = forked,
    .job_changed = job_changed,
    .syscall_before = syscall_before,
    .syscall_after = syscall_after,
};
