// Passes on to the log and the record what the translator learns about the guest's code.
#include <stdio.h>

#include "runtime/core/space.h"
#include "runtime/findings/internal.h"
#include "runtime/findings/output.h"

static void met_unknown_instruction(struct thread *thread, bool is_absent)
{
    uint64_t pc = thread->registers.pc;
    char text[3 * ARCH_MAX_INSTRUCTION_LENGTH + 1] = "";
    uint8_t byte = 0;
    for (size_t i = 0; i < ARCH_MAX_INSTRUCTION_LENGTH && guest_read(&byte, pc + i, 1); i++)
        snprintf(text + 3 * i, sizeof text - 3 * i, " %02x", byte);
    char key[32];
    snprintf(key, sizeof key, "undecodable %lx", pc);
    log_note_once(
        NOTE_REMARK, key, call_stack_capture(thread, pc, 0),
        is_absent ? "This processor lacks the instruction at 0x%lX:%s\n"
                    "The program gets SIGILL, as it does natively. To run it here, rebuild it for an older processor."
                  : "Cannot decode the instruction at 0x%lX:%s\n"
                    "The program gets SIGILL. If it runs natively, rebuild it for an older processor.",
        pc, text);
}

static void function_named(uint64_t address, const char *name)
{
    record_function_name(address, name, false);
}

const struct tool code_notes_tool = {
    .stage = STAGE_OPENING,
    .met_unknown_instruction = met_unknown_instruction,
    .function_named = function_named,
};
