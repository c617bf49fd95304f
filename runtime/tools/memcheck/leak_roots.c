// Where the search for pointers starts: registers, and the guest's mappings less the dead parts of its stacks.
#include <stdlib.h>
#include <sys/mman.h>

#include "runtime/core/lock.h"
#include "runtime/core/space.h"
#include "runtime/tools/definedness/definedness.h"
#include "runtime/tools/memcheck/fortran_main.h"
#include "runtime/tools/memcheck/leaks.h"
#include "runtime/tools/memcheck/probes.h"

struct range {
    uint64_t start, end;
};
typedef VECTOR(struct range) range_list;

static range_list ended_stacks;
static struct lock lock = LOCK_INITIALIZER(LOCK_LEAK_ROOTS);

// The part of a thread's stack below its stack pointer. A stack that the program supplied may share its mapping
// with anything, so only the first thread's and one that has a guard page below it are known to hold nothing else.
static bool find_dead_part(const struct thread *thread, uint64_t red_zone, struct range *dead)
{
    uint64_t pointer = thread_stack_pointer(thread);
    struct region stack, guard;
    if (pointer < thread->stack_low || pointer >= thread->stack_high || !space_find(pointer, &stack))
        return false;
    bool is_guarded = stack.kind == REGION_ANONYMOUS && space_find(stack.start - 1, &guard) && !guard.protection;
    *dead = (struct range){stack.start, max_u64(stack.start, pointer - red_zone)};
    return stack.kind == REGION_STACK || is_guarded;
}

void leak_memory_replaced(uint64_t start, uint64_t size)
{
    lock_acquire(&lock);
    for (size_t i = ended_stacks.count; i--;)
        if (ended_stacks.items[i].start < start + size && start < ended_stacks.items[i].end)
            ended_stacks.items[i] = ended_stacks.items[--ended_stacks.count];
    lock_release(&lock);
}

void leak_thread_started(const struct thread *thread)
{
    struct range dead;
    if (find_dead_part(thread, ARCH_RED_ZONE, &dead))
        leak_memory_replaced(dead.start, dead.end - dead.start);
}

void leak_thread_ended(const struct thread *thread)
{
    struct range dead;
    if (!find_dead_part(thread, ARCH_RED_ZONE, &dead))
        return;
    lock_acquire(&lock);
    *VECTOR_PUSH(&ended_stacks) = dead;
    lock_release(&lock);
}

static int compare_ranges(const void *left, const void *right)
{
    uint64_t a = ((const struct range *)left)->start, b = ((const struct range *)right)->start;
    return (a > b) - (a < b);
}

static void visit_registers(const struct root_visitor *visitor, const struct thread *thread)
{
    for (unsigned gpr = 0; gpr < ARCH_GPR_COUNT; gpr++)
        if (!definedness_of_gpr(thread, gpr, NULL))
            visitor->value(thread->registers.gpr[gpr], visitor->context);
    visitor->value(thread->registers.thread_pointer, visitor->context);
}

static bool may_hold_pointers(const struct region *region)
{
    if (region->kind == REGION_HEAP || region->kind == REGION_RUNTIME || !(region->protection & PROT_READ))
        return false;
    return region->kind != REGION_FILE || region->protection != (PROT_READ | PROT_EXEC);
}

// Its constants could only pass for pointers, but the loader and libc write some pages before they protect them.
static bool is_read_only_file(const struct region *region)
{
    return region->kind == REGION_FILE && !(region->protection & PROT_WRITE);
}

void leak_visit_roots(const struct root_visitor *visitor)
{
    range_list dead = {0};
    for (size_t i = 0; i < ended_stacks.count; i++)
        *VECTOR_PUSH(&dead) = ended_stacks.items[i];
    if (visitor->value)
        fortran_main_visit_frame(visitor);
    for (struct thread *thread = world_threads(); thread; thread = thread->next) {
        if (visitor->value)
            visit_registers(visitor, thread);
        struct range part;
        if (find_dead_part(thread, probes_red_zone_in_use(thread), &part))
            *VECTOR_PUSH(&dead) = part;
    }
    *VECTOR_PUSH(&dead) = (struct range){UINT64_MAX, UINT64_MAX};
    qsort(dead.items, dead.count, sizeof *dead.items, compare_ranges);

    const struct range *next_dead = dead.items;
    struct region region;
    for (uint64_t at = 0; space_next(at, &region);) {
        at = max_u64(at, region.start);
        while (next_dead->end <= at)
            next_dead++;
        uint64_t stop = min_u64(region.end, max_u64(at, next_dead->start));
        if (at < stop && may_hold_pointers(&region))
            visitor->range(at, stop, is_read_only_file(&region), visitor->context);
        at = at < stop ? stop : next_dead->end;
    }
    free(dead.items);
}
