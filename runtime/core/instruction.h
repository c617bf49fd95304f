// Instruction facts: what the translator and the tools know of a guest instruction on any architecture.
#pragma once

#include "arch_types.h"
#include "common/base.h"

enum flow {
    FLOW_NEXT,
    FLOW_JUMP,
    FLOW_BRANCH, // conditional
    FLOW_CALL,
    FLOW_INDIRECT_JUMP,
    FLOW_INDIRECT_CALL,
    FLOW_RETURN,
    FLOW_SYSCALL,
    FLOW_CLIENT_REQUEST,
    FLOW_EMULATED, // the runtime carries it out, as for cpuid
};

enum access_kind { ACCESS_READ = 1, ACCESS_WRITE = 2, ACCESS_MODIFY = ACCESS_READ | ACCESS_WRITE };

// How the bytes of an access are found. Inline probes cover the first two; the rest always take the precise step.
enum access_shape {
    SHAPE_PLAIN,     // `size` bytes at one address
    SHAPE_MASKED,    // some of the `size` bytes at one address
    SHAPE_GATHER,    // an address a lane
    SHAPE_REPEATED,  // a string instruction with a count
    SHAPE_IRREGULAR, // xsave, a bit test with a register offset and the like
};

struct access {
    uint16_t size;
    uint8_t kind, shape; // enum access_kind, enum access_shape
    uint8_t operand;     // the architecture's own index of the operand
};

enum stack_effect {
    STACK_UNCHANGED,
    STACK_PUSH_POP, // by stack_change, with an access to that slot; calls and returns too
    STACK_CONSTANT, // by stack_change
    STACK_COMPUTED, // to a value known only at run time, on the same stack
    STACK_LOADED,   // from elsewhere, so perhaps to another stack
};

struct taint_mask {
    uint32_t words[ARCH_TAINT_WORDS];
};

struct instruction {
    uint64_t address;
    uint64_t target; // of a direct jump, branch or call
    uint8_t length;
    uint8_t flow;         // enum flow
    uint8_t stack_effect; // enum stack_effect
    uint8_t access_count; // hints, prefetches and address arithmetic are no accesses
    struct access accesses[2];
    int32_t stack_change;
    uint32_t gprs_used, gprs_written;   // a bit a register, implicit ones included
    uint32_t flags_read, flags_written; // flags_written holds only those that are always replaced
    struct arch_instruction arch;
};

// Reads come first among the accesses.
static inline bool writes_memory(const struct instruction *instruction)
{
    return instruction->access_count && instruction->accesses[instruction->access_count - 1].kind & ACCESS_WRITE;
}

enum decode_result {
    DECODE_OK,
    DECODE_TRUNCATED,
    DECODE_INVALID,
    DECODE_ABSENT, // it uses registers that this processor lacks, so its probes must not read them
};
