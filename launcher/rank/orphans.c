// Tells orphans whose findings matter from a script's `sleep 600 &`, and waits for the former.
#include "launcher/rank/orphans.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/formats/record_file.h"
#include "common/launchers.h"
#include "common/run_directory/others.h"
#include "launcher/job/records.h"
#include "launcher/site/processes.h"
#include "launcher/support/files.h"

enum { LIMIT_MS = 5000, POLL_MS = 50, QUIET_LOOKS = 2 };

void orphans_adopt(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

// A program of the user's has a record from its start, and a helper program has none.
static bool has_record(const name_list *records, pid_t pid)
{
    for (size_t i = 0; i < records->count; i++) {
        struct record_process head;
        if (record_read_process(records->items[i], &head) && head.pid == pid)
            return true;
    }
    return false;
}

struct orphans {
    struct host_process unfinished; // one that matters, or zero
    bool any_is_busy;               // so it may be about to become one that matters
};

static struct orphans look(const char *directory)
{
    struct orphans orphans = {0};
    process_list processes = processes_below(getpid());
    name_list records = records_list(directory);
    for (const struct host_process *process = processes.items; process < processes.items + processes.count; process++) {
        if (has_record(&records, process->pid) || is_launcher_name(process->name))
            orphans.unfinished = *process;
        orphans.any_is_busy |= process->state == 'R' || process->state == 'D';
    }
    name_list_free(&records);
    free(processes.items);
    return orphans;
}

static bool has_children(void)
{
    pid_t pid = 0;
    while ((pid = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return pid == 0;
}

void orphans_await(struct rank rank, bool was_interrupted)
{
    const char *directory = rank_directory(rank);
    // A launcher kills its ranks soon after it has asked them to end.
    if (was_interrupted && rank.placement->is_rank)
        return;
    uint64_t deadline = monotonic_ms() + LIMIT_MS;
    for (int quiet_looks = 0; quiet_looks < QUIET_LOOKS && has_children(); sleep_ms(POLL_MS)) {
        struct orphans orphans = look(directory);
        quiet_looks = orphans.unfinished.pid || orphans.any_is_busy ? 0 : quiet_looks + 1;
        if (monotonic_ms() < deadline)
            continue;
        if (orphans.unfinished.pid && !was_interrupted)
            others_add(directory, rank.placement->rank, OTHER_LOST,
                       text_of("process %d (%s) was left running, so the rest of its run is not in these results",
                               orphans.unfinished.pid, orphans.unfinished.name));
        return;
    }
}
