// The process's log and rank record. Those of a helper program are held in memory, unless it has something to report:
// see children.h. Hook and host context, any thread.
#pragma once

#include "common/formats/record.h"
#include "runtime/core/call_stack.h"

// Ahead of all other tools it opens the log and the record, and records modules. After the analyses it writes the
// counts of findings, the summary and RECORD_END.
extern const struct tool output_tool;

enum note_kind {
    NOTE_REMARK,    // -q hides it
    NOTE_CHECK_OFF, // one kind of check is not made; -q does not hide it
    NOTE_LOSS,      // a whole part of what was asked for is not checked, so the run cannot pass
};

// One line, or several between newlines; each gets the ==PID== prefix.
void log_line(const char *format, ...) PRINTF_LIKE(1);
void log_blank_line(void);
// Lines that the user must see while the job runs: in the log, and on stderr after "mpigrind: ". -q does not hide them.
void log_and_tell_user(const char *lines);
// The calling thread's lines go to `stream` instead, with no prefix, or with NULL to the log again. Returns the
// stream from before.
FILE *log_divert(FILE *stream);
// The "at" and "by" lines of a stack.
void log_stack(stack_id stack);
// The same lines with no addresses, so that they are alike in every rank.
void stack_print(FILE *stream, stack_id stack);
// The innermost frame outside libc and MPI, such as "solve (halo.c:88)", which the caller frees; or NULL.
char *stack_describe_caller(stack_id stack);
// Tells the user something that is not a finding, once for each key, in the log and in the job's summary, which
// shows its first line. `stack` may be 0. Returns false if the key was noted before.
bool log_note_once(enum note_kind kind, const char *key, stack_id stack, const char *format, ...) PRINTF_LIKE(4);
bool log_has_noted(const char *key);

// A module as a record describes it, without its path.
struct record_module output_describe_module(const struct module *module);
// The id under which this process's stacks can refer to another rank's module, or 0.
uint32_t output_import_module(const struct record_module *file);

void record_append(enum record_type type, const void *payload, size_t size);
// A record_stack follows the head. `stack` may be 0.
void record_append_with_stack(enum record_type type, const void *head, size_t head_size, stack_id stack);
void record_property(const char *key, const char *value);
void record_function_name(uint64_t function, const char *name, bool overrides_symbol);
// The process is about to end through its own fault, such as "MPI_Abort with code 3".
void record_failure(stack_id stack, const char *line);

// Replaces the checkpoint beside the record with the chunks that `append_counts` appends, and flushes the record. A
// failure leaves the last checkpoint, and is noted. With the world stopped.
void record_write_checkpoint(void (*append_counts)(void));

// A symbolizer for the file that was loaded, even if that has since been removed or replaced.
struct module;
struct symbolizer *output_open_symbolizer(const struct module *module);

// This process is calling MPI_Init, so the rank's log and record are its own from now on.
void output_claim_rank(void);
// MPI has said which rank this is, which may not be what the launcher's variables said.
void output_confirm_rank(long rank, long size);

// Whether the rank's record is this process's, as things stand.
bool output_holds_rank(void);

// In a tool's finish callback: whether anyone will see these, so that the work for them is worth doing.
bool output_wants_leaks(void);
bool output_wants_costs(void);

// A file named in an option, made absolute from where the rank started. The caller frees it.
char *output_option_path(const char *path);
