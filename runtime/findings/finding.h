// Reporting a finding: once in the log and the record, and as a count after that. Hook and host context.
#pragma once

#include "common/formats/finding_kind.h"
#include "runtime/core/call_stack.h"

struct related_stack {
    enum related_role role;
    // The log line above it, such as "Block was alloc'd at"; NULL if the detail serves. For another rank's stack,
    // " on rank R" follows.
    const char *heading;
    stack_id stack;
};

struct finding {
    enum finding_kind kind;
    enum severity severity;
    stack_id stack;
    const char *headline; // "Invalid read of size 4"
    const char *detail;   // "Address 0x... is 0 bytes after a block of size 40 alloc'd", or NULL
    // What suppressions match besides the stack, and what tells two findings at one stack apart.
    unsigned access_size;
    const char *parameter;   // "write(buf)", or NULL
    bool is_about_undefined; // for a kind that has other causes too; --undef-value-errors=no leaves it out
    uint64_t leaked_bytes, leaked_blocks;
    bool is_unlogged; // it counts and is recorded, but the user has asked not to see its kind in the log
    struct related_stack related[5];
    unsigned related_count;
};

// Counts a finding that has been reported before, and returns true; then there is no need to describe it. Looks at
// kind, stack, access_size and parameter only.
bool finding_count_repeat(struct thread *thread, const struct finding *finding);

// Returns false if it was suppressed. Copies what it keeps.
bool finding_report(struct thread *thread, const struct finding *finding);

// Whether a suppression matches, which counts as a use of it. For leaks that are summed but not shown.
bool finding_is_suppressed(const struct finding *finding);

// Errors so far, repeats included.
uint64_t finding_error_count(void);
uint64_t finding_warning_count(void);

// How many different findings the log has shown; and the last `count` of them again.
uint64_t findings_shown_count(void);
void findings_log_again(size_t count);

// The options that are read only when a finding is made, so that a running program may change them.
#define CHANGEABLE_OPTIONS                                                                                             \
    "--errors-for-leak-kinds --freelist-vol --gen-suppressions --leak-check --quiet -q --show-leak-kinds "             \
    "--show-possibly-lost --show-reachable --suppressions --error-markers --show-error-list -s --time-stamp "          \
    "--show-below-main --child-silent-after-fork --ignore-ranges --ignore-range-below-sp"
// Applies a word such as "--leak-check=no". Returns false after it has logged what is wrong. Host context.
bool findings_change_option(const char *word);
