// Builds a function's control-flow graph. See flow.h.
#include "runtime/tools/bounds/flow.h"

#include <stdlib.h>

#include "common/search.h"
#include "runtime/core/port.h"

enum { LONGEST_FUNCTION = 1 << 20 };

// The blocks in order of address, from index 1 on, with their successors by that index.
typedef VECTOR(struct basic_block) block_list;

static bool is_direct(const struct instruction *instruction)
{
    return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH;
}

// Data among the code, such as ppc64le's jump tables, reads as instructions that end their blocks and lead nowhere.
static void read_or_stop(uint64_t pc, struct instruction *instruction)
{
    enum { WORD = 4 };
    if (!read_instruction(pc, instruction))
        *instruction = (struct instruction){.address = pc, .length = WORD - pc % WORD, .flow = FLOW_RETURN};
}

// Marks the targets of branches, by their offsets. Returns whether any goes back.
static bool find_targets(struct function_extent function, bool *is_target)
{
    bool goes_back = false;
    struct instruction instruction;
    for (uint64_t pc = function.start; pc < function.end; pc += instruction.length) {
        read_or_stop(pc, &instruction);
        if (is_direct(&instruction) && instruction.target >= function.start && instruction.target < function.end) {
            is_target[instruction.target - function.start] = true;
            goes_back |= instruction.target <= pc;
        }
    }
    return goes_back;
}

static bool ends_block(const struct instruction *instruction)
{
    return is_direct(instruction) || instruction->flow == FLOW_RETURN || instruction->flow == FLOW_INDIRECT_JUMP;
}

// Some of ppc64le's accesses have no displacement, so the offset of a slot is first put in a register.
static void fold_constant_index(struct step *access, const struct step *before)
{
    if (!step_is_access(access) || before->kind != STEP_SUM || before->to != access->b || before->a != NO_PLACE ||
        before->b != NO_PLACE || before->is_narrow)
        return;
    access->constant += before->constant * access->factor;
    access->b = NO_PLACE;
}

// `taken` holds 1 more than the offset of the target, until link_blocks().
static void read_blocks(block_list *blocks, struct step_list *code, struct function_extent function,
                        const bool *is_target)
{
    struct basic_block *block = NULL;
    struct instruction instruction;
    *VECTOR_PUSH(blocks) = (struct basic_block){0};
    for (uint64_t pc = function.start; pc < function.end; pc += instruction.length) {
        if (!block || is_target[pc - function.start]) {
            block = VECTOR_PUSH(blocks);
            *block = (struct basic_block){.start = pc, .first_step = code->steps.count};
        }
        read_or_stop(pc, &instruction);
        steps_read(code, &instruction);
        if (code->steps.count >= block->first_step + 2)
            fold_constant_index(&code->steps.items[code->steps.count - 1], &code->steps.items[code->steps.count - 2]);
        block->last = pc;
        block->end_step = code->steps.count;
        block->flow = instruction.flow;
        block->is_conditional = instruction.flow != FLOW_NEXT && arch_is_conditional(&instruction);
        bool goes_on = !ends_block(&instruction) || block->is_conditional;
        block->next = goes_on && pc + instruction.length < function.end ? blocks->count : 0;
        if (is_direct(&instruction) && instruction.target - function.start < function.end - function.start)
            block->taken = instruction.target - function.start + 1;
        if (ends_block(&instruction))
            block = NULL;
    }
}

// False if a branch goes into the middle of an instruction.
static bool link_blocks(block_list *blocks, uint64_t start)
{
    for (size_t index = 1; index < blocks->count; index++) {
        struct basic_block *block = &blocks->items[index];
        if (!block->taken)
            continue;
        uint64_t target = start + block->taken - 1;
        LOWER_BOUND(block->taken, blocks->count, blocks->items[block->taken].start < target);
        if (block->taken == blocks->count || blocks->items[block->taken].start != target)
            return false;
    }
    return true;
}

struct numbering {
    block_list *blocks;
    bool *is_seen;
    uint32_t *stack, *postorder;
    uint32_t count;
};

static void visit_from(struct numbering *numbering, uint32_t root)
{
    uint32_t depth = 0;
    numbering->blocks->items[root].is_root = numbering->is_seen[root] = true;
    for (numbering->stack[depth++] = root; depth;) {
        const struct basic_block *block = &numbering->blocks->items[numbering->stack[depth - 1]];
        uint32_t successor = numbering->is_seen[block->taken] ? block->next : block->taken;
        if (numbering->is_seen[successor]) {
            numbering->postorder[numbering->count++] = numbering->stack[--depth];
        } else {
            numbering->is_seen[successor] = true;
            numbering->stack[depth++] = successor;
        }
    }
}

static bool is_padding(const struct basic_block *block, const struct step_list *code)
{
    for (const struct step *step = code->steps.items + block->first_step; step < code->steps.items + block->end_step;
         step++)
        if (step->kind != STEP_SUM || step->a != step->to || step->b != NO_PLACE || step->constant)
            return false;
    return block->flow == FLOW_NEXT;
}

// Padding is left out, since it would seem to enter the block that it aligns.
static void order_blocks(struct flow_graph *graph, block_list *blocks)
{
    size_t count = blocks->count;
    struct numbering numbering = {blocks, xcalloc(count, sizeof(bool)), xcalloc(count, sizeof(uint32_t)),
                                  xcalloc(count, sizeof(uint32_t)), 0};
    bool *is_led_to = xcalloc(count, sizeof *is_led_to);
    for (size_t i = 1; i < count; i++)
        if (!is_padding(&blocks->items[i], &graph->code))
            is_led_to[blocks->items[i].taken] = is_led_to[blocks->items[i].next] = true;
    numbering.is_seen[0] = true;
    visit_from(&numbering, 1);
    for (unsigned takes_any = 0; takes_any <= 1; takes_any++)
        for (uint32_t i = 2; i < count; i++)
            if (!numbering.is_seen[i] && (takes_any || !is_led_to[i]) && !is_padding(&blocks->items[i], &graph->code))
                visit_from(&numbering, i);

    uint32_t *numbers = numbering.stack;
    numbers[0] = 0;
    for (uint32_t i = 0; i < numbering.count; i++)
        numbers[numbering.postorder[i]] = numbering.count - i;
    *VECTOR_PUSH(&graph->blocks) = (struct basic_block){0};
    for (uint32_t i = numbering.count; i--;) {
        struct basic_block block = blocks->items[numbering.postorder[i]];
        block.taken = numbers[block.taken];
        block.next = numbers[block.next];
        *VECTOR_PUSH(&graph->blocks) = block;
    }
    free(is_led_to);
    free(numbering.is_seen);
    free(numbering.stack);
    free(numbering.postorder);
}

static void list_predecessors(struct flow_graph *graph)
{
    struct basic_block *blocks = graph->blocks.items;
    for (uint32_t i = 1; i < graph->blocks.count; i++) {
        blocks[blocks[i].taken].end_predecessor++;
        blocks[blocks[i].next].end_predecessor++;
    }
    uint32_t total = 0;
    for (uint32_t i = 0; i < graph->blocks.count; i++) {
        blocks[i].first_predecessor = total;
        total += blocks[i].end_predecessor;
        blocks[i].end_predecessor = blocks[i].first_predecessor;
    }
    graph->predecessors = xcalloc(total + 1, sizeof *graph->predecessors);
    for (uint32_t i = 1; i < graph->blocks.count; i++) {
        graph->predecessors[blocks[blocks[i].taken].end_predecessor++] = i;
        graph->predecessors[blocks[blocks[i].next].end_predecessor++] = i;
    }
}

uint32_t flow_common_dominator(const struct flow_graph *graph, uint32_t a, uint32_t b)
{
    while (a != b) {
        if (a > b)
            a = graph->blocks.items[a].dominator;
        else
            b = graph->blocks.items[b].dominator;
    }
    return a;
}

bool flow_dominates(const struct flow_graph *graph, uint32_t dominator, uint32_t block)
{
    while (block > dominator)
        block = graph->blocks.items[block].dominator;
    return block == dominator;
}

// By the iteration of Cooper, Harvey and Kennedy. In the first pass, only earlier blocks have a dominator yet.
static void find_dominators(struct flow_graph *graph)
{
    bool has_changed = true;
    for (bool is_first_pass = true; has_changed; is_first_pass = false) {
        has_changed = is_first_pass;
        for (uint32_t i = 1; i < graph->blocks.count; i++) {
            struct basic_block *block = &graph->blocks.items[i];
            uint32_t dominator = block->is_root ? 0 : graph->predecessors[block->first_predecessor];
            for (uint32_t edge = block->first_predecessor; edge < block->end_predecessor; edge++)
                if (!is_first_pass || graph->predecessors[edge] < i)
                    dominator = flow_common_dominator(graph, dominator, graph->predecessors[edge]);
            has_changed |= dominator != block->dominator;
            block->dominator = dominator;
        }
    }
}

bool flow_loop_holds(const struct flow_graph *graph, uint32_t loop, uint32_t block)
{
    uint32_t around = graph->blocks.items[block].loop;
    while (around && around != loop)
        around = graph->loops.items[around].parent;
    return around == loop;
}

bool flow_is_in_every_round(const struct flow_graph *graph, uint32_t loop, uint32_t block)
{
    const struct basic_block *header = &graph->blocks.items[graph->loops.items[loop].header];
    for (uint32_t edge = header->first_predecessor; edge < header->end_predecessor; edge++)
        if (flow_loop_holds(graph, loop, graph->predecessors[edge]) &&
            !flow_dominates(graph, block, graph->predecessors[edge]))
            return false;
    return true;
}

typedef VECTOR(uint32_t) work_list;

// Takes in all that leads to the blocks of the list without passing the header. Inner loops have been found already.
static void gather_loop(struct flow_graph *graph, uint32_t header, work_list *work)
{
    uint32_t number = graph->loops.count;
    *VECTOR_PUSH(&graph->loops) = (struct loop){header, header, 0};
    struct loop *loops = graph->loops.items;
    graph->blocks.items[header].loop = number;
    while (work->count) {
        uint32_t index = work->items[--work->count], inner = graph->blocks.items[index].loop;
        while (inner && loops[inner].parent)
            inner = loops[inner].parent;
        if (inner == number)
            continue;
        if (inner)
            loops[inner].parent = number;
        else
            graph->blocks.items[index].loop = number;
        loops[number].last_block = max_u64(loops[number].last_block, inner ? loops[inner].last_block : index);
        const struct basic_block *block = &graph->blocks.items[inner ? loops[inner].header : index];
        for (uint32_t edge = block->first_predecessor; edge < block->end_predecessor; edge++)
            *VECTOR_PUSH(work) = graph->predecessors[edge];
    }
}

static void find_loops(struct flow_graph *graph)
{
    work_list work = {0};
    *VECTOR_PUSH(&graph->loops) = (struct loop){.last_block = graph->blocks.count - 1};
    for (uint32_t header = graph->blocks.count; --header;) {
        struct basic_block *block = &graph->blocks.items[header];
        for (uint32_t edge = block->first_predecessor; edge < block->end_predecessor; edge++) {
            uint32_t from = graph->predecessors[edge];
            if (from >= header && flow_dominates(graph, header, from))
                *VECTOR_PUSH(&work) = from;
            else if (from >= header)
                block->is_tangled = true;
        }
        if (work.count)
            gather_loop(graph, header, &work);
    }
    free(work.items);
}

bool flow_read(struct flow_graph *graph, const struct module *module, struct function_extent function)
{
    if (function.end - function.start > LONGEST_FUNCTION)
        return false;
    *graph = (struct flow_graph){.code.table = arch_table_address(module, function.start)};
    bool *is_target = xcalloc(function.end - function.start + 1, sizeof *is_target);
    block_list blocks = {0};
    bool is_read = find_targets(function, is_target);
    if (is_read)
        read_blocks(&blocks, &graph->code, function, is_target);
    is_read = is_read && link_blocks(&blocks, function.start);
    if (is_read) {
        order_blocks(graph, &blocks);
        list_predecessors(graph);
        find_dominators(graph);
        find_loops(graph);
    } else {
        flow_free(graph);
    }
    free(blocks.items);
    free(is_target);
    return is_read;
}

void flow_free(struct flow_graph *graph)
{
    free(graph->code.steps.items);
    free(graph->blocks.items);
    free(graph->predecessors);
    free(graph->loops.items);
}
