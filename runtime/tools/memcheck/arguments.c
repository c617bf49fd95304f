// The definedness of the arguments in registers. Lean context.
#include "runtime/tools/definedness/definedness.h"
#include "runtime/tools/memcheck/memcheck.h"

uint64_t argument_undefined_bits(const struct thread *thread, unsigned index, origin_id *origin)
{
    static const uint8_t registers[] = {ARCH_ARGUMENT_REGISTERS};
    *origin = 0;
    return definedness_of_gpr(thread, registers[index], origin);
}
