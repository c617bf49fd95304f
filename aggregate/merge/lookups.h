// What an address is called can depend on the ranks that were read before: a function that only they called, or names
// that only they recorded. So the merge of a group keeps a log of all that it told and asked places.h, and the root
// plays it again. That leaves the root as if it had read the group's records, and shows whether the group got the
// answers that the root would have.
#pragma once

#include "aggregate/merge/places.h"

enum lookup_kind {
    LOOKUP_OBJECT,          // the payload is a record_module
    LOOKUP_NAME,            // the payload is the name; the answer is whether it overrides a symbol
    LOOKUP_RECORDED_FRAMES, // the payload is a record_frames
    LOOKUP_FUNCTION,        // the answer is a row
    LOOKUP_LINE,            // likewise, or NO_ROW
    LOOKUP_FRAMES,          // the answer is places_frames_digest()
    LOOKUP_VARIABLE,        // the answer is places_variable_digest()
};

struct lookup {
    uint32_t kind, size; // of the payload, which follows and is padded to 8 bytes
    place where;
    int64_t answer;
};

// `log` may be NULL.
void lookups_add(number_list *log, struct lookup lookup, const void *payload);

// The root's rows for a group's.
struct renumbering {
    number_list functions, lines;
};

// Returns false as soon as an answer differs in a way that renumbering cannot mend. The caller frees the lists.
bool lookups_replay(struct places *places, const void *log, size_t size, struct renumbering *rows);
