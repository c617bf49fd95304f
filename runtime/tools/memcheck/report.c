// The findings about accesses and undefined values, in Memcheck's words.
#include <stdio.h>

#include "runtime/core/lock.h"
#include "runtime/tools/definedness/definedness.h"
#include "runtime/tools/memcheck/checker.h"
#include "runtime/tools/memcheck/explicit/explicit.h"

stack_id (*memcheck_pending_owner)(uint64_t address);

// Later entries override earlier ones.
struct ignored_range {
    uint64_t start, size;
    bool ignored;
};

static VECTOR(struct ignored_range) ignored_ranges;
static struct lock ignored_lock = LOCK_INITIALIZER(LOCK_IGNORED_RANGES);

void report_ignore_range(uint64_t start, uint64_t size, bool ignored)
{
    lock_acquire(&ignored_lock);
    size_t kept = 0;
    for (size_t i = 0; i < ignored_ranges.count; i++) {
        struct ignored_range range = ignored_ranges.items[i];
        if (range.start < start || range.size > size || range.start - start > size - range.size)
            ignored_ranges.items[kept++] = range;
    }
    ignored_ranges.count = kept;
    if (ignored || kept)
        *VECTOR_PUSH(&ignored_ranges) = (struct ignored_range){start, size, ignored};
    lock_release(&ignored_lock);
}

static bool is_in_ranges(const option_ranges *ranges, uint64_t number)
{
    for (size_t i = 0; i < ranges->count; i++)
        if (ranges->items[i].first <= number && number <= ranges->items[i].last)
            return true;
    return false;
}

static bool is_ignored(const struct thread *thread, uint64_t address)
{
    bool ignored = explicit_is_in_library(thread) || is_in_ranges(&process.options.ignored_ranges, address) ||
                   is_in_ranges(&process.options.ignored_below_stack, thread_stack_pointer(thread) - address);
    lock_acquire(&ignored_lock);
    for (size_t i = 0; i < ignored_ranges.count; i++)
        if (address - ignored_ranges.items[i].start < ignored_ranges.items[i].size)
            ignored = ignored_ranges.items[i].ignored;
    lock_release(&ignored_lock);
    return ignored;
}

void memcheck_describe_origin(struct finding *finding, origin_id origin)
{
    if (finding->related_count < COUNT_OF(finding->related))
        finding->related_count += origin_describe_sender(origin, &finding->related[finding->related_count]);
    if (finding->related_count < COUNT_OF(finding->related))
        finding->related_count += origin_describe(origin, &finding->related[finding->related_count]);
}

static void report_new_at_address(struct thread *thread, struct finding *finding, uint64_t address, origin_id origin)
{
    char detail[512];
    memcheck_describe_address(finding, address, detail, sizeof detail);
    memcheck_describe_origin(finding, origin);
    bool is_pending = finding->kind == FINDING_MPI_PENDING_ACCESS && memcheck_pending_owner;
    stack_id posted = is_pending ? memcheck_pending_owner(address) : 0;
    if (posted)
        finding->related[finding->related_count++] =
            (struct related_stack){RELATED_POSTED, "The unfinished operation was posted at", posted};
    finding_report(thread, finding);
}

void report_at_address(struct thread *thread, struct finding finding, uint64_t address, origin_id origin)
{
    if (!finding_count_repeat(thread, &finding))
        report_new_at_address(thread, &finding, address, origin);
}

static void report_access(struct thread *thread, struct guarded_access access, bool is_pending)
{
    struct finding finding = {.stack = access.stack, .access_size = access.size};
    finding.kind = access.is_write ? FINDING_INVALID_WRITE : FINDING_INVALID_READ;
    if (is_pending)
        finding.kind = FINDING_MPI_PENDING_ACCESS;
    if (finding_count_repeat(thread, &finding))
        return;
    char headline[128];
    snprintf(headline, sizeof headline, "Invalid %s of size %lu%s", access.is_write ? "write" : "read", access.size,
             is_pending ? " in the buffer of an unfinished MPI operation" : "");
    finding.headline = headline;
    report_new_at_address(thread, &finding, access.address, 0);
}

void (*memcheck_before_invalid_access)(struct thread *thread, uint64_t pc, uint64_t address);

void memcheck_report_access(struct thread *thread, uint64_t pc, uint64_t address, uint64_t size, bool is_write)
{
    if (memcheck_before_invalid_access)
        memcheck_before_invalid_access(thread, pc, address);
    uint64_t offset = shadow_find(address, size, is_write ? SHADOW_NO_WRITE : SHADOW_NO_READ);
    uint64_t forbidden = address + (offset < size ? offset : 0), run_end;
    bool is_pending = shadow_find(forbidden, 1, SHADOW_PENDING) == 0;
    if (!is_pending && is_ignored(thread, forbidden))
        return;
    struct guarded_access access = {is_pending ? forbidden : address, size, call_stack_capture(thread, pc, 0),
                                    is_write};
    if (page_state_run(forbidden, forbidden + 1, &run_end) == PAGE_RESERVED)
        memcheck_of(thread)->guarded_access = access;
    else
        report_access(thread, access, is_pending);
}

void memcheck_report_overrun(struct thread *thread, stack_id stack, const struct overrun *overrun, uint64_t size,
                             bool is_write)
{
    struct finding finding = {
        .kind = is_write ? FINDING_INVALID_WRITE : FINDING_INVALID_READ, .stack = stack, .access_size = size};
    if (is_ignored(thread, overrun->outside) || finding_count_repeat(thread, &finding))
        return;
    char headline[64], detail[512];
    snprintf(headline, sizeof headline, "Invalid %s of size %lu", is_write ? "write" : "read", size);
    variables_describe_overrun(overrun, detail, sizeof detail);
    finding.headline = headline;
    finding.detail = detail;
    finding_report(thread, &finding);
}

void report_fatal_access(struct thread *thread, uint64_t fault_address)
{
    struct guarded_access access = memcheck_of(thread)->guarded_access;
    if (fault_address - access.address < access.size)
        report_access(thread, access, false);
}

static void report_undefined(struct thread *thread, uint64_t pc, unsigned size, origin_id origin)
{
    struct finding finding = {.kind = size ? FINDING_UNINIT_VALUE : FINDING_UNINIT_CONDITION,
                              .stack = call_stack_capture(thread, pc, 0),
                              .access_size = size};
    if (finding_count_repeat(thread, &finding))
        return;
    char headline[64];
    snprintf(headline, sizeof headline, "Use of uninitialised value of size %u", size);
    finding.headline = size ? headline : "Conditional jump or move depends on uninitialised value(s)";
    memcheck_describe_origin(&finding, origin);
    finding_report(thread, &finding);
}

void memcheck_report_condition(struct thread *thread, uint64_t pc, origin_id origin)
{
    report_undefined(thread, pc, 0, origin);
}

void memcheck_report_value(struct thread *thread, uint64_t pc, unsigned size, origin_id origin)
{
    report_undefined(thread, pc, size, origin);
}

void report_undefined_argument(struct thread *thread, uint64_t pc, unsigned index, uint64_t mask, bool is_address)
{
    origin_id origin;
    if (argument_undefined_bits(thread, index, &origin) & mask) {
        thread_need_libc(thread);
        report_undefined(thread, pc, is_address ? sizeof(uint64_t) : 0, origin);
    }
}

void report_invalid_jump(struct thread *thread)
{
    uint64_t pc = thread->registers.pc;
    struct finding finding = {.kind = FINDING_INVALID_JUMP,
                              .stack = call_stack_capture(thread, pc, 0),
                              .headline = "Jump to the invalid address stated on the next line"};
    report_at_address(thread, finding, pc, 0);
}
