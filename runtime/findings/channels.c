// Opens a process's output files, carries them across an exec, and appends to them.
#include "runtime/findings/channels.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/formats/log_pattern.h"
#include "common/text.h"
#include "runtime/core/process.h"
#include "runtime/findings/channel.h"

struct channel channels[CHANNEL_COUNT] = {
    [CHANNEL_LOG] = {.what = "log", .subfolder = "", .extension = "log"},
    [CHANNEL_XML] = {.what = "XML file", .subfolder = "", .extension = "xml"},
    [CHANNEL_RECORD] = {.what = "record", .subfolder = RECORD_FOLDER "/", .extension = "rec"},
};
struct channel_family channel_family;

static struct options *const options = &process.options;
static struct channel_family *const family = &channel_family;
static struct stat standard_error;

// ---- Opening

// A log falls back from the user's name to the run directory, and from there to stderr.
static void open_for_rank(struct channel *channel)
{
    bool is_open = channel->pattern && channel_create(channel, channel_first_name(channel));
    if (!is_open && options->out_dir) {
        channel->pattern = NULL;
        is_open = channel_create(channel, channel_first_name(channel));
    }
    if (!is_open && channel == &channels[CHANNEL_LOG]) {
        channel->pattern = STANDARD_ERROR;
        channel_create(channel, xstrdup(STANDARD_ERROR));
    }
    channel->rank_path = channel->path ? xstrdup(channel->path) : NULL;
}

void channel_open(enum channel_id id)
{
    struct channel *channel = &channels[id];
    if (channel->rank_path && !channel->path)
        channel_create(channel, channel_own_name(channel));
}

void channels_open_all(void)
{
    for (enum channel_id id = 0; id < CHANNEL_COUNT; id++)
        channel_open(id);
}

void channels_remove_all(void)
{
    for (struct channel *channel = channels; channel < channels + CHANNEL_COUNT; channel++)
        channel_remove(channel);
}

void channels_forked(void)
{
    family->owner_pid = getpid();
    family->has_called_init = false;
    for (struct channel *channel = channels; channel < channels + CHANNEL_COUNT; channel++) {
        sink_clear(&channel->sink);
        free(channel->path);
        channel->path = NULL;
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

char *channels_save(void)
{
    struct text state;
    text_open(&state);
    fprintf(state.stream, "%ld,%ld,%d,%d,%ld,%ld,", family->owner_pid, family->first_pid, family->is_below_program,
            family->has_called_init, options->rank, options->world_size);
    save_string(state.stream, family->start_folder);
    for (const struct channel *channel = channels; channel < channels + CHANNEL_COUNT; channel++) {
        fprintf(state.stream, "%" PRIu64 ",%zu,", channel->inode, channel->sink.torn_size);
        save_string(state.stream, channel->pattern);
        save_string(state.stream, channel->rank_path);
        save_string(state.stream, channel->path);
    }
    return text_close(&state);
}

// What was waiting for room went with the exec, so the part of it that was written must go too. Returns false if
// that leaves nothing to carry on from.
static bool mend_record(size_t torn_size)
{
    const struct sink *sink = &channels[CHANNEL_RECORD].sink;
    struct stat status;
    if (!sink->is_open || fstat(sink->descriptor, &status) != 0)
        return false;
    off_t whole_size = status.st_size - (off_t)torn_size;
    return (!torn_size || !ftruncate(sink->descriptor, whole_size)) && whole_size > 0;
}

static bool resume(const char *state)
{
    size_t torn_sizes[CHANNEL_COUNT];
    family->owner_pid = (long)load_number(&state);
    family->first_pid = (long)load_number(&state);
    family->is_below_program = load_number(&state);
    family->has_called_init = load_number(&state);
    options->rank = (long)load_number(&state);
    options->world_size = (long)load_number(&state);
    family->start_folder = load_string(&state);
    for (struct channel *channel = channels; channel < channels + CHANNEL_COUNT; channel++) {
        channel->inode = load_number(&state);
        torn_sizes[channel - channels] = load_number(&state);
        channel->pattern = load_string(&state);
        channel->rank_path = load_string(&state);
        channel->path = load_string(&state);
    }
    // The child of a vfork has its parent's state.
    if (family->owner_pid != getpid()) {
        channels_forked();
        return false;
    }
    for (size_t i = 0; i < CHANNEL_COUNT; i++)
        channel_reopen(&channels[i]);
    return options->out_dir ? mend_record(torn_sizes[CHANNEL_RECORD]) : channels[CHANNEL_LOG].sink.is_open;
}

static const char *checked_pattern(const char *option, const char *pattern)
{
    char *error = pattern ? log_pattern_check(pattern) : NULL;
    if (error)
        fatal("%s: %s", option, error);
    return pattern;
}

bool channels_start(const char *state)
{
    fstat(STDERR_FILENO, &standard_error);
    channels[CHANNEL_LOG].is_wanted = true;
    channels[CHANNEL_XML].is_wanted = options->xml;
    channels[CHANNEL_RECORD].is_wanted = options->out_dir;
    if (state)
        return resume(state);

    family->owner_pid = family->first_pid = getpid();
    family->start_folder = getcwd(NULL, 0);
    if (!family->start_folder)
        family->start_folder = xstrdup(".");
    channels[CHANNEL_LOG].pattern = checked_pattern("--log-file", options->log_file);
    channels[CHANNEL_XML].pattern = checked_pattern("--xml-file", options->xml_file);
    for (size_t i = 0; i < CHANNEL_COUNT; i++)
        if (channels[i].is_wanted)
            open_for_rank(&channels[i]);
    return false;
}

const char *channels_start_folder(void)
{
    return family->start_folder;
}

// ---- Writing

void channel_append(enum channel_id id, const void *bytes, size_t size)
{
    struct channel *channel = &channels[id];
    if (!channel->is_wanted)
        return;
    sink_append(&channel->sink, bytes, size);
    if (channel->sink.error)
        channel_note_failure(channel, channel->path, channel->sink.error);
}

uint64_t channel_whole_size(enum channel_id id)
{
    const struct sink *sink = &channels[id].sink;
    struct stat status;
    bool is_whole = channel_locate(&channels[id]) && sink->is_open && !sink->waiting.count && !sink->is_abandoned;
    return is_whole && !fstat(sink->descriptor, &status) ? status.st_size : 0;
}

const char *channel_path(enum channel_id id)
{
    struct channel *channel = &channels[id];
    channel_locate(channel);
    return channel->sink.is_open && !is_stream(channel->path) ? channel->path : NULL;
}

bool channel_is_behind(enum channel_id id)
{
    const struct channel *channel = &channels[id];
    return channel->path && (channel->sink.waiting.count || channel->sink.is_abandoned);
}

struct run_path channels_beside_record(const char *suffix)
{
    const char *record = channels[CHANNEL_RECORD].path;
    char *path = xasprintf("%.*s%s", (int)(strlen(record) - strlen(RECORD_SUFFIX)), record, suffix);
    struct run_path beside = channel_run_path(path);
    free(path);
    return beside;
}

bool channels_secure_record(bool is_final)
{
    struct channel *record = &channels[CHANNEL_RECORD];
    if (!record->path)
        return true;
    if (channel_whole_size(CHANNEL_RECORD)) {
        // NFS reports a full disk only now. EINVAL is from a file system that has nothing to flush.
        if (fdatasync(record->sink.descriptor) == 0 || errno == EINVAL)
            return true;
        channel_note_failure(record, record->path, errno);
    }
    return (is_final || !channel_locate(record)) && channel_move_to_spare(record);
}

void channels_tell_user(const char *text, size_t size)
{
    struct stat now;
    if (!fstat(STDERR_FILENO, &now) && now.st_dev == standard_error.st_dev && now.st_ino == standard_error.st_ino)
        write_quietly(STDERR_FILENO, text, size);
}

void channels_rescue_log(bool shows_all)
{
    struct channel *log = &channels[CHANNEL_LOG];
    if (shows_all && log->path && !is_stream(log->path))
        sink_take_back(&log->sink);
    if (shows_all || log->has_failed)
        channels_tell_user(log->sink.waiting.items, log->sink.waiting.count);
}
