// JUnit for CI servers: a test case for each cause, and one for how the ranks ended.
#include <stdlib.h>

#include "aggregate/export/formats.h"
#include "aggregate/report/report.h"

static void attribute(FILE *stream, const char *name, const char *value)
{
    fprintf(stream, " %s=\"", name);
    put_escaped(stream, value, ESCAPE_XML);
    fputc('"', stream);
}

// Ends a test case with what the report has printed, inside an element such as "failure".
static void end_case(FILE *stream, const char *outcome, const char *message, struct report *report, struct text *text)
{
    report_close(report);
    fprintf(stream, ">\n      <%s", outcome);
    if (message)
        attribute(stream, "message", message);
    fputc('>', stream);
    put_escaped(stream, text_close(text), ESCAPE_XML);
    fprintf(stream, "</%s>\n    </testcase>\n", outcome);
    free(text->bytes);
}

static void put_cause(FILE *stream, struct run *run, const struct causes *causes, const struct cause *cause)
{
    struct text text;
    struct report report = report_open(run, text_open(&text));
    fputs("    <testcase", stream);
    attribute(stream, "classname", intern_format(&run->texts, "mpigrind.%s", cause->kind));
    attribute(
        stream, "name",
        intern_format(&run->texts, "%zu: %s in %s", cause->number, cause->kind, frame_label(&report, cause->place)));
    if (cause->place->line) {
        attribute(stream, "file", cause->place->file);
        fprintf(stream, " line=\"%ld\"", cause->place->line);
    }
    print_cause(&report, causes, cause);
    if (cause->is_known)
        end_case(stream, "skipped", "known to the baseline", &report, &text);
    else if (cause->is_error)
        end_case(stream, "failure", causes->findings[cause->findings[0]].row->headline, &report, &text);
    else
        end_case(stream, "system-out", NULL, &report, &text);
}

void write_junit(struct run *run, size_t event, FILE *stream)
{
    (void)event;
    struct causes causes = run_causes(run);
    struct run_outcome outcome = run_outcome(run);
    bool is_incomplete = outcome.incomplete_ranks || outcome.losses;
    const char *sums = intern_format(&run->texts, "name=\"mpigrind\" tests=\"%zu\" failures=\"%zu\" errors=\"%d\"",
                                     causes.count + 1, outcome.errors, is_incomplete);
    fprintf(stream, XML_DECLARATION "<testsuites %s>\n  <testsuite %s skipped=\"%zu\">\n", sums, sums, outcome.known);
    for (size_t i = 0; i < causes.count; i++)
        put_cause(stream, run, &causes, &causes.items[i]);
    fputs("    <testcase classname=\"mpigrind\" name=\"every rank ends by itself\"", stream);
    if (is_incomplete) {
        struct text text;
        struct report report = report_open(run, text_open(&text));
        print_endings(&report);
        end_case(stream, "error",
                 outcome.incomplete_ranks ? "some ranks are incomplete" : "the run was not fully checked", &report,
                 &text);
    } else {
        fputs("/>\n", stream);
    }
    fputs("  </testsuite>\n</testsuites>\n", stream);
}
