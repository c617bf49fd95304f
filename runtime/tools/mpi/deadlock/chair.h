// The work of the one waiting rank that reads all the statements: it looks for a proof, has every rank confirm it, and
// otherwise says who waits for whom. Only the watchdog calls these.
#pragma once

#include "common/run_directory/deadlock_board.h"
#include "runtime/tools/mpi/deadlock/statement.h"

// The caller frees both texts, of which at most one is not NULL.
struct ruling {
    char *cycle;  // the job is deadlocked
    char *remark; // for the user
};

// `board` is NULL for a rank that has only its own statement to go by.
void chair_take(const struct deadlock_board *board);
// The number of the question that is open, or 0. Each rank must answer it with a new statement, this one included.
uint64_t chair_question(void);
// After each nap, with the time that it took.
struct ruling chair_step(const struct statement *own, uint64_t elapsed_ms);
