// Every system call is a row that says what each of its arguments is. The table_*.c files hold the rows, and the
// macros here are their vocabulary. Names of parameters follow Valgrind's, since suppression files hold them.
#pragma once

#include <sys/syscall.h>

#include "common/base.h"
#include "common/older_systems.h"

struct syscall_visit;

// Says what the kernel does with an argument, through the functions of visit.h. It runs before the call and again
// after it, but not for a null pointer that is optional.
typedef void (*shape_function)(struct syscall_visit *visit, uint64_t value);

enum argument_flags {
    OPTIONAL = 1,        // a null pointer is allowed
    ON_INTERRUPT = 2,    // written when the call fails with EINTR, and not when it succeeds
    IF_POSITIVE = 4,     // written only when the result is above 0
    REMEMBERS = 8,       // its shape uses visit_remember(), so it runs before a call even when nothing is reported
    SOMETIMES_USED = 16, // its shape calls visit_scalar() if the kernel looks at the value
};

// A member of a structure. A list of them ends with a NULL name.
struct field {
    const char *name; // such as ".l_type"
    uint16_t offset, size;
};

struct argument {
    const char *name; // NULL past the last
    shape_function shape;
    uint8_t width; // how many bytes of the register count
    uint8_t flags; // enum argument_flags
    uint8_t count; // the position, from 1, of the argument that holds a number of elements; 0 for one element
    uint32_t size; // of an element
    const struct field *fields;
};

enum { MAX_ARGUMENTS = 6 };

// One command of a call that does many things. A list of them ends with a NULL name.
struct command {
    uint32_t value;
    const char *name;
    struct argument arguments[MAX_ARGUMENTS]; // those that follow the row's own
};

// A list of rows ends with a NULL name.
struct syscall_row {
    long number;
    const char *name;
    struct argument arguments[MAX_ARGUMENTS];
    bool is_socketcall; // Valgrind names its buffers "socketcall.NAME(...)"
    const struct command *commands;
    uint8_t selector; // the position of the argument that chooses among `commands`
    uint32_t selector_mask;
    const long *same_as; // the number of the row that stands for this one
};

extern const struct syscall_row file_rows[], memory_rows[], process_rows[], socket_rows[], system_rows[];

// Call it once, before syscall_row().
void syscall_table_start(void);
// NULL for a call that is not in the table.
const struct syscall_row *syscall_row(long number);
// NULL for one that is not in the list.
const struct command *command_find(const struct command *commands, uint32_t value);

// clang-format off
#define CALL(call, ...) {.number = SYS_##call, .name = #call, .arguments = {__VA_ARGS__}}
#define SOCKET_CALL(call, ...) {.number = SYS_##call, .name = #call, .arguments = {__VA_ARGS__}, .is_socketcall = true}
#define SAME_CALL(call, other) {.number = SYS_##call, .name = #call, .same_as = &(const long){SYS_##other}}
// Calls from 424 up have one number on every architecture, so these need no headers that know them.
#define NEW_CALL(value, call, ...) {.number = (value), .name = #call, .arguments = {__VA_ARGS__}}
#define MULTIPLEXER(call, list, position, mask, ...) \
    {.number = SYS_##call, .name = #call, .arguments = {__VA_ARGS__}, .commands = (list), .selector = (position), \
     .selector_mask = (mask)}
#define COMMAND(constant, ...) {.value = (constant), .name = #constant, .arguments = {__VA_ARGS__}}
#define FIELD(type, member) {"." #member, offsetof(type, member), sizeof(((type *)0)->member)}

// Values.
#define INT(label) {.name = #label, .width = 4}
#define LONG(label) {.name = #label, .width = 8}
#define UNUSED {.name = "unused"}
// A pointer, with its shape and then any other members of struct argument.
#define POINTER(label, function, ...) {.name = #label, .width = 8, .shape = (function), __VA_ARGS__}
// A value that the kernel uses only in some cases, which its shape knows.
#define SOMETIMES(label, bytes, function) {.name = #label, .width = (bytes), .shape = (function), .flags = SOMETIMES_USED}

// Pointers. Each takes flags as a last, optional argument.
#define FLAGS(...) (0 __VA_OPT__(| (__VA_ARGS__)))
#define STRING(label, ...) POINTER(label, shape_string, .flags = FLAGS(__VA_ARGS__))
#define IN(label, type, ...) POINTER(label, shape_in, .size = sizeof(type), .flags = FLAGS(__VA_ARGS__))
#define OUT(label, type, ...) POINTER(label, shape_out, .size = sizeof(type), .flags = FLAGS(__VA_ARGS__))
#define IN_OUT(label, type, ...) POINTER(label, shape_in_out, .size = sizeof(type), .flags = FLAGS(__VA_ARGS__))
// A structure of which the kernel looks at just the listed members; and one that it then writes whole.
#define IN_FIELDS(label, type, list, ...) \
    POINTER(label, shape_in, .size = sizeof(type), .fields = (list), .flags = FLAGS(__VA_ARGS__))
#define IN_FIELDS_OUT(label, type, list, ...) \
    POINTER(label, shape_in_out, .size = sizeof(type), .fields = (list), .flags = FLAGS(__VA_ARGS__))
// A structure of which it writes just the listed members.
#define OUT_FIELDS(label, type, list, ...) \
    POINTER(label, shape_out, .size = sizeof(type), .fields = (list), .flags = FLAGS(__VA_ARGS__))
// Arrays, whose length is the argument at `position`. OUT_RESULT is filled as far as the call's result says.
#define ARRAY(label, function, type, position, ...) \
    POINTER(label, function, .size = sizeof(type), .count = (position), .flags = FLAGS(__VA_ARGS__))
#define IN_ARRAY(label, type, position, ...) ARRAY(label, shape_in, type, position, __VA_ARGS__)
#define OUT_ARRAY(label, type, position, ...) ARRAY(label, shape_out, type, position, __VA_ARGS__)
#define OUT_RESULT(label, type, position, ...) ARRAY(label, shape_out_result, type, position, __VA_ARGS__)
// Bytes that are copied in, but whose layout we do not know, so that they need only be addressable.
#define OPAQUE(label, position, ...) ARRAY(label, shape_opaque, char, position, __VA_ARGS__)
// A buffer whose size is the socklen_t that the next argument points to, which the kernel replaces.
#define OUT_WITH_LENGTH(label, ...) POINTER(label, shape_out_with_length, .flags = FLAGS(__VA_ARGS__) | REMEMBERS)
// clang-format on

// The kernel's, which is smaller than libc's.
typedef uint64_t kernel_sigset;
