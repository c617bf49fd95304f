// See stopwatch.h.
#include "runtime/tools/mpi/stopwatch.h"

#include <stdlib.h>
#include <string.h>

#include "arch_types.h"
#include "common/base.h"
#include "common/clock.h"
#include "common/files.h"

enum { SCALE_BITS = 32, READING_ATTEMPTS = 8, SHORTEST_CALIBRATION_NS = 10 * NS_PER_MS };

static struct reading {
    uint64_t ns, ticks;
} base;
static uint64_t ns_per_tick; // in fixed point; 0 while the system's clock serves

// The thread may be descheduled between the two clocks, so the quickest attempt counts.
static struct reading read_both(void)
{
    struct reading best = {0};
    uint64_t least_gap = UINT64_MAX;
    for (int attempt = 0; attempt < READING_ATTEMPTS; attempt++) {
        struct reading reading = {.ticks = arch_ticks()};
        reading.ns = monotonic_ns();
        uint64_t gap = arch_ticks() - reading.ticks;
        if (gap < least_gap) {
            least_gap = gap;
            best = reading;
        }
    }
    return best;
}

static bool is_counter_trusted(void)
{
    size_t size;
    char *source = read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", 100, &size);
    bool is_trusted = source && !strcmp(source, ARCH_CLOCK_SOURCE "\n");
    free(source);
    return is_trusted;
}

void stopwatch_start(void)
{
    base = read_both();
}

void stopwatch_calibrate(void)
{
    struct reading now = read_both();
    if (now.ns - base.ns < SHORTEST_CALIBRATION_NS || now.ticks <= base.ticks || !is_counter_trusted())
        return;
    ns_per_tick = ((unsigned __int128)(now.ns - base.ns) << SCALE_BITS) / (now.ticks - base.ticks);
    base = now;
}

uint64_t stopwatch_ns(void)
{
    if (!ns_per_tick)
        return monotonic_ns();
    return base.ns + (uint64_t)((__int128)(int64_t)(arch_ticks() - base.ticks) * ns_per_tick >> SCALE_BITS);
}
