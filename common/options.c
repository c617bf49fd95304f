// The table of options, and the parser and --help that derive from it.
#include "common/options.h"
#include "common/compare.h"
#include "common/formats/number.h"
#include "common/formats/rank_set.h"
#include "common/run_directory/groups.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct option_row;

// Stores `value` in the row's field. Returns false if it is not of the form that the row expects.
typedef bool value_parser(const struct option_row *row, const char *value, void *field);

struct option_row {
    const char *name; // NULL for a heading
    const char *form; // of the value, as --help shows it
    value_parser *parse;
    size_t offset;
    const char *help;    // NULL leaves the option out of --help
    const char *initial; // the default, parsed like any other value
    const char *bare;    // the value meant when there is no "="
    const char *alias;
    long low, high; // a number's range; `low` is also the bit that parse_leak_bit() switches
};

// The position of the first `length` characters of `word` in a list such as "a|b|c", or -1.
static int position_in(const char *choices, const char *word, size_t length)
{
    for (int position = 0; *choices; position++) {
        size_t choice_length = strcspn(choices, "|");
        if (choice_length == length && strncmp(choices, word, length) == 0)
            return position;
        choices += choice_length + (choices[choice_length] == '|');
    }
    return -1;
}

static bool parse_choice(const struct option_row *row, const char *value, void *field)
{
    int position = position_in(row->form, value, strlen(value));
    if (position >= 0)
        *(int *)field = position;
    return position >= 0;
}

// Every choice but the first means true.
static bool parse_switch(const struct option_row *row, const char *value, void *field)
{
    int position = 0;
    if (!parse_choice(row, value, &position))
        return false;
    *(bool *)field = position > 0;
    return true;
}

static bool parse_leak_check(const struct option_row *row, const char *value, void *field)
{
    return parse_choice(row, strcmp(value, "yes") == 0 ? "full" : value, field);
}

static bool parse_leak_bit(const struct option_row *row, const char *value, void *field)
{
    bool is_on = false;
    if (!parse_switch(row, value, &is_on))
        return false;
    int *kinds = field;
    *kinds = (is_on ? *kinds | (int)row->low : *kinds & ~(int)row->low) & ~LEAKS_BY_DEFAULT;
    return true;
}

static bool parse_show_reachable(const struct option_row *row, const char *value, void *field)
{
    if (strcmp(value, "yes") == 0)
        *(int *)field = LEAKS_DEFINITE | LEAKS_INDIRECT | LEAKS_POSSIBLE;
    return parse_leak_bit(row, value, field);
}

// "all", "none", or some of `choices` between commas. Each choice has a bit, in order.
static bool read_set(const char *choices, int all, const char *value, int *field)
{
    int set = 0;
    if (strcmp(value, "all") == 0) {
        set = all;
    } else if (strcmp(value, "none") != 0) {
        do {
            size_t length = strcspn(value, ",");
            int position = position_in(choices, value, length);
            if (position < 0)
                return false;
            set |= 1 << position;
            value += length;
        } while (*value++);
    }
    *field = set;
    return true;
}

static bool parse_leak_kinds(const struct option_row *row, const char *value, void *field)
{
    (void)row;
    return read_set("definite|indirect|possible|reachable", LEAKS_BY_DEFAULT - 1, value, field);
}

static bool parse_heuristics(const struct option_row *row, const char *value, void *field)
{
    (void)row;
    return read_set("length64|newarray|stdstring|multipleinheritance", (1 << 4) - 1, value, field);
}

static bool parse_fill_byte(const struct option_row *row, const char *value, void *field)
{
    (void)row;
    char *end;
    unsigned long byte = strtoul(value, &end, 16);
    if (!isxdigit((unsigned char)*value) || *end || byte > UINT8_MAX)
        return false;
    *(struct fill_byte *)field = (struct fill_byte){true, byte};
    return true;
}

static bool parse_malloc_soname(const struct option_row *row, const char *value, void *field)
{
    (void)row;
    const char *pattern = after_prefix(value, "somalloc=");
    if (!pattern || !*pattern || strchr(pattern, ','))
        return false;
    *(const char **)field = pattern;
    return true;
}

static bool parse_number(const struct option_row *row, const char *value, void *field)
{
    long number = 0;
    if (!take_number(&value, &number) || *value || number < row->low || number > row->high)
        return false;
    *(long *)field = number;
    return true;
}

static bool parse_power_of_two(const struct option_row *row, const char *value, void *field)
{
    long number = 0;
    if (!parse_number(row, value, &number) || number & (number - 1))
        return false;
    *(long *)field = number;
    return true;
}

static bool parse_text(const struct option_row *row, const char *value, void *field)
{
    if (!*value && !row->bare)
        return false;
    *(const char **)field = value;
    return true;
}

static bool parse_list(const struct option_row *row, const char *value, void *field)
{
    (void)row;
    if (!*value)
        return false;
    *VECTOR_PUSH((string_list *)field) = value;
    return true;
}

// An empty value is a member too.
static bool parse_any_list(const struct option_row *row, const char *value, void *field)
{
    (void)row;
    *VECTOR_PUSH((string_list *)field) = value;
    return true;
}

static bool parse_markers(const struct option_row *row, const char *value, void *field)
{
    return strchr(value, ',') && parse_text(row, value, field);
}

static bool take_bound(const char **text, int base, uint64_t *bound)
{
    char *end = NULL;
    errno = 0;
    bool has_digit = isdigit((unsigned char)**text);
    *bound = strtoull(*text, &end, base);
    *text = end;
    return has_digit && !errno;
}

// Ranges such as 0x10-0x1f, between commas. The row's `low` is the base of their numbers.
static bool parse_ranges(const struct option_row *row, const char *value, void *field)
{
    option_ranges *ranges = field;
    size_t count_before = ranges->count;
    uint64_t one = 0, other = 0;
    while (take_bound(&value, (int)row->low, &one) && *value++ == '-' && take_bound(&value, (int)row->low, &other)) {
        *VECTOR_PUSH(ranges) = (struct option_range){min_u64(one, other), max_u64(one, other)};
        if (!*value)
            return true;
        if (*value++ != ',')
            break;
    }
    ranges->count = count_before;
    return false;
}

// Only stdout and stderr reach the ranks through every launcher. `field` is the whole of the options.
static bool parse_log_fd(const struct option_row *row, const char *value, void *field)
{
    struct options *options = field;
    if (!parse_number(row, value, &options->log_fd))
        return false;
    options->log_file = options->log_fd == STDOUT_FILENO   ? "/dev/stdout"
                        : options->log_fd == STDERR_FILENO ? "/dev/stderr"
                                                           : NULL;
    return true;
}

static bool read_triple(const char *value, struct cache_geometry *triple)
{
    return take_number(&value, &triple->size) && *value++ == ',' && take_number(&value, &triple->ways) &&
           *value++ == ',' && take_number(&value, &triple->line_size) && !*value;
}

enum { MIN_LINE_SIZE = 16, MAX_LINE_SIZE = 1 << 30, MAX_WAYS = 4096, MAX_LINES = 1 << 26 };

static bool store_geometry(long lines, long ways, long line_size, struct cache_geometry *field)
{
    if (line_size < MIN_LINE_SIZE || line_size > MAX_LINE_SIZE || (line_size & (line_size - 1)) || ways < 1 ||
        ways > MAX_WAYS || lines < 1 || lines > MAX_LINES || lines % ways)
        return false;
    *field = (struct cache_geometry){lines * line_size, ways, line_size};
    return true;
}

static bool parse_cache(const struct option_row *row, const char *value, void *field)
{
    (void)row;
    struct cache_geometry given = {0};
    return read_triple(value, &given) && given.line_size && given.size % given.line_size == 0 &&
           store_geometry(given.size / given.line_size, given.ways, given.line_size, field);
}

static bool parse_tlb(const struct option_row *row, const char *value, void *field)
{
    (void)row;
    struct cache_geometry given = {0};
    return read_triple(value, &given) && store_geometry(given.size, given.ways, given.line_size, field);
}

static bool parse_rank_set(const struct option_row *row, const char *value, void *field)
{
    return rank_set_is_valid(value) && parse_text(row, value, field);
}

// Valgrind's default is "no"; ours is a third state that has no spelling.
static bool parse_trace_children(const struct option_row *row, const char *value, void *field)
{
    bool is_on = false;
    if (!parse_switch(row, value, &is_on))
        return false;
    *(int *)field = is_on ? CHILDREN_YES : CHILDREN_NO;
    return true;
}

#define ROW(name_, form_, parse_, field, ...)                                                                          \
    {                                                                                                                  \
        .name = (name_), .form = (form_), .parse = (parse_), .offset = offsetof(struct options, field), __VA_ARGS__    \
    }
#define HEADING(text)                                                                                                  \
    {                                                                                                                  \
        .help = (text)                                                                                                 \
    }
#define SWITCH(name, field, default_, text)                                                                            \
    ROW(name, "no|yes", parse_switch, field, .initial = (default_), .help = (text))
// The same for a field that is true for "no".
#define OFF_SWITCH(name, field, text) ROW(name, "yes|no", parse_switch, field, .initial = "yes", .help = (text))
#define NUMBER(name, form, field, low_, high_, default_, text)                                                         \
    ROW(name, form, parse_number, field, .low = (low_), .high = (high_), .initial = (default_), .help = (text))
#define TEXT(name, form, field, text) ROW(name, form, parse_text, field, .help = (text))
#define LIST(name, form, field, text) ROW(name, form, parse_list, field, .help = (text))
#define CACHE(name, field, text) ROW(name, "SIZE,WAYS,LINE", parse_cache, field, .help = (text))

static const struct option_row rows[] = {
    HEADING("General"),
    ROW("--tool", "memcheck|callgrind|cachegrind|massif|none", parse_choice, tool, .initial = "memcheck",
        .help = "checks, heap and calls; calls; calls and caches; heap and calls; nothing"),
    LIST("--extra-tool", "NAME", extra_tools, "also run the plug-in tool NAME"),
    TEXT("--out-dir", "DIR", out_dir, "where the logs and run.h5 go [mpigrind.out.<job id, else pid>]"),
    TEXT("--log-file", "PATTERN", log_file, "move the logs: %p pid, %r rank, %h host, %q{VAR}, %n, %%"),
    {.name = "--log-fd",
     .form = "N",
     .parse = parse_log_fd,
     .low = 1,
     .high = INT_MAX,
     .help = "send the logs to this descriptor"},
    ROW("--quiet", "no|yes", parse_switch, quiet, .bare = "yes", .alias = "-q", .help = "print only findings"),
    ROW("--verbose", "no|yes", parse_switch, verbose, .bare = "yes", .alias = "-v",
        .help = "also print the mpiexec command"),
    TEXT("--baseline", "FILE", baseline, "causes that FILE knows do not affect the exit status"),
    NUMBER("--error-exitcode", "N", error_exitcode, 0, 255, "1", "exit status after an error finding; 0 is off"),
    SWITCH("--exit-on-first-error", exits_on_first_error, "no", "end the job at its first error"),
    NUMBER("--checkpoint-interval", "SECONDS", checkpoint_interval, 0, INT_MAX, "30",
           "how old a killed rank's counts may be; 0 is off"),
    ROW("--trace-children", "no|yes", parse_trace_children, trace_children,
        .help = "no: follow no exec; yes: keep every process [follow, and keep the MPI one]"),
    TEXT("--trace-children-skip", "PATTERNS", skipped_programs, "run programs with such a path natively"),
    TEXT("--trace-children-skip-by-arg", "PATTERNS", skipped_arguments, "run programs with such an argument natively"),
    SWITCH("--child-silent-after-fork", silences_forks, "no", "leave out what a child finds before its exec"),
    NUMBER("--main-stacksize", "BYTES", main_stack_size, 0, LONG_MAX, NULL, "the least stack for the first thread"),
    TEXT("--runtime", "FILE", runtime, "a runtime built for another architecture, by its full path"),
    TEXT("--emulator", "COMMAND", emulator, "what runs that runtime here, by its full path"),

    HEADING("MPI"),
    TEXT("--mpiexec", "COMMAND", mpiexec, "what starts the ranks [the mpiexec of the program's MPI]"),
    LIST("--mpiexec-args", "'WORDS'", mpiexec_arguments, "more options for it"),
    ROW("--ranks", "SET", parse_rank_set, ranks,
        .help = "check only these ranks, such as 0,4-7; the rest run natively"),
    NUMBER("--merge-group", "N", merge_group, 0, INT_MAX, NULL,
           "how many ranks merge together before all are joined; 0 is off [by the job's size]"),
    SWITCH("--mpi-internals", mpi_internals, "no", "also check and count the MPI library's own code"),
    ROW("--mpi-uninit-sends", "used|all", parse_choice, mpi_uninit_sends, .initial = "used",
        .help = "report undefined data where a receiver uses it, or at every send"),
    SWITCH("--mpi-sync-sends", mpi_sync_sends, "no",
           "sends and collectives wait for their partners, as if MPI had no buffers"),
    NUMBER("--deadlock-timeout", "SECONDS", deadlock_timeout, 0, INT_MAX, "30",
           "look for a deadlock once an MPI call has lasted this long; 0 is off"),

    HEADING("Memory checking"),
    ROW("--leak-check", "no|summary|full", parse_leak_check, leak_check, .initial = "full",
        .help = "search for leaks at exit"),
    ROW("--show-leak-kinds", "KINDS", parse_leak_kinds, show_leak_kinds, .initial = "definite,indirect",
        .help = "all, none, or some of definite,indirect,possible,reachable"),
    ROW("--errors-for-leak-kinds", "KINDS", parse_leak_kinds, errors_for_leak_kinds, .initial = "definite,indirect",
        .help = "the leaks that count as errors"),
    ROW("--show-reachable", "no|yes", parse_show_reachable, show_leak_kinds, .low = LEAKS_REACHABLE,
        .help = "yes is --show-leak-kinds=all"),
    ROW("--show-possibly-lost", "no|yes", parse_leak_bit, show_leak_kinds, .low = LEAKS_POSSIBLE,
        .help = "add possible to --show-leak-kinds, or take it out"),
    ROW("--leak-resolution", "low|med|high", parse_choice, leak_resolution, .initial = "high",
        .help = "merge leaks whose stacks agree in 2, 4 or all frames"),
    ROW("--leak-check-heuristics", "LIST", parse_heuristics, leak_heuristics, .initial = "all",
        .help = "all, none, or some of length64,newarray,stdstring,multipleinheritance"),
    SWITCH("--run-libc-freeres", runs_libc_cleanup, "yes", "have libc free its own blocks at exit"),
    SWITCH("--run-cxx-freeres", runs_cxx_cleanup, "yes", "have libstdc++ free its own blocks at exit"),
    SWITCH("--show-mismatched-frees", shows_mismatched_frees, "yes",
           "report free, delete or delete[] for the wrong block"),
    SWITCH("--show-realloc-size-zero", shows_realloc_size_zero, "yes", "report realloc with a size of 0"),
    SWITCH("--realloc-zero-bytes-frees", realloc_zero_frees, "yes", "such a realloc frees the block and returns NULL"),
    ROW("--malloc-fill", "HEX", parse_fill_byte, malloc_fill, .help = "fill new blocks with this byte"),
    ROW("--free-fill", "HEX", parse_fill_byte, free_fill, .help = "fill freed blocks with this byte"),
    ROW("--alignment", "BYTES", parse_power_of_two, alignment, .low = 16, .high = 4096, .initial = "16",
        .help = "least alignment of a heap block"),
    ROW("--keep-stacktraces", "alloc|free|alloc-and-free|alloc-then-free|none", parse_choice, kept_stacks,
        .initial = "alloc-and-free", .help = "which of a block's stacks are shown"),
    ROW("--soname-synonyms", "somalloc=PATTERN", parse_malloc_soname, malloc_soname,
        .help = "replace just this library's malloc and libc's; NONE is the executable"),
    ROW("--track-origins", "no|yes|all", parse_choice, track_origins, .initial = "no",
        .help = "say where undefined values came from; all also follows defined ones"),
    NUMBER("--num-callers", "N", num_callers, 1, 500, "12", "frames in a stack; more if none is the program's own"),
    NUMBER("--freelist-vol", "BYTES", freelist_volume, 0, LONG_MAX, "20000000", "freed memory kept out of use"),
    NUMBER("--freelist-big-blocks", "BYTES", freelist_big_blocks, 0, LONG_MAX, "1000000",
           "freed blocks of this size have their own queue; 0 is off"),
    NUMBER("--redzone-size", "BYTES", redzone_size, 0, 4096, "16", "least gap before and after a heap block"),
    OFF_SWITCH("--undef-value-errors", ignores_undefined, "report the uses of undefined values"),
    OFF_SWITCH("--partial-loads-ok", forbids_partial_loads, "allow an aligned load that is only partly addressable"),
    ROW("--ignore-ranges", "0xA-0xB,...", parse_ranges, ignored_ranges, .low = 16,
        .help = "report no invalid access at these addresses"),
    ROW("--ignore-range-below-sp", "FAR-NEAR", parse_ranges, ignored_below_stack, .low = 10,
        .help = "nor at these distances below the stack pointer"),
    OFF_SWITCH("--check-variables", ignores_bounds, "check the bounds and types of static and local variables"),
    ROW("--track-fds", "no|yes|all|bad", parse_choice, track_fds, .initial = "no",
        .help = "report bad and unclosed descriptors; also inherited ones; only bad ones"),
    OFF_SWITCH("--default-suppressions", omits_default_suppressions, "hide what some libraries read on purpose"),
    LIST("--suppressions", "FILE", suppressions, "leave out the findings that FILE describes"),
    ROW("--gen-suppressions", "no|yes|all", parse_switch, gen_suppressions, .initial = "no",
        .help = "log a suppression with each finding"),
    LIST("--ioctl-file", "FILE", ioctl_files, "what a driver's ioctl requests read and write"),
    SWITCH("--xml", xml, "no", "also write findings in Valgrind's XML protocol"),
    TEXT("--xml-file", "PATTERN", xml_file, "where the XML goes, with the fields of --log-file"),
    NUMBER("--xml-fd", "N", xml_fd, 1, INT_MAX, NULL, "write the merged XML to this descriptor at the end"),
    TEXT("--xml-user-comment", "TEXT", xml_comment, "add this to the XML"),

    HEADING("Logs and stacks"),
    ROW("--error-markers", "BEGIN,END", parse_markers, error_markers, .help = "lines before and after each finding"),
    ROW("--show-error-list", "no|yes|all", parse_switch, lists_errors, .bare = "yes", .alias = "-s",
        .help = "end each log with its findings, their counts and the suppressions used"),
    SWITCH("--time-stamp", has_time_stamps, "no", "start each line with the time since the start"),
    OFF_SWITCH("--demangle", keeps_mangled, "spell the functions in findings as the source does"),
    OFF_SWITCH("--read-inline-info", hides_inlined, "show inlined calls as frames"),
    SWITCH("--show-below-main", shows_below_main, "no", "log the frames below main"),
    ROW("--fullpath-after", "TEXT", parse_any_list, path_cuts,
        .help = "log a source file's path from after TEXT, or whole if TEXT is empty"),
    TEXT("--extra-debuginfo-path", "DIR", extra_debug_folder, "another folder like /usr/lib/debug"),

    HEADING("Debugging"),
    ROW("--vgdb", "no|yes|full", parse_switch, allows_gdb, .initial = "yes", .help = "let mpigrind gdb attach"),
    NUMBER("--vgdb-error", "N", gdb_error, 0, INT_MAX, NULL, "wait for GDB at a rank's Nth finding; 0 is at the start"),

    HEADING("Profiling"),
    SWITCH("--instr-atstart", instr_atstart, "yes", "instrument from the start"),
    SWITCH("--collect-atstart", collect_atstart, "yes", "count from the start"),
    LIST("--toggle-collect", "FUNCTION", toggle_collect, "switch counting on entering and leaving FUNCTION"),
    LIST("--dump-before", "FUNCTION", dump_before, "end a phase on entering FUNCTION"),
    LIST("--dump-after", "FUNCTION", dump_after, "end a phase on leaving FUNCTION"),
    LIST("--zero-before", "FUNCTION", zero_before, "drop the counts so far on entering FUNCTION"),
    SWITCH("--separate-threads", separate_threads, "no", "keep each thread's costs apart"),
    NUMBER("--max-contexts", "N", max_contexts, 1, INT_MAX, "200000", "calling contexts kept for a thread"),
    ROW("--trace-calls", "FUNCTION", parse_text, trace_calls, .bare = "",
        .help = "log entries and exits, everywhere or from FUNCTION down"),
    TEXT("--callgrind-out-file", "PATTERN", callgrind_file, "also write the profile in Callgrind's format"),
    TEXT("--cachegrind-out-file", "PATTERN", cachegrind_file, "also write the profile in Cachegrind's format"),

    HEADING("Cache simulation"),
    SWITCH("--cache-sim", cache_sim, "no", "simulate the caches"),
    SWITCH("--timeline", timeline, "no", "also record when things happen, for the critical path by function"),
    SWITCH("--cacheuse", cacheuse, "no", "also measure how much of each loaded line is used"),
    SWITCH("--branch-sim", branch_sim, "no", "simulate branch prediction"),
    CACHE("--I1", i1, "first-level instruction cache, in bytes [from hwloc]"),
    CACHE("--D1", d1, "first-level data cache [from hwloc]"),
    CACHE("--LL", ll, "last-level cache [the rank's share, from hwloc]"),
    CACHE("--L2", l2, "add a middle cache"),
    ROW("--L2-policy", "inclusive|exclusive", parse_switch, l2_exclusive, .initial = "inclusive",
        .help = "whether it also holds the first level's lines"),
    ROW("--TLB", "ENTRIES,WAYS,PAGE", parse_tlb, tlb, .help = "add a data TLB"),

    NUMBER("--rank", "R", rank, 0, INT_MAX, "0", NULL),
    NUMBER("--world-size", "N", world_size, 1, INT_MAX, "1", NULL),
    NUMBER("--first-pid", "PID", first_pid, 0, INT_MAX, "0", NULL),
    NUMBER("--supervisor", "PID", supervisor, 0, INT_MAX, "0", NULL),
    NUMBER("--job", "N", job, 0, INT_MAX, "0", NULL),
    TEXT("--top-dir", "DIR", top_dir, NULL),
    TEXT("--member", "NAME", member, NULL),
    TEXT("--spare", "DIR", spare, NULL),
    TEXT("--token", "TEXT", token, NULL),
    TEXT("--command", "FILE", command, NULL),
    TEXT("--exec-path", "FILE", exec_path, NULL),
    TEXT("--output-state", "TEXT", output_state, NULL),
};

struct options options_default(void)
{
    struct options options = {.gdb_error = -1, .merge_group = GROUP_SIZE_BY_DEFAULT};
    for (const struct option_row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (row->initial && !row->parse(row, row->initial, (char *)&options + row->offset))
            fatal("%s has a bad default", row->name);
    options.show_leak_kinds |= LEAKS_BY_DEFAULT;
    options.errors_for_leak_kinds |= LEAKS_BY_DEFAULT;
    return options;
}

static char *describe_bad_value(const struct option_row *row, const char *word)
{
    if (row->parse == parse_number || row->parse == parse_log_fd)
        return xasprintf("%s: expected %s=%s, from %ld to %ld", word, row->name, row->form, row->low, row->high);
    if (row->parse == parse_cache)
        return xasprintf("%s: expected %s=%s, where LINE is a power of two from %d and SIZE is a multiple of "
                         "WAYS x LINE (at most %d ways and %d lines)",
                         word, row->name, row->form, MIN_LINE_SIZE, MAX_WAYS, MAX_LINES);
    if (row->parse == parse_tlb)
        return xasprintf("%s: expected %s=%s, where PAGE is a power of two and ENTRIES is a multiple of WAYS", word,
                         row->name, row->form);
    if (row->parse == parse_leak_kinds)
        return xasprintf("%s: expected all, none, or some of definite,indirect,possible,reachable", word);
    if (row->parse == parse_heuristics)
        return xasprintf("%s: expected %s", word, row->help);
    if (row->parse == parse_fill_byte)
        return xasprintf("%s: expected a byte in hexadecimal, such as %s=0xAB", word, row->name);
    if (row->parse == parse_power_of_two)
        return xasprintf("%s: expected a power of two, from %ld to %ld", word, row->low, row->high);
    if (row->parse == parse_rank_set)
        return xasprintf("%s: expected ranks and ranges, such as %s=0,4-7", word, row->name);
    return xasprintf("%s: expected %s=%s", word, row->name, row->form);
}

enum option_result options_apply(struct options *options, const char *word, char **error)
{
    size_t length = strcspn(word, "=");
    for (const struct option_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        bool is_named = row->name && position_in(row->name, word, length) == 0;
        if (!is_named && !(row->alias && strcmp(row->alias, word) == 0))
            continue;
        const char *value = word[length] ? word + length + 1 : row->bare;
        if (value && row->parse(row, value, (char *)options + row->offset))
            return OPTION_TAKEN;
        *error = describe_bad_value(row, word);
        return OPTION_BAD_VALUE;
    }
    return OPTION_UNKNOWN;
}

static void print_row(FILE *stream, const struct option_row *row)
{
    enum { HELP_COLUMN = 34 };
    int width = row->alias  ? fprintf(stream, "  %s, %s", row->alias, row->name)
                : row->bare ? fprintf(stream, "  %s[=%s]", row->name, row->form)
                            : fprintf(stream, "  %s=%s", row->name, row->form);
    if (width > HELP_COLUMN - 2) {
        fputc('\n', stream);
        width = 0;
    }
    fprintf(stream, "%*s%s", HELP_COLUMN - width, "", row->help);
    if (row->initial)
        fprintf(stream, " [%s]", row->initial);
    fputc('\n', stream);
}

void options_print_help(FILE *stream)
{
    for (const struct option_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (!row->name)
            fprintf(stream, "\n%s:\n", row->help);
        else if (row->help)
            print_row(stream, row);
    }
}

const char *options_name(size_t index)
{
    for (const struct option_row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (row->name && row->help && index-- == 0)
            return row->name;
    return NULL;
}
