// The numbers that sprintf is to print are in vector registers, which a hook may otherwise change. Built for lean
// context.
#include "runtime/core/port.h"
#include "runtime/services/variables/variables.h"
#include "runtime/tools/bounds/formatting.h"

enum hook_action formatting_hook(struct thread *thread, void *data)
{
    if (variables_may_hold(thread, hook_argument(thread, 0))) {
        arch_save_extended(thread);
        formatting_begins(thread, data);
        arch_restore_extended(thread);
    }
    return HOOK_RUN;
}
