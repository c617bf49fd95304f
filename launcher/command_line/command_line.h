// The command line of a run, split into mpigrind's options, mpiexec's options and the programs.
#pragma once

#include "launcher/command_line/mpiexec_options.h"
#include "launcher/support/words.h"

// An option of mpiexec, with its values.
struct passed_option {
    enum mpiexec_meaning meaning;
    string_list words;
};

// One program of an MPMD job.
struct job_part {
    VECTOR(struct passed_option) passed;
    long rank_count;       // 0 if it was not given
    const char *directory; // where it runs, or NULL for here
    string_list command;   // never empty
};

struct command_line {
    struct options options;
    string_list option_words; // what gave `options`, with absolute paths, and without mpiexec's own
    VECTOR(struct job_part) parts;
    string_list mpiexec; // the launcher that the user named, with its first arguments; or empty
    bool wants_mpiexec;  // it names a launcher or has an option for one
    bool skips_valgrind_defaults;
};

// Parses the words after "mpigrind", on top of those of default_options.h, and refuses what is wrong in them.
// It answers --help and --version, and exits.
struct command_line command_line_parse(char *const *words);

// Parses "OPTION... -- PROGRAM ARGUMENT...", as mpigrind wrote it for a rank.
struct command_line command_line_parse_for_rank(char *const *words);
// Adds those options: the user's, and then from --out-dir on those that say where the results go.
void command_line_write_for_rank(string_list *words, const struct command_line *line);

bool command_line_passes(const struct command_line *line, enum mpiexec_meaning meaning);

// The ranks of all parts, or 0 if that is left to mpiexec.
long command_line_rank_count(const struct command_line *line);
