// What the probes call only on ppc64le. Built for lean context.
#include "runtime/tools/memcheck/checker.h"
#include "runtime/tools/memcheck/probes.h"
#include "runtime/tools/memcheck/unwinding.h"

void service_grow_stack(struct thread *thread, const struct service *service)
{
    int64_t bottom = (int64_t)thread->registers.gpr[service->numbers[0]];
    int32_t top = service->numbers[1];
    if (bottom >= 0 || bottom >= top || bottom < INT32_MIN + ARCH_RED_ZONE)
        return;
    struct service mark = *service;
    mark.numbers[0] = (int32_t)bottom;
    mark.numbers[1] = (int32_t)(top - bottom);
    service_mark_frame(thread, &mark);
}

void service_abandon_stack(struct thread *thread, const struct service *service)
{
    (void)service;
    unwinding_abandon(thread, probe_state_of(thread)->previous_stack_pointer,
                      thread_stack_pointer(thread) - ARCH_RED_ZONE);
}
