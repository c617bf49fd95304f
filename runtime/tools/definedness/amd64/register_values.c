// Gives the rules the values of registers that are still live in the processor.
#include "runtime/tools/definedness/registers.h"

// In live_registers.S.
typedef void store_function(unsigned number, void *to);
store_function store_xmm, store_ymm, store_zmm, store_short_mask, store_long_mask, store_mmx;

void arch_register_values(struct operand operand, uint64_t values[VALUE_WORDS])
{
    unsigned cell = operand.place / 8;
    if (cell >= FIRST_VECTOR_CELL) {
        store_function *store = operand.size <= 16 ? store_xmm : operand.size <= 32 ? store_ymm : store_zmm;
        store((cell - FIRST_VECTOR_CELL) / VECTOR_CELLS, values);
        return;
    }
    // No rule looks at the value of an x87 register, or of their status word.
    values[0] = 0;
    if (cell >= FIRST_X87_CELL && operand.size <= 8)
        store_mmx((cell - FIRST_X87_CELL) / X87_CELLS, values);
    else if (cell >= FIRST_MASK_CELL && cell < FIRST_X87_CELL)
        (operand.size <= 2 ? store_short_mask : store_long_mask)(cell - FIRST_MASK_CELL, values);
}

uint64_t segment_base(const struct registers *registers, enum address_segment segment)
{
    return segment == IN_FS ? registers->thread_pointer : registers->gs_base;
}
