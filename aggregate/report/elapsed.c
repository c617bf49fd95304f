// Where the wall time went: into MPI, into system calls, or into the program's own work.
#include "aggregate/report/report.h"

// A share that is smaller than this has no call path named.
#define LEAST_SHARE 0.05

// Starting and ending lie outside the time that is measured.
static const uint64_t *times_in_mpi(struct run *run, const struct mpi_call_row *rows, size_t count)
{
    uint64_t *times = run_allocate(run, count, sizeof *times);
    for (size_t i = 0; i < count; i++) {
        const char *name = run->functions[rows[i].function].name;
        if (!equal(name, "MPI_Init") && !equal(name, "MPI_Init_thread") && !equal(name, "MPI_Finalize"))
            times[i] = run_totals(run, LEDGER_MPI_CALLS, COLUMN_WALL_NS)[i];
    }
    return times;
}

struct share {
    double of_all;
    size_t leader;
};

static struct share share_of(const uint64_t *times, size_t count, uint64_t all_ns)
{
    struct share share = {0};
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += times[i];
        share.leader = times[i] > times[share.leader] ? i : share.leader;
    }
    share.of_all = (double)min_u64(sum, all_ns) / (double)all_ns;
    return share;
}

// The call path with most time, if the leading call site is one that waits.
static const char *mpi_path(struct run *run, const struct mpi_call_row *call)
{
    size_t count = 0;
    const struct wait_row *waits = run_rows(run, LEDGER_WAITS, &count);
    const size_t *order = run_ranking(run, run_totals(run, LEDGER_WAITS, COLUMN_WAITED_NS), count, &count);
    const char *callers =
        call->line ? intern_format(&run->texts, "%s (%s:%ld)", call->caller, base_name(call->file), call->line)
                   : call->caller;
    while (count-- > 0)
        if (waits[order[count]].function == call->function && has_prefix(waits[order[count]].path, callers))
            callers = waits[order[count]].path;
    return intern_format(&run->texts, "%s" PATH_SEPARATOR "%s", run->functions[call->function].name, callers);
}

void print_elapsed_time(struct report *report)
{
    struct run *run = report->run;
    uint64_t longest_ns = 0, all_ns = 0;
    bool has_clock = false;
    for (size_t i = 0; i < run->chosen.count; i++) {
        const struct rank_row *rank = &run->ranks[run->chosen.items[i]];
        uint64_t ns = rank->clock_wall_ns ? rank->clock_wall_ns : rank->end_ns - min_u64(rank->end_ns, rank->start_ns);
        longest_ns = max_u64(longest_ns, ns);
        all_ns += ns;
        has_clock |= rank->clock_wall_ns != 0;
    }
    size_t call_count = 0, blocked_count = 0;
    const struct mpi_call_row *calls = run_rows(run, LEDGER_MPI_CALLS, &call_count);
    const struct blocked_row *blocked = run_rows(run, LEDGER_BLOCKED, &blocked_count);
    if (!all_ns || !(has_clock || (blocked_count && !call_count)))
        return;
    struct share in_mpi = share_of(times_in_mpi(run, calls, call_count), call_count, all_ns);
    struct share in_kernel = share_of(run_totals(run, LEDGER_BLOCKED, COLUMN_BLOCKED_NS), blocked_count, all_ns);
    print_heading(&report->terminal, "Time on this machine: %.3fs%s%.0f%% in system calls", (double)longest_ns / 1e9,
                  has_clock ? intern_format(&run->texts, " from MPI_Init on, %.0f%% in MPI and ", 100 * in_mpi.of_all)
                            : ", ",
                  100 * in_kernel.of_all);
    if (in_mpi.of_all >= LEAST_SHARE)
        print_line(&report->terminal, STYLE_PLAIN, "  Most in MPI: %s", mpi_path(run, &calls[in_mpi.leader]));
    if (in_kernel.of_all >= LEAST_SHARE)
        print_line(&report->terminal, STYLE_PLAIN, "  Most in system calls: %s", blocked[in_kernel.leader].path);
}
