// The block that a rank keeps in place in a collective, such as a broadcast's at its root. Libraries may copy it out
// and back, and their stores make bytes defined, so its undefined bits are saved before the call and restored after it.
#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/mpi/buffers.h"
#include "runtime/tools/mpi/exchange/runs.h"

static bool save_run(void *writer, uint64_t start, uint64_t length, enum content content)
{
    (void)content;
    for (uint64_t at = 0; (at += shadow_find(start + at, length - at, SHADOW_UNDEFINED)) < length;) {
        struct run run = {.offset = (int64_t)(start + at), .origin = shadow_origin(start + at)};
        at += run.length = shadow_undefined_run(start + at, length - at, &run.bits);
        runs_add(writer, run);
    }
    return true;
}

void own_block_save(struct operation *operation)
{
    const struct piece *block = &operation->own_block;
    struct run_writer writer = {.bytes = {operation->own_state.items, 0, operation->own_state.capacity}};
    // A block that is sent too has just been searched.
    enum mpi_action action = operation->function->action;
    if (operation->held_undefined.stack || action == ACTION_GATHER || action == ACTION_ALLTOALL)
        layout_walk(block->layout, block->address, block->count, save_run, &writer);
    runs_finish(&writer);
    operation->own_state = writer.bytes;
}

void own_block_restore(const struct operation *operation)
{
    struct run_reader reader = runs_open((struct bytes){operation->own_state.items, operation->own_state.count});
    for (struct run run; runs_next(&reader, &run);)
        shadow_add_undefined(run.offset, run.length, run.bits, run.origin);
}
