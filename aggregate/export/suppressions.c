// Suppressions for the findings of all ranks. An entry names the faulting function and its cause's place, and no
// caller or folder, so that one serves for many findings and on other machines.
#include "suppressions/suppressions.h"

#include <stdlib.h>

#include "aggregate/causes/causes.h"
#include "aggregate/causes/place.h"
#include "aggregate/export/formats.h"
#include "aggregate/support/text.h"

// The size and the parameter are stored only as words of the headline.
static struct suppression_heading heading_of(struct run *run, const struct finding_row *row, enum finding_kind kind)
{
    const char *size = strstr(row->headline, " of size ");
    struct suppression_subject subject = {.kind = kind,
                                          .access_size = size ? strtoul(size + strlen(" of size "), NULL, 10) : 0};
    const char *parameter = after_prefix(row->headline, "Syscall param ");
    if (parameter && strchr(parameter, ')'))
        subject.parameter = intern_format(&run->texts, "%.*s", (int)strcspn(parameter, ")") + 1, parameter);
    return suppression_heading(&subject);
}

static void put_line(FILE *stream, const char *prefix, const char *text)
{
    fprintf(stream, "   %s", prefix);
    put_escaped(stream, text, ESCAPE_LINE);
    fputc('\n', stream);
}

static void put_location(FILE *stream, struct run *run, const struct frame_row *frame)
{
    const char *library = unversioned_name(&run->texts, frame->object);
    // The report has one name for an MPI function, whose symbol differs from binding to binding.
    if ((!frame->object[0] && !frame->line) || (has_prefix(frame->function, "MPI_") && is_runtime_frame(frame)))
        put_line(stream, "obj:", "*");
    else if (frame_has_name(frame))
        put_line(stream, "fun:", frame->function);
    else
        put_line(stream, "obj:*/", intern_format(&run->texts, "%s%s", library, has_suffix(library, ".so") ? "*" : ""));
}

static const char *entry_body(struct run *run, const struct finding_view *finding, enum finding_kind kind)
{
    struct suppression_heading heading = heading_of(run, finding->row, kind);
    struct text body;
    put_line(text_open(&body), "", heading.type);
    if (heading.extra[0])
        put_line(body.stream, "", heading.extra);
    size_t place = place_in_stack(finding->stack.frames, finding->stack.count);
    // Where one cause faults in many functions of the runtime, that object stands for them all.
    const struct frame_row *fault = &finding->stack.frames[0];
    if (place > 1 && is_runtime_frame(fault))
        put_location(body.stream, run, &(struct frame_row){.function = "", .object = fault->object});
    else
        put_location(body.stream, run, fault);
    if (place > 1)
        put_line(body.stream, "", "...");
    if (place)
        put_location(body.stream, run, &finding->stack.frames[place]);
    const char *kept = intern_text(&run->texts, text_close(&body));
    free(body.bytes);
    return kept;
}

void write_suppressions(struct run *run, size_t event, FILE *stream)
{
    (void)event;
    struct causes causes = run_causes(run);
    struct interner written = {0};
    for (const struct cause *cause = causes.items; cause < causes.items + causes.count; cause++) {
        for (size_t i = 0; i < cause->finding_count; i++) {
            const struct finding_view *finding = &causes.findings[cause->findings[i]];
            enum finding_kind kind = 0;
            while (kind < FINDING_KIND_COUNT && !equal(finding_kind_name(kind), finding->row->kind))
                kind++;
            if (kind == FINDING_KIND_COUNT || kind == FINDING_MPI_DEADLOCK || !finding->stack.count)
                continue;
            const char *body = entry_body(run, finding, kind);
            size_t known = written.entries.count;
            if (intern(&written, body, strlen(body)) < known)
                continue;
            fputs("{\n", stream);
            put_line(stream, "",
                     intern_format(&run->texts, "%s in %s", finding->row->kind,
                                   frame_has_name(cause->place) ? folded_name(&run->texts, cause->place->function)
                                                                : base_name(cause->place->object)));
            fprintf(stream, "%s}\n", body);
        }
    }
    interner_clear(&written);
}
