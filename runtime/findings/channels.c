// Names, opens and hands over a process's files.
//
// The rank's first process opens the rank's files. A later process that calls MPI_Init renames its own over them,
// so the first one, which may still be running, then writes to files with no name. After an exec a process knows its
// files again by their inodes.
#include "runtime/findings/channels.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/containers/map.h"
#include "common/formats/log_pattern.h"
#include "common/formats/record.h"
#include "common/text.h"
#include "runtime/core/process.h"
#include "runtime/findings/sink.h"

#define STANDARD_ERROR "/dev/stderr"

enum { OPEN_FLAGS = O_RDWR | O_APPEND | O_CLOEXEC, MAX_NAME_TRIES = 1000 };

struct channel {
    const char *what, *subfolder, *extension;
    bool is_wanted;
    const char *pattern; // NULL for the usual name in the run directory
    char *rank_path;     // where the rank's first process put it
    char *path;          // this process's, or NULL while it is held in memory
    uint64_t inode;
    bool has_failed;
    struct sink sink;
};

static struct channel channels[CHANNEL_COUNT] = {
    [CHANNEL_LOG] = {.what = "log", .subfolder = "", .extension = "log"},
    [CHANNEL_XML] = {.what = "XML file", .subfolder = "", .extension = "xml"},
    [CHANNEL_RECORD] = {.what = "record", .subfolder = RECORD_FOLDER "/", .extension = "rec"},
};

static const struct options *const options = &process.options;
static char *start_folder;
static long owner_pid, first_pid;
static bool has_claimed;
static struct stat standard_error;
static char *failure;

// A terminal, a pipe and the like are shared by all, and are never renamed.
static bool is_stream(const char *path)
{
    struct stat status;
    return !strncmp(path, "/dev/std", strlen("/dev/std")) || !strncmp(path, "/dev/fd/", strlen("/dev/fd/")) ||
           !strncmp(path, "/proc/", strlen("/proc/")) ||
           (!stat(path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static int open_stream(const char *path)
{
    // These may be sockets, which cannot be opened by name.
    if (!strcmp(path, STANDARD_ERROR) || !strcmp(path, "/dev/stdout"))
        return fcntl(strcmp(path, STANDARD_ERROR) != 0 ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    return open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
}

static void note_failure(struct channel *channel, const char *path, int error)
{
    if (channel->has_failed)
        return;
    channel->has_failed = true;
    char *earlier = failure;
    failure = xasprintf("%s%scannot write the %s %s: %s", earlier ? earlier : "", earlier ? "; " : "", channel->what,
                        path, strerror(error));
    free(earlier);
}

static void set_path(struct channel *channel, const char *path)
{
    char *copy = xstrdup(path);
    free(channel->path);
    channel->path = copy;
}

// `descriptor` may be the result of a failed open.
static bool attach(struct channel *channel, const char *path, int descriptor)
{
    if (descriptor < 0) {
        note_failure(channel, path, errno);
        return false;
    }
    struct stat status;
    channel->inode = fstat(descriptor, &status) ? 0 : status.st_ino;
    set_path(channel, path);
    sink_attach(&channel->sink, descriptor);
    return true;
}

static bool is_at(const struct channel *channel, const char *path)
{
    struct stat status;
    return is_stream(path) || (!stat(path, &status) && status.st_ino == channel->inode);
}

// Returns false if another process of this run, on any host, took the name first.
static bool take_name(const char *name)
{
    if (!options->out_dir)
        return true;
    char *marker =
        xasprintf("%s/" RECORD_FOLDER "/names/%016" PRIx64, options->out_dir, hash_bytes(name, strlen(name)));
    char *last_slash = strrchr(marker, '/');
    *last_slash = 0;
    mkdir(marker, 0777);
    *last_slash = '/';
    int descriptor = open(marker, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool is_free = descriptor >= 0 || errno != EEXIST;
    if (descriptor >= 0)
        close(descriptor);
    free(marker);
    return is_free;
}

static bool is_named_by_pid(const struct channel *channel)
{
    return channel->pattern && log_pattern_has(channel->pattern, 'p');
}

static char *expand_pattern(const struct channel *channel)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    struct log_fields fields = {owner_pid, options->rank, channel - channels + 1, host};
    char *name = log_pattern_expand(channel->pattern, &fields);
    char *path = *name == '/' ? xstrdup(name) : xasprintf("%s/%s", start_folder, name);
    free(name);
    return path;
}

// The pattern's name for this process, with the rank appended if another process has it or would have it.
static char *pattern_name(const struct channel *channel)
{
    char *path = expand_pattern(channel);
    const char *pattern = channel->pattern;
    bool differs = log_pattern_has(pattern, 'p') || log_pattern_has(pattern, 'r') || log_pattern_has(pattern, 'h') ||
                   log_pattern_has(pattern, 'q');
    if (is_stream(path) || ((differs || options->world_size <= 1) && take_name(path)))
        return path;
    char *name = xasprintf("%s.%ld", path, options->rank);
    for (int try = 2; try < MAX_NAME_TRIES && !take_name(name); try++) {
        free(name);
        name = xasprintf("%s.%ld.%d", path, options->rank, try);
    }
    free(path);
    return name;
}

// The name of a process that is kept beside the rank's own.
static char *side_name(const struct channel *channel, long pid)
{
    if (channel->pattern)
        return xasprintf("%s.%ld", channel->rank_path, pid);
    return xasprintf("%s/%srank-%ld.%ld.%s", options->out_dir, channel->subfolder, options->rank, pid,
                     channel->extension);
}

// A name that the user chose is replaced, as Valgrind does. In the run directory nothing ever is: a taken name,
// which a reused pid or a spawned rank meets, gets a number before its extension.
static bool create(struct channel *channel, char *path)
{
    int descriptor = -1;
    if (channel->pattern) {
        descriptor = is_stream(path) ? open_stream(path) : open(path, OPEN_FLAGS | O_CREAT | O_TRUNC, 0666);
    } else {
        int stem = (int)(strrchr(path, '.') - path);
        for (long try = 0; try < MAX_NAME_TRIES; try++) {
            descriptor = open(path, OPEN_FLAGS | O_CREAT | O_EXCL, 0666);
            if (descriptor >= 0 || errno != EEXIST)
                break;
            char *next = xasprintf("%.*s.%ld.%s", stem, path, owner_pid + try, channel->extension);
            free(path);
            path = next;
        }
    }
    bool is_created = attach(channel, path, descriptor);
    free(path);
    return is_created;
}

static void open_for_rank(struct channel *channel)
{
    if (!channel->pattern || !create(channel, pattern_name(channel))) {
        channel->pattern = NULL;
        if (options->out_dir)
            create(channel, xasprintf("%s/%srank-%ld.%s", options->out_dir, channel->subfolder, options->rank,
                                      channel->extension));
    }
    if (!channel->path && channel == &channels[CHANNEL_LOG]) {
        channel->pattern = STANDARD_ERROR;
        create(channel, xstrdup(STANDARD_ERROR));
    }
    channel->rank_path = channel->path ? xstrdup(channel->path) : NULL;
}

static void open_beside_rank(struct channel *channel)
{
    if (is_stream(channel->rank_path))
        create(channel, xstrdup(channel->rank_path));
    else
        create(channel, is_named_by_pid(channel) ? pattern_name(channel) : side_name(channel, owner_pid));
}

// Finds the file where it is now, since a process that took over the rank may have moved it aside or replaced it.
static bool locate(struct channel *channel)
{
    if (!channel->path || is_at(channel, channel->path))
        return channel->path;
    char *aside = side_name(channel, owner_pid);
    bool is_found = is_at(channel, aside);
    if (is_found)
        set_path(channel, aside);
    free(aside);
    return is_found;
}

static void reopen(struct channel *channel)
{
    if (locate(channel)) {
        const char *path = channel->path;
        attach(channel, path, is_stream(path) ? open_stream(path) : open(path, OPEN_FLAGS));
    } else {
        free(channel->path);
        channel->path = NULL;
    }
}

// Puts this process's output in the place of the rank's, atomically.
static void replace_rank_file(struct channel *channel)
{
    if (options->trace_children == CHILDREN_YES) {
        char *aside = side_name(channel, first_pid);
        rename(channel->rank_path, aside);
        free(aside);
    }
    if (!channel->sink.is_open) {
        char *temporary = xasprintf("%s.%ld.new", channel->rank_path, owner_pid);
        attach(channel, temporary, open(temporary, OPEN_FLAGS | O_CREAT | O_TRUNC, 0666));
        free(temporary);
    }
    if (channel->sink.is_open && !rename(channel->path, channel->rank_path))
        set_path(channel, channel->rank_path);
    else
        note_failure(channel, channel->rank_path, errno);
}

static void claim(struct channel *channel, bool takes_rank)
{
    if (!locate(channel))
        sink_take_back(&channel->sink);
    bool takes_over = takes_rank && owner_pid != first_pid && !is_stream(channel->rank_path);
    if (takes_over && !is_named_by_pid(channel)) {
        replace_rank_file(channel);
        return;
    }
    if (takes_over && options->trace_children != CHILDREN_YES)
        unlink(channel->rank_path);
    if (!channel->sink.is_open)
        open_beside_rank(channel);
}

void channels_claim_rank(void)
{
    if (has_claimed)
        return;
    has_claimed = true;
    const char *record = channels[CHANNEL_RECORD].rank_path;
    bool takes_rank = !record || take_name(record);
    for (size_t i = 0; i < CHANNEL_COUNT; i++)
        if (channels[i].rank_path)
            claim(&channels[i], takes_rank);
}

void channels_forked(void)
{
    owner_pid = getpid();
    has_claimed = false;
    for (struct channel *channel = channels; channel < channels + CHANNEL_COUNT; channel++) {
        sink_clear(&channel->sink);
        free(channel->path);
        channel->path = NULL;
        if (channel->rank_path && options->trace_children == CHILDREN_YES)
            open_beside_rank(channel);
    }
}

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
    fprintf(state.stream, "%ld,%ld,%d,", owner_pid, first_pid, has_claimed);
    save_string(state.stream, start_folder);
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
    owner_pid = (long)load_number(&state);
    first_pid = (long)load_number(&state);
    has_claimed = load_number(&state);
    start_folder = load_string(&state);
    for (struct channel *channel = channels; channel < channels + CHANNEL_COUNT; channel++) {
        channel->inode = load_number(&state);
        torn_sizes[channel - channels] = load_number(&state);
        channel->pattern = load_string(&state);
        channel->rank_path = load_string(&state);
        channel->path = load_string(&state);
    }
    // The child of a vfork has its parent's state.
    if (owner_pid != getpid()) {
        channels_forked();
        return false;
    }
    for (size_t i = 0; i < CHANNEL_COUNT; i++)
        reopen(&channels[i]);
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

    owner_pid = first_pid = getpid();
    start_folder = getcwd(NULL, 0);
    if (!start_folder)
        start_folder = xstrdup(".");
    channels[CHANNEL_LOG].pattern = checked_pattern("--log-file", options->log_file);
    channels[CHANNEL_XML].pattern = checked_pattern("--xml-file", options->xml_file);
    for (size_t i = 0; i < CHANNEL_COUNT; i++)
        if (channels[i].is_wanted)
            open_for_rank(&channels[i]);
    return false;
}

bool channels_are_kept(void)
{
    return locate(&channels[CHANNEL_LOG]) || locate(&channels[CHANNEL_RECORD]);
}

bool channels_hold_rank(void)
{
    struct channel *record = &channels[CHANNEL_RECORD];
    return locate(record) && !strcmp(record->path, record->rank_path);
}

const char *channels_start_folder(void)
{
    return start_folder;
}

void channel_append(enum channel_id id, const void *bytes, size_t size)
{
    struct channel *channel = &channels[id];
    if (!channel->is_wanted)
        return;
    sink_append(&channel->sink, bytes, size);
    if (channel->sink.error)
        note_failure(channel, channel->path, channel->sink.error);
}

uint64_t channel_whole_size(enum channel_id id)
{
    const struct sink *sink = &channels[id].sink;
    struct stat status;
    bool is_whole = locate(&channels[id]) && sink->is_open && !sink->waiting.count && !sink->is_abandoned;
    return is_whole && !fstat(sink->descriptor, &status) ? status.st_size : 0;
}

const char *channel_path(enum channel_id id)
{
    return channels[id].path && !is_stream(channels[id].path) ? channels[id].path : NULL;
}

char *channels_take_failure(void)
{
    char *taken = failure;
    failure = NULL;
    return taken;
}

void channels_tell_user(const char *text, size_t size)
{
    struct stat now;
    if (!fstat(STDERR_FILENO, &now) && now.st_dev == standard_error.st_dev && now.st_ino == standard_error.st_ino)
        write_quietly(STDERR_FILENO, text, size);
}

void channels_rescue_log(void)
{
    const struct channel *log = &channels[CHANNEL_LOG];
    if (log->has_failed)
        channels_tell_user(log->sink.waiting.items, log->sink.waiting.count);
}
