// What the files of this folder share.
#pragma once

#include "runtime/findings/finding.h"
#include "suppressions/suppressions.h"

// One recursive lock covers the whole folder. Everything below needs it held. Letting go of it reports any failure
// to write.
void output_lock(void);
void output_unlock(void);

// ---- output.c

void log_unprefixed(const char *text, size_t size);
// What the program itself prints to the log, which may be part of a line.
void log_program_text(const char *text);

// ---- code_notes.c, sanitized.c

extern const struct tool code_notes_tool, sanitized_tool;

// ---- named_files.c

// Call it whenever the log's name or the rank's number may have changed.
void named_files_record(void);

// ---- own_code.c

void own_code_add_module(struct module *module);

// ---- python_frames.c

void python_add_module(const struct module *module);
// The finding's stack, with the interpreter's frames if there are any. This takes the lock itself.
stack_id python_extend_stack(struct thread *thread, const struct finding *finding);
// NULL for a place that is no such frame.
const struct source_frame *python_frame(code_ref place);

// ---- frames.c

// For the tick event: closes bulky debug information once findings have paused.
void frames_close_idle(unsigned period_ms);
// A stack with names and lines, cut after main. Inlined calls are frames of their own.
struct frames {
    struct suppression_frame *named;
    code_ref *places; // of each named frame
    size_t count;
    const code_ref *real; // the frames of the stack itself that are left
    size_t real_count;
    bool ends_at_main; // or at what calls it
};

// Returns false for one that has been loaded before.
bool frames_add_module(const struct module *module);
// Of each module that has been loaded, from 0; NULL past the last.
const char *frames_object_path(size_t index);
struct frames frames_of(const code_ref *real, size_t count);
struct frames frames_of_stack(stack_id stack);
// The index of the innermost frame in the user's source, or their count.
size_t frames_first_own(const struct frames *frames);
// Writes the payload of a RECORD_FRAMES.
void frames_describe_place(FILE *payload, code_ref place);
void frames_free(struct frames *frames);
uint64_t frames_address(const struct frames *frames, size_t index);
void frames_log(const struct frames *frames);
// The innermost frame outside libc and MPI, as text that the caller frees; or NULL.
char *frames_describe_caller(const struct frames *frames);
// Names the objects that were in a logged stack and have no line information.
void frames_log_missing_lines(void);

// ---- record_writer.c

// Starts a segment, with the modules, names and properties that are known already.
void record_start_segment(bool starts_file);
void record_module(const struct module *module);
// `stacks` holds the finding's own, then the related ones.
void record_finding(uint32_t id, const struct finding *finding, uint32_t thread, const struct frames *stacks);
void record_failure_at(const struct frames *stack, const char *line);
// The record has ended whole, and needs it no more.
void record_remove_checkpoint(void);
void record_end(const struct ending *ending);

// ---- finding.c

// Since the process began, across execs.
struct finding_totals {
    uint64_t errors, error_contexts, warnings, warning_contexts, suppressed, suppressed_contexts;
};
extern struct finding_totals finding_totals;

// NULL if it has none. The caller frees it.
char *related_heading(const struct related_stack *related);
// Turns the calling thread's findings off, or on again. Calls nest.
void findings_disable(bool disables);
void findings_forget(void);
// Writes how often each finding has occurred to the record.
void findings_record_counts(void);
void findings_visit_counts(void (*visit)(uint64_t unique, uint64_t count, void *context), void *context);
// For --show-error-list: each finding again, with its count.
void findings_log_list(void);
const struct suppressions *findings_suppressions(void);

// ---- requests.c, which takes the lock itself.

bool findings_client_request(struct thread *thread, const uint64_t request[6], uint64_t *result);

// ---- summary.c

#define SUMMARY_TITLE "mpigrind " MPIGRIND_VERSION ", a memory error detector and profiler for MPI programs"

// Such as "SEGV".
const char *summary_signal_name(int number);
// The caller frees it.
char *summary_command(void);

void summary_start(void);
void summary_record_properties(void);
void summary_record_suppressions(void);
// Unlike the rest, this takes output_lock() itself, which must not be held.
void summary_fatal_signal(struct thread *thread, const struct ending *ending);
void summary_finish(void);

// ---- xml.c. These do nothing without --xml=yes.

void xml_start(bool starts_file);
void xml_finding(uint64_t unique, const struct finding *finding, uint32_t thread, const struct frames *stacks,
                 const struct suppression_subject *subject);
// `event` says what a fault was, and is NULL for any other signal.
void xml_fatal_signal(uint32_t thread, const struct ending *ending, const char *event, const struct frames *stack);
// The program has ended, and leaks may follow.
void xml_finished(void);
void xml_end(void);
