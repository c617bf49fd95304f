// The registers as GDB knows them on ppc64le Linux, and where each is in a thread's state.
#include "runtime/debugger/register_image.h"

#include "runtime/core/engine.h"

const char arch_debug_name[] = "powerpc:common64";

static const struct register_feature features[] = {
    {"org.gnu.gdb.power.core",
     NULL,
     {{"r0", "uint64", .bits = 64},
      {"r1", "data_ptr", .bits = 64},
      {"r#", "uint64", 64, 30, 2},
      {"pc", "code_ptr", .bits = 64},
      {"msr", "uint64", .bits = 64},
      {"cr", "uint32", .bits = 32},
      {"lr", "code_ptr", .bits = 64},
      {"ctr", "uint64", .bits = 64},
      {"xer", "uint32", .bits = 32}}},
    {"org.gnu.gdb.power.fpu", NULL, {{"f#", "ieee_double", 64, 32, 0}, {"fpscr", "int", .bits = 64}}},
    {"org.gnu.gdb.power.linux", NULL, {{"orig_r3 trap", "int", .bits = 64}}},
    {"org.gnu.gdb.power.altivec", VECTOR_128_TYPE, {{"vr#", "vec128", 128, 32, 0}, {"vscr vrsave", "int", .bits = 32}}},
    {"org.gnu.gdb.power.vsx", NULL, {{"vs#h", "uint64", 64, 32, 0}}},
};

const struct register_feature *arch_debug_feature(unsigned index)
{
    return index < COUNT_OF(features) ? &features[index] : NULL;
}

void arch_debug_exchange(struct thread *thread, uint8_t *image, bool writes)
{
    const uint64_t user_machine_state = 0x800000000280f033;
    struct register_cursor cursor = {.writes = writes};
    struct registers *registers = &thread->registers;
    struct extended_state *extended = &thread->engine->arch.extended;
    cursor.next = image;
    register_exchange_series(&cursor, registers->gpr, ARCH_GPR_COUNT, 8, 8);
    register_exchange(&cursor, &registers->pc, 8, 8);
    register_exchange_constant(&cursor, user_machine_state, 8);
    register_exchange(&cursor, &registers->cr, 4, 4);
    register_exchange(&cursor, &registers->lr, 8, 8);
    register_exchange(&cursor, &registers->ctr, 8, 8);
    register_exchange(&cursor, &registers->xer, 4, 4);
    register_exchange_series(&cursor, &extended->vsr[0][0], 32, 8, 16);
    register_exchange(&cursor, &extended->fpscr, 8, 8);
    register_exchange_constant(&cursor, registers->gpr[R3], 8);
    register_exchange_constant(&cursor, 0, 8);
    register_exchange_series(&cursor, extended->vr, 32, 16, 16);
    register_exchange(&cursor, extended->vscr, 4, 4);
    register_exchange(&cursor, &extended->vrsave, 4, 4);
    register_exchange_series(&cursor, &extended->vsr[0][1], 32, 8, 16);
}

uint64_t arch_debug_thread_vector(const struct thread *thread)
{
    const uint64_t thread_pointer_bias = 0x7000;
    return thread->registers.thread_pointer - thread_pointer_bias - 8;
}
