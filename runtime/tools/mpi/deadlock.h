// Watches for the whole job being blocked in MPI for good, and ends it.
#pragma once

// Once the rank knows its place in the world.
void deadlock_watch(void);
// The process is ending: removes what it has put in the run directory. Needs the lock.
void deadlock_stop_watching(void);
