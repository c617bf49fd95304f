// The sections of the text report. Each prints nothing when the run has nothing for it.
#pragma once

#include "aggregate/causes/causes.h"
#include "aggregate/report/terminal.h"

enum function_order { ORDER_SELF, ORDER_INCLUSIVE, ORDER_CALLS, ORDER_IMBALANCE };

struct report {
    struct run *run;
    struct terminal terminal;
    size_t event; // the one that tables show
    enum function_order order;
    size_t top;          // the most rows that a table has
    const char *pattern; // of the functions to list, or NULL
    bool is_summary;     // the short form, after a job
    bool is_unfolded;    // every call path and frame shows
};

struct report report_open(struct run *run, FILE *stream);
void report_close(struct report *report);

// What was run, and how.
void print_overview(struct report *report);
// The jobs that were launched below mpigrind.
void print_jobs(struct report *report);
// The rank that failed first, the ranks that are incomplete or left nothing, and any other loss.
void print_endings(struct report *report);
// The table of causes, each new cause, and the baseline's entries that no longer occur.
void print_findings(struct report *report);
// For a run that has none.
void print_lack_of_findings(struct report *report);
void print_cause_table(struct report *report, const struct causes *causes, size_t most_rows);
void print_cause(struct report *report, const struct causes *causes, const struct cause *cause);
void print_gone_entries(struct report *report);
// With no title. `names_rank` adds the rank that its addresses and sizes come from.
void print_finding(struct report *report, const struct finding_view *finding, bool names_rank);
// Damage, objects with no debug information, and the runtime's notes.
void print_notes(struct report *report);
// Those of the notes that -q does not hide.
void print_checks_that_were_off(struct report *report);
void print_functions(struct report *report);
// Phases and threads.
void print_parts(struct report *report);
// Totals, miss rates, cache use and data structures.
void print_events(struct report *report);
void print_rates_and_cache_use(struct report *report);
void print_traffic(struct report *report);
// Load balance and serialisation, with a sentence on the greatest wait; and the table of waits.
void print_efficiency(struct report *report);
void print_waits(struct report *report);
// The elapsed time, and its shares in MPI and in system calls.
void print_elapsed_time(struct report *report);
// With a timeline: the functions and ranks on it.
void print_critical_path(struct report *report);
void print_heap(struct report *report);
// A line each on the heap's peak, the hottest functions and MPI, which end a memory check.
void print_heap_briefly(struct report *report);
void print_functions_briefly(struct report *report);
void print_traffic_briefly(struct report *report);
void print_legend(struct report *report);

// The short form, after a job, which ends with the verdict.
void print_summary(struct run *run, const char *directory, bool is_quiet, FILE *stream);

// These return false if nothing matches.
bool print_neighbours(struct report *report, const char *pattern, bool callers);
bool print_by_rank(struct report *report, const char *pattern);
// `pattern` may be NULL for everything. `threshold` is a share of the total, from 0 to 1.
bool print_call_tree(struct report *report, const char *pattern, double threshold);
bool print_annotated_sources(struct report *report, const char *pattern, const char *source_folder, double threshold);

// Pieces that the sections share.
static inline const char *event_name(const struct report *report)
{
    return report->run->events[report->event];
}

// "smooth (halo.c)"
const char *function_label(struct report *report, size_t function);
// "smooth (halo.c:88)", or "smooth (in app+0x1234)"
const char *frame_label(struct report *report, const struct frame_row *frame);
const char *ranks_label(struct report *report, const number_list *ranks);
// "memcpy < ... < pack:12 < main:40"
const char *path_label(struct report *report, const struct stack_view *stack);
// ", 6 times in all", or ""
const char *amount_label(struct report *report, uint64_t count, uint64_t leaked_bytes, uint64_t leaked_blocks);
// "The block was freed"
const char *related_title(struct interner *texts, const struct stack_view *stack);
// They come first.
size_t count_new_causes(const struct causes *causes);
void print_stack(struct report *report, const struct stack_view *stack);
// How many of `count` rows a table shows, and after it, a line on those that it left out.
size_t rows_shown(const struct report *report, size_t count);
void print_rows_left_out(struct report *report, size_t count);
