// Tells a user at a terminal how a long job is going.
#pragma once

#include "launcher/support/child.h"

// Waits for the child. Meanwhile, if `is_shown` and stderr is a terminal, prints a line now and then. They are whole
// lines, because the program writes to the same terminal. Returns false if the child has not ended, but wants a
// summary or has just been asked to end.
bool progress_wait(struct child *child, const char *directory, bool is_shown);
