// The definedness of registers, and the precise step that follows it through instructions.
#pragma once

#include "runtime/core/probes.h"
#include "runtime/tools/memcheck/memcheck.h"

// Keeps each thread's register shadow through threads, signals, system calls and hooks.
extern const struct tool definedness_tool;

// The members of struct memory_probes with the same names.
struct taint_mask definedness_touched(const struct instruction *instruction);
const void *definedness_plan(struct arena *arena, const struct instruction *instruction, enum check_level level);
void definedness_step(struct thread *thread, const void *plan);

// The undefined bits of a general register, and their origin if `origin` is not NULL. Any context.
uint64_t definedness_of_gpr(const struct thread *thread, unsigned gpr, origin_id *origin);
void definedness_define_gpr(struct thread *thread, unsigned gpr);
