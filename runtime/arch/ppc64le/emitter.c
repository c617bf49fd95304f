// Scratch registers, fault sites and guest addresses, for the emission of one fragment.
#include "runtime/arch/ppc64le/emitter.h"
#include "runtime/arch/ppc64le/emit_block.h"

void emitter_finish(const struct emitter *emitter)
{
    flush_code(emitter->start, emitter->code->at);
}

int emitter_scratch(struct emitter *emitter, enum scratch which)
{
    if (!(emitter->arch.held >> which & 1))
        emit_std(emitter->code, emitter->scratch[which], variable(emitter, &emitter->engine->arch.scratch[which]));
    emitter->arch.held |= 1 << which;
    return emitter->scratch[which];
}

const uint64_t *emitter_spilled(const struct emitter *emitter, int reg)
{
    for (enum scratch which = 0; which < SCRATCH_COUNT; which++)
        if (emitter->arch.held >> which & 1 && emitter->scratch[which] == reg)
            return &emitter->engine->arch.scratch[which];
    return NULL;
}

void emitter_hold_for_probes(struct emitter *emitter)
{
    for (enum scratch which = 0; which < SCRATCH_COUNT; which++)
        if (SCRATCH_FOR_PROBES >> which & 1)
            emitter_scratch(emitter, which);
}

void emit_release(const struct emitter *emitter)
{
    for (enum scratch which = 0; which < SCRATCH_COUNT; which++)
        if (emitter->arch.held >> which & 1)
            emit_ld(emitter->code, emitter->scratch[which], variable(emitter, &emitter->engine->arch.scratch[which]));
}

void emit_save_conditions(struct emitter *emitter)
{
    emit_mfcr0(emitter->code, emitter_scratch(emitter, CONDITIONS));
}

void emit_restore_conditions(const struct emitter *emitter)
{
    emit_mtcr0(emitter->code, emitter->scratch[CONDITIONS]);
}

void emit_set(struct emitter *emitter, unsigned size, const void *field, uint64_t value)
{
    int reg = emitter_scratch(emitter, VALUE);
    emit_constant(emitter->code, reg, value);
    emit_store(emitter->code, size, reg, variable(emitter, field));
}

// The register that holds the guest's `gpr`, which for r13 is `spare`.
static int guest_register(struct emitter *emitter, int gpr, enum scratch spare)
{
    if (gpr != THREAD)
        return gpr;
    int reg = emitter_scratch(emitter, spare);
    emit_ld(emitter->code, reg, variable(emitter, &emitter->engine->thread->registers.thread_pointer));
    return reg;
}

int emit_address(struct emitter *emitter, enum scratch which)
{
    const struct effective_address *address = &emitter->instruction->arch.address;
    struct area *code = emitter->code;
    int result = emitter_scratch(emitter, which);
    int64_t displacement = address->displacement;
    if (has_trait(emitter->instruction, IS_PC_RELATIVE))
        displacement = (int64_t)source_data_address(emitter->source, displacement);

    if (address->index != NO_GPR && address->base == NO_GPR) {
        emit_mr(code, result, guest_register(emitter, address->index, VALUE));
    } else if (address->index != NO_GPR) {
        int base = guest_register(emitter, address->base, VALUE);
        emit_add(code, result, base, guest_register(emitter, address->index, VALUE));
    } else if (address->base != NO_GPR && displacement == (int16_t)displacement) {
        emit_addi(code, result, guest_register(emitter, address->base, VALUE), displacement);
    } else {
        emit_constant(code, result, displacement);
        if (address->base != NO_GPR)
            emit_add(code, result, result, guest_register(emitter, address->base, VALUE));
    }
    if (address->alignment > 1)
        emit_clrrdi(code, result, result, __builtin_ctz(address->alignment));
    return result;
}

void emitter_add_site(struct emitter *emitter)
{
    emitter->sites[emitter->block->site_count++] = (struct fault_site){
        .host_offset = emitter->code->at - emitter->start,
        .guest_offset = emitter->pc - emitter->source->destination.pc,
        .held = emitter->arch.held,
    };
}

void emit_way_to_precise(struct emitter *emitter, unsigned entry)
{
    emit_exit(emitter, (struct exit){.reason = EXIT_PRECISE, .detail = entry, .block = emitter->block});
}

void emitter_describe_scratch(const struct emitter *emitter, struct service *service)
{
    service->numbers[0] = emitter->arch.held;
    service->numbers[1] = 0;
    for (enum scratch which = 0; which < SCRATCH_COUNT; which++)
        service->numbers[1] |= emitter->scratch[which] << REGISTER_NUMBER_BITS * which;
}
