// The log, and the two tools that open and close a process's output.
#include "runtime/findings/output.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/containers/map.h"
#include "common/symbolizer/symbolizer.h"
#include "common/text.h"
#include "runtime/core/lock.h"
#include "runtime/findings/binaries.h"
#include "runtime/findings/children.h"
#include "runtime/findings/internal.h"
#include "runtime/findings/outfiles.h"

static struct lock lock = RECURSIVE_LOCK_INITIALIZER(LOCK_OUTPUT);
static unsigned lock_depth;
// Lines are written together when the lock is let go, so that a finding costs one write and is never split.
static VECTOR(char) unwritten_lines;
static struct map notes_made;
static int pid;
static uint64_t started_ms;
static bool is_in_program_line;
static __thread FILE *diversion;

void output_lock(void)
{
    lock_acquire(&lock);
    lock_depth++;
}

static void write_lines(void)
{
    if (unwritten_lines.count && !children_are_silenced())
        outfile_append(OUTFILE_LOG, unwritten_lines.items, unwritten_lines.count);
    unwritten_lines.count = 0;
}

// A failure is told in every place that may still work.
static void report_failures(void)
{
    for (char *failure; (failure = outfiles_take_failure()); free(failure)) {
        char *line = xasprintf("mpigrind: rank %ld: %s\n", process.options.rank, failure);
        outfiles_tell_user(line, strlen(line));
        free(line);
        record_property(PROPERTY_OUTPUT_ERROR, failure);
        if (outfile_path(OUTFILE_LOG))
            log_line("Warning: %s", failure);
        write_lines();
    }
}

void output_unlock(void)
{
    if (lock_depth == 1) {
        write_lines();
        report_failures();
    }
    lock_depth--;
    lock_release(&lock);
}

void log_unprefixed(const char *text, size_t size)
{
    size_t total = unwritten_lines.count + size;
    unwritten_lines.items = vector_reserve(unwritten_lines.items, total, &unwritten_lines.capacity, 1);
    memcpy(unwritten_lines.items + unwritten_lines.count, text, size);
    unwritten_lines.count = total;
}

static char *format_text(const char *format, va_list arguments)
{
    struct text text;
    text_open(&text);
    vfprintf(text.stream, format, arguments);
    return text_close(&text);
}

static void end_program_line(void)
{
    if (is_in_program_line)
        log_unprefixed("\n", 1);
    is_in_program_line = false;
}

// `fence` is "==" for mpigrind's lines, and "**" for the program's.
static void log_prefix(const char *fence)
{
    char prefix[64], stamp[32] = "";
    uint64_t ms = process.options.has_time_stamps ? monotonic_ms() - started_ms : 0;
    if (process.options.has_time_stamps)
        snprintf(stamp, sizeof stamp, "%02lu:%02lu:%02lu:%02lu.%03lu ", ms / 86400000, ms / 3600000 % 24,
                 ms / 60000 % 60, ms / 1000 % 60, ms % 1000);
    log_unprefixed(prefix, snprintf(prefix, sizeof prefix, "%s%s%d%s ", fence, stamp, pid ? pid : getpid(), fence));
}

void log_program_text(const char *text)
{
    while (*text) {
        if (!is_in_program_line)
            log_prefix("**");
        size_t length = strcspn(text, "\n");
        is_in_program_line = !text[length];
        length += !is_in_program_line;
        log_unprefixed(text, length);
        text += length;
    }
}

FILE *log_divert(FILE *stream)
{
    FILE *before = diversion;
    diversion = stream;
    return before;
}

void log_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *lines = format_text(format, arguments);
    va_end(arguments);
    if (diversion) {
        fprintf(diversion, "%s\n", lines);
        free(lines);
        return;
    }

    output_lock();
    end_program_line();
    char *rest = lines;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        log_prefix("==");
        log_unprefixed(line, strlen(line));
        log_unprefixed("\n", 1);
    }
    output_unlock();
    free(lines);
}

void log_blank_line(void)
{
    log_line("%s", "");
}

void log_and_tell_user(const char *lines)
{
    struct text text;
    text_open(&text);
    for (const char *line = lines; *line; line += strspn(line, "\n")) {
        int length = (int)strcspn(line, "\n");
        fprintf(text.stream, "mpigrind: %.*s\n", length, line);
        line += length;
    }
    text_close(&text);
    output_lock();
    outfiles_tell_user(text.bytes, text.size);
    if (outfile_path(OUTFILE_LOG))
        log_line("%s\n", lines);
    output_unlock();
    free(text.bytes);
}

bool log_has_noted(const char *key)
{
    output_lock();
    bool is_noted = map_get(&notes_made, hash_bytes(key, strlen(key)));
    output_unlock();
    return is_noted;
}

bool log_note_once(enum note_kind kind, const char *key, stack_id stack, const char *format, ...)
{
    static const char *const prefixes[] = {[NOTE_REMARK] = PROPERTY_NOTE_PREFIX,
                                           [NOTE_CHECK_OFF] = PROPERTY_OFF_PREFIX,
                                           [NOTE_LOSS] = PROPERTY_LOSS_PREFIX};
    output_lock();
    uint64_t hash = hash_bytes(key, strlen(key));
    bool is_new = !map_get(&notes_made, hash);
    if (is_new) {
        map_put(&notes_made, hash, 1);
        if (kind != NOTE_REMARK && children_want_leaks())
            children_keep_output();
        va_list arguments;
        va_start(arguments, format);
        char *note = format_text(format, arguments);
        va_end(arguments);
        struct frames frames = frames_of_stack(stack);
        if (kind != NOTE_REMARK || !process.options.quiet) {
            log_line("Note: %s", note);
            frames_log(&frames);
            log_blank_line();
        }
        char *caller = frames_describe_caller(&frames);
        char *property = xasprintf("%s%s", prefixes[kind], key);
        char *value =
            xasprintf("%.*s%s%s", (int)strcspn(note, "\n"), note, caller ? ", from " : "", caller ? caller : "");
        record_property(property, value);
        frames_free(&frames);
        free(value);
        free(property);
        free(caller);
        free(note);
    }
    output_unlock();
    return is_new;
}

bool output_holds_rank(void)
{
    output_lock();
    bool holds_rank = outfiles_hold_rank();
    output_unlock();
    return holds_rank;
}

bool output_wants_leaks(void)
{
    return children_want_leaks();
}

bool output_wants_costs(void)
{
    output_lock();
    bool is_wanted = children_want_costs();
    output_unlock();
    return is_wanted;
}

char *output_option_path(const char *path)
{
    return *path == '/' ? xstrdup(path) : xasprintf("%s/%s", outfiles_start_folder(), path);
}

static void start_segment(bool continues_files)
{
    pid = getpid();
    record_start_segment(!continues_files);
    named_files_record();
    summary_start();
    xml_start(!continues_files);
}

#define TOTALS_FORMAT(u64) "%" u64 ",%" u64 ",%" u64 ",%" u64 ",%" u64 ",%" u64 ";"

static void exec_options(word_list *words)
{
    output_lock();
    const struct finding_totals *totals = &finding_totals;
    char *state = outfiles_save();
    *VECTOR_PUSH(words) =
        xasprintf("--output-state=" TOTALS_FORMAT(PRIu64) "%s", totals->errors, totals->error_contexts,
                  totals->warnings, totals->warning_contexts, totals->suppressed, totals->suppressed_contexts, state);
    free(state);
    output_unlock();
}

static void exec_planned(struct exec_plan *plan)
{
    output_lock();
    children_plan_exec(plan);
    output_unlock();
}

static void start(void)
{
    output_lock();
    started_ms = monotonic_ms();
    symbolizers_add_debug_folder(process.options.extra_debug_folder);
    const char *state = process.options.output_state;
    struct finding_totals earlier = {0};
    int length = 0;
    if (state) // NOLINTNEXTLINE(cert-err34-c): the runtime wrote these numbers itself
        sscanf(state, TOTALS_FORMAT(SCNu64) "%n", &earlier.errors, &earlier.error_contexts, &earlier.warnings,
               &earlier.warning_contexts, &earlier.suppressed, &earlier.suppressed_contexts, &length);
    bool continues_files = outfiles_start(length ? state + length : NULL);
    if (continues_files)
        finding_totals = earlier;
    start_segment(continues_files);
    summary_record_properties();
    children_start(length);
    if (continues_files && (earlier.error_contexts || earlier.warning_contexts))
        children_keep_output();
    if (!outfile_path(OUTFILE_RECORD))
        outfiles_secure_record(true);
    output_unlock();
}

static void forked(struct thread *thread)
{
    (void)thread;
    output_lock();
    findings_forget();
    map_clear(&notes_made);
    outfiles_forked();
    start_segment(false);
    children_forked();
    output_unlock();
}

void output_claim_rank(void)
{
    output_lock();
    children_mpi_started();
    named_files_record();
    output_unlock();
}

void output_confirm_rank(long rank, long size)
{
    const struct options *options = &process.options;
    output_lock();
    if (size == 1 && options->world_size > 1) {
        log_note_once(NOTE_CHECK_OFF, "singletons", 0,
                      "MPI sees each process as a job of its own, so the launcher belongs to another MPI");
    } else {
        if ((rank != options->rank || size != options->world_size) && !options->quiet)
            log_line("MPI says that this is rank %ld of %ld\n", rank, size);
        outfiles_renumber(rank, size);
        named_files_record();
    }
    output_unlock();
}

static void module_loaded(struct module *module)
{
    output_lock();
    if (frames_add_module(module))
        record_module(module);
    own_code_add_module(module);
    python_add_module(module);
    binaries_loaded(module);
    children_module_loaded(module);
    output_unlock();
}

static void begin_finish(struct thread *thread, const struct ending *ending)
{
    output_lock();
    children_finish(ending);
    output_unlock();
    if (ending->kind == ENDING_SIGNAL)
        summary_fatal_signal(thread, ending);
    output_lock();
    if (!ending->is_followed)
        xml_finished();
    output_unlock();
}

static void note_unwritten_files(void)
{
    if (outfile_is_behind(OUTFILE_LOG))
        record_property(PROPERTY_LOSS_PREFIX "log", "a log could not be stored");
    if (outfile_is_behind(OUTFILE_XML))
        record_property(PROPERTY_LOSS_PREFIX "xml", "an XML file could not be stored");
}

static void close_files(const struct ending *ending)
{
    findings_record_counts();
    summary_record_suppressions();
    named_files_record();
    if (!ending->is_followed) {
        summary_finish();
        xml_end();
    }
    write_lines();
    report_failures();
    note_unwritten_files();
    record_end(ending);
    bool is_stored = outfiles_secure_record(true);
    if (is_stored)
        record_remove_checkpoint();
    // With no record, this is the only way in which the findings reach the user.
    outfiles_rescue_log(!is_stored && (finding_totals.errors || finding_totals.warnings));
}

static void end_finish(struct thread *thread, const struct ending *ending)
{
    (void)thread;
    output_lock();
    write_lines();
    if (children_output_is_kept() || finding_totals.suppressed)
        close_files(ending);
    else
        outfiles_remove_all();
    output_unlock();
}

static const struct tool closing_tool = {.stage = STAGE_CLOSING, .finish = end_finish};

const struct tool output_tool = {
    .needs = {&closing_tool, &code_notes_tool, &sanitized_tool},
    .stage = STAGE_OPENING,
    .start = start,
    .finish = begin_finish,
    .exec_planned = exec_planned,
    .exec_options = exec_options,
    .forked = forked,
    .module_loaded = module_loaded,
    .module_unloaded = binaries_unloading,
    .client_request = findings_client_request,
    .tick = frames_close_idle,
};
