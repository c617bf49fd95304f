// Finds the programs in the command of a launcher that somebody else has written, such as a job script. Unlike
// mpigrind's own command line, it may hold options that mpigrind does not know, and they must reach the launcher as
// they are.
#pragma once

#include "launcher/support/words.h"

enum launcher_syntax {
    SYNTAX_MPIEXEC,
    SYNTAX_SRUN,
    SYNTAX_UNKNOWN, // the program is the first word that can be run
};

struct launcher_command {
    VECTOR(size_t) programs; // the indexes of their words, one for each part of an MPMD job
    size_t program_file;     // the index of a word that names a file of programs, or 0
    size_t path_start;       // where the path starts in that word, which may be "--app=PATH"
};

// `path` is the launcher's file.
enum launcher_syntax launcher_syntax_of(const char *path);

// Reads the words from index `first` on. The caller frees programs.items.
struct launcher_command launcher_command_parse(const string_list *words, size_t first, enum launcher_syntax syntax);

// The words with `prefix` before each program.
string_list launcher_command_wrap(const string_list *words, const struct launcher_command *command,
                                  const string_list *prefix);
// The same for the text of a file of programs: Open MPI's --app, MPICH's -configfile or srun's --multi-prog.
const char *launcher_file_wrap(const char *text, enum launcher_syntax syntax, const string_list *prefix);
