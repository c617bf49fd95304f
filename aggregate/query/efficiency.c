// Works out a job's efficiency from its ranks' clocks.
#include "aggregate/query/efficiency.h"

struct efficiency run_efficiency(const struct run *run)
{
    struct efficiency efficiency = {0};
    uint64_t most = 0;
    double sum = 0;
    for (const struct rank_row *rank = run->ranks; rank < run->ranks + run->rank_count; rank++) {
        if (!rank->clock_wall_ns)
            return (struct efficiency){0};
        efficiency.critical_path = max_u64(efficiency.critical_path, rank->clock);
        most = max_u64(most, rank->clock_instructions);
        sum += (double)rank->clock_instructions;
    }
    if (!most || !efficiency.critical_path)
        return (struct efficiency){0};
    efficiency.load_balance = sum / (double)run->rank_count / (double)most;
    efficiency.serialisation = (double)most / (double)efficiency.critical_path;
    return efficiency;
}
