// What the files behind outfiles.h share: one output file of this process, and the operations on it.
//
// A rank's main process has the plain names (rank-3.log), and its other processes have side names (rank-3.PID.log).
// Which process is the main one can change while they all run, so a file may be renamed by another process. Its
// owner knows it by its inode, and looks for it under both names.
#pragma once

#include "common/files.h"
#include "common/run_directory/names.h"
#include "runtime/findings/outfiles.h"
#include "runtime/findings/sink.h"

#define STANDARD_ERROR "/dev/stderr"

struct outfile {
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
struct outfile_family {
    char *start_folder;    // the working directory of the rank's first process
    long first_pid;        // of that process
    long owner_pid;        // of the process that the outfiles belong to, which in the child of a vfork is its parent
    bool is_below_program; // this process, or one that it descends from, has run a program of the user's
    bool has_called_init;  // this process has called MPI_Init
};

extern struct outfile outfiles[OUTFILE_COUNT];
extern struct outfile_family outfile_family;

// ---- outfile.c

// Takes over `path`. In the run directory a taken name gets a number; a name of the user's is replaced, as in Valgrind.
bool outfile_create(struct outfile *outfile, char *path);
// Opens the file again after an exec.
void outfile_reopen(struct outfile *outfile);
// Brings outfile->path up to date, and returns whether the file is there.
bool outfile_locate(struct outfile *outfile);
// Renames this process's file, or makes it there if it has none. Takes over `path`.
void outfile_move(struct outfile *outfile, char *path);
// Gives the file at the rank's name, which is another process's, that process's side name.
void outfile_displace(const struct outfile *outfile, long holder_pid);
// Removes the file. Its contents wait in memory, in case they are wanted after all.
void outfile_remove(struct outfile *outfile);
// Moves the record to the spare directory. Returns whether that holds all of it.
bool outfile_move_to_spare(struct outfile *outfile);
// For a path in the run directory or its spare.
struct run_path outfile_run_path(const char *path);
void outfile_note_failure(struct outfile *outfile, const char *path, int error);

// ---- outfile_names.c. The caller frees a name.

// The absolute path that a pattern gives for this process.
char *outfile_expand_pattern(const char *pattern, long file_number);
// The name for the rank's first process. A name from a pattern that another process has gets the rank appended.
char *outfile_first_name(const struct outfile *outfile);
// The name that goes with the rank's number, or NULL if the file's name does not depend on that.
char *outfile_rank_name(const struct outfile *outfile);
// Where a displaced file goes.
char *outfile_side_name(const struct outfile *outfile, long pid);
// The name for this process, which is not the rank's main one.
char *outfile_own_name(const struct outfile *outfile);
// Whether each process has a name of its own anyway, or all share one stream.
bool outfile_is_never_renamed(const struct outfile *outfile);
