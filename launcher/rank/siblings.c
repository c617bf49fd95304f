// With no file in common, supervisors tell each other that they are waiting through their process names.
#include "launcher/rank/siblings.h"

#include <stdlib.h>
#include <sys/prctl.h>

#include "common/clock.h"
#include "launcher/site/processes.h"

#define WAITS_WITH_ERROR "mpigrind:error"
#define WAITS_WITH_LOSS "mpigrind:loss"

// A launcher tends to keep the first status that it sees, so on another host an error must leave before a loss.
enum { REMOTE_ERROR_MS = 2000, REMOTE_LOSS_MS = 5000, POLL_MS = 100 };

struct siblings {
    bool any_runs, any_has_error, any_has_loss;
};

static bool branch_has(const process_list *processes, pid_t branch, const char *name)
{
    for (size_t i = 0; i < processes->count; i++)
        if (processes->items[i].branch == branch && equal(processes->items[i].name, name))
            return true;
    return false;
}

static struct siblings look(const struct placement *placement)
{
    struct siblings siblings = {0};
    process_list processes = placement->daemon ? processes_below(placement->daemon) : (process_list){0};
    for (size_t i = 0; i < processes.count; i++) {
        pid_t pid = processes.items[i].pid;
        // mpiexec's children also include what starts its daemons on other hosts.
        if (processes.items[i].branch != pid || !process_has_variable(pid, placement->rank_variable))
            continue;
        bool has_error = branch_has(&processes, pid, WAITS_WITH_ERROR);
        bool has_loss = branch_has(&processes, pid, WAITS_WITH_LOSS);
        siblings.any_has_error |= has_error;
        siblings.any_has_loss |= has_loss;
        siblings.any_runs |= !has_error && !has_loss;
    }
    free(processes.items);
    return siblings;
}

bool siblings_await(const struct placement *placement, bool is_loss, uint64_t limit_ms)
{
    prctl(PR_SET_NAME, is_loss ? WAITS_WITH_LOSS : WAITS_WITH_ERROR);
    bool sees_all = placement->daemon && placement->local_ranks >= placement->size;
    uint64_t least_ms = sees_all ? 0 : is_loss ? REMOTE_LOSS_MS : REMOTE_ERROR_MS;
    for (uint64_t start = monotonic_ms(); monotonic_ms() < start + limit_ms; sleep_ms(POLL_MS)) {
        struct siblings siblings = look(placement);
        if (is_loss && siblings.any_has_error)
            return true;
        // A rank with an error stays until those with a loss have seen it and gone.
        if (!siblings.any_runs && (is_loss || !siblings.any_has_loss) && monotonic_ms() >= start + least_ms)
            break;
    }
    return false;
}
