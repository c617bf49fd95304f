// The rank record: what a process leaves in its run directory for the aggregator. common/run_directory/names.h says
// where.
//
// A record is a series of chunks (see record_file.h), appended as things happen, so it may end anywhere. Numbers are
// little-endian. Readers skip chunk types that they do not know. Each exec starts a new segment with a
// RECORD_PROCESS chunk: ids are local to a segment, and the segments' counts add up. A segment has ended
// only if it holds a RECORD_END.
#pragma once

#include <stdint.h>

enum record_type {
    RECORD_PROCESS = 1,       // record_process
    RECORD_PROPERTY,          // key and value, each ending in NUL; a later value replaces an earlier one
    RECORD_MODULE,            // record_module, before any chunk that refers to it
    RECORD_NAME,              // record_name
    RECORD_FINDING,           // record_finding; it replaces an earlier one with the same id
    RECORD_FINDING_COUNT,     // record_finding_count[]
    RECORD_PROFILE,           // record_profile, which the next five types belong to; each type may repeat
    RECORD_FUNCTIONS,         // record_function[]
    RECORD_EDGES,             // record_edge[]
    RECORD_CONTEXTS,          // record_context[]
    RECORD_INSTRUCTIONS,      // record_instruction[], only for modules that have line information
    RECORD_DATA,              // record_data[]
    RECORD_MPI_CALLS,         // record_mpi_call[]
    RECORD_MPI_MESSAGES,      // record_mpi_messages[]
    RECORD_MPI_SIZES,         // record_mpi_sizes[]
    RECORD_END,               // record_end; a record without it is incomplete
    RECORD_FAILURE,           // record_failure
    RECORD_CHECKPOINT,        // record_checkpoint
    RECORD_FRAMES,            // record_frames
    RECORD_CLOCK,             // record_clock
    RECORD_WAIT,              // record_wait
    RECORD_BLOCKED,           // record_blocked
    RECORD_HEAP,              // record_heap
    RECORD_HEAP_STACK,        // record_heap_stack
    RECORD_TIMELINE_WAITS,    // record_timeline_wait[]
    RECORD_TIMELINE_MESSAGES, // record_timeline_message[]
    RECORD_TIMELINE_SLICE,    // record_timeline_slice
    RECORD_SAMPLE,            // record_sample
    RECORD_TYPE_END
};

// Keys of RECORD_PROPERTY.
#define PROPERTY_HOST "host"
#define PROPERTY_ARCH "arch"
#define PROPERTY_COMMAND "command"
#define PROPERTY_TOOL "tool"
#define PROPERTY_LOG "log"
// With --log-file or --log-fd: each name that this process's log may have in the end, since another can rename it.
#define PROPERTY_LOG_PREFIX "log."
#define PROPERTY_CALLGRIND_FILE "callgrind_file" // the paths that the options of these names give for this process
#define PROPERTY_CACHEGRIND_FILE "cachegrind_file"
#define PROPERTY_XML_COMMENT "xml_comment"
#define PROPERTY_EVENTS "events"           // names between spaces, in the order of every cost[]; Ir is first
#define PROPERTY_CACHE_MODEL "cache_model" // one line for people, such as "I1 32768,8,64; D1 ..."
#define PROPERTY_CONTEXT_CAP "context_cap" // present if a thread reached this many calling contexts
#define PROPERTY_BINDING "binding"         // the processors that the rank may run on, such as "0-3"
#define PROPERTY_MPI_LIBRARY "mpi_library"
#define PROPERTY_OUTPUT_ERROR "output_error"           // one line: something could not be written
#define PROPERTY_SUPPRESSIONS_USED "suppressions_used" // lines of "COUNT\tNAME\tFILE:LINE"

// What counts of a segment. Without these keys, as in version 1, all of it does.
#define PROPERTY_HELPER "helper" // if it is not empty, the process was one of the distribution's helper programs
#define HELPER_YES "yes"
#define HELPER_IF_NOT_ALONE "named" // the user named it, so it is a helper only if another process is the main one
#define PROPERTY_KEPT "kept"
#define KEPT_ALL "all"           // its costs count, and as a helper it has its findings shown as warnings
#define KEPT_FINDINGS "findings" // its costs count only if it is the rank's main process

// Keys that start with these hold one line for people, shown once for all the ranks that have the same key.
#define PROPERTY_NOTE_PREFIX "note."
#define PROPERTY_OFF_PREFIX "off."   // one kind of check was not made
#define PROPERTY_LOSS_PREFIX "lost." // a part of the run was not checked

// A place in the program that means the same in every rank: a module id above an address as the module's ELF
// file gives it. Module 0 stands for code in no file, with its run-time address. The whole value 0 is "nowhere".
typedef uint64_t code_ref;

static inline code_ref code_ref_make(uint32_t module, uint64_t offset)
{
    return (uint64_t)module << 48 | (offset & ((1ULL << 48) - 1));
}

static inline uint32_t code_ref_module(code_ref ref)
{
    return ref >> 48;
}

static inline uint64_t code_ref_offset(code_ref ref)
{
    return ref & ((1ULL << 48) - 1);
}

struct record_process {
    int32_t rank, world_size, pid, parent_pid;
    uint64_t start_ns; // since the epoch
};

struct record_module {
    uint32_t id, build_id_size;
    uint64_t file_size, modified_ns;
    uint8_t build_id[32];
    char path[];
};

// Names the function that starts at `function`. An MPI function's name wins over its symbols; an IFUNC's
// name serves only when the chosen implementation has no symbol.
struct record_name {
    code_ref function;
    uint32_t overrides_symbol, reserved;
    char name[];
};

// Every frame is an address inside the instruction meant, so a caller's is its return address less 1.
struct record_stack {
    uint32_t role : 8;           // enum related_role; unused in a finding's own stack
    uint32_t rank_plus_one : 24; // of the rank that the stack was captured on, or 0 for this one
    uint32_t depth;
    code_ref frames[]; // innermost first
};

// The names of one place in a stack, for a merge that no longer finds the binary. The frames go innermost first, and
// all but the last are inlined. After the lines come each frame's function and file, which end in NUL and may be empty.
struct record_frames {
    code_ref place;
    uint64_t count;
    uint32_t lines[];
};

// After it come 1 + related_count record_stack (its own stack first), then two strings that end in NUL: the
// headline ("Invalid read of size 4") and the detail, which may be empty ("Address 0x... is 0 bytes after ...").
struct record_finding {
    uint32_t id;
    uint16_t kind, severity; // enum finding_kind, enum severity
    uint32_t thread, related_count;
    uint64_t leaked_bytes, leaked_blocks;
};

// How often a finding has occurred so far. Without one, the count is 1; a count of 0 withdraws the finding.
struct record_finding_count {
    uint64_t id, count;
};

// The costs of one thread (0: all threads summed) in one phase. A rank's totals are the sum of its profiles.
struct record_profile {
    uint32_t thread, phase;
    char phase_name[];
};

// Functions are named by their entry. A function may have several rows in a profile; they add up.
struct record_function {
    code_ref function;
    uint64_t calls;
    uint64_t cost[]; // self for each event, then inclusive for each event
};

struct record_edge {
    code_ref caller, callee;
    uint64_t calls;
    uint64_t cost[]; // inclusive; a recursive call adds nothing, because its cost counts in the outermost one
};

// Contexts are numbered from 1 in the order of their rows in a profile. Parents come first; parent 0 is the root.
struct record_context {
    uint64_t parent;
    code_ref function;
    uint64_t calls;
    uint64_t cost[]; // self
};

struct record_instruction {
    code_ref address;
    uint64_t cost[];
};

enum data_kind { DATA_HEAP, DATA_GLOBAL, DATA_STACK, DATA_OTHER };

struct record_data {
    uint64_t kind;  // enum data_kind
    code_ref place; // inside the allocating call, or the global's address; else 0
    uint64_t cost[];
};

struct record_mpi_call {
    code_ref function, site;
    uint64_t calls, bytes_sent, bytes_received, wall_ns;
};

// Point-to-point messages that this rank sent to one world rank.
struct record_mpi_messages {
    uint64_t to, count, bytes;
};

// Messages sent whose size has `bits` significant bits: 0 bytes, 1, 2-3, 4-7 and so on.
struct record_mpi_sizes {
    uint64_t bits, count;
};

// The instruction clock from MPI_Init on. A rank has none unless all the ranks of its world had one.
struct record_clock {
    uint64_t instructions, clock, wall_ns;
};

// The calls with one stack that complete receives or collectives. After it comes that record_stack.
struct record_wait {
    code_ref function;
    uint64_t instructions, wall_ns;
    uint64_t rank_plus_one, for_that_rank; // the rank that most instructions were spent waiting for, and how many
};

// The system calls with one stack. After it comes that record_stack, which is empty for the short ones.
struct record_blocked {
    uint64_t calls, wall_ns;
};

enum { HEAP_STEPS = 128 };

// Its time is the instructions of all threads. A level is the most bytes that were live in that step.
struct record_heap {
    uint64_t peak_bytes, peak_instructions;
    uint64_t step_instructions, step_count;
    uint64_t levels[HEAP_STEPS];
};

// Follows a record_heap. After it comes its record_stack, which is empty for all the lesser stacks together.
struct record_heap_stack {
    uint64_t bytes_at_peak, total_bytes, blocks, short_lived_blocks;
};

// The timeline's times are on the instruction clock, and each list is in their order.
enum { MAX_TIMELINE_EVENTS = 1 << 14 };

struct record_timeline_wait {
    code_ref function;
    uint64_t start, end, rank;
};

struct record_timeline_message {
    uint64_t sent, received, rank, bytes, tag;
};

// After it comes a record_slice_cost for each of its leading functions.
struct record_timeline_slice {
    uint64_t start, end, instructions;
};

struct record_slice_cost {
    code_ref function;
    uint64_t instructions;
};

// A stretch of the clock that ends with an MPI call. After it comes a record_slice_cost for each of its leading
// functions.
struct record_sample {
    uint64_t start, end, instructions;
    // If that call waited: how long, for which rank, and the number from 0 of its record_wait, which comes earlier.
    uint64_t waited, rank, wait;
};

struct record_end {
    int32_t exit_status, signal; // signal is 0 unless one killed the process
    uint32_t complete, reserved; // complete is 0 for a process that did not end by itself
    uint64_t end_ns;
};

// The process crashed or aborted, rather than being ended from outside. After it come one record_stack and a line
// that ends in NUL, such as "SIGSEGV at address 0x0" or "MPI_Abort with code 3".
struct record_failure {
    uint64_t time_ns; // since the epoch
};

#define ABORT_FAILURE_FORMAT "MPI_Abort with code %d"

// A checkpoint file is replaced whole, by renaming. It holds this chunk, the chunks that the process would have
// appended had it ended then, and (since version 2) this chunk again in place of RECORD_END. It is read only if the
// record's last segment has not ended, and it then stands for all the costs that lie past the record's first
// `record_size` bytes.
struct record_checkpoint {
    uint64_t start_ns; // as in that segment's record_process
    uint64_t record_size;
};
