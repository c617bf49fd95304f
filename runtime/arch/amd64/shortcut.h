// Shortcuts: routines that apply a call, a jump or a return at once, in place of an event in the trace. A prefix calls
// one. The port emits its two ends, and an observer its body: see `emit_shortcut` in struct trace_observer.
//
// A body runs only while the trace is empty, so events keep their order. If it gives up, the event goes into the trace,
// and so do the next few, until the trace is drained.
#pragma once

#include "runtime/arch/amd64/emit.h"

// Holds what the event's payload would be. A body that gives up leaves it so.
enum { SHORTCUT_PAYLOAD = RCX };

// A body may change the flags, %rcx and %r11, and except for a return also %rax and %rdx. For a return, %rsp is the
// event's stack pointer.
struct shortcut {
    enum trace_event event;
    struct thread *thread;
    struct area *code, *cold;
    const uint8_t *start, *give_up;
    struct memory site; // but for a return
};

// What the event would hold.
void shortcut_load_instructions(const struct shortcut *shortcut, struct area *code, int reg);
void shortcut_load_stack_pointer(const struct shortcut *shortcut, struct area *code, int reg);

// ---- For the port

struct engine;
struct prefix;

void emit_shortcuts(struct engine *engine);
// With %rcx and %r11 spilled: emits the call for the prefix's event, after which they are the guest's again.
void emit_shortcut_call(struct engine *engine, const struct prefix *prefix);
