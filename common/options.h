// The options that a rank's runtime obeys, from one table that also gives --help. The launcher parses them to
// refuse bad ones early, then hands the same words to the runtime:
//
//     lib/mpigrind/runtime OPTION... -- PROGRAM ARGUMENT...
#pragma once

#include <stdio.h>

#include "common/base.h"

enum tool_choice { TOOL_MEMCHECK, TOOL_CALLGRIND, TOOL_CACHEGRIND, TOOL_MASSIF, TOOL_NONE };
enum trace_children { CHILDREN_FOLLOWED, CHILDREN_NO, CHILDREN_YES };
enum leak_check { LEAK_CHECK_NO, LEAK_CHECK_SUMMARY, LEAK_CHECK_FULL };
enum leak_kinds {
    LEAKS_DEFINITE = 1,
    LEAKS_INDIRECT = 2,
    LEAKS_POSSIBLE = 4,
    LEAKS_REACHABLE = 8,
    LEAKS_BY_DEFAULT = 16, // the option was not given
};
enum leak_resolution { LEAK_RESOLUTION_LOW, LEAK_RESOLUTION_MEDIUM, LEAK_RESOLUTION_HIGH };
enum kept_stacks { KEEP_ALLOC, KEEP_FREE, KEEP_ALLOC_AND_FREE, KEEP_ALLOC_THEN_FREE, KEEP_NONE };
enum uninit_sends { UNINIT_SENDS_USED, UNINIT_SENDS_ALL };
enum track_origins { ORIGINS_NO, ORIGINS_YES, ORIGINS_ALL };
enum track_fds { TRACK_FDS_NO, TRACK_FDS_YES, TRACK_FDS_ALL, TRACK_FDS_BAD };

// From `first` to `last`, both included.
struct option_range {
    uint64_t first, last;
};

typedef VECTOR(struct option_range) option_ranges;

// All zero when not given. Otherwise line_size is a power of two, and size is a whole number of sets of
// ways * line_size bytes. A TLB's line is a page, so its size is the bytes that it covers.
struct cache_geometry {
    long size, ways, line_size;
};

struct fill_byte {
    bool is_set;
    uint8_t value;
};

typedef VECTOR(const char *) string_list;

// Strings point into the words that were parsed; one that was not given is NULL.
struct options {
    int tool; // enum tool_choice
    bool quiet, verbose, mpi_internals, mpi_sync_sends;
    int mpi_uninit_sends; // enum uninit_sends
    const char *out_dir, *log_file;
    const char *runtime, *emulator; // for another architecture; the emulator's words are split at spaces
    int trace_children;             // enum trace_children
    long error_exitcode, num_callers, deadlock_timeout, checkpoint_interval;

    int leak_check;                             // enum leak_check
    int show_leak_kinds, errors_for_leak_kinds; // enum leak_kinds
    int track_origins;                          // enum track_origins
    long freelist_volume, redzone_size;
    long freelist_big_blocks, alignment;
    int leak_resolution; // enum leak_resolution
    int leak_heuristics; // a bit for each of length64, newarray, stdstring and multipleinheritance
    int kept_stacks;     // enum kept_stacks
    struct fill_byte malloc_fill, free_fill;
    bool shows_mismatched_frees, shows_realloc_size_zero, realloc_zero_frees;
    bool runs_libc_cleanup, runs_cxx_cleanup;
    const char *malloc_soname; // a pattern for the one module whose malloc is replaced, besides libc
    const char *baseline;
    string_list suppressions, ioctl_files;
    bool gen_suppressions, xml;
    const char *xml_file, *xml_comment;
    bool ignores_undefined, forbids_partial_loads, omits_default_suppressions, ignores_bounds;
    option_ranges ignored_ranges, ignored_below_stack; // addresses; and distances below the stack pointer
    int track_fds;                                     // enum track_fds

    bool exits_on_first_error, lists_errors, has_time_stamps, silences_forks;
    bool keeps_mangled, hides_inlined, shows_below_main;
    const char *error_markers;                        // "BEGIN,END"
    const char *skipped_programs, *skipped_arguments; // patterns between commas
    const char *extra_debug_folder;
    string_list path_cuts; // --fullpath-after

    bool cache_sim, branch_sim, cacheuse, instr_atstart, collect_atstart, separate_threads, timeline;
    struct cache_geometry i1, d1, l2, ll, tlb;
    bool l2_exclusive;
    long max_contexts;
    const char *trace_calls; // "" for every function
    const char *callgrind_file, *cachegrind_file;
    string_list extra_tools;
    string_list toggle_collect, dump_before, dump_after, zero_before;

    bool allows_gdb;
    long gdb_error; // negative if not given

    // For the launcher alone.
    const char *mpiexec, *ranks;
    string_list mpiexec_arguments;
    long log_fd, xml_fd; // 0 if not given. A log_fd of 1 or 2 also sets log_file, which then counts.
    long main_stack_size;
    long merge_group; // GROUP_SIZE_BY_DEFAULT if not given

    // Set by mpigrind for the runtime, and left out of --help.
    long rank, world_size;
    long first_pid;           // the process that the rank started as; 0 in that process before any exec
    long supervisor;          // the mpigrind beside this rank that may have to merge; 0 if one is above the job
    long job;                 // the number of a job that was launched below mpigrind, or 0
    const char *top_dir;      // for such a job, the run directory that holds its own
    const char *member;       // the supervisor's name in the run directory
    const char *spare;        // see common/run_directory/spare.h
    const char *token;        // of the launch that claimed the run directory
    const char *command;      // the mpigrind that started this runtime
    const char *exec_path;    // the file to load, where it is not PROGRAM
    const char *output_state; // what the log needs to carry on after an exec
};

// The first arguments with which mpigrind is started again, by itself or by the runtime. Then come options, "--" and a
// command.
#define AS_RANK_OPTION "--as-rank"       // under the mpiexec that mpigrind runs
#define AS_SPAWNED_OPTION "--as-spawned" // in place of the command of MPI_Comm_spawn; "=PATH" may follow
#define AS_LAUNCHER_OPTION                                                                                             \
    "--as-launcher" // in place of an mpiexec that a checked process runs: its path, then its argv

enum option_result { OPTION_TAKEN, OPTION_UNKNOWN, OPTION_BAD_VALUE };

struct options options_default(void);

// Applies one word such as "--tool=none". For OPTION_BAD_VALUE, *error is a line that the caller frees.
enum option_result options_apply(struct options *options, const char *word, char **error);

void options_print_help(FILE *stream);

// The name of the `index`th option in --help, such as "--tool", or NULL past the last.
const char *options_name(size_t index);

static inline const char *options_tool_name(const struct options *options)
{
    static const char *const names[] = {[TOOL_MEMCHECK] = "memcheck",
                                        [TOOL_CALLGRIND] = "callgrind",
                                        [TOOL_CACHEGRIND] = "cachegrind",
                                        [TOOL_MASSIF] = "massif",
                                        [TOOL_NONE] = "none"};
    return names[options->tool];
}

static inline const char *options_top_directory(const struct options *options)
{
    return options->top_dir ? options->top_dir : options->out_dir;
}

static inline bool options_check_memory(const struct options *options)
{
    return options->tool == TOOL_MEMCHECK;
}

// Unless the user says otherwise, a kind of leak that is an error is shown.
static inline unsigned options_leaks_shown(const struct options *options)
{
    int kinds = options->show_leak_kinds;
    return (kinds & LEAKS_BY_DEFAULT ? kinds | options->errors_for_leak_kinds : kinds) & ~LEAKS_BY_DEFAULT;
}

// Indirect leaks are no errors by Valgrind's default, so by ours they are errors only while they are shown.
static inline unsigned options_leak_errors(const struct options *options)
{
    int kinds = options->errors_for_leak_kinds;
    return (kinds & LEAKS_BY_DEFAULT ? kinds & (options->show_leak_kinds | LEAKS_DEFINITE) : kinds) & ~LEAKS_BY_DEFAULT;
}

static inline bool options_keep_allocation_stacks(const struct options *options)
{
    return options->kept_stacks != KEEP_FREE && options->kept_stacks != KEEP_NONE;
}

static inline bool options_count_calls(const struct options *options)
{
    return options->tool != TOOL_NONE;
}

static inline bool options_simulate_cache(const struct options *options)
{
    return options->tool == TOOL_CACHEGRIND ||
           (options->tool != TOOL_NONE && (options->cache_sim || options->cacheuse));
}
