// The run directory: choosing it, and the marks by which ranks that cannot talk to each other agree. Every
// decision rests on one mkdir() or exclusive create, which are atomic on network file systems too.
#pragma once

#include "launcher/site/placement.h"

struct run_directory {
    const char *path; // absolute
    bool is_new;      // this process made the folder itself
};

// Makes the directory and its records folder, or joins the one that another rank of the same launch has made.
// `chosen` is --out-dir or NULL. Refuses a chosen directory that holds an earlier run, or one that cannot be written.
struct run_directory run_directory_open(const char *chosen, struct launch_identity identity, long rank);

// The path of a file in the records folder.
const char *run_directory_file(const char *directory, const char *name);

// The path of the record of a rank that runs natively.
const char *run_directory_unchecked_record(const char *directory, long rank);

// Makes every rank look for requests and failures. On failure it returns false and sets errno.
bool run_directory_ring(const char *directory);

// Numbers a spawned group of `size` processes after the job's ranks and earlier groups, and returns its first number.
// `first_free` is the end of a group that is known to exist. `token` is NULL for a group of one.
long run_directory_number_group(const char *directory, long first_free, const char *token, long size);

// If no rank ever started in it, takes back what run_directory_open() made and returns true.
bool run_directory_remove_if_unused(const struct run_directory *directory);

// Notes that a rank has finished. Returns true for exactly one of `size` ranks: the last.
bool run_directory_arrive(const char *directory, long rank, long size);
