// Chooses the events from the options, with Callgrind's names for those that it has too.
#include "runtime/services/costs/events.h"

#include <string.h>

struct events events;

static unsigned add_group(bool is_wanted, const char *names)
{
    if (!is_wanted)
        return 0;
    unsigned first = events.count++;
    for (const char *space = names; (space = strchr(space + 1, ' '));)
        events.count++;
    size_t length = strlen(events.names);
    snprintf(events.names + length, sizeof events.names - length, "%s%s", first ? " " : "", names);
    return first;
}

void events_choose(const struct options *options)
{
    bool simulates = options_simulate_cache(options);
    events = (struct events){0};
    add_group(true, "Ir");
    add_group(simulates, "Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw");
    events.l2_misses = add_group(simulates && options->l2.size, "I2mr D2mr D2mw");
    events.tlb_misses = add_group(simulates && options->tlb.size, "DTLBmr DTLBmw");
    events.l1_use = add_group(options->cacheuse, "AcCost1 SpLoss1");
    events.ll_use = add_group(options->cacheuse, "AcCost2 SpLoss2");
    events.branches = add_group(options->branch_sim, "Bc Bcm Bi Bim");
}
