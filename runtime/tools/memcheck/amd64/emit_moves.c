// The precise step's commonest cases, as code of their own. Programs copy padding all the time, and a call to the step
// would cost them several times what the copy does. Anything unusual still goes on to that call.
#include "runtime/tools/definedness/registers.h"
#include "runtime/tools/memcheck/probes.h"

struct shortcut_emitter {
    struct emitter *emitter;
    struct area *code;
    const struct step_plan *plan;
    int scratch;
    struct memory shadow; // of the plan's memory operand
    uint8_t *refusals[VALUE_WORDS + 2];
    unsigned refusal_count;
};

static struct memory register_shadow_at(const struct shortcut_emitter *out, unsigned offset)
{
    return variable((uint8_t *)register_shadow_of(out->emitter->thread)->cells + offset);
}

static struct memory taint_word(const struct shortcut_emitter *out, unsigned bit)
{
    return variable(&out->emitter->thread->taint.words[bit / 32]);
}

static unsigned word_size(struct operand operand)
{
    return min_u64(operand.size, 8);
}

static void refuse_if_not_zero(struct shortcut_emitter *out)
{
    out->refusals[out->refusal_count++] = emit_jump_if(out->code, IF_NOT_EQUAL, NULL);
}

static void emit_union(const struct shortcut_emitter *out, struct memory from, unsigned size)
{
    emit_load(out->code, min_u64(size, 8), out->scratch, from);
    for (unsigned done = 8; done < size; done += 8)
        emit_arithmetic(out->code, OP_OR, 8, out->scratch, memory_plus(from, done));
}

static void emit_store_scratch(const struct shortcut_emitter *out, unsigned size, struct memory to)
{
    if (size == 1)
        emit_store_byte(out->code, to, out->scratch);
    else
        emit_store(out->code, size, to, out->scratch);
}

// Each byte must be addressable, and wholly defined or wholly undefined.
static void require_usual_memory(struct shortcut_emitter *out, unsigned size)
{
    emit_union(out, out->shadow, size);
    emit_test(out->code, 8, variable(&checks_of(out->emitter)->arch.unusual_flags), out->scratch);
    refuse_if_not_zero(out);
}

static void emit_untaint(const struct shortcut_emitter *out, unsigned bit)
{
    emit_arithmetic_constant(out->code, OP_AND, 4, taint_word(out, bit), (int32_t) ~(1U << bit % 32));
}

static void emit_clear_cells(const struct shortcut_emitter *out, unsigned first, unsigned end)
{
    for (unsigned cell = first; cell < end; cell++)
        emit_store_constant(out->code, 8, register_shadow_at(out, cell * 8), 0);
}

static void emit_define_part(const struct shortcut_emitter *out, struct register_part part)
{
    emit_test_constant(out->code, 4, taint_word(out, part.bit), 1U << part.bit % 32);
    uint8_t *untainted = emit_skip_if(out->code, IF_EQUAL);
    emit_clear_cells(out, part.first_cell, part.first_cell + part.cell_count);
    emit_untaint(out, part.bit);
    emit_land(out->code, untainted);
}

static void emit_refresh_part(const struct shortcut_emitter *out, struct register_part part)
{
    if (part.cell_count == 1)
        emit_arithmetic_constant(out->code, OP_CMP, 8, register_shadow_at(out, part.first_cell * 8), 0);
    else
        emit_union(out, register_shadow_at(out, part.first_cell * 8), part.cell_count * 8);
    uint8_t *undefined = emit_skip_if(out->code, IF_NOT_EQUAL);
    emit_untaint(out, part.bit);
    uint8_t *done = emit_jump(out->code, NULL);
    emit_land(out->code, undefined);
    emit_arithmetic_constant(out->code, OP_OR, 4, taint_word(out, part.bit), (int32_t)(1U << part.bit % 32));
    arch_patch_jump(done, out->code->at);
}

// The first `written` cells of the output are up to date, and the rest of its span becomes defined.
static void emit_finish_output(const struct shortcut_emitter *out, struct operand output, unsigned written)
{
    unsigned padding = output.place / 8 + written;
    unsigned end = output.place / 8 + words_in(output.span);
    for (unsigned cell = output.place / 8; cell < end;) {
        struct register_part part = arch_part_of(cell);
        unsigned part_end = part.first_cell + part.cell_count;
        if (part.first_cell >= padding && part_end <= end) {
            emit_define_part(out, part);
        } else {
            emit_clear_cells(out, max_u64(cell, padding), min_u64(part_end, end));
            emit_refresh_part(out, part);
        }
        cell = part_end;
    }
}

// The scratch register holds a word of the input's undefined bits, and then of the output's.
static void emit_transformation(const struct shortcut_emitter *out)
{
    const struct step_plan *plan = out->plan;
    unsigned size = plan->outputs[0].size;
    unsigned count = plan->constant % (size * 8);
    switch ((enum shortcut)plan->shortcut) {
    case SHORTCUT_SIGN_EXTEND:
        count = (size - plan->inputs[0].size) * 8;
        emit_shift(out->code, OP_SHL, size, out->scratch, count);
        emit_shift(out->code, OP_SAR, size, out->scratch, count);
        break;
    case SHORTCUT_SHIFT_LEFT:
        emit_shift(out->code, OP_SHL, size, out->scratch, count);
        break;
    case SHORTCUT_SHIFT_RIGHT:
        emit_shift(out->code, OP_SHR, size, out->scratch, count);
        break;
    case SHORTCUT_SHIFT_RIGHT_SIGNED:
        emit_shift(out->code, OP_SAR, size, out->scratch, count);
        break;
    case SHORTCUT_MASK:
        emit_and_constant(out->code, size, out->scratch, (int32_t)plan->constant);
        break;
    default:
        break;
    }
}

// If the scratch register says that undefined bits went there.
static void emit_copy_origin(const struct shortcut_emitter *out, unsigned to_cell, unsigned from_cell)
{
    const origin_id *origins = register_shadow_of(out->emitter->thread)->origins;
    emit_and_constant(out->code, 8, out->scratch, -1);
    uint8_t *defined = emit_skip_if(out->code, IF_EQUAL);
    emit_load(out->code, sizeof *origins, out->scratch, variable(&origins[from_cell]));
    emit_store(out->code, sizeof *origins, variable(&origins[to_cell]), out->scratch);
    emit_land(out->code, defined);
}

static void emit_to_register(struct shortcut_emitter *out)
{
    struct operand from = out->plan->inputs[0];
    struct operand to = out->plan->outputs[0];
    bool loads = from.kind == OPERAND_MEMORY;
    if (loads)
        require_usual_memory(out, from.size);
    for (unsigned done = 0; done < from.size; done += 8) {
        emit_load(out->code, word_size(from), out->scratch,
                  loads ? memory_plus(out->shadow, done) : register_shadow_at(out, from.place + done));
        if (loads)
            emit_multiply(out->code, out->scratch, UINT8_MAX);
        emit_transformation(out);
        emit_store_scratch(out, min_u64(to.span, 8), register_shadow_at(out, to.place + done));
        if (definedness_tracks_origins)
            emit_copy_origin(out, (to.place + done) / 8, (from.place + done) / 8);
    }
    emit_finish_output(out, to, words_in(from.size));
}

// The scratch register gets the shadow bytes for a word of the input.
static void emit_shadow_bytes(const struct shortcut_emitter *out, unsigned offset)
{
    struct operand from = out->plan->inputs[0];
    emit_load(out->code, word_size(from), out->scratch, register_shadow_at(out, from.place + offset));
    emit_arithmetic(out->code, OP_AND, 8, out->scratch, variable(&checks_of(out->emitter)->arch.undefined_flags));
}

static void emit_to_memory(struct shortcut_emitter *out)
{
    struct operand from = out->plan->inputs[0];
    require_usual_memory(out, from.size);
    for (unsigned done = 0; done < from.size; done += 8) { // no byte may be partly defined
        emit_shadow_bytes(out, done);
        emit_multiply(out->code, out->scratch, UINT8_MAX);
        emit_arithmetic(out->code, OP_XOR, 8, out->scratch, register_shadow_at(out, from.place + done));
        if (from.size < 8)
            emit_shift(out->code, OP_SHL, 8, out->scratch, 64 - from.size * 8);
        refuse_if_not_zero(out);
    }
    for (unsigned done = 0; done < from.size; done += 8) {
        emit_shadow_bytes(out, done);
        emit_store_scratch(out, word_size(from), memory_plus(out->shadow, done));
    }
}

// A register that is only partly undefined, or is merely overwritten, brings many instructions here.
static void emit_if_defined(struct shortcut_emitter *out)
{
    const struct step_plan *plan = out->plan;
    for (unsigned i = 0; i < plan->input_count; i++) {
        struct operand from = plan->inputs[i];
        if (from.kind == OPERAND_CONSTANT)
            continue;
        struct memory shadow = from.kind == OPERAND_MEMORY ? out->shadow : register_shadow_at(out, from.place);
        if (from.size <= 8)
            emit_arithmetic_constant(out->code, OP_CMP, from.size, shadow, 0);
        else
            emit_union(out, shadow, from.size);
        refuse_if_not_zero(out);
    }
    for (unsigned i = 0; i < plan->output_count; i++) {
        struct operand to = plan->outputs[i];
        if (to.span < 8)
            emit_store_constant(out->code, to.span, register_shadow_at(out, to.place), 0);
        emit_finish_output(out, to, to.span < 8);
    }
}

// Returns false if the plan's memory operand takes more than a plain address.
static bool find_shadow(struct shortcut_emitter *out)
{
    const struct instruction *instruction = out->emitter->instruction;
    if (!instruction->access_count)
        return true;
    struct memory memory = operand_memory(out->emitter, instruction, instruction->accesses[0].operand);
    out->shadow = shadow_operand(memory);
    return instruction->access_count == 1 && instruction->accesses[0].shape == SHAPE_PLAIN &&
           memory_is_reachable(out->emitter, memory);
}

static enum shortcut usable_shortcut(const struct emitter *emitter, const struct step_plan *plan)
{
    // The flags of a shift or an `and` need the rule, unless nothing reads them.
    bool flags_are_dead =
        emitter->index + 1 < emitter->source->count && !emitter->source->live_flags[emitter->index + 1];
    return plan->shortcut > SHORTCUT_IF_DEFINED && plan->flags_written && !flags_are_dead ? SHORTCUT_IF_DEFINED
                                                                                          : plan->shortcut;
}

void emit_shortcut(struct emitter *emitter, const void *opaque_plan)
{
    const struct step_plan *plan = opaque_plan;
    struct shortcut_emitter out = {
        .emitter = emitter, .code = emitter->cold, .plan = plan, .scratch = emitter->scratch[TEMPORARY]};
    enum shortcut shortcut = usable_shortcut(emitter, plan);
    if (shortcut == SHORTCUT_NONE || !find_shadow(&out))
        return;
    if (plan->address_gprs) {
        emit_test_constant(out.code, 4, taint_word(&out, 0), plan->address_gprs);
        refuse_if_not_zero(&out);
    }
    if (shortcut == SHORTCUT_IF_DEFINED)
        emit_if_defined(&out);
    else if (plan->outputs[0].kind == OPERAND_MEMORY)
        emit_to_memory(&out);
    else
        emit_to_register(&out);
    if (plan->flags_written)
        emit_define_part(&out, arch_part_of(ARCH_FLAGS_CELL));
    emit_jump(out.code, emitter->code->at);
    while (out.refusal_count)
        arch_patch_jump(out.refusals[--out.refusal_count], out.code->at);
}
