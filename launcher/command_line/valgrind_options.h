// Valgrind's options that are not in common/options.c: other spellings, those that change nothing here, and those that
// mpigrind cannot obey.
#pragma once

enum valgrind_verdict {
    VALGRIND_UNKNOWN,  // it is none of these
    VALGRIND_RESPELT,  // the text is the word that mpigrind has for it
    VALGRIND_NEEDLESS, // there is no text
    VALGRIND_IGNORED,  // the run is still of use without it, and the text is a line that says what it will lack
    VALGRIND_REFUSED,  // the text is a line that says why
};

struct valgrind_option {
    enum valgrind_verdict verdict;
    const char *text;
};

// Takes a word such as "--fair-sched=try".
struct valgrind_option valgrind_option_find(const char *word);
