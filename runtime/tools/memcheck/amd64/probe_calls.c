// What the probes call only on amd64. Built for lean context.
#include "runtime/tools/memcheck/checker.h"
#include "runtime/tools/memcheck/probes.h"
#include "runtime/tools/memcheck/unwinding.h"

void service_stack_moved(struct thread *thread, const struct service *service)
{
    const uint64_t largest_frame = 1ULL << 36;
    uint64_t previous = probe_state_of(thread)->previous_stack_pointer, now = thread_stack_pointer(thread),
             growth = previous - now;
    if (now > previous && service->numbers[1] == RISE_RELEASES)
        shadow_release_frame(previous, min_u64(now - previous, LARGEST_RELEASE));
    else if (service->numbers[1] == RISE_ABANDONS)
        unwinding_abandon(thread, previous, now);
    if (!service->numbers[0] || !growth || growth > largest_frame)
        return;
    thread->mode = service->mode;
    origin_stack_grew(thread, thread_stack_pointer(thread), growth);
    service_keep_event(thread, service);
}
