// Findings for IDEs and CI, in version 4 of Valgrind's XML protocol.
#include <stdlib.h>

#include "aggregate/export/formats.h"
#include "aggregate/support/text.h"
#include "common/formats/finding_kind.h"
#include "common/formats/record.h"
#include "common/formats/variable_line.h"

static void element(FILE *stream, int indent, const char *name, const char *format, ...) PRINTF_LIKE(4);

static void element(FILE *stream, int indent, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    fprintf(stream, "%*s<%s>", indent, "", name);
    put_escaped(stream, text, ESCAPE_XML);
    fprintf(stream, "</%s>\n", name);
    free(text);
}

static void put_stack(FILE *stream, const struct stack_view *stack)
{
    fputs("  <stack>\n", stream);
    for (const struct frame_row *frame = stack->frames; frame < stack->frames + stack->count; frame++) {
        fputs("    <frame>\n", stream);
        element(stream, 6, "ip", "0x%lX", frame->offset);
        if (frame->object[0])
            element(stream, 6, "obj", "%s", frame->object);
        element(stream, 6, "fn", "%s", frame->function);
        const char *name = base_name(frame->file);
        if (name != frame->file)
            element(stream, 6, "dir", "%.*s", (int)(name - frame->file - 1), frame->file);
        if (frame->line) {
            element(stream, 6, "file", "%s", name);
            element(stream, 6, "line", "%ld", frame->line);
        }
        fputs("    </frame>\n", stream);
    }
    fputs("  </stack>\n", stream);
}

static void put_related(FILE *stream, const struct finding_view *finding)
{
    static const char *const remarks[RELATED_ROLE_COUNT] = {"Block was alloc'd at",
                                                            "Block was free'd at",
                                                            "Uninitialised value was created at",
                                                            "Operation was posted at",
                                                            "Originally opened",
                                                            "Previously closed",
                                                            "The other call was made at",
                                                            "Uninitialised value was sent at"};
    char *detail = detail_without_variable(finding->row->detail);
    if (detail[0])
        element(stream, 2, "auxwhat", "%s", detail);
    for (size_t i = 0; i < finding->related_count; i++) {
        bool detail_leads = !i && (has_suffix(detail, "alloc'd") || has_suffix(detail, "free'd"));
        for (enum related_role role = 0; role < RELATED_ROLE_COUNT && !detail_leads; role++)
            if (equal(finding->related[i].what, related_role_name(role)))
                element(stream, 2, "auxwhat", "%s", remarks[role]);
        put_stack(stream, &finding->related[i]);
    }
    if (finding->row->detail[strlen(detail)])
        element(stream, 2, "auxwhat", "%s", finding->row->detail + strlen(detail) + 1);
    free(detail);
}

static void put_error(FILE *stream, struct run *run, const struct finding_view *finding, size_t number)
{
    const struct finding_row *row = finding->row;
    const char *ranks = rank_set_text(&run->texts, &finding->ranks, SIZE_MAX);
    fputs("<error>\n", stream);
    element(stream, 2, "unique", "0x%zx", number);
    element(stream, 2, "tid", "%lu", max_u64(row->thread, 1));
    element(stream, 2, "kind", "%s", row->kind);
    if (after_prefix(row->kind, "Leak_")) {
        fputs("  <xwhat>\n", stream);
        element(stream, 4, "text", "%s [%s]", row->headline, ranks);
        element(stream, 4, "leakedbytes", "%lu", finding->leaked_bytes);
        element(stream, 4, "leakedblocks", "%lu", finding->leaked_blocks);
        fputs("  </xwhat>\n", stream);
    } else {
        element(stream, 2, "what", "%s [%s]", row->headline, ranks);
    }
    put_stack(stream, &finding->stack);
    put_related(stream, finding);
    fputs("</error>\n", stream);
}

static void put_status(FILE *stream, const char *state, uint64_t ms)
{
    fputs("<status>\n", stream);
    element(stream, 2, "state", "%s", state);
    element(stream, 2, "time", "%02lu:%02lu:%02lu:%02lu.%03lu", ms / 86400000, ms / 3600000 % 24, ms / 60000 % 60,
            ms / 1000 % 60, ms % 1000);
    fputs("</status>\n", stream);
}

static void put_user_comment(FILE *stream, const struct run *run)
{
    for (const struct property_row *row = run->properties; row < run->properties + run->property_count; row++) {
        if (equal(row->key, PROPERTY_XML_COMMENT)) {
            element(stream, 0, "usercomment", "%s", row->value);
            return;
        }
    }
}

void write_valgrind_xml(struct run *run, size_t event, FILE *stream)
{
    const struct rank_row *first = &run->ranks[run->chosen.items[0]];
    int program_length = (int)strcspn(first->command, " ");
    (void)event;
    fputs(XML_DECLARATION "<valgrindoutput>\n<protocolversion>4</protocolversion>\n"
                          "<protocoltool>memcheck</protocoltool>\n<preamble>\n",
          stream);
    element(stream, 2, "line", "mpigrind " MPIGRIND_VERSION ", %s", rank_set_text(&run->texts, &run->chosen, SIZE_MAX));
    element(stream, 2, "line", "Command: %s", first->command);
    fprintf(stream, "</preamble>\n<pid>%ld</pid>\n<ppid>0</ppid>\n<tool>memcheck</tool>\n", first->pid);
    put_user_comment(stream, run);
    fputs("<args>\n  <vargv>\n    <exe>mpigrind</exe>\n  </vargv>\n  <argv>\n", stream);
    element(stream, 4, "exe", "%.*s", program_length, first->command);
    if (first->command[program_length])
        element(stream, 4, "arg", "%s", first->command + program_length + 1);
    fputs("  </argv>\n</args>\n", stream);

    size_t count = 0;
    const struct finding_view *findings = run_findings(run, &count);
    put_status(stream, "RUNNING", 0);
    // The protocol puts leaks after the program's end.
    for (int leaks = 0; leaks <= 1; leaks++) {
        for (size_t i = 0; i < count; i++)
            if ((after_prefix(findings[i].row->kind, "Leak_") != NULL) == leaks)
                put_error(stream, run, &findings[i], i);
        if (!leaks)
            put_status(stream, "FINISHED",
                       first->end_ns > first->start_ns ? (first->end_ns - first->start_ns) / 1000000 : 0);
    }
    fputs("<errorcounts>\n", stream);
    for (size_t i = 0; i < count; i++)
        if (!after_prefix(findings[i].row->kind, "Leak_"))
            fprintf(stream, "  <pair>\n    <count>%lu</count>\n    <unique>0x%zx</unique>\n  </pair>\n",
                    findings[i].count, i);
    fputs("</errorcounts>\n<suppcounts>\n</suppcounts>\n</valgrindoutput>\n", stream);
}
