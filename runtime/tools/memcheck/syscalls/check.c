// Walks a system call's row before and after the call, and reports what is wrong with its arguments.
#include "runtime/tools/memcheck/syscalls/check.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/core/port.h"
#include "runtime/core/space.h"
#include "runtime/findings/output.h"
#include "runtime/tools/definedness/definedness.h"
#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/memcheck/syscalls/io_uring.h"
#include "runtime/tools/memcheck/syscalls/visit.h"

enum problem { UNDEFINED_VALUE, UNDEFINED_MEMORY, UNADDRESSABLE_MEMORY, BEYOND_VARIABLE };

static __thread VECTOR(uint64_t) remembered;
static __thread size_t next_remembered;

static void name_parameter(const struct syscall_visit *visit, const char *part, enum problem problem, char *name,
                           size_t size)
{
    const char *prefix = visit->row->is_socketcall && problem != UNDEFINED_VALUE ? "socketcall." : "";
    const char *brackets = strstr(part, "[]");
    if (brackets)
        snprintf(name, size, "%s%s(%s%.*s[%" PRIu64 "]%s)", prefix, visit->row->name, visit->name,
                 (int)(brackets - part), part, visit->index, brackets + 2);
    else
        snprintf(name, size, "%s%s(%s%s)", prefix, visit->row->name, visit->name, part);
}

static void report(struct syscall_visit *visit, const char *part, enum problem problem, uint64_t address,
                   origin_id origin)
{
    static const char *const phrases[] = {[UNDEFINED_VALUE] = "contains uninitialised",
                                          [UNDEFINED_MEMORY] = "points to uninitialised",
                                          [UNADDRESSABLE_MEMORY] = "points to unaddressable",
                                          [BEYOND_VARIABLE] = "points to out-of-bounds"};
    struct thread *thread = visit->thread;
    char parameter[128];
    name_parameter(visit, part, problem, parameter, sizeof parameter);
    struct finding finding = {
        .kind = FINDING_SYSCALL_PARAM,
        .stack = call_stack_capture(thread, thread->registers.pc, 0),
        .access_size = problem, // keeps them apart at one stack
        .parameter = parameter,
        .is_about_undefined = problem < UNADDRESSABLE_MEMORY,
    };
    if (finding_count_repeat(thread, &finding))
        return;
    char headline[192];
    char detail[512];
    snprintf(headline, sizeof headline, "Syscall param %s %s byte(s)", parameter, phrases[problem]);
    finding.headline = headline;
    if (problem == BEYOND_VARIABLE) {
        variables_describe_overrun(&visit->overrun, detail, sizeof detail);
        finding.detail = detail;
    } else if (problem != UNDEFINED_VALUE) {
        memcheck_describe_address(&finding, address, detail, sizeof detail);
    }
    memcheck_describe_origin(&finding, origin);
    finding_report(thread, &finding);
}

// Reports the first byte whose shadow has one of `flags`.
static bool check_range(struct syscall_visit *visit, const char *part, uint64_t start, uint64_t size, uint8_t flags)
{
    if (!visit->reports || !size)
        return true;
    if (process.options.ignores_undefined)
        flags &= ~SHADOW_UNDEFINED;
    size = min_u64(size, GUEST_WINDOW_END);
    if (variables_copy_overrun(visit->thread, start, size, &visit->overrun)) {
        report(visit, part, BEYOND_VARIABLE, visit->overrun.outside, 0);
        return false;
    }
    uint64_t offset = shadow_find(start, size, flags);
    if (offset == size)
        return true;
    uint64_t bad = start + offset;
    if (shadow_find(bad, 1, flags & SHADOW_NO_ACCESS) == 1)
        report(visit, part, UNDEFINED_MEMORY, bad, shadow_origin(bad));
    else if (shadow_find(bad, 1, SHADOW_PENDING) == 0)
        memcheck_report_access(visit->thread, visit->thread->registers.pc, bad, size - offset, flags & SHADOW_NO_WRITE);
    else
        report(visit, part, UNADDRESSABLE_MEMORY, bad, 0);
    return false;
}

bool visit_reads(struct syscall_visit *visit, const char *part, uint64_t start, uint64_t size)
{
    return check_range(visit, part, start, size, SHADOW_NO_READ | SHADOW_UNDEFINED);
}

bool visit_copies(struct syscall_visit *visit, const char *part, uint64_t start, uint64_t size)
{
    return check_range(visit, part, start, size, SHADOW_NO_READ);
}

bool visit_may_write(struct syscall_visit *visit, const char *part, uint64_t start, uint64_t size)
{
    return check_range(visit, part, start, size, SHADOW_NO_WRITE);
}

bool visit_reads_string(struct syscall_visit *visit, const char *part, uint64_t start)
{
    enum { PIECE = 256, LONGEST = 1 << 21 };
    if (!visit->reports)
        return true;
    uint64_t length = 0;
    while (length < LONGEST) {
        char piece[PIECE];
        size_t size = PIECE - (start + length) % PIECE;
        if (!guest_read(piece, start + length, size))
            break;
        size_t found = strnlen(piece, size);
        length += found;
        if (found < size)
            break;
    }
    return visit_reads(visit, part, start, length + 1);
}

bool visit_reads_fields(struct syscall_visit *visit, uint64_t start, const struct field *fields)
{
    bool is_right = true;
    for (; fields->name; fields++)
        is_right &= visit_reads(visit, fields->name, start + fields->offset, fields->size);
    return is_right;
}

bool visit_scalar(struct syscall_visit *visit)
{
    static const uint8_t registers[] = {ARCH_SYSCALL_REGISTERS};
    unsigned width = visit->argument->width;
    if (!visit->reports || !width)
        return true;
    if (visit->arguments_at)
        return visit_reads(visit, "", visit->arguments_at + (visit->position - 1) * sizeof(uint64_t), width);
    origin_id origin = 0;
    unsigned place = arch_syscall_argument_place(visit->thread, visit->position - 1);
    uint64_t undefined = definedness_of_gpr(visit->thread, registers[place], &origin);
    if (!(undefined << (64 - 8 * width)))
        return true;
    report(visit, "", UNDEFINED_VALUE, 0, origin);
    return false;
}

void visit_wrote(struct syscall_visit *visit, uint64_t start, uint64_t size)
{
    if (visit->is_after && size)
        shadow_define_received(start, size);
}

void visit_writes(struct syscall_visit *visit, const char *part, uint64_t start, uint64_t capacity, uint64_t written)
{
    visit_may_write(visit, part, start, capacity);
    if (visit_succeeded(visit))
        visit_wrote(visit, start, min_u64(capacity, written));
}

uint64_t visit_remember(struct syscall_visit *visit, uint64_t value)
{
    if (visit->is_after)
        return next_remembered < remembered.count ? remembered.items[next_remembered++] : 0;
    *VECTOR_PUSH(&remembered) = value;
    return value;
}

uint64_t visit_count(const struct syscall_visit *visit, unsigned position)
{
    uint64_t value = visit_value(visit, position);
    const struct argument *argument = visit->arguments[position - 1];
    if (!argument || argument->width != sizeof(int))
        return value;
    return (int)value < 0 ? 0 : (uint32_t)value;
}

uint64_t guest_integer(uint64_t address, size_t size)
{
    uint64_t value = 0; // every supported machine is little-endian
    return guest_read(&value, address, size) ? value : 0;
}

void visit_argument(struct syscall_visit *visit, const struct argument *argument, uint64_t value)
{
    visit->argument = argument;
    visit->name = argument->name;
    visit->index = 0;
    if (!(argument->flags & SOMETIMES_USED))
        visit_scalar(visit);
    bool matters = visit->is_after || visit->reports || (argument->flags & REMEMBERS);
    if (argument->shape && matters && (value || !(argument->flags & OPTIONAL)))
        argument->shape(visit, value);
}

static void visit_call(struct syscall_visit *visit)
{
    const struct syscall_row *row = visit->row;
    unsigned count = 0;
    for (; count < MAX_ARGUMENTS && row->arguments[count].name; count++)
        visit->arguments[count] = &row->arguments[count];
    const struct command *command =
        row->commands ? command_find(row->commands, visit_value(visit, row->selector) & row->selector_mask) : NULL;
    for (unsigned i = 0; command && count < MAX_ARGUMENTS && command->arguments[i].name; i++)
        visit->arguments[count++] = &command->arguments[i];
    for (visit->position = 1; visit->position <= count; visit->position++)
        visit_argument(visit, visit->arguments[visit->position - 1], visit_value(visit, visit->position));
}

void visit_call_in_memory(const struct syscall_visit *visit, long number, uint64_t address)
{
    struct syscall call = {.number = number};
    for (size_t i = 0; i < COUNT_OF(call.arguments); i++)
        call.arguments[i] = guest_integer(address + i * sizeof(uint64_t), sizeof(uint64_t));
    visit_call(&(struct syscall_visit){.thread = visit->thread,
                                       .call = &call,
                                       .row = syscall_row(number),
                                       .is_after = visit->is_after,
                                       .reports = visit->reports,
                                       .result = visit->result,
                                       .arguments_at = address});
}

// An allocator's own code may run unchecked. Its stores then leave the shadow as it was, so that says nothing of what
// it passes to the kernel.
static bool is_checked(const struct thread *thread)
{
    return mode_is_mpi(thread->mode) ? process.options.mpi_internals : thread->mode != MODE_UNCHECKED;
}

static void syscall_before(struct thread *thread, const struct syscall *call)
{
    struct syscall_visit visit = {
        .thread = thread, .call = call, .row = syscall_row(call->number), .reports = is_checked(thread)};
    remembered.count = next_remembered = 0;
    if (visit.row)
        visit_call(&visit);
}

static void syscall_after(struct thread *thread, const struct syscall *call, long result)
{
    struct syscall_visit visit = {
        .thread = thread, .call = call, .row = syscall_row(call->number), .is_after = true, .result = result};
    if (call->number == SYS_mmap && visit_succeeded(&visit) && !(call->arguments[3] & MAP_ANONYMOUS))
        io_uring_note_mapping(result, call->arguments[4], call->arguments[5]);
    if (call->number == SYS_munmap && visit_succeeded(&visit))
        io_uring_note_unmapping(call->arguments[0], call->arguments[1]);
    if (visit.row) {
        visit_call(&visit);
    } else if (result != -ENOSYS && is_checked(thread)) {
        char key[32];
        snprintf(key, sizeof key, "syscall %ld", call->number);
        log_note_once(NOTE_REMARK, key, call_stack_capture(thread, thread->registers.pc, 0),
                      "system call %ld is not known to mpigrind, so what it writes may be called uninitialised",
                      call->number);
    }
}

static void thread_ended(struct thread *thread)
{
    (void)thread;
    free(remembered.items);
    remembered.items = NULL;
    remembered.count = remembered.capacity = 0;
}

const struct tool syscall_check_tool = {
    .after = &memcheck_tool,
    .start = syscall_table_start,
    .thread_ended = thread_ended,
    .syscall_before = syscall_before,
    .syscall_after = syscall_after,
};
