// Copies an instruction that does not branch. Most stay as they are; those that depend on their own address or use r13
// need help.
#include "runtime/arch/ppc64le/emit_block.h"

// In a prefix: the R bit, and the upper part of the displacement.
enum { PREFIX_RELATIVE = 1 << 20, PREFIX_DISPLACEMENT = (1 << 18) - 1 };

static void emit_words(struct emitter *emitter, uint32_t prefix, uint32_t word)
{
    struct area *code = emitter->code;
    struct memory guest_r13 = variable(emitter, &emitter->engine->thread->registers.thread_pointer);
    bool swaps = emitter->instruction->gprs_used >> THREAD & 1;
    if (swaps) {
        emit_mr(code, emitter_scratch(emitter, SPARE), THREAD);
        emit_ld(code, THREAD, guest_r13);
    }
    if (prefix)
        emit_prefix_padding(code);
    emitter_add_site(emitter);
    if (prefix)
        emit_word(code, prefix);
    emit_word(code, word);
    if (swaps && emitter->instruction->gprs_written >> THREAD & 1)
        emit_std(code, THREAD, memory_at(emitter->scratch[SPARE], guest_r13.offset));
    if (swaps)
        emit_mr(code, THREAD, emitter->scratch[SPARE]);
}

void emit_copy(struct emitter *emitter)
{
    const struct instruction *instruction = emitter->instruction;
    uint32_t prefix = instruction->arch.prefix, word = instruction->arch.word;
    if (has_trait(instruction, IS_ADDPCIS)) {
        int value = emitter_scratch(emitter, ADDRESS);
        emit_constant(emitter->code, value,
                      source_data_address(emitter->source, instruction->arch.address.displacement));
        word = D_FORM(OP_ADDI, rt_field(word), value, 0);
    } else if (has_trait(instruction, IS_PC_RELATIVE)) {
        prefix &= ~(PREFIX_RELATIVE | PREFIX_DISPLACEMENT);
        word = D_FORM(opcode_field(word), rt_field(word), emit_address(emitter, ADDRESS), 0);
    }
    emit_words(emitter, prefix, word);
}
