// Decides where samples end, and drops the bursts that a longer period no longer has.
#include "runtime/tools/mpi/waits/samples.h"

#include "runtime/tools/mpi/waits/leading_functions.h"

enum {
    SAMPLE_FUNCTIONS = 12,
    BURST_SAMPLES = 8,
    BURSTS_IN_JOB = 2048,
    FEWEST_BURSTS = 2,
    MOST_BURSTS = 16, // a rank keeps up to twice as many
    // Instructions for each calling context: before the first burst, and between the bursts of a long run.
    FIRST_PERIOD = 256,
    STEADY_PERIOD = 8192,
    // In a burst, a sample ends after this part of the stretch that started the burst, or at a wait of that part.
    PARTS_FOR_WORK = 4,
    PARTS_FOR_WAIT = 512,
};

struct sample {
    struct record_sample head;
    struct record_slice_cost costs[SAMPLE_FUNCTIONS];
    uint64_t period; // the longest one that has its burst
};

static VECTOR(struct sample) samples;
static uint64_t kept_bursts; // 0 until the clock starts
static uint64_t last_call_clock, cut_clock, cut_instructions;
static struct {
    uint64_t period, stretch;
    int samples_left;
} burst;

static uint64_t power_of_two_below(uint64_t number)
{
    return number ? 1ULL << (63 - __builtin_clzll(number)) : 0;
}

static uint64_t shortest_kept_period(uint64_t clock)
{
    return power_of_two_below(clock / kept_bursts);
}

// However many contexts there are, there is a burst each time that the clock doubles.
static uint64_t period_at(uint64_t clock)
{
    uint64_t affordable = max_u64(min_u64(context_count() * STEADY_PERIOD, clock), context_count() * FIRST_PERIOD);
    return max_u64(power_of_two_below(affordable), shortest_kept_period(clock));
}

void samples_start(struct thread *thread)
{
    kept_bursts = min_u64(max_u64(BURSTS_IN_JOB / mpi.world.size, FEWEST_BURSTS), MOST_BURSTS);
    leading_functions_take(thread, FOR_SAMPLES, &(struct record_slice_cost){0}, 1);
}

static COLD void cut(struct thread *thread, const struct record_sample *so_far)
{
    size_t kept = 0;
    for (size_t i = 0; i < samples.count; i++)
        if (samples.items[i].period >= shortest_kept_period(so_far->end))
            samples.items[kept++] = samples.items[i];
    samples.count = kept;
    struct sample *sample = VECTOR_PUSH(&samples);
    *sample = (struct sample){.head = *so_far, .period = burst.period};
    sample->head.start = cut_clock;
    sample->head.instructions -= cut_instructions;
    leading_functions_take(thread, FOR_SAMPLES, sample->costs, SAMPLE_FUNCTIONS);
    cut_clock = so_far->end;
    cut_instructions = so_far->instructions;
    burst.samples_left--;
}

void samples_call_ends(struct thread *thread, const struct record_sample *so_far)
{
    uint64_t clock = so_far->end, previous = last_call_clock;
    // The longest period of which the clock has just passed a multiple.
    uint64_t period = power_of_two_below(clock ^ previous);
    last_call_clock = clock;
    if (!period || !kept_bursts || !context_count())
        return;
    if (period >= period_at(clock)) {
        burst.period = burst.samples_left ? max_u64(burst.period, period) : period;
        burst.stretch = clock - previous;
        burst.samples_left = BURST_SAMPLES;
        cut(thread, so_far);
        burst.period = period;
    } else if (burst.samples_left && (clock - cut_clock > burst.stretch / PARTS_FOR_WORK ||
                                      so_far->waited > burst.stretch / PARTS_FOR_WAIT)) {
        cut(thread, so_far);
    }
}

void samples_write(void)
{
    for (size_t i = 0; i < samples.count; i++)
        leading_functions_write(RECORD_SAMPLE, &samples.items[i], sizeof samples.items[i].head, SAMPLE_FUNCTIONS);
}

void samples_zero(void)
{
    kept_bursts = samples.count = 0;
}
