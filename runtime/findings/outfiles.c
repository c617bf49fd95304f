// Opens a process's output files, carries them across an exec, and appends to them.
#include "runtime/findings/outfiles.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/formats/log_pattern.h"
#include "common/text.h"
#include "runtime/core/process.h"
#include "runtime/findings/outfile.h"

struct outfile outfiles[OUTFILE_COUNT] = {
    [OUTFILE_LOG] = {.what = "log", .subfolder = "", .extension = "log"},
    [OUTFILE_XML] = {.what = "XML file", .subfolder = "", .extension = "xml"},
    [OUTFILE_RECORD] = {.what = "record", .subfolder = RECORD_FOLDER "/", .extension = "rec"},
};
struct outfile_family outfile_family;

static struct options *const options = &process.options;
static struct outfile_family *const family = &outfile_family;
static struct stat standard_error;

// ---- Opening

// A log falls back from the user's name to the run directory, and from there to stderr.
static void open_for_rank(struct outfile *outfile)
{
    bool is_open = outfile->pattern && outfile_create(outfile, outfile_first_name(outfile));
    if (!is_open && options->out_dir) {
        outfile->pattern = NULL;
        is_open = outfile_create(outfile, outfile_first_name(outfile));
    }
    if (!is_open && outfile == &outfiles[OUTFILE_LOG]) {
        outfile->pattern = STANDARD_ERROR;
        outfile_create(outfile, xstrdup(STANDARD_ERROR));
    }
    outfile->rank_path = outfile->path ? xstrdup(outfile->path) : NULL;
}

void outfile_open(enum outfile_id id)
{
    struct outfile *outfile = &outfiles[id];
    if (outfile->rank_path && !outfile->path)
        outfile_create(outfile, outfile_own_name(outfile));
}

void outfiles_open_all(void)
{
    for (enum outfile_id id = 0; id < OUTFILE_COUNT; id++)
        outfile_open(id);
}

void outfiles_remove_all(void)
{
    for (struct outfile *outfile = outfiles; outfile < outfiles + OUTFILE_COUNT; outfile++)
        outfile_remove(outfile);
}

void outfiles_forked(void)
{
    family->owner_pid = getpid();
    family->has_called_init = false;
    for (struct outfile *outfile = outfiles; outfile < outfiles + OUTFILE_COUNT; outfile++) {
        sink_clear(&outfile->sink);
        free(outfile->path);
        outfile->path = NULL;
    }
}

// ---- Across an exec

// The state is numbers that end in a comma, and strings that follow their length.
static void save_string(FILE *stream, const char *text)
{
    fprintf(stream, "%zu,%s", text ? strlen(text) : 0, text ? text : "");
}

static uint64_t load_number(const char **state)
{
    char *end = NULL;
    uint64_t number = strtoull(*state, &end, 10);
    *state = end + (*end == ',');
    return number;
}

static char *load_string(const char **state)
{
    size_t length = load_number(state);
    length = strnlen(*state, length);
    *state += length;
    return length ? xasprintf("%.*s", (int)length, *state - length) : NULL;
}

char *outfiles_save(void)
{
    struct text state;
    text_open(&state);
    fprintf(state.stream, "%ld,%ld,%d,%d,%ld,%ld,", family->owner_pid, family->first_pid, family->is_below_program,
            family->has_called_init, options->rank, options->world_size);
    save_string(state.stream, family->start_folder);
    for (const struct outfile *outfile = outfiles; outfile < outfiles + OUTFILE_COUNT; outfile++) {
        fprintf(state.stream, "%" PRIu64 ",%zu,", outfile->inode, outfile->sink.torn_size);
        save_string(state.stream, outfile->pattern);
        save_string(state.stream, outfile->rank_path);
        save_string(state.stream, outfile->path);
    }
    return text_close(&state);
}

// What was waiting for room went with the exec, so the part of it that was written must go too. Returns false if
// that leaves nothing to carry on from.
static bool mend_record(size_t torn_size)
{
    const struct sink *sink = &outfiles[OUTFILE_RECORD].sink;
    struct stat status;
    if (!sink->is_open || fstat(sink->descriptor, &status) != 0)
        return false;
    off_t whole_size = status.st_size - (off_t)torn_size;
    return (!torn_size || !ftruncate(sink->descriptor, whole_size)) && whole_size > 0;
}

static bool resume(const char *state)
{
    size_t torn_sizes[OUTFILE_COUNT];
    family->owner_pid = (long)load_number(&state);
    family->first_pid = (long)load_number(&state);
    family->is_below_program = load_number(&state);
    family->has_called_init = load_number(&state);
    options->rank = (long)load_number(&state);
    options->world_size = (long)load_number(&state);
    family->start_folder = load_string(&state);
    for (struct outfile *outfile = outfiles; outfile < outfiles + OUTFILE_COUNT; outfile++) {
        outfile->inode = load_number(&state);
        torn_sizes[outfile - outfiles] = load_number(&state);
        outfile->pattern = load_string(&state);
        outfile->rank_path = load_string(&state);
        outfile->path = load_string(&state);
    }
    // The child of a vfork has its parent's state.
    if (family->owner_pid != getpid()) {
        outfiles_forked();
        return false;
    }
    for (size_t i = 0; i < OUTFILE_COUNT; i++)
        outfile_reopen(&outfiles[i]);
    return options->out_dir ? mend_record(torn_sizes[OUTFILE_RECORD]) : outfiles[OUTFILE_LOG].sink.is_open;
}

static const char *checked_pattern(const char *option, const char *pattern)
{
    char *error = pattern ? log_pattern_check(pattern) : NULL;
    if (error)
        fatal("%s: %s", option, error);
    return pattern;
}

bool outfiles_start(const char *state)
{
    fstat(STDERR_FILENO, &standard_error);
    outfiles[OUTFILE_LOG].is_wanted = true;
    outfiles[OUTFILE_XML].is_wanted = options->xml;
    outfiles[OUTFILE_RECORD].is_wanted = options->out_dir;
    if (state)
        return resume(state);

    family->owner_pid = family->first_pid = getpid();
    family->start_folder = getcwd(NULL, 0);
    if (!family->start_folder)
        family->start_folder = xstrdup(".");
    outfiles[OUTFILE_LOG].pattern = checked_pattern("--log-file", options->log_file);
    outfiles[OUTFILE_XML].pattern = checked_pattern("--xml-file", options->xml_file);
    for (size_t i = 0; i < OUTFILE_COUNT; i++)
        if (outfiles[i].is_wanted)
            open_for_rank(&outfiles[i]);
    return false;
}

const char *outfiles_start_folder(void)
{
    return family->start_folder;
}

// ---- Writing

void outfile_append(enum outfile_id id, const void *bytes, size_t size)
{
    struct outfile *outfile = &outfiles[id];
    if (!outfile->is_wanted)
        return;
    sink_append(&outfile->sink, bytes, size);
    if (outfile->sink.error)
        outfile_note_failure(outfile, outfile->path, outfile->sink.error);
}

uint64_t outfile_whole_size(enum outfile_id id)
{
    const struct sink *sink = &outfiles[id].sink;
    struct stat status;
    bool is_whole = outfile_locate(&outfiles[id]) && sink->is_open && !sink->waiting.count && !sink->is_abandoned;
    return is_whole && !fstat(sink->descriptor, &status) ? status.st_size : 0;
}

const char *outfile_path(enum outfile_id id)
{
    struct outfile *outfile = &outfiles[id];
    outfile_locate(outfile);
    return outfile->sink.is_open && !is_stream(outfile->path) ? outfile->path : NULL;
}

bool outfile_is_behind(enum outfile_id id)
{
    const struct outfile *outfile = &outfiles[id];
    return outfile->path && (outfile->sink.waiting.count || outfile->sink.is_abandoned);
}

struct run_path outfiles_beside_record(const char *suffix)
{
    const char *record = outfiles[OUTFILE_RECORD].path;
    char *path = xasprintf("%.*s%s", (int)(strlen(record) - strlen(RECORD_SUFFIX)), record, suffix);
    struct run_path beside = outfile_run_path(path);
    free(path);
    return beside;
}

bool outfiles_secure_record(bool is_final)
{
    struct outfile *record = &outfiles[OUTFILE_RECORD];
    if (!record->path)
        return true;
    if (outfile_whole_size(OUTFILE_RECORD)) {
        // NFS reports a full disk only now. EINVAL is from a file system that has nothing to flush.
        if (fdatasync(record->sink.descriptor) == 0 || errno == EINVAL)
            return true;
        outfile_note_failure(record, record->path, errno);
    }
    return (is_final || !outfile_locate(record)) && outfile_move_to_spare(record);
}

void outfiles_tell_user(const char *text, size_t size)
{
    struct stat now;
    if (!fstat(STDERR_FILENO, &now) && now.st_dev == standard_error.st_dev && now.st_ino == standard_error.st_ino)
        write_quietly(STDERR_FILENO, text, size);
}

void outfiles_rescue_log(bool shows_all)
{
    struct outfile *log = &outfiles[OUTFILE_LOG];
    if (shows_all && log->path && !is_stream(log->path))
        sink_take_back(&log->sink);
    if (shows_all || log->has_failed)
        outfiles_tell_user(log->sink.waiting.items, log->sink.waiting.count);
}
