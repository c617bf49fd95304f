// Valgrind's client requests: answers those about the runtime itself, and offers the rest to the tools.
#include <string.h>

#include "common/compare.h"
#include "runtime/core/code_changes.h"
#include "runtime/core/port.h"
#include "runtime/core/space.h"
#include "runtime/core/system_calls.h"

enum {
    RUNNING_ON_VALGRIND = 0x1001,
    DISCARD_TRANSLATIONS = 0x1002,
    FIRST_NATIVE_CALL = 0x1101,
    LAST_NATIVE_CALL = 0x1104,
    STACK_REGISTER = 0x1501
};

// Installed libraries, hwloc among them, change their behaviour and print warnings when they are told yes.
static bool is_system_library(const struct module *module)
{
    static const char *const folders[] = {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"};
    if (!module || module->is_executable)
        return false;
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (has_prefix(module->path, folders[i]))
            return true;
    return has_prefix(module->soname, "libhwloc");
}

// The function gets the thread's number first, and ignores the arguments that it does not take.
static uint64_t call_natively(const struct thread *thread, const uint64_t request[6])
{
    uint64_t (*function)(uint64_t, uint64_t, uint64_t, uint64_t) = (__typeof__(function))request[1];
    uint64_t own_pointer = arch_thread_pointer();
    arch_set_thread_pointer(thread->registers.thread_pointer);
    uint64_t result = function(thread->number, request[2], request[3], request[4]);
    arch_set_thread_pointer(own_pointer);
    return result;
}

static void answer(struct thread *thread, const uint64_t request[6], uint64_t *result)
{
    if (request[0] == RUNNING_ON_VALGRIND) {
        *result = !mode_is_mpi(thread->mode) && !is_system_library(module_at(thread->registers.pc));
        return;
    }
    if (request[0] == DISCARD_TRANSLATIONS) {
        code_discard(request[1], request[2]);
        return;
    }
    if (request[0] >= FIRST_NATIVE_CALL && request[0] <= LAST_NATIVE_CALL) {
        *result = call_natively(thread, request);
        return;
    }
    // Switches between stacks are followed without this, but the program may tell its stacks apart by the answer.
    if (request[0] == STACK_REGISTER) {
        static _Atomic uint32_t last_stack;
        *result = ++last_stack;
        return;
    }
    FOR_EACH_TOOL (tool, client_request)
        if (tool->client_request(thread, request, result))
            return;
}

void client_request(struct thread *thread, unsigned length)
{
    unsigned result_register = 0;
    uint64_t request[6];
    if (guest_read(request, arch_client_request(thread, &result_register), sizeof request)) {
        answer(thread, request, &thread->registers.gpr[result_register]);
        TOOLS_CALL(registers_written, thread, 1U << result_register);
    }
    thread->registers.pc += length;
}
