// Words, holds and reports the findings about misuse.
#include "runtime/tools/mpi/misuse/misuse.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A library that refuses a call does so at once.
enum { LONGEST_HOLD_MS = 2000 };

struct misuse {
    unsigned held_ms;
    struct finding finding;
    char text[400];
};

void misuse_report_text(struct thread *thread, struct finding finding, char *text)
{
    char *line_end = strchr(text, '\n');
    if (line_end)
        *line_end = 0;
    finding.headline = text;
    finding.detail = line_end ? line_end + 1 : NULL;
    if (!finding_count_repeat(thread, &finding))
        finding_report(thread, &finding);
    free(text);
}

static struct finding finding_at_call(struct thread *thread, enum finding_kind kind, stack_id posted_at)
{
    return (struct finding){.kind = kind,
                            .stack = call_stack_capture(thread, 0, 0),
                            .related = {{RELATED_POSTED, "The earlier call was at", posted_at}},
                            .related_count = posted_at != 0};
}

void misuse_report(struct thread *thread, enum finding_kind kind, stack_id posted_at, const char *format, ...)
{
    struct misuse misuse = {.finding = finding_at_call(thread, kind, posted_at)};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(misuse.text, sizeof misuse.text, format, arguments);
    va_end(arguments);
    misuse_report_text(thread, misuse.finding, xstrdup(misuse.text));
}

void misuse_hold(struct mpi_frame *frame, enum finding_kind kind, stack_id posted_at, const char *format, ...)
{
    if (frame->held)
        return;
    frame->held = xmalloc(sizeof *frame->held);
    frame->held->held_ms = 0;
    frame->held->finding = finding_at_call(frame->thread, kind, posted_at);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(frame->held->text, sizeof frame->held->text, format, arguments);
    va_end(arguments);
}

void misuse_make_held_warning(struct mpi_frame *frame)
{
    frame->held->finding.severity = SEVERITY_WARNING;
}

void misuse_relate_held(struct mpi_frame *frame, struct related_stack related)
{
    frame->held->finding.related[frame->held->finding.related_count++] = related;
}

void misuse_report_held(struct mpi_frame *frame, const char *outcome)
{
    const struct misuse *held = frame->held;
    misuse_report_text(frame->thread, held->finding,
                       outcome ? xasprintf("%s\n%s", held->text, outcome) : xstrdup(held->text));
    misuse_drop_held(frame);
    frame->has_bad_argument = true;
}

void misuse_drop_held(struct mpi_frame *frame)
{
    free(frame->held);
    frame->held = NULL;
}

bool misuse_age_held(unsigned elapsed_ms)
{
    bool is_overdue = false;
    for (const struct mpi_thread *thread = mpi.threads; thread; thread = thread->next)
        if (thread->frame && thread->frame->held && !thread->frame->interruptions && !tools_are_debugging())
            is_overdue |= (thread->frame->held->held_ms += elapsed_ms) >= LONGEST_HOLD_MS;
    return is_overdue;
}

void misuse_report_overdue(void)
{
    for (const struct mpi_thread *thread = mpi.threads; thread; thread = thread->next)
        if (thread->frame && thread->frame->held && thread->frame->held->held_ms >= LONGEST_HOLD_MS)
            misuse_report_held(thread->frame, NULL);
}
