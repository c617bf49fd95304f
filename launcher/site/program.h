// Finds the program that a rank will run, and checks that the runtime can load it.
#pragma once

#include "common/options.h"

struct program {
    const char *command; // what to run: the name as given, or ./NAME for one found only in the directory
    const char *path;    // its file
    const char *binary;  // the ELF file that is loaded: `path`, or a script's interpreter
    const char *loader;  // the dynamic loader of `binary`, or NULL if it is static
    uint64_t entry;      // of `binary`
    const char *problem; // why it cannot run, or NULL; the other strings may then be NULL too
    int problem_status;  // EXIT_NOT_FOUND or EXIT_CANNOT_RUN
};

// Obeys --runtime and --emulator, which change the programs that can run, and refuses bad values. Call it first.
void program_choose_runtime(const struct options *options);

// The words that go before a program of the runtime's architecture: none without --emulator.
string_list program_emulator(const struct options *options);

// `directory` is where it will run, or NULL for here. Like mpiexec, and unlike a shell, it also looks there for a
// bare name.
struct program program_find(const char *name, const char *directory);

// The same, but refuses a program that has a problem.
struct program program_require(const char *name, const char *directory);

// What the program's loader lists as its libraries, a line each as ldd prints them; "" for a static or an emulated
// program.
const char *program_libraries(const struct program *program);
