// The table of findings: each is matched against the suppressions and shown once, and counted after that.
#include <stdlib.h>
#include <string.h>

#include "common/compare.h"
#include "common/containers/map.h"
#include "common/files.h"
#include "common/formats/variable_line.h"
#include "common/own_code.h"
#include "common/text.h"
#include "runtime/findings/children.h"
#include "runtime/findings/internal.h"
#include "runtime/findings/output.h"

struct known_finding {
    enum finding_kind kind;
    enum severity severity;
    stack_id stack;
    unsigned access_size;
    char *parameter;
    char *text; // as the log has it, once it has been shown
    uint32_t id;
    uint64_t unique; // in the XML, which spans execs
    uint64_t count, recorded_count;
    struct suppression *suppression;
    uint64_t leaked_bytes, leaked_blocks; // as added to the suppression
    struct known_finding *counted_as;     // the one that stands for it, or NULL
    struct known_finding *next_with_key;
};

struct finding_totals finding_totals;

static struct map by_key, by_recursion_key;
static VECTOR(struct known_finding *) in_order;
static struct suppressions suppressions;
static size_t suppression_files_read;
static VECTOR(const char *) shown_texts; // of the findings other than leaks
static struct known_finding *last_undefined_print;
static uint32_t last_thread_shown = 1;
static __thread unsigned disabled_depth;

static uint64_t key_of(const struct finding *finding)
{
    return (uint64_t)finding->stack << 32 | finding->access_size << 8 | finding->kind;
}

static const char *parameter_of(const struct finding *finding)
{
    return finding->parameter ? finding->parameter : "";
}

static struct known_finding *look_up(const struct finding *finding)
{
    struct known_finding *known = map_get_pointer(&by_key, key_of(finding));
    while (known &&
           (known->kind != finding->kind || known->stack != finding->stack ||
            known->access_size != finding->access_size || strcmp(known->parameter, parameter_of(finding)) != 0))
        known = known->next_with_key;
    return known && known->counted_as ? known->counted_as : known;
}

static bool is_leak(const struct finding *finding)
{
    return finding_kind_is_leak(finding->kind);
}

// The launcher has checked the files, and a rank reads them when it first needs them.
static void read_suppressions(void)
{
    const string_list *files = &process.options.suppressions;
    size_t default_count = !process.options.omits_default_suppressions;
    while (suppression_files_read < default_count + files->count) {
        size_t number = suppression_files_read++;
        char *path = number < default_count ? path_in(process.parts_folder, DEFAULT_SUPPRESSIONS)
                                            : output_option_path(files->items[number - default_count]);
        uint64_t before = (uint64_t)suppressions.entries.items;
        char *error = suppressions_load(&suppressions, path);
        // A file that the program adds later may move the entries that findings point to.
        for (struct known_finding **known = in_order.items; known < in_order.items + in_order.count; known++)
            if ((*known)->suppression)
                (*known)->suppression = suppressions.entries.items +
                                        ((uint64_t)(*known)->suppression - before) / sizeof(struct suppression);
        if (error)
            log_note_once(NOTE_REMARK, path, 0, "%s", error);
        free(error);
        free(path);
    }
}

static struct suppression_subject subject_of(const struct finding *finding, const struct frames *stack)
{
    return (struct suppression_subject){finding->kind, finding->access_size, finding->parameter, stack->named,
                                        stack->count,  finding->detail,      frames_object_path};
}

static struct suppression *find_suppression(const struct finding *finding)
{
    read_suppressions();
    // A job that is ended must say why.
    if (!suppressions_may_match(&suppressions, finding->kind) || finding->kind == FINDING_MPI_DEADLOCK)
        return NULL;
    struct frames stack = frames_of_stack(finding->stack);
    struct suppression_subject subject = subject_of(finding, &stack);
    struct suppression *suppression = suppressions_match(&suppressions, &subject);
    frames_free(&stack);
    return suppression;
}

// The innermost of a stack's places that is in the user's source, or 0.
static code_ref own_place(stack_id stack)
{
    struct frames frames = frames_of_stack(stack);
    size_t index = frames_first_own(&frames);
    code_ref place = index < frames.count ? frames.places[index] : 0;
    frames_free(&frames);
    return place;
}

// Recursion reaches one bug by any number of stacks. Those that agree in their top frames, and in the user's innermost
// line, share the key that this returns; it is 0 for a stack with no recursion, and for a leak, whose sizes go by the
// whole stack.
static uint64_t recursion_key(const struct finding *finding)
{
    enum { TOP_FRAMES = 4 };
    size_t depth = 0;
    const code_ref *frames = finding->stack && !is_leak(finding) ? call_stack_frames(finding->stack, &depth) : NULL;
    bool is_recursive = false;
    for (size_t outer = 1; outer < depth; outer++)
        for (size_t inner = 0; inner < outer; inner++)
            is_recursive |= frames[inner] == frames[outer];
    if (!is_recursive)
        return 0;
    const char *parameter = parameter_of(finding);
    uint64_t parts[] = {hash_bytes(frames, min_u64(depth, TOP_FRAMES) * sizeof *frames), finding->kind,
                        finding->access_size, hash_bytes(parameter, strlen(parameter)), own_place(finding->stack)};
    return hash_bytes(parts, sizeof parts);
}

static bool is_in_formatted_output(const struct frames *frames)
{
    for (size_t i = 0, own = frames_first_own(frames); i < own; i++) {
        const char *symbol = frames->named[i].symbol;
        if (symbol && (strstr(symbol, "printf") || has_prefix(symbol, "_gfortran_transfer_")))
            return true;
    }
    return false;
}

static bool is_all_in_runtime(const struct frames *frames)
{
    for (size_t i = 0; i < frames->count; i++) {
        const char *object = frames->named[i].object;
        if (!object || !is_runtime_object(object) || is_python_interpreter(object))
            return false;
    }
    return true;
}

// The digits of an undefined number wait in libc's or libgfortran's buffer, which may be written only once the program
// has ended. That write has no line to fix, so it counts as the finding at the print, which this returns.
static struct known_finding *print_behind(const struct finding *finding, struct known_finding *known)
{
    bool is_use = finding->kind == FINDING_UNINIT_CONDITION || finding->kind == FINDING_UNINIT_VALUE;
    bool is_write = last_undefined_print && finding->is_about_undefined && equal(known->parameter, "write(buf)");
    if (known->suppression || !(is_use || is_write))
        return NULL;
    struct frames frames = frames_of_stack(finding->stack);
    if (is_use && is_in_formatted_output(&frames))
        last_undefined_print = known;
    is_write = is_write && is_all_in_runtime(&frames);
    frames_free(&frames);
    return is_write ? last_undefined_print : NULL;
}

static struct known_finding *look_up_or_add(const struct finding *finding)
{
    struct known_finding *known = look_up(finding);
    if (known)
        return known;
    known = xmalloc(sizeof *known);
    *known = (struct known_finding){
        .kind = finding->kind,
        .stack = finding->stack,
        .access_size = finding->access_size,
        .parameter = xstrdup(parameter_of(finding)),
        .id = in_order.count + 1,
        .suppression = find_suppression(finding),
        .next_with_key = map_get_pointer(&by_key, key_of(finding)),
    };
    map_put(&by_key, key_of(finding), (uint64_t)known);
    *VECTOR_PUSH(&in_order) = known;

    uint64_t key = known->suppression ? 0 : recursion_key(finding);
    known->counted_as = key ? map_get_pointer(&by_recursion_key, key) : NULL;
    if (key && !known->counted_as)
        map_put(&by_recursion_key, key, (uint64_t)known);
    if (!known->counted_as)
        known->counted_as = print_behind(finding, known);
    return known->counted_as ? known->counted_as : known;
}

static void count(struct known_finding *known)
{
    bool is_first = !known->count++;
    if (known->suppression) {
        known->suppression->uses++;
        finding_totals.suppressed++;
        finding_totals.suppressed_contexts += is_first;
        return;
    }
    bool is_error = known->severity == SEVERITY_ERROR;
    *(is_error ? &finding_totals.errors : &finding_totals.warnings) += 1;
    *(is_error ? &finding_totals.error_contexts : &finding_totals.warning_contexts) += is_first;
    // A rank that is killed then leaves a count that is at least half of the true one.
    if (!is_first && !(known->count & (known->count - 1))) {
        struct record_finding_count row = {known->id, known->count};
        record_append(RECORD_FINDING_COUNT, &row, sizeof row);
    }
}

// A later leak check that sees a leak again replaces its size, and does not count it twice.
static void count_occurrence(struct known_finding *known, const struct finding *finding)
{
    if (!known->count || !is_leak(finding))
        count(known);
    if (known->suppression) {
        known->suppression->leaked_bytes += finding->leaked_bytes - known->leaked_bytes;
        known->suppression->leaked_blocks += finding->leaked_blocks - known->leaked_blocks;
        known->leaked_bytes = finding->leaked_bytes;
        known->leaked_blocks = finding->leaked_blocks;
    }
}

// Each line of `lines` goes one space in, as Memcheck's do.
static void log_indented(const char *lines)
{
    while (lines && *lines) {
        int length = (int)strcspn(lines, "\n");
        log_line("%s%.*s", *lines == ' ' ? "" : " ", length, lines);
        lines += length + (lines[length] != 0);
    }
}

char *related_heading(const struct related_stack *related)
{
    long rank = call_stack_rank(related->stack);
    if (!related->heading)
        return NULL;
    return rank == OWN_RANK ? xstrdup(related->heading) : xasprintf("%s on rank %ld", related->heading, rank);
}

static void log_between_markers(const char *text)
{
    const char *markers = process.options.error_markers ? process.options.error_markers : ",";
    const char *comma = strchr(markers, ',');
    if (comma > markers)
        log_line("%.*s", (int)(comma - markers), markers);
    // The end marker takes the place of the blank line after the text.
    log_line("%s%s", text, comma + 1);
}

static void log_finding(struct known_finding *known, const struct finding *finding, uint32_t thread,
                        const struct frames *stacks)
{
    if (thread != last_thread_shown && !is_leak(finding)) {
        log_line("Thread %u:", thread);
        last_thread_shown = thread;
    }
    struct text text;
    text_open(&text);
    FILE *before = log_divert(text.stream);
    log_line("%s", finding->headline);
    frames_log(&stacks[0]);
    char *detail = detail_without_variable(finding->detail);
    log_indented(detail);
    for (unsigned i = 0; i < finding->related_count; i++) {
        char *heading = related_heading(&finding->related[i]);
        log_indented(heading);
        free(heading);
        frames_log(&stacks[i + 1]);
    }
    if (finding->detail && finding->detail[strlen(detail)])
        log_indented(finding->detail + strlen(detail) + 1);
    free(detail);
    log_divert(before);
    free(known->text);
    known->text = text_close(&text);
    log_between_markers(known->text);
    if (!is_leak(finding))
        *VECTOR_PUSH(&shown_texts) = known->text;
}

void findings_log_list(void)
{
    uint64_t number = 0, total = 0;
    for (size_t i = 0; i < in_order.count; i++)
        total += in_order.items[i]->text != NULL;
    for (struct known_finding **known = in_order.items; known < in_order.items + in_order.count; known++)
        if ((*known)->text)
            log_line("%lu %s in context %lu of %lu:\n%s", (*known)->count,
                     (*known)->severity == SEVERITY_ERROR ? "errors" : "warnings", ++number, total, (*known)->text);
}

uint64_t findings_shown_count(void)
{
    output_lock();
    uint64_t count = finding_totals.error_contexts;
    output_unlock();
    return count;
}

void findings_log_again(size_t count)
{
    output_lock();
    if (!shown_texts.count)
        log_line("There has been no finding.");
    for (size_t i = shown_texts.count - min_u64(count, shown_texts.count); i < shown_texts.count; i++)
        log_line("%s", shown_texts.items[i]);
    output_unlock();
}

// With no prefix, so that it can be pasted as it is.
static void log_suppression(const struct suppression_subject *subject)
{
    struct text entry;
    text_open(&entry);
    suppression_print(entry.stream, subject);
    text_close(&entry);
    log_unprefixed(entry.bytes, entry.size);
    free(entry.bytes);
}

static void show(struct known_finding *known, const struct finding *finding, uint32_t thread)
{
    children_keep_output();
    struct frames stacks[1 + COUNT_OF(finding->related)];
    stacks[0] = frames_of_stack(finding->stack);
    for (unsigned i = 0; i < finding->related_count; i++)
        stacks[i + 1] = frames_of_stack(finding->related[i].stack);
    struct suppression_subject subject = subject_of(finding, &stacks[0]);

    record_finding(known->id, finding, thread, stacks);
    if (!finding->is_unlogged)
        log_finding(known, finding, thread, stacks);
    if (!finding->is_unlogged && process.options.gen_suppressions)
        log_suppression(&subject);
    if (!finding->is_unlogged)
        xml_finding(known->unique, finding, thread, stacks, &subject);
    for (unsigned i = 0; i <= finding->related_count; i++)
        frames_free(&stacks[i]);
}

// Findings that the options leave out, uncounted. A job that is ended must still say why.
static bool is_unwanted(const struct finding *finding)
{
    bool is_about_undefined = finding->is_about_undefined || finding->kind == FINDING_UNINIT_CONDITION ||
                              finding->kind == FINDING_UNINIT_VALUE || finding->kind == FINDING_MPI_UNINIT_SEND;
    return (is_about_undefined && process.options.ignores_undefined) ||
           (process_is_ending_early() && finding->kind != FINDING_MPI_DEADLOCK);
}

static void exit_at_first_error(const struct finding *finding)
{
    if (!process.options.exits_on_first_error || finding->severity != SEVERITY_ERROR || children_is_helper())
        return;
    log_line("Exiting at the first error, because of --exit-on-first-error=yes\n");
    process_end_soon(thread_current(), (int)process.options.error_exitcode);
}

bool finding_count_repeat(struct thread *thread, const struct finding *finding)
{
    if (disabled_depth || is_unwanted(finding))
        return true;
    struct finding extended = *finding;
    extended.stack = python_extend_stack(thread, finding);
    output_lock();
    struct known_finding *known = look_up(&extended);
    bool is_repeat = known && known->count && !is_leak(finding);
    if (is_repeat)
        count(known);
    output_unlock();
    return is_repeat;
}

static bool report(struct thread *thread, const struct finding *finding)
{
    struct known_finding *known = look_up_or_add(finding);
    bool is_new = !known->count;
    if (is_new) {
        known->severity = finding->severity;
        known->unique = finding_totals.error_contexts + finding_totals.warning_contexts;
    }
    count_occurrence(known, finding);
    if (!known->suppression && (is_new || is_leak(finding)))
        show(known, finding, thread ? thread->number : 1);
    if (!known->suppression && is_new && !is_leak(finding))
        TOOLS_CALL(finding_shown, thread, finding->headline);
    if (!known->suppression)
        exit_at_first_error(finding);
    return !known->suppression;
}

bool finding_report(struct thread *thread, const struct finding *finding)
{
    if (disabled_depth && !is_leak(finding))
        return false;
    struct finding extended = *finding;
    extended.stack = python_extend_stack(thread, finding);
    output_lock();
    bool is_shown = !is_unwanted(finding) && !children_leave_out(finding) && report(thread, &extended);
    output_unlock();
    return is_shown;
}

bool finding_is_suppressed(const struct finding *finding)
{
    output_lock();
    read_suppressions();
    bool may_be = suppressions_may_match(&suppressions, finding->kind) && !children_leave_out(finding);
    struct known_finding *known = may_be ? look_up_or_add(finding) : NULL;
    bool is_suppressed = known && known->suppression;
    if (is_suppressed)
        count_occurrence(known, finding);
    output_unlock();
    return is_suppressed;
}

uint64_t finding_error_count(void)
{
    output_lock();
    uint64_t errors = finding_totals.errors;
    output_unlock();
    return errors;
}

uint64_t finding_warning_count(void)
{
    output_lock();
    uint64_t warnings = finding_totals.warnings;
    output_unlock();
    return warnings;
}

void findings_record_counts(void)
{
    VECTOR(struct record_finding_count) rows = {0};
    for (size_t i = 0; i < in_order.count; i++) {
        struct known_finding *known = in_order.items[i];
        if (!known->suppression && known->count > max_u64(known->recorded_count, 1))
            *VECTOR_PUSH(&rows) = (struct record_finding_count){known->id, known->count};
        known->recorded_count = known->count;
    }
    if (rows.count)
        record_append(RECORD_FINDING_COUNT, rows.items, rows.count * sizeof *rows.items);
    free(rows.items);
}

void findings_visit_counts(void (*visit)(uint64_t unique, uint64_t count, void *context), void *context)
{
    for (size_t i = 0; i < in_order.count; i++)
        if (!in_order.items[i]->suppression && in_order.items[i]->count)
            visit(in_order.items[i]->unique, in_order.items[i]->count, context);
}

const struct suppressions *findings_suppressions(void)
{
    return &suppressions;
}

void findings_disable(bool disables)
{
    if (disables)
        disabled_depth++;
    else if (disabled_depth)
        disabled_depth--;
}

void findings_forget(void)
{
    for (size_t i = 0; i < in_order.count; i++) {
        free(in_order.items[i]->parameter);
        free(in_order.items[i]->text);
        free(in_order.items[i]);
    }
    in_order.count = 0;
    last_undefined_print = NULL;
    map_clear(&by_key);
    map_clear(&by_recursion_key);
    suppressions_clear(&suppressions);
    suppression_files_read = 0;
    shown_texts.count = 0;
    finding_totals = (struct finding_totals){0};
    last_thread_shown = 1;
}
