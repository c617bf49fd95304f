// What the probes call on any architecture. Built for lean context.
#include "runtime/core/port.h"
#include "runtime/tools/memcheck/checker.h"
#include "runtime/tools/memcheck/probes.h"

void service_step(struct thread *thread, const struct service *service)
{
    thread->mode = service->mode;
    memory_probes.step(thread, service->data);
    service_keep_event(thread, service);
}

void service_exact_step(struct thread *thread, const struct service *service)
{
    struct service step = *service;
    step.event_size = 0;
    service_swap_scratch(thread, service);
    service_step(thread, &step);
    service_swap_scratch(thread, service);
    service_keep_event(thread, service);
}

void service_mark_frame(struct thread *thread, const struct service *service)
{
    thread->mode = service->mode;
    origin_stack_grew(thread, thread_stack_pointer(thread) + service->numbers[0], service->numbers[1]);
    service_keep_event(thread, service);
}

void service_release_frame(struct thread *thread, const struct service *service)
{
    shadow_release_frame(thread->registers.gpr[service->numbers[2]] + service->numbers[0], service->numbers[1]);
}
