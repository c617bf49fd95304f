// The rows of run.h5, as docs/hdf5.md defines them. Every member takes 8 bytes, so rows have no padding and can be
// compared as bytes. No text is NULL, and an unknown one is "".
#pragma once

#include "common/base.h"

enum { FORMAT_VERSION = 2, MAX_EVENTS = 64, MAX_RANKS = 1 << 20, NO_ROW = -1 };

#define VERSION_ATTRIBUTE "format_version"
#define DIGEST_ATTRIBUTE "inputs_digest" // holds inputs.digest, by which a stale file is noticed
#define TOPOLOGY_GROUP "topology"

#define VALGRIND_TOOL "valgrind" // the `tool` of merged Valgrind files

#define RANK_COMPLETE "complete"
#define RANK_INCOMPLETE "incomplete"
#define RANK_MISSING "missing"
#define RANK_UNCHECKED "unchecked"

#define OBJECT_WITH_LINES "lines"
#define OBJECT_WITHOUT_LINES "no lines"
#define OBJECT_IS_MISSING "missing"
#define OBJECT_IS_CHANGED "changed"

// Keys of /properties that the merge adds to those of the records.
#define PROPERTY_DAMAGE "damage"
#define PROPERTY_BLOCKED "blocked"
#define PROPERTY_HELPER_PREFIX "helper." // and a helper program's name; the value is how often it ran

struct rank_row {
    int64_t rank, pid;
    const char *host, *state;
    int64_t complete, has_counts, exit_status, signal;
    uint64_t start_ns, end_ns;
    const char *command, *arch, *binding, *mpi_library, *cache_model, *log;
    const char *failure;
    uint64_t failure_ns, first_frame, frame_count;
    uint64_t clock, clock_instructions, clock_wall_ns; // as in record_clock; 0 without one
    uint64_t heap_peak, heap_peak_instructions;        // of its process with the greatest peak
};

bool rank_has_exited(const struct rank_row *rank);
// When the rank failed by its own doing, or 0.
uint64_t rank_failure_time(const struct rank_row *rank);

// One rank of one job. Job 0 is what mpigrind itself started, and the others were launched below it.
struct job_row {
    int64_t job, rank;
    const char *command, *state;
    int64_t failed;
};

struct property_row {
    int64_t rank;
    const char *key, *value;
};

struct object_row {
    const char *path, *build_id, *state;
};

bool is_object(const struct object_row *row, const char *path, const char *build_id);
// How much an object in that state gave: 0 for nothing, 1 for names, and 2 for lines too.
int object_detail(const char *state);

// One file that was merged. Version 1 has no such table.
struct input_row {
    const char *path; // relative to the run directory, if it lies there
    int64_t rank;
    uint64_t size;
    uint64_t start_ns;   // of a record's first process, or 0
    uint64_t checkpoint; // a hash of the checkpoint that counted with the record, or 0
};

struct function_row {
    const char *name, *file;
    int64_t line;
    const char *object;
    uint64_t offset;
};

struct frame_row {
    const char *function, *file;
    int64_t line;
    const char *object;
    uint64_t offset;
    int64_t inlined;
};

struct finding_row {
    const char *kind, *severity, *headline, *detail;
    int64_t rank, thread; // where the headline and detail come from
    uint64_t first_frame, frame_count;
    const char *excerpt; // source lines around those of frame `own_frame`
    int64_t own_frame, excerpt_line;
    int64_t job;
};

struct related_row {
    int64_t finding;
    const char *what;
    uint64_t first_frame, frame_count;
    int64_t rank; // where the stack was captured; NO_ROW for the finding's own rank
};

struct edge_row {
    int64_t caller, callee;
};

struct context_row {
    int64_t parent, function;
};

struct line_row {
    int64_t function;
    const char *file;
    int64_t line;
};

struct data_row {
    const char *kind, *name, *file;
    int64_t line;
    const char *object;
};

struct part_row {
    int64_t phase;
    const char *phase_name;
    int64_t thread, function;
};

struct mpi_call_row {
    int64_t function;
    const char *caller, *file;
    int64_t line;
};

#define PATH_SEPARATOR " < "

struct wait_row {
    int64_t function;
    const char *caller, *file;
    int64_t line;
    const char *path; // the callers, such as "dot (cg.c:72) < main (cg.c:130)"
};

struct blocked_row {
    const char *path; // as in wait_row, from the innermost function
};

struct heap_site_row {
    const char *name, *function, *file; // of the innermost frame in the program's own code
    int64_t line;
};

struct heap_stack_row {
    const char *site, *path;
};

// Something that a rank has many of, in order: a step of its heap, or a message, wait or slice of its timeline.
struct numbered_row {
    uint64_t number;
    int64_t function; // only for the last two
};

// A sample's first entry has its times, and the function and path of its wait_row if it ends with a wait. The others
// have the instructions of its leading functions.
struct sample_row {
    uint64_t number;
    int64_t function;
    const char *path;
};

struct message_row {
    int64_t to;
};

struct message_size_row {
    uint64_t min_bytes, max_bytes;
};

// FIELD_FUNCTION is an integer that indexes /functions.
enum field_type { FIELD_INTEGER, FIELD_UNSIGNED, FIELD_TEXT, FIELD_FUNCTION, FIELD_FUNCTION_OR_NONE };

struct field {
    const char *name;
    size_t offset;
    enum field_type type;
};

struct table_layout {
    const char *path;
    size_t row_size;
    const struct field *fields; // ends with a NULL name
};

extern const struct table_layout rank_table, property_table, object_table, function_table, frame_table, related_table,
    input_table, job_table;

// The layout of any table, a ledger's rows included; or NULL.
const struct table_layout *table_layout_at(const char *path);

// A ledger is a group that holds numbers by row, column and rank. That of the functions keeps its rows in
// /functions, and its ranks in /calls, /self and /inclusive.
enum ledger_id {
    LEDGER_FUNCTIONS,
    LEDGER_FINDINGS,
    LEDGER_EDGES,
    LEDGER_CONTEXTS,
    LEDGER_LINES,
    LEDGER_DATA,
    LEDGER_PARTS,
    LEDGER_MPI_CALLS,
    LEDGER_MESSAGES,
    LEDGER_MESSAGE_SIZES,
    LEDGER_WAITS, // a file may lack this one and those after it
    LEDGER_BLOCKED,
    LEDGER_HEAP_SITES,
    LEDGER_HEAP_STACKS,
    LEDGER_HEAP_STEPS,
    LEDGER_TIMELINE_WAITS,
    LEDGER_TIMELINE_MESSAGES,
    LEDGER_TIMELINE_SLICES,
    LEDGER_SAMPLES,
    LEDGER_COUNT
};

enum { MAX_FIXED_COLUMNS = 5, MAX_COLUMNS = MAX_FIXED_COLUMNS + 2 * MAX_EVENTS };

// The fixed columns come first, and then `per_event` for each event: one cost, or the self and the inclusive one.
struct ledger_layout {
    const char *group;
    struct table_layout rows;
    size_t fixed, per_event;
    const char *fixed_names[MAX_FIXED_COLUMNS];
};

extern const struct ledger_layout ledger_layouts[LEDGER_COUNT];

enum { COLUMN_CALLS, COLUMN_BYTES_SENT, COLUMN_BYTES_RECEIVED, COLUMN_WALL_NS };
enum { COLUMN_WAITED, COLUMN_WAITED_NS, COLUMN_WAITED_FOR, COLUMN_WAITED_FOR_THAT };
enum { COLUMN_SAMPLE_START, COLUMN_SAMPLE_END, COLUMN_SAMPLE_INSTRUCTIONS, COLUMN_SAMPLE_WAITED, COLUMN_SAMPLE_RANK };
enum { COLUMN_BLOCKED_CALLS, COLUMN_BLOCKED_NS };
enum { COLUMN_AT_PEAK, COLUMN_TOTAL_BYTES, COLUMN_TOTAL_BLOCKS, COLUMN_SHORT_LIVED };
enum { COLUMN_STEP_END, COLUMN_LEVEL };
enum { COLUMN_COUNT, COLUMN_BYTES, COLUMN_BLOCKS };

static inline size_t event_column(enum ledger_id id, size_t event)
{
    return ledger_layouts[id].fixed + event * ledger_layouts[id].per_event;
}

// For LEDGER_FUNCTIONS and LEDGER_PARTS.
static inline size_t self_column(size_t event)
{
    return 1 + 2 * event;
}

static inline size_t inclusive_column(size_t event)
{
    return 2 + 2 * event;
}

// Which array holds a column of LEDGER_FUNCTIONS, and at which index of its event axis.
static inline const char *function_array(size_t column, size_t *event)
{
    *event = column ? (column - 1) / 2 : 0;
    return column == COLUMN_CALLS ? "calls" : column == self_column(*event) ? "self" : "inclusive";
}
