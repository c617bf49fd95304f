// Emits the tests of addresses against cached ranges. A test has a few ranges of its own, and the last is refilled
// from the thread's table of recent rooms, for a helper that is given many arrays by turns.
#pragma once

#include "runtime/tools/bounds/probe.h"
#include "runtime/tools/bounds/watch.h"

// Between probe_begin() and probe_end(). Calls the service unless a range holds both `first` and what is `distance`
// further. With no `fit`, only what the service has put in the test's own cache will do.
void range_test_emit(struct emitter *emitter, void (*service)(struct thread *, const struct service *),
                     const struct walk_test *test, struct operand first, struct operand distance,
                     const struct range_fit *fit);

// Likewise, for a watch's access. The first one of a run gives the watch its range.
void range_test_emit_watch(struct emitter *emitter, const struct walk_test *test);
