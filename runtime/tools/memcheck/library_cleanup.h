// Has libc and libstdc++ free what they keep for themselves, at the very end of exit(), so that the leak check lists
// only the program's blocks as still reachable. Host context.
#pragma once

#include "runtime/core/module.h"

void library_cleanup_module_loaded(const struct module *module, bool is_libc);
void library_cleanup_module_unloaded(const struct module *module);
// In the child of a fork, where a thread that is gone may hold a lock that the clean-up takes.
void library_cleanup_forgo(void);
