// What counts of each process below a rank. The caller holds output_lock().
//
// Every process is checked, and the findings of the user's programs always count. But scripts also run the
// distribution's shells, make and compilers, which leave their memory to the kernel at exit and must not fail a run.
// So a process is a *helper* as long as all its code comes from the system's folders, and it is neither Python nor
// linked with MPI. Of a helper's findings only invalid accesses and frees are kept, as warnings. A system program that
// the user has named is checked in full, unless it turns out to start others.
#pragma once

#include "runtime/core/tool.h"
#include "runtime/findings/finding.h"

// `follows_exec` is false only for the program that the rank starts with.
void children_start(bool follows_exec);
void children_forked(void);
void children_module_loaded(const struct module *module);
void children_mpi_started(void);
// The process has something to report, so it keeps its files.
void children_keep_output(void);
// Sends a launcher through mpigrind, and takes note of a program that will run unchecked.
void children_plan_exec(struct exec_plan *plan);
// Settles whether the process was a helper.
void children_finish(const struct ending *ending);

// Whether this is a forked copy that --child-silent-after-fork keeps quiet.
bool children_are_silenced(void);
bool children_is_helper(void);
bool children_leave_out(const struct finding *finding);
bool children_want_leaks(void);
bool children_want_costs(void);
// Whether the process's files stay when it ends.
bool children_output_is_kept(void);
