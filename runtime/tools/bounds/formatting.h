// sprintf and its kin store bytes in loops of their own, so no string hook sees all that they write.
#pragma once

#include "runtime/core/hook.h"
#include "runtime/core/module.h"

void formatting_module_loaded(struct module *module);

enum hook_action formatting_hook(struct thread *thread, void *data);
// Its work, with the vector registers saved.
void formatting_begins(struct thread *thread, const void *data);
