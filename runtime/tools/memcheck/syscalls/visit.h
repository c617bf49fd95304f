// One pass over a system call's arguments, before the call or after it. A shape describes an argument once, and
// each function here acts only in the pass that it belongs to.
#pragma once

#include "runtime/core/tool.h"
#include "runtime/services/variables/variables.h"
#include "runtime/tools/memcheck/syscalls/table.h"

struct syscall_visit {
    struct thread *thread;
    const struct syscall *call;
    const struct syscall_row *row;
    const struct argument *arguments[MAX_ARGUMENTS]; // the row's, then its command's; NULL past the last
    bool is_after;
    bool reports; // before the call, in a mode that is checked
    long result;
    uint64_t arguments_at; // where the arguments are in memory, or 0 if they are in registers

    // The argument being described.
    const struct argument *argument;
    unsigned position; // from 1
    const char *name;
    uint64_t index;         // what "[]" in a part's name stands for
    struct overrun overrun; // while one is being reported
};

// The argument at `position`, from 1. One that is a negative int gives 0, since the kernel refuses it as a count.
uint64_t visit_count(const struct syscall_visit *visit, unsigned position);

static inline uint64_t visit_value(const struct syscall_visit *visit, unsigned position)
{
    return visit->call->arguments[position - 1];
}

static inline bool visit_succeeded(const struct syscall_visit *visit)
{
    return visit->is_after && (unsigned long)visit->result < -4095UL;
}

// Before the call. `part` is added to the argument's name in a finding, as in ".msg_name" or "[]". Each returns
// false after a finding.
bool visit_scalar(struct syscall_visit *visit);
bool visit_reads(struct syscall_visit *visit, const char *part, uint64_t start, uint64_t size);
bool visit_reads_string(struct syscall_visit *visit, const char *part, uint64_t start);
bool visit_reads_fields(struct syscall_visit *visit, uint64_t start, const struct field *fields);
// The kernel copies these bytes, but may not look at them.
bool visit_copies(struct syscall_visit *visit, const char *part, uint64_t start, uint64_t size);
bool visit_may_write(struct syscall_visit *visit, const char *part, uint64_t start, uint64_t size);

// After the call, whatever its result.
void visit_wrote(struct syscall_visit *visit, uint64_t start, uint64_t size);

// In both passes: room for `capacity` bytes, of which a call that succeeds has written up to `written`.
void visit_writes(struct syscall_visit *visit, const char *part, uint64_t start, uint64_t capacity, uint64_t written);

// Before the call it keeps `value` and returns it; after the call it returns the values kept, in the same order.
uint64_t visit_remember(struct syscall_visit *visit, uint64_t value);

// Describes `value` as the argument at the current position.
void visit_argument(struct syscall_visit *visit, const struct argument *argument, uint64_t value);

// Describes another call, whose arguments are the words at `address`.
void visit_call_in_memory(const struct syscall_visit *visit, long number, uint64_t address);

// An unsigned integer of `size` bytes in the guest's memory, or 0 if it is not there.
uint64_t guest_integer(uint64_t address, size_t size);

#define MEMBER_SIZE(type, member) sizeof(((type *)0)->member)
#define GUEST_MEMBER(address, type, member) guest_integer((address) + offsetof(type, member), MEMBER_SIZE(type, member))
#define READS_MEMBER(visit, address, type, member)                                                                     \
    visit_reads(visit, "." #member, (address) + offsetof(type, member), MEMBER_SIZE(type, member))
#define WROTE_MEMBER(visit, address, type, member)                                                                     \
    visit_wrote(visit, (address) + offsetof(type, member), MEMBER_SIZE(type, member))
