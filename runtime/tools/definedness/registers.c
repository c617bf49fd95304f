// Reads and writes the register shadow, keeping the thread's taint mask exact.
#include "runtime/tools/definedness/registers.h"

#include "runtime/tools/definedness/access.h"

DEFINE_THREAD_STATE(struct register_shadow, register_shadow_of);

bool definedness_tracks_origins;

void taint_refresh(struct thread *thread, unsigned first_cell, unsigned count)
{
    const uint64_t *cells = register_shadow_of(thread)->cells;
    for (unsigned cell = first_cell; cell < first_cell + count;) {
        struct register_part part = arch_part_of(cell);
        uint64_t undefined = 0;
        for (cell = part.first_cell; cell < part.first_cell + part.cell_count; cell++)
            undefined |= cells[cell];
        taint_set(thread, part.bit, undefined != 0);
    }
}

static bool is_tainted(const struct thread *thread, unsigned bit)
{
    return thread->taint.words[bit / 32] >> bit % 32 & 1;
}

void cells_define(struct thread *thread, unsigned first_cell, unsigned count)
{
    unsigned end = first_cell + count;
    for (unsigned cell = first_cell; cell < end;) {
        struct register_part part = arch_part_of(cell);
        unsigned next = min_u64(part.first_cell + part.cell_count, end);
        if (is_tainted(thread, part.bit)) {
            memset(&register_shadow_of(thread)->cells[cell], 0, (next - cell) * sizeof(uint64_t));
            taint_refresh(thread, cell, 1);
        }
        cell = next;
    }
}

void registers_define(struct thread *thread, struct taint_mask parts)
{
    for (unsigned word = 0; word < ARCH_TAINT_WORDS; word++) {
        for (uint32_t bits = thread->taint.words[word] & parts.words[word]; bits; bits &= bits - 1) {
            struct register_part part = arch_part_with(word * 32 + __builtin_ctz(bits));
            memset(&register_shadow_of(thread)->cells[part.first_cell], 0, part.cell_count * sizeof(uint64_t));
        }
        thread->taint.words[word] &= ~parts.words[word];
    }
}

uint64_t register_read(const struct thread *thread, struct operand operand, uint64_t *undefined, origin_id *origins)
{
    const struct register_shadow *shadow = register_shadow_of(thread);
    unsigned first = operand.place / 8;
    origins[0] = shadow->origins[first];
    if (operand.size <= 8)
        return undefined[0] = register_word(thread, operand);
    uint64_t any = 0;
    for (unsigned done = 0; done < operand.size; done += 8) {
        uint64_t word = shadow->cells[first + done / 8] & ones((operand.size - done) * 8);
        any |= undefined[done / 8] = word;
        origins[done / 8] = word ? shadow->origins[first + done / 8] : 0;
    }
    return any;
}

static void write_within_cell(struct thread *thread, struct operand operand, uint64_t undefined, origin_id origin)
{
    struct register_shadow *shadow = register_shadow_of(thread);
    unsigned cell = operand.place / 8;
    unsigned shift = operand.place % 8 * 8;
    undefined &= ones(operand.size * 8);
    if (UNLIKELY(cell == ARCH_STACK_POINTER)) {
        // Nothing can be done with such a stack pointer but to use it as an address.
        if (undefined)
            report_value(thread, sizeof(uint64_t), origin);
        return;
    }
    shadow->cells[cell] = (shadow->cells[cell] & ~(ones(operand.span * 8) << shift)) | undefined << shift;
    if (undefined)
        shadow->origins[cell] = origin;
    if (operand.kind == OPERAND_GPR)
        taint_set(thread, cell, shadow->cells[cell] != 0);
    else
        taint_refresh(thread, cell, 1);
}

void register_write(struct thread *thread, struct operand operand, const uint64_t *undefined, const origin_id *origins)
{
    if (operand.span <= 8) {
        write_within_cell(thread, operand, undefined[0], definedness_tracks_origins ? origins[0] : 0);
        return;
    }
    struct register_shadow *shadow = register_shadow_of(thread);
    unsigned first = operand.place / 8;
    unsigned words = words_in(operand.size);
    for (unsigned i = 0; i < words; i++) {
        uint64_t word = undefined[i] & ones((operand.size - 8 * i) * 8);
        shadow->cells[first + i] = word;
        if (word && definedness_tracks_origins)
            shadow->origins[first + i] = origins[i];
    }
    taint_refresh(thread, first, words);
    if (words < words_in(operand.span))
        cells_define(thread, first + words, words_in(operand.span) - words);
}

void register_define(struct thread *thread, struct operand operand)
{
    if (operand.span <= 8)
        write_within_cell(thread, operand, 0, 0);
    else
        cells_define(thread, operand.place / 8, words_in(operand.span));
}

uint64_t definedness_of_gpr(const struct thread *thread, unsigned gpr, origin_id *origin)
{
    uint64_t undefined = register_shadow_of(thread)->cells[gpr];
    if (origin)
        *origin = undefined ? register_shadow_of(thread)->origins[gpr] : 0;
    return undefined;
}
