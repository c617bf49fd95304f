// A datatype, flattened once: which bytes one element covers, in the order of its type map. Repetition is kept as a
// count and a stride, so a layout's size does not grow with the data's. It takes no lock.
#pragma once

#include "common/base.h"
#include "common/formats/requests.h"
#include "runtime/tools/mpi/signature.h"

// `count` copies, `stride` apart, of another layout or of a run of `length` bytes.
struct layout_part {
    int64_t offset, stride;
    uint64_t count, length;
    struct layout *inner;
    enum content content;
};

struct layout {
    uint64_t references;
    uint64_t number;                  // of a datatype: no other has had it
    int64_t size, extent;             // as MPI gives them
    int64_t low, high;                // around the parts
    VECTOR(struct layout_part) parts; // none if the type could not be decoded
    struct signature *signature;      // of a datatype; NULL in the parts that its layout is built of
    uint64_t disjoint_count;          // so many elements are known to cover no byte twice
    bool may_reach_anywhere;          // its displacements may be the distances between separate variables
    bool has_chosen_extent;           // which may be such a distance too
    int64_t anchor; // if it may reach anywhere: a variable that holds this offset must hold the element's end too
};

// Takes over facts->inner, and returns one reference.
struct layout *layout_make(const struct type_facts *facts, const struct mpi_constants *constants);
struct layout *layout_retain(struct layout *layout);
// NULL is allowed.
void layout_release(struct layout *layout);

// Returns false to end the walk.
typedef bool run_visitor(void *context, uint64_t start, uint64_t length, enum content content);

// Visits the runs of `count` elements at `address`. Returns false if the visitor ended the walk.
bool layout_walk(const struct layout *layout, uint64_t address, uint64_t count, run_visitor *visit, void *context);

struct extent {
    uint64_t start, end;
};

// Around all those runs. `count` is not 0.
struct extent layout_span(const struct layout *layout, uint64_t address, uint64_t count);

// Whether two of them share a byte, and then its address. It may sort them.
bool extents_overlap(struct extent *extents, size_t count, uint64_t *address);

// Whether `count` elements cover some byte twice, and then its offset. An irregular layout with more than
// MOST_SORTED_RUNS runs is judged by that many. The layout remembers a negative answer.
enum { MOST_SORTED_RUNS = 1 << 18 };
bool layout_overlaps_itself(struct layout *layout, uint64_t count, int64_t *offset);

static inline bool spans_meet(struct extent a, struct extent b)
{
    return a.start < b.end && b.start < a.end;
}
