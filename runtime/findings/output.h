// The process's log and rank record. Until a process is known to be one whose results are kept, both are held in
// memory. Hook and host context, any thread.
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

void record_append(enum record_type type, const void *payload, size_t size);
void record_property(const char *key, const char *value);
void record_function_name(uint64_t function, const char *name, bool overrides_symbol);
// The process is about to end through its own fault, such as "MPI_Abort with code 3".
void record_failure(stack_id stack, const char *line);

// Replaces the checkpoint beside the record with the chunks that `append_counts` appends. Returns its path, which the
// caller frees; or NULL if nothing was written. With the world stopped.
char *record_write_checkpoint(void (*append_counts)(void));

// Whether the rank's record lacks something that this process appended, as on a full disk.
bool record_is_cut_short(void);

// This process has called MPI_Init, so the rank's log and record are its own from now on.
void output_claim_rank(void);

// Whether the rank's record is this process's, as things stand.
bool output_holds_rank(void);

// In a tool's finish callback: nobody will see this process's output, so work for it can be left out.
bool output_is_discarded(void);

// For the service thread, several times a second: may stop the world, to close debug information that is not in use.
void output_tidy(void);

// A file named in an option, made absolute from where the rank started. The caller frees it.
char *output_option_path(const char *path);

// An option word that the runtime after an exec needs to carry on, or NULL. The caller frees it.
char *output_exec_option(void);
