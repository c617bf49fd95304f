// A device copies without any store that mpigrind could see. So the host's side of a copy is checked when the copy is
// asked for, and its destination is defined from then on. Undefined bytes may go to the device, where they are not
// followed.
#include "runtime/tools/gpu/copies.h"

#include <stdio.h>

#include "runtime/core/hook.h"
#include "runtime/tools/memcheck/memcheck.h"

enum shape { LINEAR, CUDA_2D, CUDA_3D, HIP_2D };

// The arguments are counted from 1, and 0 is none. With a CUDA shape, `destination` points to a description.
struct copy_function {
    const char *name;
    enum shape shape;
    uint8_t destination, source, size;
};

// clang-format off
static const struct copy_function functions[] = {
    {"cuMemcpy", LINEAR, 1, 2, 3},        {"cuMemcpyAsync", LINEAR, 1, 2, 3},
    {"cuMemcpyDtoH_v2", LINEAR, 1, 0, 3}, {"cuMemcpyDtoHAsync_v2", LINEAR, 1, 0, 3},
    {"cuMemcpyHtoD_v2", LINEAR, 0, 2, 3}, {"cuMemcpyHtoDAsync_v2", LINEAR, 0, 2, 3},
    {"cuMemcpyAtoH_v2", LINEAR, 1, 0, 4}, {"cuMemcpyAtoHAsync_v2", LINEAR, 1, 0, 4},
    {"cuMemcpyHtoA_v2", LINEAR, 0, 3, 4}, {"cuMemcpyHtoAAsync_v2", LINEAR, 0, 3, 4},
    {"cuMemcpy2D_v2", CUDA_2D, 1, 0, 0},  {"cuMemcpy2DAsync_v2", CUDA_2D, 1, 0, 0},
    {"cuMemcpy2DUnaligned_v2", CUDA_2D, 1, 0, 0},
    {"cuMemcpy3D_v2", CUDA_3D, 1, 0, 0},  {"cuMemcpy3DAsync_v2", CUDA_3D, 1, 0, 0},
    {"cuGraphAddMemcpyNode", CUDA_3D, 5, 0, 0},
    {"hipMemcpy", LINEAR, 1, 2, 3},       {"hipMemcpyAsync", LINEAR, 1, 2, 3}, {"hipMemcpyWithStream", LINEAR, 1, 2, 3},
    {"hipMemcpyDtoH", LINEAR, 1, 0, 3},   {"hipMemcpyDtoHAsync", LINEAR, 1, 0, 3},
    {"hipMemcpyHtoD", LINEAR, 0, 2, 3},   {"hipMemcpyHtoDAsync", LINEAR, 0, 2, 3},
    {"hipMemcpyFromSymbol", LINEAR, 1, 0, 3}, {"hipMemcpyFromSymbolAsync", LINEAR, 1, 0, 3},
    {"hipMemcpy2D", HIP_2D, 1, 3, 5},     {"hipMemcpy2DAsync", HIP_2D, 1, 3, 5},
};
// clang-format on

// One side of CUDA_MEMCPY2D, and of CUDA_MEMCPY3D.
struct cuda_side_2d {
    uint64_t x, y;
    uint32_t memory_type;
    uint64_t host, device, array, pitch;
};

struct cuda_side_3d {
    uint64_t x, y, z, level;
    uint32_t memory_type;
    uint64_t host, device, array, reserved, pitch, height;
};

enum { CUDA_HOST_MEMORY = 1, CUDA_UNIFIED_MEMORY = 4 };

// The bytes of one side: `depth` planes of `height` rows of `width` bytes. A `start` of 0 is not on the host.
struct box {
    uint64_t start, row_pitch, plane_pitch;
};

struct copy {
    struct box source, destination;
    uint64_t width, height, depth;
};

static struct box cuda_box(struct cuda_side_3d side)
{
    uint64_t base = side.memory_type == CUDA_HOST_MEMORY      ? side.host
                    : side.memory_type == CUDA_UNIFIED_MEMORY ? side.device
                                                              : 0;
    uint64_t plane_pitch = side.pitch * side.height;
    return (struct box){base ? base + side.z * plane_pitch + side.y * side.pitch + side.x : 0, side.pitch, plane_pitch};
}

static struct box cuda_plane(struct cuda_side_2d side)
{
    return cuda_box((struct cuda_side_3d){side.x, side.y, .memory_type = side.memory_type, .host = side.host,
                                          .device = side.device, .pitch = side.pitch});
}

static uint64_t argument(const struct thread *thread, unsigned position)
{
    return position ? hook_argument(thread, position - 1) : 0;
}

static struct copy read_copy(const struct thread *thread, const struct copy_function *function)
{
    uint64_t destination = argument(thread, function->destination), source = argument(thread, function->source);
    uint64_t size = argument(thread, function->size);
    struct {
        struct cuda_side_2d source, destination;
        uint64_t width, height;
    } flat;
    struct {
        struct cuda_side_3d source, destination;
        uint64_t width, height, depth;
    } deep;
    if (function->shape == LINEAR)
        return (struct copy){{.start = source}, {.start = destination}, size, 1, 1};
    if (function->shape == HIP_2D) // each pointer is followed by its pitch, and the width by the height
        return (struct copy){{source, argument(thread, function->source + 1), 0},
                             {destination, argument(thread, function->destination + 1), 0},
                             size,
                             argument(thread, function->size + 1),
                             1};
    if (function->shape == CUDA_2D && guest_read(&flat, destination, sizeof flat))
        return (struct copy){cuda_plane(flat.source), cuda_plane(flat.destination), flat.width, flat.height, 1};
    if (function->shape == CUDA_3D && guest_read(&deep, destination, sizeof deep))
        return (struct copy){cuda_box(deep.source), cuda_box(deep.destination), deep.width, deep.height, deep.depth};
    return (struct copy){0};
}

static bool is_on_host(uint64_t address)
{
    uint64_t run_end;
    return address && page_state_run(address, address + 1, &run_end) == PAGE_MIRRORED;
}

// Returns false after a row that may not be touched.
static bool visit_row(struct thread *thread, uint64_t start, uint64_t width, bool is_written, bool reports)
{
    uint64_t offset = reports ? shadow_find(start, width, is_written ? SHADOW_NO_WRITE : SHADOW_NO_READ)
                              : shadow_find_unaddressable(start, width);
    if (offset < width && reports)
        memcheck_report_access(thread, 0, start + offset, width - offset, is_written);
    if (is_written)
        shadow_define_received(start, offset);
    return offset == width;
}

static void visit_side(struct thread *thread, const struct copy *copy, bool is_written, bool reports)
{
    const struct box *box = is_written ? &copy->destination : &copy->source;
    // The driver refuses rows or planes that overlap.
    if (!is_on_host(box->start) || !copy->width || !copy->height ||
        (copy->height > 1 && box->row_pitch < copy->width) ||
        (copy->depth > 1 && box->plane_pitch / copy->height < copy->width))
        return;
    for (uint64_t plane = 0; plane < copy->depth; plane++) {
        for (uint64_t row = 0; row < copy->height; row++) {
            uint64_t start = box->start + plane * box->plane_pitch + row * box->row_pitch;
            memcheck_expose(start, copy->width);
            if (!visit_row(thread, start, copy->width, is_written, reports))
                return;
        }
    }
}

static enum hook_action on_copy(struct thread *thread, void *function)
{
    // MPI copies the buffers of unfinished operations, which the program may not.
    bool is_programs = call_stack_function(thread, 0) == thread->registers.pc && !process.options.mpi_internals;
    struct copy copy = read_copy(thread, function);
    visit_side(thread, &copy, false, is_programs);
    visit_side(thread, &copy, true, is_programs);
    return HOOK_RUN;
}

// A kernel may write registered memory at any time. When MPI registers a buffer, its own calls say what is written.
static enum hook_action on_register(struct thread *thread, void *data)
{
    (void)data;
    if (call_stack_function(thread, 0) == thread->registers.pc)
        shadow_define(hook_argument(thread, 0), hook_argument(thread, 1));
    return HOOK_RUN;
}

// A program that gives each thread its own default stream calls the variants with these suffixes.
static void hook_variants(const struct module *driver, const char *name, hook_function hook, const void *data)
{
    static const char *const suffixes[] = {"", "_ptds", "_ptsz", "_spt"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char variant[64];
        struct symbol symbol;
        snprintf(variant, sizeof variant, "%s%s", name, suffixes[i]);
        if (module_find_symbol(driver, variant, &symbol))
            hook_add(symbol.address, HOOK_IN_ALL_MODES, hook, (void *)data);
    }
}

void copies_hook(const struct module *driver)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        hook_variants(driver, functions[i].name, on_copy, &functions[i]);
    hook_variants(driver, "cuMemHostRegister_v2", on_register, NULL);
    hook_variants(driver, "hipHostRegister", on_register, NULL);
}
