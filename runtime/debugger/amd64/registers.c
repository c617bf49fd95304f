// The registers as GDB knows them on amd64 Linux, and where each is in a thread's state.
#include "runtime/debugger/register_image.h"

#include <cpuid.h>
#include <string.h>

#include "runtime/arch/amd64/processor.h"
#include "runtime/core/engine.h"

#define FLAG(name, bit) "<field name='" name "' start='" #bit "' end='" #bit "'/>"

// clang-format off
#define FLAGS_TYPE \
    "<flags id='eflags' size='4'>" FLAG("CF", 0) FLAG("PF", 2) FLAG("AF", 4) FLAG("ZF", 6) FLAG("SF", 7) \
    FLAG("IF", 9) FLAG("DF", 10) FLAG("OF", 11) "</flags>"
// clang-format on

const char arch_debug_name[] = "i386:x86-64";

static const struct {
    enum component needs;
    struct register_feature feature;
} features[] = {
    {X87,
     {"org.gnu.gdb.i386.core",
      FLAGS_TYPE,
      {{"rax rbx rcx rdx rsi rdi", "int64", .bits = 64},
       {"rbp rsp", "data_ptr", .bits = 64},
       {"r#", "int64", 64, 8, 8},
       {"rip", "code_ptr", .bits = 64},
       {"eflags", "eflags", .bits = 32},
       {"cs ss ds es fs gs", "int32", .bits = 32},
       {"st#", "i387_ext", 80, 8, 0},
       {"fctrl fstat ftag fiseg fioff foseg fooff fop", "int", .bits = 32}}}},
    {SSE, {"org.gnu.gdb.i386.sse", VECTOR_128_TYPE, {{"xmm#", "vec128", 128, 16, 0}, {"mxcsr", "int", .bits = 32}}}},
    {SSE, {"org.gnu.gdb.i386.linux", NULL, {{"orig_rax", "int", .bits = 64}}}},
    {SSE, {"org.gnu.gdb.i386.segments", NULL, {{"fs_base gs_base", "int", .bits = 64}}}},
    {AVX, {"org.gnu.gdb.i386.avx", NULL, {{"ymm#h", "uint128", 128, 16, 0}}}},
    {ZMM_UPPER_16,
     {"org.gnu.gdb.i386.avx512",
      VECTOR_128_TYPE VECTOR_TYPE("v2ui128", "uint128", 2),
      {{"xmm#", "vec128", 128, 16, 16},
       {"ymm#h", "uint128", 128, 16, 16},
       {"k#", "uint64", 64, 8, 0},
       {"zmm#h", "v2ui128", 256, 32, 0}}}},
};

static bool has(enum component component)
{
    return processor.components >> component & 1;
}

const struct register_feature *arch_debug_feature(unsigned index)
{
    return index < COUNT_OF(features) && has(features[index].needs) ? &features[index].feature : NULL;
}

// xsave leaves out a component that is as a program starts with it. This spells one out, and returns its place.
static uint8_t *component_in(struct thread *thread, enum component component)
{
    static struct {
        unsigned offset, size;
    } places[] = {[X87] = {offsetof(struct _libc_fpstate, _st), 128},
                  [SSE] = {offsetof(struct _libc_fpstate, _xmm), 256},
                  [ZMM_UPPER_16] = {0}};
    const uint16_t default_x87_control = 0x37f;
    uint8_t *area = thread->engine->arch.extended;
    if (!__atomic_load_n(&places[component].size, __ATOMIC_ACQUIRE)) {
        unsigned size = 0, ecx = 0, edx = 0;
        __cpuid_count(0xd, component, size, places[component].offset, ecx, edx);
        __atomic_store_n(&places[component].size, size, __ATOMIC_RELEASE);
    }
    uint8_t *place = area + places[component].offset;
    if (area[EXTENDED_HEADER] >> component & 1)
        return place;
    area[EXTENDED_HEADER] |= 1U << component;
    if (component == X87) {
        memset(area, 0, EXTENDED_MXCSR);
        memcpy(area, &default_x87_control, sizeof default_x87_control);
    }
    return memset(place, 0, places[component].size);
}

static void exchange_general(struct register_cursor *cursor, struct registers *registers)
{
    static const uint8_t order[] = {RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15};
    static const uint8_t segments[] = {0x33, 0x2b, 0, 0, 0, 0};
    const uint64_t writable_flags = ARCH_ALL_FLAGS | DIRECTION_FLAG;
    for (size_t i = 0; i < COUNT_OF(order); i++)
        register_exchange(cursor, &registers->gpr[order[i]], 8, 8);
    register_exchange(cursor, &registers->pc, 8, 8);
    uint64_t flags = registers->flags;
    register_exchange(cursor, &flags, 4, 4);
    registers->flags = (registers->flags & ~writable_flags) | (flags & writable_flags);
    for (size_t i = 0; i < COUNT_OF(segments); i++)
        register_exchange_constant(cursor, segments[i], 4);
}

// GDB has two bits of tag for each register, of which xsave keeps only whether it is empty.
static void exchange_x87(struct register_cursor *cursor, struct thread *thread)
{
    const unsigned empty = 3;
    struct _libc_fpstate *legacy = (struct _libc_fpstate *)thread->engine->arch.extended;
    register_exchange_series(cursor, component_in(thread, X87), 8, 10, 16);
    register_exchange(cursor, &legacy->cwd, 2, 4);
    register_exchange(cursor, &legacy->swd, 2, 4);
    uint32_t tags = 0;
    for (unsigned i = 0; i < 8; i++)
        tags |= (legacy->ftw >> i & 1 ? 0 : empty) << 2 * i;
    register_exchange(cursor, &tags, 4, 4);
    legacy->ftw = 0;
    for (unsigned i = 0; i < 8; i++)
        legacy->ftw |= ((tags >> 2 * i & empty) != empty) << i;
    uint8_t *const pointers[] = {(uint8_t *)&legacy->rip, (uint8_t *)&legacy->rdp};
    for (size_t i = 0; i < COUNT_OF(pointers); i++) {
        register_exchange(cursor, pointers[i] + 4, 4, 4);
        register_exchange(cursor, pointers[i], 4, 4);
    }
    register_exchange(cursor, &legacy->fop, 2, 4);
}

void arch_debug_exchange(struct thread *thread, uint8_t *image, bool writes)
{
    struct register_cursor cursor = {.writes = writes};
    struct _libc_fpstate *legacy = (struct _libc_fpstate *)thread->engine->arch.extended;
    cursor.next = image;
    exchange_general(&cursor, &thread->registers);
    exchange_x87(&cursor, thread);
    register_exchange_series(&cursor, component_in(thread, SSE), 16, 16, 16);
    register_exchange(&cursor, &legacy->mxcsr, 4, 4);
    legacy->mxcsr &= processor.mxcsr_mask;
    register_exchange_constant(&cursor, UINT64_MAX, 8);
    register_exchange_constant(&cursor, thread->registers.thread_pointer, 8);
    register_exchange_constant(&cursor, thread->registers.gs_base, 8);
    if (has(AVX))
        register_exchange_series(&cursor, component_in(thread, AVX), 16, 16, 16);
    if (!has(ZMM_UPPER_16))
        return;
    uint8_t *upper = component_in(thread, ZMM_UPPER_16);
    register_exchange_series(&cursor, upper, 16, 16, 64);
    register_exchange_series(&cursor, upper + 16, 16, 16, 64);
    register_exchange_series(&cursor, component_in(thread, OPMASK), 8, 8, 8);
    register_exchange_series(&cursor, component_in(thread, ZMM_HIGH_HALVES), 16, 32, 32);
    register_exchange_series(&cursor, upper + 32, 16, 32, 64);
}

uint64_t arch_debug_thread_vector(const struct thread *thread)
{
    return thread->registers.thread_pointer + 8;
}
