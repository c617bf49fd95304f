// Simulates deferred loops, and decides which loops are. Lean.
#include "runtime/tools/cache/amd64/deferred_loops.h"

#include "runtime/core/adaptation.h"
#include "runtime/tools/cache/amd64/slow_paths.h"
#include "runtime/tools/cache/amd64/strides.h"

// In the time that a round takes with probes. A round that is replayed but not swept takes about twice that.
enum { COST_OF_RUN = 60, SHORTEST_MEAN_RUN = 100, FIRST_CREDIT = 1 << 12, MOST_CREDIT = 1 << 16, MOST_FAILURES = 16 };

static void translate_again(struct thread *thread, const struct strided_loop *loop, bool is_deferred)
{
    loop->habits->is_deferred = is_deferred;
    loop->habits->credit = FIRST_CREDIT;
    host_enter(thread);
    code_retranslate(thread, loop->profile->address, loop->end);
    host_leave(thread);
}

// Each failure makes the next try wait four times as long.
static int64_t review_interval(const struct loop_habits *habits)
{
    return (int64_t)ROUNDS_BETWEEN_REVIEWS << 2 * min_u64(habits->failures, MOST_FAILURES);
}

void service_review_loop(struct thread *thread, const struct service *service)
{
    const struct strided_loop *loop = service->data;
    struct loop_habits *habits = loop->habits;
    if (!habits->is_deferred && habits->runs * SHORTEST_MEAN_RUN <= (uint64_t)review_interval(habits))
        translate_again(thread, loop, true);
    habits->rounds_left = review_interval(habits);
    habits->runs = 0;
}

void deferred_loop_simulate(struct thread *thread, const struct strided_loop *loop, uint64_t rounds)
{
    const uint64_t *registers = inline_state_of(thread)->loop_registers;
    const unsigned words = ((const struct replay_plan *)loop->profile->tool_data)->word_count;
    struct loop_habits *habits = loop->habits;
    struct loop_run run;
    run.left = rounds;
    for (unsigned i = 1; i < words; i++) {
        run.events[i] = linear_value(&loop->words[i - 1].first, loop->registers, registers);
        run.events[words + i] = run.events[i] + linear_value(&loop->words[i - 1].stride, loop->registers, registers);
    }
    int64_t swept = (int64_t)simulate_loop(thread, loop->profile, &run);
    habits->credit += 2 * swept - (int64_t)rounds - COST_OF_RUN;
    if (habits->credit > MOST_CREDIT)
        habits->credit = MOST_CREDIT;
    if (habits->credit >= 0 || !habits->is_deferred)
        return;
    habits->failures++;
    habits->rounds_left = review_interval(habits);
    habits->runs = 0;
    translate_again(thread, loop, false);
}

void service_end_loop(struct thread *thread, const struct service *service)
{
    const struct strided_loop *loop = service->data;
    deferred_loop_simulate(thread, loop, thread->registers.gpr[loop->counter] / loop->profile->instruction_count);
}
