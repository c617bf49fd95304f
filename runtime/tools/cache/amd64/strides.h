// Works out whether the addresses of a block that loops to itself advance by constant strides, and what those are in
// terms of the registers at the loop's entry.
#pragma once

#include "runtime/arch/amd64/emitter.h"

struct linear_form {
    int64_t constant;
    int32_t factors[ARCH_GPR_COUNT];
};

// For each address word of the block's event.
struct strided_word {
    struct linear_form first, stride;
};

// False if any word does not advance so. The block's accesses must have been described.
bool strides_find(const struct emitter *emitter, struct strided_word *words);

static inline uint64_t linear_value(const struct linear_form *form, uint32_t used, const uint64_t *registers)
{
    uint64_t value = form->constant;
    for (; used; used &= used - 1)
        value += (int64_t)form->factors[__builtin_ctz(used)] * registers[__builtin_ctz(used)];
    return value;
}
