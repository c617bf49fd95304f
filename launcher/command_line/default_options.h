// The options that come before the command line's, from files and variables.
#pragma once

#include "launcher/support/words.h"

struct option_word {
    const char *word;
    const char *source;   // "" or the start of a message, such as "MPIGRIND_OPTS: "
    bool is_for_valgrind; // it was set for Valgrind, so it must not stop a run
};

typedef VECTOR(struct option_word) option_word_list;

// Valgrind's and then mpigrind's, each from the home folder, a variable and the working directory. A later one wins.
option_word_list default_options_read(void);
