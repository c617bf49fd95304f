// Builds layouts from the arguments of datatype constructors, and walks them.
#include "runtime/tools/mpi/layout.h"

#include <stdlib.h>

static struct layout *layout_new(void)
{
    struct layout *layout = xcalloc(1, sizeof *layout);
    layout->references = 1;
    return layout;
}

struct layout *layout_retain(struct layout *layout)
{
    layout->references++;
    return layout;
}

static void drop_parts(struct layout *layout)
{
    for (size_t i = 0; i < layout->parts.count; i++)
        layout_release(layout->parts.items[i].inner);
    layout->parts.count = 0;
    layout->low = layout->high = 0;
}

void layout_release(struct layout *layout)
{
    if (!layout || --layout->references)
        return;
    drop_parts(layout);
    signature_release(layout->signature);
    free(layout->parts.items);
    free(layout);
}

static bool is_run(const struct layout_part *part)
{
    return !part->inner && part->count == 1;
}

static void add_part(struct layout *layout, struct layout_part part)
{
    if (!part.inner && part.stride == (int64_t)part.length) {
        part.length *= part.count;
        part.count = 1;
    }
    int64_t reach = (int64_t)(part.count - 1) * part.stride;
    int64_t low = part.offset + (reach < 0 ? reach : 0) + (part.inner ? part.inner->low : 0);
    int64_t high = part.offset + (reach > 0 ? reach : 0) + (part.inner ? part.inner->high : (int64_t)part.length);
    struct layout_part *last = layout->parts.count ? &layout->parts.items[layout->parts.count - 1] : NULL;
    if (!last || low < layout->low)
        layout->low = low;
    if (!last || high > layout->high)
        layout->high = high;
    layout->size += (int64_t)(part.count * (part.inner ? (uint64_t)part.inner->size : part.length));

    if (last && is_run(last) && is_run(&part) && last->content == part.content &&
        last->offset + (int64_t)last->length == part.offset) {
        last->length += part.length;
        return;
    }
    if (part.inner)
        layout_retain(part.inner);
    *VECTOR_PUSH(&layout->parts) = part;
}

static void add_copies(struct layout *layout, int64_t offset, int64_t count, int64_t stride, struct layout *inner)
{
    if (count <= 0 || !inner->parts.count)
        return;
    struct layout_part part = inner->parts.items[0];
    if (inner->parts.count > 1 || (count > 1 && part.count > 1)) {
        part = (struct layout_part){.stride = stride, .count = count, .inner = inner};
    } else if (count > 1) {
        part.count = count;
        part.stride = stride;
    }
    part.offset += offset;
    add_part(layout, part);
}

// `count` blocks, `stride` apart, of `length` elements that are `step` apart.
static void add_blocks(struct layout *layout, int64_t offset, int64_t count, int64_t stride, int64_t length,
                       int64_t step, struct layout *inner)
{
    struct layout *block = layout_new();
    add_copies(block, 0, length, step, inner);
    add_copies(layout, offset, count, stride, block);
    layout_release(block);
}

static void add_indexed(struct layout *layout, const struct type_facts *facts)
{
    enum type_shape shape = facts->shape;
    bool has_one_length = shape == SHAPE_INDEXED_BLOCK || shape == SHAPE_HINDEXED_BLOCK;
    int64_t count = facts->numbers[0];
    const int64_t *lengths = facts->numbers + 1, *places = lengths + (has_one_length ? 1 : count);
    for (int64_t i = 0; i < count && places + i < facts->numbers + facts->number_count; i++) {
        struct layout *inner = facts->inner[shape == SHAPE_STRUCT ? i : 0];
        int64_t unit = shape == SHAPE_INDEXED || shape == SHAPE_INDEXED_BLOCK ? inner->extent : 1;
        int64_t high_before = layout->parts.count ? layout->high : INT64_MIN;
        add_copies(layout, places[i] * unit, lengths[has_one_length ? 0 : i], inner->extent, inner);
        if (layout->parts.count && layout->high > high_before)
            layout->anchor = inner->may_reach_anywhere ? INT64_MAX : places[i] * unit + inner->low;
    }
}

// The indices that an array type takes along one axis: blocks that start at `first` and every `period` after it.
struct axis {
    int64_t size, first, block, period;
};

static struct axis subarray_axis(const int64_t *numbers, int64_t index)
{
    int64_t axes = numbers[0];
    const int64_t *sizes = numbers + 1, *subsizes = sizes + axes, *starts = subsizes + axes;
    return (struct axis){sizes[index], starts[index], subsizes[index], sizes[index]};
}

static struct axis darray_axis(const int64_t *numbers, int64_t index, const struct mpi_constants *constants)
{
    int64_t rank = numbers[1], axes = numbers[2];
    const int64_t *sizes = numbers + 3, *distributions = sizes + axes, *blocks = distributions + axes;
    const int64_t *grid = blocks + axes;
    int64_t size = sizes[index], processes = grid[index], block = blocks[index];
    bool is_cyclic = distributions[index] == constants->distribute_cyclic;
    if (processes <= 0 || (!is_cyclic && distributions[index] != constants->distribute_block))
        return (struct axis){size, 0, size, size};
    if (block == constants->distribute_default)
        block = is_cyclic ? 1 : (size + processes - 1) / processes;
    // The grid of processes is in row-major order, whatever the array's is.
    for (int64_t i = axes - 1; i > index; i--)
        rank /= grid[i] > 0 ? grid[i] : 1;
    return (struct axis){size, rank % processes * block, block, block * processes};
}

static void add_axis(struct layout *layout, struct axis axis, int64_t step, struct layout *inner)
{
    int64_t room = axis.size - axis.first;
    if (room <= 0 || axis.period <= 0)
        return;
    int64_t whole = room < axis.block ? 0 : (room - axis.block) / axis.period + 1;
    int64_t rest = axis.first + whole * axis.period;
    add_blocks(layout, axis.first * step, whole, axis.period * step, axis.block, step, inner);
    add_copies(layout, rest * step, axis.size - rest, step, inner);
}

static void add_array(struct layout *layout, const struct type_facts *facts, const struct mpi_constants *constants)
{
    bool is_subarray = facts->shape == SHAPE_SUBARRAY;
    int64_t axes = facts->numbers[is_subarray ? 0 : 2], step = facts->inner[0]->extent;
    bool is_row_major = facts->numbers[facts->number_count - 1] == constants->order_c;
    struct layout *slice = NULL; // along the axes so far
    for (int64_t i = 0; i < axes; i++) {
        int64_t index = is_row_major ? axes - 1 - i : i;
        struct axis axis =
            is_subarray ? subarray_axis(facts->numbers, index) : darray_axis(facts->numbers, index, constants);
        struct layout *outer = layout_new();
        add_axis(outer, axis, step, slice ? slice : facts->inner[0]);
        layout_release(slice);
        slice = outer;
        step *= axis.size;
    }
    add_copies(layout, 0, 1, 0, slice ? slice : facts->inner[0]);
    layout_release(slice);
}

static void add_shape(struct layout *layout, const struct type_facts *facts, const struct mpi_constants *constants)
{
    const int64_t *numbers = facts->numbers;
    if (facts->shape == SHAPE_BASIC) {
        for (int64_t i = 0; i < facts->number_count; i += 3)
            if (numbers[i + 1])
                add_part(layout, (struct layout_part){numbers[i], 0, 1, numbers[i + 1], NULL, numbers[i + 2]});
        return;
    }
    if (facts->shape == SHAPE_OPAQUE || !facts->inner_count)
        return;
    struct layout *inner = facts->inner[0];
    switch (facts->shape) {
    case SHAPE_SAME:
        add_copies(layout, 0, 1, 0, inner);
        break;
    case SHAPE_CONTIGUOUS:
        add_copies(layout, 0, numbers[0], inner->extent, inner);
        break;
    case SHAPE_VECTOR:
        add_blocks(layout, 0, numbers[0], numbers[2] * inner->extent, numbers[1], inner->extent, inner);
        break;
    case SHAPE_HVECTOR:
        add_blocks(layout, 0, numbers[0], numbers[2], numbers[1], inner->extent, inner);
        break;
    case SHAPE_SUBARRAY:
    case SHAPE_DARRAY:
        add_array(layout, facts, constants);
        break;
    default:
        add_indexed(layout, facts);
    }
}

// Every constructor but a struct's repeats one type, however it places the copies.
static struct signature *signature_of(const struct type_facts *facts)
{
    if (facts->shape == SHAPE_BASIC || facts->shape == SHAPE_OPAQUE || !facts->inner_count)
        return facts->size > 0 ? signature_of_basic(facts->name ? facts->name : "", facts->size) : signature_new();
    struct signature *signature = signature_new();
    for (int64_t i = 0; i < facts->inner_count; i++) {
        const struct layout *inner = facts->inner[i];
        if (inner->size > 0)
            signature_append(signature,
                             facts->shape == SHAPE_STRUCT ? facts->numbers[1 + i] : facts->size / inner->size,
                             inner->signature);
    }
    return signature;
}

static bool may_reach_anywhere(const struct type_facts *facts)
{
    enum type_shape shape = facts->shape;
    if (shape == SHAPE_OPAQUE || !facts->inner_count)
        return shape != SHAPE_BASIC;
    return facts->inner[0]->may_reach_anywhere ||
           !(shape == SHAPE_CONTIGUOUS || shape == SHAPE_VECTOR || shape == SHAPE_SUBARRAY || shape == SHAPE_DARRAY ||
             (shape == SHAPE_SAME && facts->extent == facts->inner[0]->extent));
}

// A block of a constructor lies in one variable, and so do three or more that are evenly spaced if the first two do.
static int64_t anchor_of(const struct layout *layout, const struct type_facts *facts)
{
    if (facts->shape == SHAPE_SAME && facts->inner_count)
        return facts->inner[0]->anchor;
    if (facts->shape == SHAPE_HVECTOR && facts->inner_count && !facts->inner[0]->may_reach_anywhere)
        return facts->inner[0]->low + (facts->numbers[0] > 1 && facts->numbers[2] > 0 ? facts->numbers[2] : 0);
    return layout->anchor;
}

struct layout *layout_make(const struct type_facts *facts, const struct mpi_constants *constants)
{
    static uint64_t made_count;
    struct layout *layout = layout_new();
    layout->number = ++made_count;
    layout->anchor = INT64_MAX;
    add_shape(layout, facts, constants);
    if (layout->size != facts->size)
        drop_parts(layout);
    layout->size = facts->size;
    layout->extent = facts->extent;
    layout->signature = signature_of(facts);
    layout->may_reach_anywhere = may_reach_anywhere(facts);
    layout->anchor = anchor_of(layout, facts);
    layout->has_chosen_extent = facts->shape == SHAPE_SAME;
    for (int64_t i = 0; i < facts->inner_count; i++) {
        layout->has_chosen_extent |= facts->inner[i]->has_chosen_extent;
        layout_release(facts->inner[i]);
    }
    return layout;
}

static bool walk_element(const struct layout *layout, uint64_t address, run_visitor *visit, void *context)
{
    for (const struct layout_part *part = layout->parts.items; part < layout->parts.items + layout->parts.count;
         part++) {
        uint64_t start = address + part->offset;
        for (uint64_t i = 0; i < part->count; i++, start += part->stride)
            if (!(part->inner ? walk_element(part->inner, start, visit, context)
                              : visit(context, start, part->length, part->content)))
                return false;
    }
    return true;
}

bool layout_walk(const struct layout *layout, uint64_t address, uint64_t count, run_visitor *visit, void *context)
{
    if (!count || !layout->parts.count)
        return true;
    const struct layout_part *first = layout->parts.items;
    if (layout->parts.count == 1 && is_run(first) && (int64_t)first->length == layout->extent)
        return visit(context, address + first->offset, count * first->length, first->content);
    for (uint64_t i = 0; i < count; i++, address += layout->extent)
        if (!walk_element(layout, address, visit, context))
            return false;
    return true;
}

struct extent layout_span(const struct layout *layout, uint64_t address, uint64_t count)
{
    uint64_t reach = (count - 1) * layout->extent;
    bool runs_back = layout->extent < 0;
    return (struct extent){address + layout->low + (runs_back ? reach : 0),
                           address + layout->high + (runs_back ? 0 : reach)};
}
