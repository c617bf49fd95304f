// The steps that move the shadow of the x87 stack along with the stack. A register that is popped becomes defined, so
// that it leaves no taint behind.
#include "runtime/tools/definedness/amd64/table.h"

enum { STACK_CELLS = 8 * X87_CELLS };

// st(i) takes the place of st(i + distance).
static void rotate(struct thread *thread, unsigned distance)
{
    if (!(thread->taint.words[TAINT_X87 / 32] >> TAINT_X87 % 32 & 1))
        return;
    struct register_shadow *shadow = register_shadow_of(thread);
    uint64_t cells[STACK_CELLS];
    origin_id origins[STACK_CELLS];
    for (unsigned i = 0; i < STACK_CELLS; i++) {
        cells[(i + distance * X87_CELLS) % STACK_CELLS] = shadow->cells[FIRST_X87_CELL + i];
        origins[(i + distance * X87_CELLS) % STACK_CELLS] = shadow->origins[FIRST_X87_CELL + i];
    }
    memcpy(&shadow->cells[FIRST_X87_CELL], cells, sizeof cells);
    memcpy(&shadow->origins[FIRST_X87_CELL], origins, sizeof origins);
}

static void pop(struct thread *thread, unsigned count)
{
    cells_define(thread, FIRST_X87_CELL, count * X87_CELLS);
    rotate(thread, 8 - count);
}

void step_x87_push(struct thread *thread, const struct step_plan *plan)
{
    step_general(thread, plan);
    rotate(thread, 1);
}

void step_x87_pop(struct thread *thread, const struct step_plan *plan)
{
    step_general(thread, plan);
    pop(thread, 1);
}

void step_x87_pop_twice(struct thread *thread, const struct step_plan *plan)
{
    step_general(thread, plan);
    pop(thread, 2);
}

void step_x87_reset(struct thread *thread, const struct step_plan *plan)
{
    (void)plan;
    cells_define(thread, FIRST_X87_CELL, STACK_CELLS);
    cells_define(thread, X87_STATUS_CELL, 1);
}
