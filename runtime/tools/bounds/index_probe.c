// Runs when an index leaves its array. Built for lean context.
#include "runtime/tools/bounds/index.h"

void service_index_outside(struct thread *thread, const struct service *service)
{
    thread->mode = service->mode;
    host_enter(thread);
    index_report(thread, service->data);
    host_leave(thread);
    service_keep_event(thread, service);
}
