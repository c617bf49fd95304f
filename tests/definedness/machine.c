// The real processor as the model of the definedness rules.
#include "tests/definedness/machine.h"

#include <cpuid.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/services/shadow/shadow.h"
#include "tests/unit/unit.h"

enum { MAPPING_SIZE = 4096, CONDITION_CODES = 0x4700, RETURN_OPCODE = 0xc3 };

// Shared with run_natively.S.
struct {
    uint64_t gpr[ARCH_GPR_COUNT];
    uint64_t flags;
    const void *code;
    uint32_t components;
    _Alignas(64) uint8_t image[4096];
} native;
void run_natively(void);

// The registers of each component of an xsave image.
static struct {
    unsigned component, first_cell, count, size, cell_stride, offset;
} runs[] = {
    {0, FIRST_X87_CELL, 8, 16, X87_CELLS, 32},           {1, FIRST_VECTOR_CELL, 16, 16, VECTOR_CELLS, 160},
    {2, FIRST_VECTOR_CELL + 2, 16, 16, VECTOR_CELLS, 0}, {5, FIRST_MASK_CELL, 8, 8, 1, 0},
    {6, FIRST_VECTOR_CELL + 4, 16, 32, VECTOR_CELLS, 0}, {7, FIRST_EXTRA_VECTOR_CELL, 16, 64, VECTOR_CELLS, 0},
};

// Where each cell lies in the image, in words; 0 for none.
static uint16_t image_words[ARCH_CELL_COUNT];
static uint8_t *code;
static sigjmp_buf on_fault;
static bool is_running;

static void leave_instruction(int number)
{
    if (is_running)
        siglongjmp(on_fault, 1);
    (void)number;
    abort();
}

static void learn_image_layout(void)
{
    unsigned size, ecx, edx;
    __asm__("xgetbv" : "=a"(native.components), "=d"(edx) : "c"(0));
    native.components &= 0xe7;
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        if (!(native.components >> runs[i].component & 1))
            continue;
        if (!runs[i].offset)
            __cpuid_count(0xd, runs[i].component, size, runs[i].offset, ecx, edx);
        unsigned words = runs[i].size / 8;
        for (unsigned word = 0; word < runs[i].count * words; word++)
            image_words[runs[i].first_cell + word / words * runs[i].cell_stride + word % words] =
                runs[i].offset / 8 + word;
    }
}

void machine_start(void)
{
    learn_image_layout();
    code = mmap(NULL, MAPPING_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(code != MAP_FAILED);
    ck_assert(mmap((void *)MEMORY_ADDRESS, MAPPING_SIZE, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == (void *)MEMORY_ADDRESS);
    shadow_memory_mapped(MEMORY_ADDRESS, MAPPING_SIZE, PROT_READ | PROT_WRITE);
    static const int faults[] = {SIGILL, SIGFPE, SIGSEGV, SIGBUS};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigaction(faults[i], &(struct sigaction){.sa_handler = leave_instruction, .sa_flags = SA_NODEFER}, NULL);
}

bool machine_has_cell(unsigned cell)
{
    return cell != RSP && (cell < FIRST_MASK_CELL || cell >= ARCH_CELL_COUNT || image_words[cell]);
}

void machine_set_instruction(const uint8_t *bytes, size_t length)
{
    memcpy(code, bytes, length);
    code[length] = RETURN_OPCODE;
}

// Every exception is masked, and st(7) is empty so that there is room to push.
static void load(const struct state *state)
{
    uint64_t *image = (uint64_t *)native.image;
    image[0] = 0x37f | (state->words[X87_STATUS_CELL] & CONDITION_CODES) << 16 | 0x7fULL << 32;
    image[3] = 0x1f80;
    image[64] = native.components;
    for (unsigned cell = FIRST_MASK_CELL; cell < ARCH_CELL_COUNT; cell++)
        if (image_words[cell])
            image[image_words[cell]] = state->words[cell];
    memcpy(native.gpr, state->words, sizeof native.gpr);
    native.flags = state->words[ARCH_FLAGS_CELL] & (FLAG_ALL | FLAG_DIRECTION);
    memcpy((void *)MEMORY_ADDRESS, &state->words[ARCH_CELL_COUNT], MEMORY_SIZE);
}

bool machine_run(const struct state *before, struct state *after)
{
    load(before);
    native.code = code;
    is_running = true;
    bool faulted = sigsetjmp(on_fault, 0) != 0;
    if (!faulted)
        run_natively();
    is_running = false;
    if (faulted)
        return false;

    const uint64_t *image = (const uint64_t *)native.image;
    for (unsigned cell = FIRST_MASK_CELL; cell < ARCH_CELL_COUNT; cell++)
        after->words[cell] = image_words[cell] ? image[image_words[cell]] : 0;
    unsigned top = image[0] >> 27 & 7;
    for (unsigned i = 0; i < 8; i++)
        if (!(image[0] >> (32 + (top + i) % 8) & 1))
            memset(&after->words[FIRST_X87_CELL + i * X87_CELLS], 0, X87_CELLS * sizeof(uint64_t));
    after->words[X87_STATUS_CELL] = image[0] >> 16 & CONDITION_CODES;
    memcpy(after->words, native.gpr, sizeof native.gpr);
    after->words[ARCH_FLAGS_CELL] = native.flags & FLAG_ALL;
    memcpy(&after->words[ARCH_CELL_COUNT], (const void *)MEMORY_ADDRESS, MEMORY_SIZE);
    return true;
}

struct thread *machine_step(const struct instruction *instruction, const struct step_plan *plan,
                            const struct state *values, const struct state *undefined_before,
                            struct state *undefined_after)
{
    static struct thread thread;
    load(values);
    memcpy(thread.registers.gpr, native.gpr, sizeof native.gpr);
    thread.registers.flags = native.flags;
    thread.taint = taint_of(undefined_before);
    memcpy(register_shadow_of(&thread)->cells, undefined_before->words, sizeof register_shadow_of(&thread)->cells);
    shadow_store(MEMORY_ADDRESS, MEMORY_SIZE, (const uint8_t *)&undefined_before->words[ARCH_CELL_COUNT], 0);
    if (needs_step(&thread, instruction)) {
        native.code = (const void *)definedness_step;
        native.gpr[RDI] = (uint64_t)&thread;
        native.gpr[RSI] = (uint64_t)plan;
        native.flags = 0;
        run_natively();
    }
    memcpy(undefined_after->words, register_shadow_of(&thread)->cells, sizeof register_shadow_of(&thread)->cells);
    shadow_load(MEMORY_ADDRESS, MEMORY_SIZE, (uint8_t *)&undefined_after->words[ARCH_CELL_COUNT]);
    return &thread;
}
