// The steps of instructions that save, restore or clear many registers at once. An image in memory carries the
// definedness of the registers in it, so arguments keep theirs through the lazy resolver.
#include <cpuid.h>

#include "runtime/tools/definedness/amd64/table.h"

enum component { PART_X87, PART_SSE, PART_AVX, PART_MASKS = 5, PART_ZMM_UPPER, PART_EXTRA_VECTORS, PART_LIMIT = 32 };

enum {
    X87_REGISTER_SIZE = 10,
    MXCSR_OFFSET = 24,
    X87_OFFSET = 32,
    SSE_OFFSET = 160,
    HEADER_OFFSET = 512,
    EXTENDED_OFFSET = 576,
};
#define COMPACT_FORMAT (1ULL << 63)

// The registers in a component: `size` bytes of each, `stride` apart in the image and `cell_stride` in the shadow.
static const struct register_run {
    uint16_t first_cell;
    uint8_t count, size, stride, cell_stride;
} register_runs[PART_LIMIT] = {
    [PART_X87] = {FIRST_X87_CELL, 8, X87_REGISTER_SIZE, 16, X87_CELLS},
    [PART_SSE] = {FIRST_VECTOR_CELL, 16, 16, 16, VECTOR_CELLS},
    [PART_AVX] = {FIRST_VECTOR_CELL + 2, 16, 16, 16, VECTOR_CELLS},
    [PART_MASKS] = {FIRST_MASK_CELL, 8, 8, 8, 1},
    [PART_ZMM_UPPER] = {FIRST_VECTOR_CELL + 4, 16, 32, 32, VECTOR_CELLS},
    [PART_EXTRA_VECTORS] = {FIRST_EXTRA_VECTOR_CELL, 16, 64, 64, VECTOR_CELLS},
};

static struct {
    uint32_t enabled; // 0 until it is learnt
    struct {
        uint32_t offset, size;
        bool is_aligned;
    } components[PART_LIMIT];
} layout;

// Threads that race here store the same values.
void saved_state_learn_layout(void)
{
    if (__atomic_load_n(&layout.enabled, __ATOMIC_ACQUIRE))
        return;
    unsigned eax;
    unsigned ebx;
    unsigned ecx;
    unsigned edx;
    uint32_t enabled = 1U << PART_X87 | 1U << PART_SSE;
    __cpuid(1, eax, ebx, ecx, edx);
    if (ecx & bit_OSXSAVE)
        __asm__("xgetbv" : "=a"(enabled), "=d"(edx) : "c"(0));
    for (unsigned part = PART_AVX; part < PART_LIMIT; part++) {
        if (!(enabled >> part & 1))
            continue;
        __cpuid_count(0xd, part, eax, ebx, ecx, edx);
        layout.components[part].size = eax;
        layout.components[part].offset = ebx;
        layout.components[part].is_aligned = ecx & 2;
    }
    __atomic_store_n(&layout.enabled, enabled, __ATOMIC_RELEASE);
}

static struct operand register_in_run(const struct register_run *run, unsigned index)
{
    unsigned cell = run->first_cell + index * run->cell_stride;
    return (struct operand){.kind = OPERAND_REGISTER, .place = cell * 8, .size = run->size, .span = run->size};
}

// Returns whether any has undefined bits.
static bool save_registers(struct thread *thread, const struct step_plan *plan, const struct register_run *run,
                           uint64_t address, uint64_t size)
{
    bool is_tainted = false;
    checked_define(thread, plan, address, size);
    for (uint64_t i = 0; i < run->count && plan_checks(plan); i++) {
        struct input contents;
        if (register_read(thread, register_in_run(run, i), contents.undefined, contents.origins)) {
            checked_store(thread, address + i * run->stride, run->size, contents.undefined, contents.origins, false);
            is_tainted = true;
        }
    }
    return is_tainted;
}

// An address of 0 gives the registers their initial values.
static void restore_registers(struct thread *thread, const struct register_run *run, uint64_t address)
{
    uint64_t size = (uint64_t)run->count * run->stride;
    bool is_clean = !address || shadow_find(address, size, SHADOW_UNDEFINED | SHADOW_NO_READ) == size;
    for (uint64_t i = 0; i < run->count; i++) {
        struct input contents;
        if (is_clean) {
            register_define(thread, register_in_run(run, i));
        } else {
            checked_load(thread, address + i * run->stride, run->size, contents.undefined, contents.origins);
            register_write(thread, register_in_run(run, i), contents.undefined, contents.origins);
        }
    }
}

static void transfer_x87_image(struct thread *thread, const struct step_plan *plan, uint64_t image)
{
    struct register_run run = register_runs[PART_X87];
    run.stride = X87_REGISTER_SIZE;
    uint64_t registers_size = 8ULL * X87_REGISTER_SIZE;
    uint64_t environment_size = plan->constant - registers_size;
    if (plan->variant & STATE_RESTORES) {
        step_x87_reset(thread, plan);
        restore_registers(thread, &run, image + environment_size);
        return;
    }
    checked_define(thread, plan, image, environment_size);
    save_registers(thread, plan, &run, image + environment_size, registers_size);
    if (plan_checks(plan))
        step_x87_reset(thread, plan);
}

// Where a component lies, given the header's word that describes a compact image.
static uint64_t offset_of(unsigned part, uint64_t format)
{
    if (part < PART_AVX)
        return part == PART_X87 ? X87_OFFSET : SSE_OFFSET;
    if (!(format & COMPACT_FORMAT))
        return layout.components[part].offset;
    uint64_t offset = EXTENDED_OFFSET;
    for (unsigned earlier = PART_AVX; earlier < part; earlier++)
        if (format >> earlier & 1)
            offset = align_up(offset, layout.components[earlier].is_aligned ? 64 : 1) + layout.components[earlier].size;
    return align_up(offset, layout.components[part].is_aligned ? 64 : 1);
}

static void save_components(struct thread *thread, const struct step_plan *plan, uint64_t image, uint32_t parts)
{
    uint64_t format = plan->variant == STATE_COMPACT ? COMPACT_FORMAT | parts : 0;
    if (parts & 1U << PART_X87)
        checked_define(thread, plan, image, MXCSR_OFFSET);
    if (parts & (1U << PART_SSE | 1U << PART_AVX))
        checked_define(thread, plan, image + MXCSR_OFFSET, X87_OFFSET - MXCSR_OFFSET);
    if (plan->variant != STATE_LEGACY)
        checked_define(thread, plan, image + HEADER_OFFSET, format ? 16 : 8);
    uint64_t tainted = 0;
    for (; parts; parts &= parts - 1) {
        unsigned part = __builtin_ctz(parts);
        const struct register_run *run = &register_runs[part];
        uint64_t size = run->count ? (uint64_t)run->count * run->stride : layout.components[part].size;
        tainted |= (uint64_t)save_registers(thread, plan, run, image + offset_of(part, format), size) << part;
    }
    if (tainted) {
        register_shadow_of(thread)->tainted_image.address = image;
        register_shadow_of(thread)->tainted_image.parts = tainted;
    }
}

static void restore_components(struct thread *thread, const struct step_plan *plan, uint64_t image, uint32_t parts)
{
    uint64_t header[2] = {parts, 0}; // the components that are present, and the format
    if (plan->variant != (STATE_LEGACY | STATE_RESTORES) &&
        !guest_values(thread, header, image + HEADER_OFFSET, sizeof header))
        return;
    // A processor may call a component absent because its undefined bits happen to be zeros.
    if (register_shadow_of(thread)->tainted_image.address == image) {
        header[0] |= register_shadow_of(thread)->tainted_image.parts;
        register_shadow_of(thread)->tainted_image.address = 0;
    }
    if (parts & 1U << PART_X87)
        cells_define(thread, X87_STATUS_CELL, 1);
    for (; parts; parts &= parts - 1) {
        unsigned part = __builtin_ctz(parts);
        restore_registers(thread, &register_runs[part], header[0] >> part & 1 ? image + offset_of(part, header[1]) : 0);
    }
}

void step_saved_state(struct thread *thread, const struct step_plan *plan)
{
    bool restores = plan->variant & STATE_RESTORES;
    enum saved_state kind = plan->variant & ~STATE_RESTORES;
    if (restores && !plan_checks(plan))
        return;
    check_addresses(thread, plan);
    uint64_t image = arch_address(&thread->registers, &plan->addresses[0]);
    uint32_t parts =
        kind == STATE_LEGACY ? 1U << PART_X87 | 1U << PART_SSE : layout.enabled & thread->registers.gpr[RAX];
    if (kind == STATE_X87)
        transfer_x87_image(thread, plan, image);
    else if (restores)
        restore_components(thread, plan, image, parts);
    else
        save_components(thread, plan, image, parts);
}

void step_zero_vectors(struct thread *thread, const struct step_plan *plan)
{
    _Static_assert(TAINT_VECTOR_LOW == 16 && TAINT_VECTOR_UPPER == 48, "the masks below follow the taint bits");
    registers_define(thread, plan->variant ? (struct taint_mask){{0xffff0000, 0xffffffff}}
                                           : (struct taint_mask){{0, 0xffff0000}});
}

// It pushes the frame pointer and, in a nested procedure, as many more as `constant` says.
void step_enter(struct thread *thread, const struct step_plan *plan)
{
    const struct register_shadow *shadow = register_shadow_of(thread);
    unsigned size = plan->outputs[0].size;
    uint64_t slot = arch_address(&thread->registers, &plan->addresses[0]);
    checked_define(thread, plan, slot - plan->constant * size, (plan->constant + 1) * size);
    if (!plan_checks(plan))
        return;
    checked_store(thread, slot, size, &shadow->cells[RBP], &shadow->origins[RBP], false);
    gpr_set(thread, RBP, shadow->cells[RBP] & ~ones(size * 8), shadow->origins[RBP]);
}

// The tile in `constant` is stored if `variant` is set, and otherwise loaded. Tiles count as defined.
void step_tile(struct thread *thread, const struct step_plan *plan)
{
    struct {
        uint8_t palette, first_row, reserved[14];
        uint16_t row_sizes[16];
        uint8_t row_counts[16];
    } tiles;
    __asm__ volatile("sttilecfg %0" : "=m"(tiles));
    check_addresses(thread, plan);
    const struct address *address = &plan->addresses[0];
    uint64_t stride = address->index == NO_GPR ? 0 : thread->registers.gpr[address->index];
    unsigned size = tiles.row_sizes[plan->constant];
    for (uint64_t row = tiles.first_row; row < tiles.row_counts[plan->constant]; row++) {
        uint64_t start = arch_address_with(&thread->registers, address, row * stride);
        if (plan->variant)
            checked_define(thread, plan, start, size);
        else if (plan_checks(plan) && shadow_find(start, size, SHADOW_NO_READ) < size)
            report_access(thread, start, size, false);
    }
}
