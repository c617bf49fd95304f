// --xml=yes: findings in version 4 of Valgrind's XML protocol, written as they occur.
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/formats/escaping.h"
#include "common/formats/variable_line.h"
#include "common/text.h"
#include "runtime/findings/internal.h"
#include "runtime/findings/outfiles.h"

// A top-level element in the making.
struct writer {
    struct text text;
    int depth;
};

static uint64_t started_ms;

static void open_tag(struct writer *writer, const char *tag)
{
    fprintf(writer->text.stream, "%*s<%s>\n", 2 * writer->depth++, "", tag);
}

static void close_tag(struct writer *writer, const char *tag)
{
    fprintf(writer->text.stream, "%*s</%s>\n", 2 * --writer->depth, "", tag);
}

static void text_element(struct writer *writer, const char *tag, const char *value)
{
    if (!value)
        return;
    fprintf(writer->text.stream, "%*s<%s>", 2 * writer->depth, "", tag);
    put_escaped(writer->text.stream, value, ESCAPE_XML_LOG);
    fprintf(writer->text.stream, "</%s>\n", tag);
}

static PRINTF_LIKE(3) void element(struct writer *writer, const char *tag, const char *format, ...)
{
    char value[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    text_element(writer, tag, value);
}

static bool begin(struct writer *writer)
{
    if (!process.options.xml)
        return false;
    text_open(&writer->text);
    writer->depth = 0;
    return true;
}

static void send(struct writer *writer)
{
    fputc('\n', writer->text.stream);
    text_close(&writer->text);
    outfile_append(OUTFILE_XML, writer->text.bytes, writer->text.size);
    free(writer->text.bytes);
}

static void write_status(struct writer *writer, const char *state)
{
    long ms = (long)(monotonic_ms() - started_ms);
    open_tag(writer, "status");
    text_element(writer, "state", state);
    element(writer, "time", "%02ld:%02ld:%02ld:%02ld.%03ld ", ms / 86400000, ms / 3600000 % 24, ms / 60000 % 60,
            ms / 1000 % 60, ms % 1000);
    close_tag(writer, "status");
}

static void write_command(struct writer *writer, const char *tag, const char *program, char *const *arguments)
{
    open_tag(writer, tag);
    text_element(writer, "exe", program);
    for (; *arguments; arguments++)
        text_element(writer, "arg", *arguments);
    close_tag(writer, tag);
}

void xml_start(bool starts_file)
{
    started_ms = monotonic_ms();
    struct writer writer;
    if (!starts_file || !begin(&writer))
        return;
    fputs("<?xml version=\"1.0\"?>\n\n<valgrindoutput>\n\n", writer.text.stream);
    text_element(&writer, "protocolversion", "4");
    text_element(&writer, "protocoltool", "memcheck");
    char *command = summary_command();
    char *command_line = xasprintf("Command: %s", command);
    open_tag(&writer, "preamble");
    text_element(&writer, "line", SUMMARY_TITLE);
    text_element(&writer, "line", command_line);
    element(&writer, "line", "Rank: %ld", process.options.rank);
    close_tag(&writer, "preamble");
    free(command_line);
    free(command);
    element(&writer, "pid", "%d", getpid());
    element(&writer, "ppid", "%d", getppid());
    text_element(&writer, "tool", options_tool_name(&process.options));
    text_element(&writer, "usercomment", process.options.xml_comment);
    open_tag(&writer, "args");
    write_command(&writer, "vargv", "mpigrind", process.option_words);
    write_command(&writer, "argv", process.arguments[0], process.arguments + 1);
    close_tag(&writer, "args");
    write_status(&writer, "RUNNING");
    send(&writer);
}

static void write_stack(struct writer *writer, const struct frames *stack)
{
    if (!stack->count)
        return;
    open_tag(writer, "stack");
    for (size_t i = 0; i < stack->count; i++) {
        const struct suppression_frame *frame = &stack->named[i];
        open_tag(writer, "frame");
        element(writer, "ip", "0x%" PRIX64, frames_address(stack, i));
        text_element(writer, "obj", frame->object);
        text_element(writer, "fn", frame->function);
        if (frame->file) {
            const char *name = basename(frame->file);
            char *folder = name > frame->file ? xasprintf("%.*s", (int)(name - frame->file - 1), frame->file) : NULL;
            text_element(writer, "dir", folder);
            free(folder);
            text_element(writer, "file", name);
            element(writer, "line", "%u", frame->line);
        }
        close_tag(writer, "frame");
    }
    close_tag(writer, "stack");
}

static void write_suppression(struct writer *writer, const struct suppression_subject *subject)
{
    struct suppression_heading heading = suppression_heading(subject);
    open_tag(writer, "suppression");
    text_element(writer, "sname", SUPPRESSION_BLANK_NAME);
    text_element(writer, "skind", heading.type);
    text_element(writer, "skaux", *heading.extra ? heading.extra : NULL);
    for (const struct suppression_frame *frame = subject->frames; frame < subject->frames + subject->frame_count;
         frame++) {
        open_tag(writer, "sframe");
        if (frame->symbol)
            text_element(writer, "fun", frame->symbol);
        else
            text_element(writer, "obj", frame->object ? frame->object : "*");
        close_tag(writer, "sframe");
    }
    struct text raw;
    text_open(&raw);
    fputc('\n', raw.stream);
    suppression_print(raw.stream, subject);
    text_element(writer, "rawtext", text_close(&raw));
    free(raw.bytes);
    close_tag(writer, "suppression");
}

void xml_finding(uint64_t unique, const struct finding *finding, uint32_t thread, const struct frames *stacks,
                 const struct suppression_subject *subject)
{
    struct writer writer;
    if (!begin(&writer))
        return;
    open_tag(&writer, "error");
    element(&writer, "unique", "0x%" PRIx64, unique);
    element(&writer, "tid", "%u", thread);
    text_element(&writer, "kind", finding_kind_name(finding->kind));
    if (finding->leaked_blocks) {
        open_tag(&writer, "xwhat");
        text_element(&writer, "text", finding->headline);
        element(&writer, "leakedbytes", "%" PRIu64, finding->leaked_bytes);
        element(&writer, "leakedblocks", "%" PRIu64, finding->leaked_blocks);
        close_tag(&writer, "xwhat");
    } else {
        text_element(&writer, "what", finding->headline);
    }
    write_stack(&writer, &stacks[0]);
    char *detail = detail_without_variable(finding->detail);
    text_element(&writer, "auxwhat", *detail ? detail : NULL);
    for (unsigned i = 0; i < finding->related_count; i++) {
        char *heading = related_heading(&finding->related[i]);
        text_element(&writer, "auxwhat", heading);
        free(heading);
        write_stack(&writer, &stacks[i + 1]);
    }
    if (finding->detail && finding->detail[strlen(detail)])
        text_element(&writer, "auxwhat", finding->detail + strlen(detail) + 1);
    free(detail);
    if (process.options.gen_suppressions)
        write_suppression(&writer, subject);
    close_tag(&writer, "error");
    send(&writer);
}

void xml_fatal_signal(uint32_t thread, const struct ending *ending, const char *event, const struct frames *stack)
{
    struct writer writer;
    if (!begin(&writer))
        return;
    open_tag(&writer, "fatal_signal");
    element(&writer, "tid", "%u", thread);
    element(&writer, "signo", "%d", ending->code);
    element(&writer, "signame", "SIG%s", summary_signal_name(ending->code));
    if (event) {
        text_element(&writer, "event", event);
        element(&writer, "siaddr", "0x%" PRIX64, ending->fault_address);
    }
    write_stack(&writer, stack);
    close_tag(&writer, "fatal_signal");
    send(&writer);
}

void xml_finished(void)
{
    struct writer writer;
    if (!begin(&writer))
        return;
    write_status(&writer, "FINISHED");
    send(&writer);
}

static void write_error_count(uint64_t unique, uint64_t count, void *writer)
{
    open_tag(writer, "pair");
    element(writer, "count", "%" PRIu64, count);
    element(writer, "unique", "0x%" PRIx64, unique);
    close_tag(writer, "pair");
}

void xml_end(void)
{
    struct writer writer;
    if (!begin(&writer))
        return;
    open_tag(&writer, "errorcounts");
    findings_visit_counts(write_error_count, &writer);
    close_tag(&writer, "errorcounts");
    open_tag(&writer, "suppcounts");
    const struct suppressions *set = findings_suppressions();
    for (size_t i = 0; i < set->entries.count; i++) {
        if (!set->entries.items[i].uses)
            continue;
        open_tag(&writer, "pair");
        element(&writer, "count", "%" PRIu64, set->entries.items[i].uses);
        text_element(&writer, "name", set->entries.items[i].name);
        close_tag(&writer, "pair");
    }
    close_tag(&writer, "suppcounts");
    fputs("\n</valgrindoutput>\n", writer.text.stream);
    send(&writer);
}
