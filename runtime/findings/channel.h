// What the files behind channels.h share: one output file of this process, and the operations on it.
//
// A rank's main process has the plain names (rank-3.log), and its other processes have side names (rank-3.PID.log).
// Which process is the main one can change while they all run, so a file may be renamed by another process. Its
// owner knows it by its inode, and looks for it under both names.
#pragma once

#include "common/files.h"
#include "common/run_directory/names.h"
#include "runtime/findings/channels.h"
#include "runtime/findings/sink.h"

#define STANDARD_ERROR "/dev/stderr"

struct channel {
    const char *what, *subfolder, *extension;
    bool is_wanted;
    const char *pattern; // the user's, or NULL for the usual name in the run directory
    char *rank_path;     // where the rank's main process has this file
    char *path;          // where this process's is or was meant to be; NULL while its output is only held in memory
    uint64_t inode;
    bool has_failed;
    struct sink sink;
};

// A process inherits these across fork and exec.
struct channel_family {
    char *start_folder;    // the working directory of the rank's first process
    long first_pid;        // of that process
    long owner_pid;        // of the process that the channels belong to, which in the child of a vfork is its parent
    bool is_below_program; // this process, or one that it descends from, has run a program of the user's
    bool has_called_init;  // this process has called MPI_Init
};

extern struct channel channels[CHANNEL_COUNT];
extern struct channel_family channel_family;

// ---- channel_file.c

// Takes over `path`. In the run directory a taken name gets a number; a name of the user's is replaced, as in Valgrind.
bool channel_create(struct channel *channel, char *path);
// Opens the file again after an exec.
void channel_reopen(struct channel *channel);
// Brings channel->path up to date, and returns whether the file is there.
bool channel_locate(struct channel *channel);
// Renames this process's file, or makes it there if it has none. Takes over `path`.
void channel_move(struct channel *channel, char *path);
// Gives the file at the rank's name, which is another process's, that process's side name.
void channel_displace(const struct channel *channel, long holder_pid);
// Removes the file. Its contents wait in memory, in case they are wanted after all.
void channel_remove(struct channel *channel);
// Moves the record to the spare directory. Returns whether that holds all of it.
bool channel_move_to_spare(struct channel *channel);
// For a path in the run directory or its spare.
struct run_path channel_run_path(const char *path);
void channel_note_failure(struct channel *channel, const char *path, int error);

// ---- channel_names.c. The caller frees a name.

// The absolute path that a pattern gives for this process.
char *channel_expand_pattern(const char *pattern, long file_number);
// The name for the rank's first process. A name from a pattern that another process has gets the rank appended.
char *channel_first_name(const struct channel *channel);
// The name that goes with the rank's number, or NULL if the file's name does not depend on that.
char *channel_rank_name(const struct channel *channel);
// Where a displaced file goes.
char *channel_side_name(const struct channel *channel, long pid);
// The name for this process, which is not the rank's main one.
char *channel_own_name(const struct channel *channel);
// Whether each process has a name of its own anyway, or all share one stream.
bool channel_is_never_renamed(const struct channel *channel);
