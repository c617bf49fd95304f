// The run that is being written. Readers of records and of Valgrind's files add to it, one rank after another.
#pragma once

#include "aggregate/merge/function_arrays.h"
#include "aggregate/support/files.h"
#include "aggregate/support/omissions.h"
#include "common/formats/finding_kind.h"

typedef VECTOR(struct frame_row) frame_list;

struct merger {
    struct store store;
    struct interner texts;
    struct omissions omitted;
    const char *tool;
    const char *events[MAX_EVENTS];
    size_t event_count;

    bool is_group;     // see group_result.h
    size_t first_rank; // of the group
    struct rank_row *ranks;
    size_t rank_count;
    struct rank_row *rank; // the present one
    long job;              // of the files that are being read
    bool has_jobs;         // some were launched below mpigrind
    bool has_seen_program; // this rank of this job ran something other than helper programs

    VECTOR(struct property_row) properties;
    number_list damage; // the properties to tell of
    VECTOR(struct object_row) objects;
    VECTOR(struct function_row) functions;
    VECTOR(struct related_row) related;
    VECTOR(struct input_row) inputs;
    VECTOR(struct job_row) jobs;
    frame_list frames;
    struct ledger ledgers[LEDGER_COUNT];
    struct function_arrays function_arrays;
    struct interner finding_keys;
    struct map object_times;    // modification times, by interned path
    struct map named_functions; // for readers that know functions by name alone
    struct map lent_excerpts;   // finding_row, by the hash of its own frame
    bool joins_functions;       // equal rows are one function, since some come from an earlier result
    struct interner function_keys;
    struct source_cache sources; // for the excerpts of findings
};

// `rank_count` is at least 1. Whatever happens, merger_finish() must follow.
struct merger *merger_start(const char *path, size_t rank_count);
// Ends the present rank and begins the next.
void merger_end_rank(struct merger *merger);
// Completes the file once every rank has ended, and frees the merger. On failure it returns false with errno set.
bool merger_finish(struct merger *merger);

static inline const char *merger_text(struct merger *merger, const char *text)
{
    return intern_text(&merger->texts, text);
}

// Where each of an input's events lies among the run's.
struct event_map {
    size_t count, events[MAX_EVENTS];
};

// Takes names between spaces. Returns false if the run would have more than MAX_EVENTS.
bool merger_map_events(struct merger *merger, const char *names, struct event_map *map);
// Adds to the present rank's columns for each event. `shift` is 1 for the inclusive ones of a ledger that has both.
void merger_add_costs(struct merger *merger, enum ledger_id id, size_t entry, const struct event_map *map,
                      const uint64_t *costs, size_t shift);
// The present rank's entry for a row, which is added if it is new.
size_t merger_entry(struct merger *merger, enum ledger_id id, const void *row);
// Adds to a function's costs, and to those of a part. Either list may be NULL.
void merger_add_function_costs(struct merger *merger, const struct part_row *part, const struct event_map *map,
                               uint64_t calls, const uint64_t *self, const uint64_t *inclusive);

size_t merger_add_function(struct merger *merger, struct function_row function);
void merger_add_property(struct merger *merger, const char *key, const char *value);
// Says in the file, and at the end on stderr, what is wrong with one of the present rank's inputs.
void merger_note_damage(struct merger *merger, const char *path, const char *problem);

enum { MAX_RELATED = 8 };

// A finding as one process saw it. The texts in its frames are interned, and the others need not be.
struct finding_report {
    const char *kind, *headline, *detail;
    enum severity severity;
    long job;
    uint64_t thread, count, leaked_bytes, leaked_blocks;
    frame_list stack;
    size_t related_count;
    struct {
        enum related_role role;
        uint32_t rank_plus_one; // as in struct record_stack
        frame_list stack;
    } related[MAX_RELATED];
};

// The number of its row, which is added with that rank if it is new. A script that was changed after `start_ns` gives
// no excerpt.
size_t merger_finding_row(struct merger *merger, const struct finding_report *report, int64_t rank, uint64_t start_ns);
// Also counts it for the present rank.
void merger_add_finding(struct merger *merger, const struct finding_report *report);
// A finding whose own frame is `frame` takes the excerpt of `row`, which must outlast the merger.
void merger_lend_excerpt(struct merger *merger, const struct frame_row *frame, const struct finding_row *row);
void finding_report_free(struct finding_report *report);
// Copies a stack into /frames, as far out as main.
void merger_keep_stack(struct merger *merger, const frame_list *stack, uint64_t *first_frame, uint64_t *frame_count);
