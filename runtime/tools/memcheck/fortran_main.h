// The variables of a Fortran main program are saved, so what they hold at its end is no leak. gfortran keeps some of
// them in the program's stack frame, which is gone by the time of the leak check. Hook and host context.
#pragma once

#include "runtime/tools/memcheck/leaks.h"

void fortran_main_module_loaded(const struct module *module, bool is_libc);

// Whether the main program has started, and the extent of its frame is not known yet. Any context.
bool fortran_main_is_awaited(void);
// To be called at each allocation until it returns true.
bool fortran_main_find_frame(struct thread *thread);

// With the world stopped: the words that the frame held when the main program ended.
void fortran_main_visit_frame(const struct root_visitor *visitor);
// Whether a block from that stack may belong to a variable of the main program that the compiler has optimised away.
bool fortran_main_may_have_held(stack_id allocated);
