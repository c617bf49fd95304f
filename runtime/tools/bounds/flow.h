// A function's control-flow graph, with its dominators and natural loops.
//
// Code that no direct branch reaches, such as a landing pad or a case of a jump table, is a root beside the function's
// entry. The edges that really lead there are missing, so whoever relies on the graph must allow for indirect jumps,
// exceptions and jumps from a cold part.
#pragma once

#include "runtime/tools/bounds/steps.h"

// Blocks are numbered in reverse postorder. Block 0 is no code: it leads to every root, and stands for "none".
struct basic_block {
    uint64_t start, last; // the addresses of its first and last instructions
    uint32_t first_step, end_step;
    uint32_t taken, next;
    uint32_t first_predecessor, end_predecessor; // in the graph's list
    uint32_t dominator, loop;
    uint8_t flow; // enum flow, of the last instruction
    bool is_conditional;
    bool is_root;
    bool is_tangled; // a cycle that is no natural loop comes back to it
};

// Loop 0 is the whole function. An inner loop has a lower number than those around it, but for that one.
struct loop {
    uint32_t header, last_block;
    uint32_t parent;
};

struct flow_graph {
    struct step_list code;
    VECTOR(struct basic_block) blocks;
    uint32_t *predecessors;
    VECTOR(struct loop) loops;
};

// False, with nothing to free, if the function has no backward branch or cannot be read.
bool flow_read(struct flow_graph *graph, const struct module *module, struct function_extent function);
void flow_free(struct flow_graph *graph);

bool flow_dominates(const struct flow_graph *graph, uint32_t dominator, uint32_t block);
uint32_t flow_common_dominator(const struct flow_graph *graph, uint32_t a, uint32_t b);
// At any depth.
bool flow_loop_holds(const struct flow_graph *graph, uint32_t loop, uint32_t block);
// Whether each round that goes on to another passes the block.
bool flow_is_in_every_round(const struct flow_graph *graph, uint32_t loop, uint32_t block);
