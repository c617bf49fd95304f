// The runtime is a dynamically linked program, so variables meant for the guest's loader and libc (LD_PRELOAD,
// GLIBC_TUNABLES, ...) must not reach its own. Whoever starts it hides them, and it restores them for the guest.
#pragma once

// Returns a copy of the list with those variables renamed. environment_free() frees it.
char **environment_hide(char *const *environment);
void environment_free(char **environment);

// The "NAME=value" that an entry stood for before it was hidden. Points into `entry`.
const char *environment_restore(const char *entry);
