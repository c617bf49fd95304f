// The files through which the ranks of one MPI world look for a deadlock. They lie in records/deadlock-N, where N is
// the number of the world's first rank in the run.
//
//   seat-R        Made by rank R at MPI_Init and removed at its end. It names the process.
//   rival-*       A process that found its seat taken by a live one, so two jobs share the directory. It takes no part.
//   statement-R   What rank R waits for, while it has been waiting for the whole timeout.
//   chair         Made by the first rank to wait that long, which reads the statements until it moves on.
//   announcement  The chair's question, which every rank answers with a new statement; then the verdict with it.
//   remark-*      The user has been told of this stall.
//
// The board rings no doorbell: the caller does, after an announcement and after giving up the chair. A board is for one
// thread at a time. A failure to write only ever means that there will be no proof.
#pragma once

#include "common/run_directory/files.h"

// Zeroed, it has not been joined.
struct deadlock_board {
    struct run_path folder;
    int rank;
    bool has_seat, is_rival, has_statement, has_chair;
};

// Afterwards `has_seat` says whether this process may use the functions for statements and the chair.
void deadlock_board_join(struct deadlock_board *board, const char *directory, long first_rank, int rank);
// Takes back this rank's statement, and the chair with its announcement. Returns whether it had the chair.
bool deadlock_board_withdraw(struct deadlock_board *board);
void deadlock_board_leave(struct deadlock_board *board);
// After a verdict: leaves, and returns when every rank has left or the time is up.
void deadlock_board_leave_together(struct deadlock_board *board, int world_size, uint64_t limit_ms);

bool deadlock_board_post_statement(struct deadlock_board *board, const void *bytes, size_t size);
bool deadlock_board_take_chair(struct deadlock_board *board);
// Returns the number of the open question, or 0. *verdict is NULL, or text that the caller frees.
uint64_t deadlock_board_read_announcement(const struct deadlock_board *board, char **verdict);

// ---- For the chair

bool deadlock_board_has_statement(const struct deadlock_board *board, int rank);
// Sets the element of each rank that has one.
void deadlock_board_list_statements(const struct deadlock_board *board, bool *has_statement, int world_size);
// As run_file_read().
char *deadlock_board_read_statement(const struct deadlock_board *board, int rank, size_t *size);
bool deadlock_board_has_rivals(const struct deadlock_board *board);
// `verdict` is empty while there is none. A `question` of 0 takes the announcement back.
void deadlock_board_announce(const struct deadlock_board *board, uint64_t question, const char *verdict);
// False if some rank has claimed that key before.
bool deadlock_board_claim_remark(const struct deadlock_board *board, uint64_t key);
