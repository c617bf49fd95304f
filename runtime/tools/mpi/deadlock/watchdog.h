// Watches for calls that wait too long. It ends the job if a deadlock is proved, and otherwise says who waits for whom.
#pragma once

// Once the rank knows its place in the world.
void deadlock_watch(void);
// The process is ending: removes what it has put in the run directory. With the world stopped.
void deadlock_stop_watching(void);
