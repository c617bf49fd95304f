// Any input of a merge, all the way into run.h5 and out again through every report and export.
#include "aggregate/export/formats.h"
#include "aggregate/merge/merge.h"
#include "aggregate/query/timeline.h"
#include "aggregate/report/report.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_RANKS = 64 }; // more would only be slow

static void print_profile(struct report *report)
{
    static format_writer *const writers[] = {write_callgrind, write_folded, write_hatchet, write_csv};
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        writers[i](report->run, 0, report->terminal.stream);
    print_neighbours(report, "*", true);
    print_by_rank(report, "*");
    print_call_tree(report, NULL, 0);
    print_annotated_sources(report, NULL, NULL, 0);
}

static void print_everything(struct run *run, FILE *stream)
{
    static format_writer *const writers[] = {write_json_report, write_html_report, write_valgrind_xml, write_junit,
                                             write_sarif,       write_baseline,    write_suppressions, write_massif};
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        writers[i](run, 0, stream);
    struct report report = report_open(run, stream);
    if (run_timeline(run)->length)
        write_perfetto(run, 0, stream);
    print_findings(&report);
    print_functions(&report);
    print_events(&report);
    print_traffic(&report);
    if (run->event_count)
        print_profile(&report);
    report_close(&report);
}

void fuzz_one(const uint8_t *bytes, size_t size, const char *path)
{
    (void)bytes;
    (void)size;
    struct inputs inputs = {0};
    char *error = NULL;
    if (inputs_add(&inputs, path, &error) && inputs_assign_ranks(&inputs, 0, &error) &&
        inputs.rank_count <= MOST_RANKS) {
        struct run run;
        FILE *stream = fopen("/dev/null", "we");
        REQUIRE(stream && run_open_or_merge(&run, path, &error));
        print_everything(&run, stream);
        REQUIRE(run_close(&run, &error));
        fclose(stream);
    }
    free(error);
    inputs_free(&inputs);
}
