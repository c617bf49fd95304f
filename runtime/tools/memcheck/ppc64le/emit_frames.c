// Makes new stack frames undefined, and marks those that a pointer may outlive when their function returns.
//
// A prologue saves registers below the stack pointer before it moves that, and an epilogue loads them after it has
// moved it back. So the top of a frame, the red zone, is marked at the function's entry and released at its return, and
// only the rest when the pointer moves.
#include "runtime/tools/memcheck/probes.h"

enum { LARGEST_INLINE_FRAME = ARCH_RED_ZONE, FRAME_HEADER = 32, RESOLVER_STACK_USE = 2048 };

// `size` bytes from `offset` bytes above the stack pointer, in whole doublewords.
static void emit_fill(struct emitter *emitter, int32_t offset, int32_t size, uint8_t flags)
{
    struct area *code = emitter->code;
    int shadow = emitter_scratch(emitter, ADDRESS), value = emitter_scratch(emitter, VALUE);
    emit_ld(code, shadow, variable(emitter, &checks_of(emitter)->arch.shadow_offset));
    emit_add(code, shadow, shadow, R1);
    emit_constant(code, value, flags * 0x0101010101010101ULL);
    for (int32_t done = 0; done < size; done += 8)
        emit_std(code, value, memory_at(shadow, offset + done));
}

static void emit_mark(struct emitter *emitter, int32_t offset, int32_t size)
{
    if (size > LARGEST_INLINE_FRAME || size % 8 || memory_probes.reports_every_frame)
        arch_emit_call(emitter, (struct service){.function = service_mark_frame, .numbers = {offset, size}});
    else
        emit_fill(emitter, offset, size, SHADOW_UNDEFINED);
}

void arch_emit_red_zone_mark(struct emitter *emitter)
{
    emit_mark(emitter, -ARCH_RED_ZONE, ARCH_RED_ZONE);
}

// A prologue stores the stack pointer as the back chain. An alloca fetches the one that its function already has.
// It may have done so in an earlier block, so a stdux counts as an alloca unless it is seen to store the pointer.
static bool is_alloca(const struct emitter *emitter)
{
    bool is_variable = is_x_form(emitter->instruction->arch.word, XO_STDUX);
    int chain = rt_field(emitter->instruction->arch.word);
    for (const struct instruction *earlier = emitter->instruction; earlier-- > emitter->source->instructions;) {
        uint32_t word = earlier->arch.word;
        if (chain != R1 && earlier->gprs_written >> chain & 1)
            return is_variable ? !(is_x_form(word, XO_OR) && rt_field(word) == R1)
                               : is_ld(word) || (opcode_field(word) == OP_ADDI && ra_field(word) == R31);
    }
    return is_variable && chain != R1;
}

static void emit_released(struct emitter *emitter, int32_t offset, int32_t size)
{
    if (size > LARGEST_INLINE_FRAME || size % 8)
        arch_emit_call(emitter, (struct service){.function = service_release_frame, .numbers = {offset, size, R1}});
    else
        emit_fill(emitter, offset, size, SHADOW_UNDEFINED | SHADOW_RELEASED);
}

// The end of an array of variable length, or of a function that has one.
static bool may_abandon(const struct emitter *emitter)
{
    return checks_of(emitter)->frame.allocates && emitter->instruction->stack_effect >= STACK_COMPUTED;
}

// Without an alloca, the frame pointer stays equal to the stack pointer.
static int32_t stack_change_of(const struct emitter *emitter)
{
    const struct instruction *instruction = emitter->instruction;
    uint32_t word = instruction->arch.word;
    bool adds_to_frame_pointer = !instruction->arch.prefix && opcode_field(word) == OP_ADDI && ra_field(word) == R31;
    if (adds_to_frame_pointer && !checks_of(emitter)->frame.allocates && (int16_t)word > 0)
        return (int16_t)word;
    return instruction->stack_change;
}

void arch_emit_frame_before(struct emitter *emitter)
{
    const struct instruction *instruction = emitter->instruction;
    uint32_t word = instruction->arch.word;
    int32_t change = stack_change_of(emitter);
    // An alloca moves the frame's header down, and gives the old one away.
    int32_t top = writes_memory(instruction) && is_alloca(emitter) ? FRAME_HEADER : -ARCH_RED_ZONE;
    if (is_x_form(word, XO_STDUX))
        arch_emit_call(emitter, (struct service){.function = service_grow_stack, .numbers = {rb_field(word), top}});
    else if (change < 0 && change < top)
        emit_mark(emitter, change, top - change);
    else if (change > ARCH_RED_ZONE && checks_of(emitter)->frame.escapes)
        emit_released(emitter, 0, change - ARCH_RED_ZONE);
    if (may_abandon(emitter))
        emit_std(emitter->code, R1, variable(emitter, &checks_of(emitter)->previous_stack_pointer));
}

// ld.so pops a frame and jumps on when it has bound a function. Its own calls have wiped out the marks of dead frames,
// one of which may be about to be passed to that function.
static bool leaves_resolver(const struct emitter *emitter)
{
    return checks_of(emitter)->level == CHECK_LOADER && emitter->instruction->stack_change > 0 &&
           source_last(emitter->source)->flow == FLOW_INDIRECT_JUMP;
}

void arch_emit_frame_after(struct emitter *emitter)
{
    if (leaves_resolver(emitter)) {
        int bottom = emitter_scratch(emitter, ADDRESS);
        emit_addi(emitter->code, bottom, R1, -RESOLVER_STACK_USE);
        emit_std(emitter->code, bottom, variable(emitter, &checks_of(emitter)->previous_stack_pointer));
    }
    if (may_abandon(emitter) || leaves_resolver(emitter))
        arch_emit_call(emitter, (struct service){.function = service_abandon_stack});
}

void arch_emit_red_zone_release(struct emitter *emitter)
{
    emit_released(emitter, -ARCH_RED_ZONE, ARCH_RED_ZONE);
}

static bool takes_an_address(uint32_t word)
{
    if (opcode_field(word) == OP_ADDI || opcode_field(word) == OP_ADDIS)
        return rt_field(word) != R1 && (ra_field(word) == R1 || ra_field(word) == R31);
    return is_x_form(word, XO_OR) && rt_field(word) == R1;
}

struct frame_facts arch_frame_facts(uint64_t start, uint64_t end)
{
    const uint32_t makes_frame = 0xf8210001, any_offset = 0xffff0003; // stdu r1,N(r1)
    struct frame_facts facts = {.uses_red_zone = true};
    for (uint64_t at = start; at + INSTRUCTION_SIZE <= end; at += INSTRUCTION_SIZE) {
        uint32_t word = *(const uint32_t *)at;
        facts.escapes |= takes_an_address(word);
        facts.spares_red_zone |= (word & any_offset) == makes_frame;
        facts.allocates |= is_x_form(word, XO_STDUX) && ra_field(word) == R1;
    }
    return facts;
}
