// Starts a guest program as the kernel would: finds what to run, maps it and its interpreter, and builds its stack.
// Failures are errno values.
#pragma once

#include "common/options.h"
#include "runtime/core/module.h"

struct guest_range {
    uint64_t start, size;
};

// ---- program_file.c

struct program_file {
    char *path;            // of the ELF file that runs, after any #! lines
    string_list arguments; // that those lines put in place of argv[0]; empty without any
    bool is_foreign;       // another architecture's, or one that gains privileges: only the kernel can start it
};

// Checks all that an exec of `path` would. The caller frees the result with program_file_free().
int program_file_open(const char *path, struct program_file *file);
void program_file_free(struct program_file *file);

// ---- loader.c

struct loaded_object {
    struct module *module;
    uint64_t entry, bias, program_headers, program_header_count;
    char *interpreter; // NULL without one; the caller frees it
    bool wants_executable_stack;
};

int load_object(const char *path, enum module_role role, bool is_executable, struct loaded_object *object);
// The addresses that an executable must be loaded at; empty if it can go anywhere.
struct guest_range object_fixed_span(const char *path);

// ---- initial_stack.c

struct guest_start {
    uint64_t stack_pointer;
    struct guest_range arguments, environment, auxiliary_vector;
};

// `name` is the path that was executed. Makes the stack too.
struct guest_start build_initial_stack(const char *name, const struct loaded_object *program,
                                       const struct loaded_object *interpreter, uint64_t vdso);
