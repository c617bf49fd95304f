// Keeps the clock, and the table of waits. That grows with call paths, never with calls.
#include "runtime/tools/mpi/waits/clock.h"

#include <stdlib.h>

#include "common/containers/map.h"
#include "runtime/core/probes.h"
#include "runtime/findings/output.h"
#include "runtime/tools/mpi/channel/channel.h"
#include "runtime/tools/mpi/waits/samples.h"
#include "runtime/tools/mpi/waits/timeline.h"

struct path {
    size_t number;
    stack_id stack;
    code_ref function;
    uint64_t instructions, wall_ns;
    struct map by_rank; // the instructions that were spent waiting for each
};

static bool is_running, is_whole;
static uint64_t instructions, waited, start_ns, end_ns;
static struct map paths_by_stack;
static VECTOR(struct path *) paths;

void clock_start(const struct mpi_frame *frame)
{
    if (start_ns || !channel_has(mpi.world.rank))
        return;
    is_running = is_whole = true;
    for (int rank = 0; rank < mpi.world.size; rank++)
        is_whole &= channel_has(rank);
    start_ns = monotonic_ns();
    if (is_whole)
        timeline_start(frame->thread);
    samples_start(frame->thread);
    clock_advance(frame);
}

void clock_stop(const struct mpi_frame *frame)
{
    if (!is_running)
        return;
    end_ns = monotonic_ns();
    timeline_cut(frame->thread, clock_now(), instructions, true);
    is_running = false;
}

// A thread's work counts from its first call on.
void clock_advance(const struct mpi_frame *frame)
{
    struct mpi_thread *thread = mpi_thread_of(frame->thread);
    if (is_running && thread->is_clocked)
        instructions += thread_instructions(frame->thread) - thread->clocked_instructions;
    thread->is_clocked = is_running;
    thread->clocked_instructions = thread_instructions(frame->thread);
    if (is_running)
        timeline_cut(frame->thread, clock_now(), instructions, false);
}

uint64_t clock_now(void)
{
    return instructions + waited;
}

void clock_depend(struct mpi_frame *frame, struct moment moment)
{
    frame->may_wait = true;
    frame->latest = moment_later(frame->latest, moment);
}

void clock_receive(struct mpi_frame *frame, struct moment sent, uint64_t bytes, int tag)
{
    clock_depend(frame, sent);
    if (is_running)
        timeline_message((struct record_timeline_message){sent.clock, max_u64(sent.clock, clock_now()),
                                                          shown_rank((int)sent.rank), bytes, (uint32_t)tag});
}

static struct path *path_of(const struct mpi_frame *frame)
{
    stack_id stack = frame_stack(frame);
    struct path *path = map_get_pointer(&paths_by_stack, stack);
    if (!path) {
        *VECTOR_PUSH(&paths) = path = xmalloc(sizeof *path);
        *path = (struct path){
            .number = paths.count - 1, .stack = stack, .function = module_code_ref((uint64_t)frame->function->real)};
        map_put(&paths_by_stack, stack, (uint64_t)path);
    }
    return path;
}

// Gives only the members that tell of the wait.
static struct record_sample account_for_wait(const struct mpi_frame *frame)
{
    uint64_t jump = frame->latest.clock - min_u64(frame->latest.clock, clock_now());
    if (jump)
        timeline_wait(frame, clock_now(), instructions);
    waited += jump;
    // While the profilers are off, a stack would have to be unwound.
    if (probes.calls_paused && !jump)
        return (struct record_sample){0};
    struct path *path = path_of(frame);
    path->instructions += jump;
    path->wall_ns += frame->wall_ns;
    if (!jump)
        return (struct record_sample){0};
    map_put(&path->by_rank, frame->latest.rank, map_get(&path->by_rank, frame->latest.rank) + jump);
    return (struct record_sample){.waited = jump, .rank = shown_rank((int)frame->latest.rank), .wait = path->number};
}

void clock_call_ends(const struct mpi_frame *frame)
{
    if (!is_running)
        return;
    struct record_sample so_far = frame->may_wait ? account_for_wait(frame) : (struct record_sample){0};
    so_far.end = clock_now();
    so_far.instructions = instructions;
    samples_call_ends(frame->thread, &so_far);
}

static void write_path(const struct path *path)
{
    struct record_wait wait = {path->function, path->instructions, path->wall_ns, 0, 0};
    for (size_t i = 0; i < path->by_rank.capacity; i++) {
        struct map_entry entry = path->by_rank.entries[i];
        uint64_t rank_plus_one = shown_rank((int)entry.key) + 1;
        if (entry.value > wait.for_that_rank ||
            (entry.value == wait.for_that_rank && rank_plus_one < wait.rank_plus_one)) {
            wait.for_that_rank = entry.value;
            wait.rank_plus_one = rank_plus_one;
        }
    }
    record_append_with_stack(RECORD_WAIT, &wait, sizeof wait, path->stack);
}

void clock_write(void)
{
    for (size_t i = 0; i < paths.count; i++)
        write_path(paths.items[i]);
    struct record_clock clock = {instructions, clock_now(), (is_running ? monotonic_ns() : end_ns) - start_ns};
    if (is_whole)
        record_append(RECORD_CLOCK, &clock, sizeof clock);
    samples_write();
    timeline_write();
}

void clock_zero(void)
{
    for (size_t i = 0; i < paths.count; i++) {
        map_clear(&paths.items[i]->by_rank);
        free(paths.items[i]);
    }
    paths.count = 0;
    map_clear(&paths_by_stack);
    is_running = is_whole = false;
    samples_zero();
    timeline_zero();
}
