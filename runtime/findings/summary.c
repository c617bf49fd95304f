// The parts of the log round the findings: the preamble, a fatal signal, and the closing summary.
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "common/host.h"
#include "common/older_systems.h"
#include "common/text.h"
#include "runtime/core/space.h"
#include "runtime/findings/binaries.h"
#include "runtime/findings/children.h"
#include "runtime/findings/internal.h"
#include "runtime/findings/outfiles.h"
#include "runtime/findings/output.h"

static const struct options *const options = &process.options;

const char *summary_signal_name(int number)
{
    const char *name = sigabbrev_np(number);
    return name ? name : "RT";
}

char *summary_command(void)
{
    struct text command;
    text_open(&command);
    for (char **word = process.arguments; *word; word++)
        fprintf(command.stream, "%s%s", word == process.arguments ? "" : " ", *word);
    return text_close(&command);
}

void summary_start(void)
{
    if (options->quiet)
        return;
    char *command = summary_command();
    log_line(SUMMARY_TITLE);
    log_line("Tool: %s", options_tool_name(options));
    log_line("Command: %s", command);
    log_line("Parent PID: %d", getppid());
    log_line("Rank %ld of %ld, on %s", options->rank, options->world_size > 0 ? options->world_size : 1,
             host_name().text);
    log_blank_line();
    free(command);
}

// Such as "0-3,8".
static char *describe_binding(void)
{
    enum { MAX_PROCESSORS = 8192 };
    cpu_set_t sets[MAX_PROCESSORS / CPU_SETSIZE] = {0};
    sched_getaffinity(0, sizeof sets, sets);
    struct text list;
    text_open(&list);
    const char *separator = "";
    for (int first = 0; first < MAX_PROCESSORS; first++) {
        if (!CPU_ISSET_S(first, sizeof sets, sets))
            continue;
        int last = first;
        while (CPU_ISSET_S(last + 1, sizeof sets, sets))
            last++;
        fprintf(list.stream, last == first ? "%s%d" : "%s%d-%d", separator, first, last);
        separator = ",";
        first = last;
    }
    return text_close(&list);
}

void summary_record_properties(void)
{
    char *command = summary_command();
    char *binding = describe_binding();
    record_property(PROPERTY_HOST, host_name().text);
    record_property(PROPERTY_ARCH, ARCH_NAME);
    record_property(PROPERTY_COMMAND, command);
    record_property(PROPERTY_TOOL, options_tool_name(options));
    record_property(PROPERTY_BINDING, binding);
    free(binding);
    free(command);
}

// In Memcheck's words.
static const char *describe_fault(const struct ending *ending)
{
    struct region region;
    switch (ending->is_fault ? ending->code : 0) {
    case SIGSEGV:
        return space_find(ending->fault_address, &region) ? "Bad permissions for mapped region"
                                                          : "Access not within mapped region";
    case SIGBUS:
        return "Non-existent physical address";
    case SIGILL:
        return "Illegal opcode";
    case SIGFPE:
        return "Arithmetic exception";
    default:
        return NULL;
    }
}

static bool looks_like_stack_overflow(const struct thread *thread, const struct ending *ending)
{
    const uint64_t reach = 1 << 16;
    uint64_t stack_pointer = thread_stack_pointer(thread);
    return ending->is_fault && ending->code == SIGSEGV && stack_pointer < thread->stack_low + reach &&
           ending->fault_address + reach >= stack_pointer && ending->fault_address < thread->stack_low + reach;
}

static bool is_own_failure(const struct ending *ending)
{
    static const int signals[] = {SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGXFSZ};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (ending->code == signals[i])
            return true;
    return ending->is_fault;
}

static void record_fatal_signal(const struct ending *ending, const struct frames *stack)
{
    char line[64];
    int length = snprintf(line, sizeof line, "SIG%s", summary_signal_name(ending->code));
    if (ending->is_fault)
        snprintf(line + length, sizeof line - length, " at address 0x%" PRIx64, ending->fault_address);
    record_failure_at(stack, line);
    if (outfiles_hold_rank() || !children_want_leaks())
        return;
    // Only the main process's failure is the rank's.
    children_keep_output();
    char *caller = frames_describe_caller(stack);
    char *note = xasprintf("the child process %s was ended by %s%s%s", base_name(process.executable), line,
                           caller ? ", from " : "", caller ? caller : "");
    record_property(PROPERTY_NOTE_PREFIX "child-crash", note);
    free(note);
    free(caller);
}

static void log_fatal_signal(const struct thread *thread, const struct ending *ending, const char *event,
                             struct frames stack)
{
    if (is_own_failure(ending))
        record_fatal_signal(ending, &stack);
    log_blank_line();
    log_line("Process terminating with default action of signal %d (SIG%s)", ending->code,
             summary_signal_name(ending->code));
    if (event)
        log_line(" %s at address 0x%" PRIX64, event, ending->fault_address);
    frames_log(&stack);
    if (looks_like_stack_overflow(thread, ending))
        log_line(" Thread %u has probably overflowed its stack of %" PRIu64 " bytes: raise %s.", thread->number,
                 thread->stack_high - thread->stack_low,
                 thread->number == 1 ? "ulimit -s" : "its size (OMP_STACKSIZE for OpenMP)");
    log_blank_line();
    xml_fatal_signal(thread->number, ending, event, &stack);
    frames_free(&stack);
}

void summary_fatal_signal(struct thread *thread, const struct ending *ending)
{
    code_ref place = module_code_ref(thread->registers.pc);
    // These two take locks that come before the output's.
    stack_id callers = options_count_calls(options) ? call_stack_capture(thread, thread->registers.pc, 0) : 0;
    const char *event = describe_fault(ending);
    output_lock();
    const struct module *overwritten = ending->is_fault ? binaries_find_overwritten() : NULL;
    if (overwritten)
        log_note_once(NOTE_REMARK, "overwritten", 0,
                      "%s was overwritten while the program ran, which is the likely cause of its fatal signal. To "
                      "install a new build, remove the old file first",
                      overwritten->path);
    if (children_want_leaks() || outfiles_hold_rank() || is_own_failure(ending))
        log_fatal_signal(thread, ending, event, callers ? frames_of_stack(callers) : frames_of(&place, 1));
    output_unlock();
}

void summary_record_suppressions(void)
{
    const struct suppressions *set = findings_suppressions();
    struct text list;
    text_open(&list);
    for (const struct suppression *entry = set->entries.items; entry < set->entries.items + set->entries.count; entry++)
        if (entry->uses)
            fprintf(list.stream, "%" PRIu64 "\t%s\t%s:%u\n", entry->uses, entry->name, entry->file, entry->line);
    text_close(&list);
    if (list.size)
        record_property(PROPERTY_SUPPRESSIONS_USED, list.bytes);
    free(list.bytes);
}

static void log_used_suppressions(void)
{
    const struct suppressions *set = findings_suppressions();
    bool has_any = false;
    for (size_t i = 0; i < set->entries.count; i++) {
        const struct suppression *entry = &set->entries.items[i];
        char leaked[80] = "";
        if (entry->leaked_blocks)
            snprintf(leaked, sizeof leaked, " suppressed: %" PRIu64 " bytes in %" PRIu64 " blocks", entry->leaked_bytes,
                     entry->leaked_blocks);
        if (entry->uses)
            log_line("used_suppression: %6" PRIu64 " %s %s:%u%s", entry->uses, entry->name, entry->file, entry->line,
                     leaked);
        has_any |= entry->uses != 0;
    }
    if (has_any)
        log_blank_line();
}

void summary_finish(void)
{
    const struct finding_totals *totals = &finding_totals;
    if (options->lists_errors)
        findings_log_list();
    else if (options->quiet)
        return;
    frames_log_missing_lines();
    log_used_suppressions();
    if (totals->warnings)
        log_line("WARNING SUMMARY: %" PRIu64 " warnings from %" PRIu64 " contexts", totals->warnings,
                 totals->warning_contexts);
    log_line("ERROR SUMMARY: %" PRIu64 " errors from %" PRIu64 " contexts (suppressed: %" PRIu64 " from %" PRIu64 ")",
             totals->errors, totals->error_contexts, totals->suppressed, totals->suppressed_contexts);
}
