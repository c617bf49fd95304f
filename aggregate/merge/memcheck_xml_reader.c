// Reads the errors in Memcheck's XML output. Their counts come at the end, so they are held until then.
#include <expat.h>
#include <stdlib.h>

#include "aggregate/merge/readers.h"
#include "aggregate/support/files.h"

enum { MAX_DEPTH = 32, MAX_TEXT_SIZE = 1 << 20, PARSE_BLOCK = 1 << 20 };

struct reader {
    struct merger *merger;
    XML_Parser parser;
    const char *problem;
    const char *open[MAX_DEPTH];
    size_t depth;
    VECTOR(char) text;

    VECTOR(struct finding_report) findings;
    struct map by_unique; // 1 + an index of `findings`
    struct finding_report finding;
    size_t stacks; // that the finding has so far
    const char *last_remark, *folder;
    frame_list stack;
    struct frame_row frame;
    uint64_t unique, count;
};

static void refuse(struct reader *reader, const char *problem)
{
    reader->problem = problem;
    XML_StopParser(reader->parser, XML_FALSE);
}

static void start_element(void *context, const char *name, const char **attributes)
{
    struct reader *reader = context;
    const char *none = merger_text(reader->merger, "");
    (void)attributes;
    if (reader->depth == MAX_DEPTH) {
        refuse(reader, "is nested too deeply");
        return;
    }
    reader->open[reader->depth++] = merger_text(reader->merger, name);
    reader->text.count = 0;
    if (equal(name, "error")) {
        finding_report_free(&reader->finding);
        reader->finding = (struct finding_report){.kind = none, .headline = none, .detail = none, .count = 1};
        reader->stacks = 0;
        reader->last_remark = none;
    } else if (equal(name, "stack")) {
        reader->stack.count = 0;
    } else if (equal(name, "frame")) {
        reader->frame = (struct frame_row){.function = none, .file = none, .object = none};
        reader->folder = none;
    }
}

static void add_text(void *context, const char *text, int length)
{
    struct reader *reader = context;
    if (reader->text.count + length > MAX_TEXT_SIZE)
        refuse(reader, "holds a text of more than 1 MiB");
    for (int i = 0; !reader->problem && i < length; i++)
        *VECTOR_PUSH(&reader->text) = text[i];
}

static void start_doctype(void *context, const char *name, const char *system_id, const char *public_id, int subset)
{
    (void)name;
    (void)system_id;
    (void)public_id;
    (void)subset;
    refuse(context, "has a document type, which Valgrind never writes");
}

static void end_frame_field(struct reader *reader, const char *name, const char *text)
{
    if (equal(name, "ip"))
        reader->frame.offset = strtoull(text, NULL, 0);
    else if (equal(name, "obj"))
        reader->frame.object = merger_text(reader->merger, text);
    else if (equal(name, "fn"))
        reader->frame.function = merger_text(reader->merger, text);
    else if (equal(name, "dir"))
        reader->folder = merger_text(reader->merger, text);
    else if (equal(name, "file"))
        reader->frame.file = merger_text(reader->merger, text);
    else if (equal(name, "line"))
        reader->frame.line = (uint32_t)strtoul(text, NULL, 10);
}

static void end_frame(struct reader *reader)
{
    struct frame_row *frame = &reader->frame;
    struct interner *texts = &reader->merger->texts;
    if (reader->folder[0] && frame->file[0] && frame->file[0] != '/')
        frame->file = intern_format(texts, "%s/%s", reader->folder, frame->file);
    if (!frame->function[0])
        frame->function = intern_format(texts, "0x%lx", frame->offset);
    // Valgrind gives an inlined frame the address of the next one, and so does a recursion from one call site.
    struct frame_row *inner = reader->stack.count ? &reader->stack.items[reader->stack.count - 1] : NULL;
    if (inner && inner->offset == frame->offset && inner->function != frame->function)
        inner->inlined = true;
    *VECTOR_PUSH(&reader->stack) = *frame;
}

static enum related_role role_after(const char *remark)
{
    if (strstr(remark, "was created"))
        return RELATED_ORIGIN;
    if (strstr(remark, "Originally opened"))
        return RELATED_OPENED;
    if (strstr(remark, "Previously closed"))
        return RELATED_CLOSED;
    if (strstr(remark, "was sent"))
        return RELATED_SENT;
    if (strstr(remark, "other call"))
        return RELATED_PEER;
    if (strstr(remark, "posted"))
        return RELATED_POSTED;
    return strstr(remark, "free'd") ? RELATED_FREED : RELATED_ALLOCATED;
}

static void end_stack(struct reader *reader)
{
    struct finding_report *finding = &reader->finding;
    if (!reader->stacks++) {
        finding->stack = reader->stack;
    } else if (finding->related_count < MAX_RELATED) {
        finding->related[finding->related_count].role = role_after(reader->last_remark);
        finding->related[finding->related_count++].stack = reader->stack;
    } else {
        free(reader->stack.items);
    }
    reader->stack = (frame_list){0};
}

static void end_error_field(struct reader *reader, const char *parent, const char *name, const char *text)
{
    struct finding_report *finding = &reader->finding;
    if (equal(name, "unique")) {
        reader->unique = strtoull(text, NULL, 0);
    } else if (equal(name, "tid")) {
        finding->thread = strtoul(text, NULL, 10);
    } else if (equal(name, "kind")) {
        finding->kind = merger_text(reader->merger, text);
    } else if (equal(name, "what") || (equal(name, "text") && equal(parent, "xwhat"))) {
        finding->headline = merger_text(reader->merger, text);
    } else if (equal(name, "auxwhat") || (equal(name, "text") && equal(parent, "xauxwhat"))) {
        reader->last_remark = merger_text(reader->merger, text);
        if (!finding->detail[0] && role_after(text) != RELATED_ORIGIN)
            finding->detail = reader->last_remark;
    } else if (equal(name, "leakedbytes")) {
        finding->leaked_bytes = strtoull(text, NULL, 10);
    } else if (equal(name, "leakedblocks")) {
        finding->leaked_blocks = strtoull(text, NULL, 10);
    } else if (equal(name, "stack")) {
        end_stack(reader);
    }
}

static void end_error(struct reader *reader)
{
    if (equal(reader->finding.kind, finding_kind_name(FINDING_LEAK_REACHABLE)))
        reader->finding.severity = SEVERITY_WARNING;
    *VECTOR_PUSH(&reader->findings) = reader->finding;
    map_put(&reader->by_unique, reader->unique, reader->findings.count);
    reader->finding = (struct finding_report){0};
}

static void end_counts_field(struct reader *reader, const char *name, const char *text)
{
    if (equal(name, "count"))
        reader->count = strtoull(text, NULL, 10);
    else if (equal(name, "unique"))
        reader->unique = strtoull(text, NULL, 0);
    else if (equal(name, "pair") && reader->count && map_get(&reader->by_unique, reader->unique))
        reader->findings.items[map_get(&reader->by_unique, reader->unique) - 1].count = reader->count;
}

static void end_element(void *context, const char *name)
{
    struct reader *reader = context;
    struct rank_row *rank = reader->merger->rank;
    if (reader->problem || --reader->depth == 0)
        return;
    *VECTOR_PUSH(&reader->text) = '\0';
    const char *text = reader->text.items;
    const char *section = reader->open[1];
    const char *parent = reader->open[reader->depth - 1];
    if (equal(parent, "frame"))
        end_frame_field(reader, name, text);
    else if (equal(name, "frame"))
        end_frame(reader);
    else if (equal(section, "error") && reader->depth == 1)
        end_error(reader);
    else if (equal(section, "error"))
        end_error_field(reader, parent, name, text);
    else if (equal(section, "errorcounts"))
        end_counts_field(reader, name, text);
    else if (equal(section, "pid"))
        rank->pid = strtol(text, NULL, 10);
    else if (equal(section, "fatal_signal") && equal(name, "signo"))
        rank->signal = strtol(text, NULL, 10);
    else if (equal(parent, "argv") && strlen(rank->command) < 4096)
        rank->command = equal(name, "exe") ? merger_text(reader->merger, text)
                                           : intern_format(&reader->merger->texts, "%s %s", rank->command, text);
    reader->text.count = 0;
}

static void parse(struct reader *reader, const char *bytes, size_t size)
{
    XML_SetUserData(reader->parser, reader);
    XML_SetElementHandler(reader->parser, start_element, end_element);
    XML_SetCharacterDataHandler(reader->parser, add_text);
    XML_SetStartDoctypeDeclHandler(reader->parser, start_doctype);
    bool is_valid = true;
    for (size_t done = 0; is_valid && done < size; done += PARSE_BLOCK)
        is_valid = XML_Parse(reader->parser, bytes + done, min_u64(size - done, PARSE_BLOCK), false) == XML_STATUS_OK;
    if (!reader->problem && (!is_valid || XML_Parse(reader->parser, "", 0, true) != XML_STATUS_OK))
        reader->problem = intern_format(&reader->merger->texts, "is %s at line %lu", is_valid ? "cut short" : "damaged",
                                        XML_GetCurrentLineNumber(reader->parser));
}

void read_memcheck_xml(struct merger *merger, const char *path)
{
    struct reader reader = {.merger = merger, .parser = XML_ParserCreate(NULL)};
    if (!reader.parser)
        fatal("out of memory");
    size_t size = 0;
    char *bytes = read_file(path, SIZE_MAX, &size);
    if (bytes)
        parse(&reader, bytes, size);
    else
        reader.problem = "cannot be read";
    for (size_t i = 0; i < reader.findings.count; i++) {
        merger_add_finding(merger, &reader.findings.items[i]);
        finding_report_free(&reader.findings.items[i]);
    }
    if (reader.problem)
        merger_note_damage(merger, path, reader.problem);
    note_file_end(merger, !reader.problem && !merger->rank->signal);
    merger->tool = VALGRIND_TOOL;
    XML_ParserFree(reader.parser);
    finding_report_free(&reader.finding);
    map_clear(&reader.by_unique);
    free(reader.findings.items);
    free(reader.stack.items);
    free(reader.text.items);
    free(bytes);
}
