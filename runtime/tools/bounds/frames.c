// Keeps the anchors of frames. See frames.h.
#include "runtime/tools/bounds/frames.h"

#include "runtime/core/adaptation.h"
#include "runtime/core/port.h"
#include "runtime/tools/bounds/probe.h"

// An anchor moves by multiples of this or of GOLDEN_MULTIPLIER. They lie far apart, so its ranges then match no address
// that they did before.
enum { NARROW_SCATTER = 0x61c88647 };

struct frame_cell {
    uint64_t anchor;
    // For the bytes below all variables, which alloca and arrays of variable length take. It also depends on how far
    // those have moved the stack pointer.
    uint64_t bottom_anchor;
    uint64_t entry;
    struct code_span parts[FUNCTION_PARTS];
    struct frame_cell *next;
};

struct frame_list {
    struct frame_cell *first;
    uint64_t serial;
};

uint64_t static_anchor;

void static_anchor_renew(void)
{
    __atomic_add_fetch(&static_anchor, GOLDEN_MULTIPLIER, __ATOMIC_RELAXED);
}

static const uint64_t list_key = (uint64_t)&static_anchor;

bool frames_are_followed(struct thread *thread)
{
    return code_cell_find(thread, list_key);
}

void frames_forget(struct thread *thread)
{
    const struct frame_list *list = code_cell_find(thread, list_key);
    for (struct frame_cell *frame = list ? list->first : NULL; frame; frame = frame->next)
        frame->anchor = frame->bottom_anchor = 0;
}

struct frame_cell *frames_cell_of(struct thread *thread, const struct module *module, uint64_t part)
{
    struct frame_cell *const *link = code_cell_find(thread, function_key(module, part));
    return link ? *link : NULL;
}

static bool is_inside(const struct frame_cell *frame, uint64_t pc)
{
    for (const struct code_span *part = frame->parts; part < frame->parts + FUNCTION_PARTS; part++)
        if (pc >= part->start && pc < part->end)
            return true;
    return false;
}

static void start_following(struct thread *thread, struct frame_list *list, const struct module *module,
                            struct function_extent function)
{
    struct frame_cell *frame = code_cell(thread, ~function_key(module, function.start), sizeof *frame);
    if (!frame || frame->entry)
        return;
    *frame = (struct frame_cell){.entry = arch_second_entry(module, function.start), .next = list->first};
    list->first = frame;
    if (!variables_function_parts(function.start, frame->parts))
        frame->parts[0] = (struct code_span){function.start, function.end};
    for (const struct code_span *part = frame->parts; part < frame->parts + FUNCTION_PARTS && part->end; part++) {
        struct frame_cell **link = code_cell(thread, function_key(module, part->start), sizeof(struct frame_cell *));
        if (link)
            *link = frame;
        code_retranslate(thread, part->start, part->end);
    }
}

const uint64_t *frames_anchor(struct thread *thread, const struct surroundings *place)
{
    const struct module *module = module_at(place->function);
    struct frame_list *list = code_cell(thread, list_key, sizeof *list);
    struct function_extent function;
    if (!module || !list || !module_function_at(module, place->function, &function))
        return NULL;
    struct frame_cell *frame = frames_cell_of(thread, module, function.start);
    if (!frame)
        start_following(thread, list, module, function);
    if (!frame || code_awaits_retranslation(thread) || !is_inside(frame, place->room.pc))
        return NULL;
    // The function may have been entered before it was followed, or have called itself since.
    uint64_t anchor = ARCH_CALL_PUSH - place->room.frame_address;
    if (frame->anchor != anchor || !frame->bottom_anchor)
        frame->bottom_anchor = ++list->serial * GOLDEN_MULTIPLIER;
    frame->anchor = anchor;
    return place->is_frame_bottom ? &frame->bottom_anchor : &frame->anchor;
}

static void emit_scaled_stack_pointer(struct emitter *emitter, int32_t factor)
{
    probe_load(emitter, operand_register(ARCH_STACK_POINTER));
    probe_multiply(emitter, operand_constant(factor));
}

static void emit_leaving(struct emitter *emitter, struct frame_cell *frame)
{
    probe_set(emitter, &frame->anchor, 0);
    probe_set(emitter, &frame->bottom_anchor, 0);
}

// A tail call has given up the frame, and a jump through a table has not.
static void emit_leaving_unless_framed(struct emitter *emitter, struct frame_cell *frame)
{
    probe_begin(emitter, false);
    emit_scaled_stack_pointer(emitter, 1);
    probe_add(emitter, operand_cell(&frame->anchor));
    uint8_t *has_frame = probe_jump(emitter, JUMP_IF_NOT_ZERO);
    emit_leaving(emitter, frame);
    probe_land(emitter, has_frame);
    probe_end(emitter);
}

void frames_emit_at_start(struct emitter *emitter, struct frame_cell *frame)
{
    const struct instruction *instruction = emitter->instruction;
    if (emitter->pc == frame->entry) {
        probe_begin(emitter, false);
        emit_scaled_stack_pointer(emitter, -1);
        probe_store(emitter, &frame->anchor);
        probe_store(emitter, &frame->bottom_anchor);
        probe_end(emitter);
    }
    bool is_direct = instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH;
    bool is_exit = instruction->flow == FLOW_RETURN || (is_direct && !is_inside(frame, instruction->target));
    if (is_exit && !arch_is_conditional(instruction))
        emit_leaving(emitter, frame);
    else if (is_exit || instruction->flow == FLOW_INDIRECT_JUMP)
        emit_leaving_unless_framed(emitter, frame);
}

void frames_emit_after(struct emitter *emitter, struct frame_cell *frame)
{
    if (emitter->instruction->stack_effect < STACK_COMPUTED || source_last(emitter->source)->flow == FLOW_RETURN)
        return;
    probe_begin(emitter, true);
    emit_scaled_stack_pointer(emitter, NARROW_SCATTER);
    probe_add(emitter, operand_cell(&frame->anchor));
    probe_store(emitter, &frame->bottom_anchor);
    probe_end(emitter);
}
