// What a run's files have lost and gained since an earlier merge of them.
#pragma once

#include "aggregate/merge/inputs.h"
#include "aggregate/query/run.h"

struct change {
    bool has_lost, has_gained;
};

struct changes {
    size_t rank_count;
    struct change *ranks;
    struct change names; // of functions and lines, which come from the binaries
    struct change all;
    bool is_other_run; // other processes have written the records, so nothing of the two may be mixed
};

typedef VECTOR(struct input_row) input_row_list;

// A row for each input that has a rank, in their order. The inputs must have their ranks, and they keep the texts. The
// caller frees the list.
input_row_list describe_inputs(struct inputs *inputs, const char *directory);
// The path of a file from `directory`, or NULL if it lies elsewhere. It lasts as long as `texts`.
const char *path_from(struct interner *texts, const char *directory, const char *path);

// The first step goes by names and sizes, and reads little. It returns false, and finds no change, if the earlier run
// does not list its inputs. Either way, free changes->ranks.
bool changes_from_inputs(struct changes *changes, struct run *earlier, const struct inputs *inputs,
                         const input_row_list *rows);
// The second step adds what only a new merge shows, such as damage and rebuilt binaries.
void changes_from_merge(struct changes *changes, struct run *earlier, struct run *merged);
