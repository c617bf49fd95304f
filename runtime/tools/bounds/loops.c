// Finds a function's innermost loops by their backward branches, when its code is first translated.
#include <stdlib.h>

#include "common/containers/map.h"
#include "runtime/core/lock.h"
#include "runtime/core/port.h"
#include "runtime/core/space.h"
#include "runtime/tools/bounds/walk.h"

typedef VECTOR(struct loop) loop_list;

static struct lock lock = LOCK_INITIALIZER(LOCK_LOOPS);
static struct map by_function;

bool read_instruction(uint64_t pc, struct instruction *instruction)
{
    uint8_t bytes[ARCH_MAX_INSTRUCTION_LENGTH];
    return guest_read(bytes, pc, sizeof bytes) && decode_instruction(pc, bytes, sizeof bytes, instruction) == DECODE_OK;
}

// They come in order, and do not overlap.
static loop_list *find_loops(struct function_extent function)
{
    loop_list *loops = xcalloc(1, sizeof *loops);
    struct instruction instruction;
    uint64_t earliest_head = function.start; // after the last call, return or backward branch
    for (uint64_t pc = function.start; pc < function.end && read_instruction(pc, &instruction);) {
        pc += instruction.length;
        bool is_direct = instruction.flow == FLOW_JUMP || instruction.flow == FLOW_BRANCH;
        if (instruction.flow == FLOW_NEXT || (is_direct && instruction.target >= pc))
            continue;
        if (is_direct && instruction.target >= earliest_head)
            *VECTOR_PUSH(loops) = (struct loop){instruction.target, pc};
        earliest_head = pc;
    }
    return loops;
}

bool loop_around(const struct module *module, uint64_t pc, struct loop *loop)
{
    struct function_extent function;
    if (!module_function_at(module, pc, &function))
        return false;
    lock_acquire(&lock);
    loop_list *loops = map_get_pointer(&by_function, function.start);
    if (!loops) {
        loops = find_loops(function);
        map_put(&by_function, function.start, (uint64_t)loops);
    }
    size_t i = 0;
    while (i < loops->count && loops->items[i].end <= pc)
        i++;
    bool is_found = i < loops->count && loops->items[i].head <= pc;
    if (is_found)
        *loop = loops->items[i];
    lock_release(&lock);
    return is_found;
}

void loops_forget(void)
{
    for (size_t i = 0; i < by_function.capacity; i++) {
        loop_list *loops = (loop_list *)by_function.entries[i].value;
        if (loops)
            free(loops->items);
        free(loops);
    }
    map_clear(&by_function);
}
