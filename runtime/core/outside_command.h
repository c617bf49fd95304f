// Runs a command natively, for the runtime's own purposes. Host context, with no lock held.
#pragma once

// Waits for the command, whose first word is its path, and sends all that it prints to the descriptor `output`. The
// guest gets no SIGCHLD, and cannot wait for it. Returns 0, or an errno value if it could not be started.
int outside_command_run(const char *const *command, int output);
