// Shared windows. Peers store straight into them, so their ranks share the shadow as well.
#pragma once

#include "runtime/tools/mpi/windows/windows.h"

// For the window's first rank, before it is made: a file for the shadow, or -1. The window's notes keep it.
int shared_window_make_file(void);
// Sets window->shared_shadow, if all its ranks can share that.
void shared_window_start(struct window *window);
// Any window is allowed.
void shared_window_stop(struct window *window);

// Before and after every call, since any may be how the ranks synchronise.
void shared_windows_publish(void);
void shared_windows_refresh(void);
