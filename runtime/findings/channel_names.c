// Chooses the names of a process's log, XML file and record.
#include <stdlib.h>

#include "common/formats/log_pattern.h"
#include "common/host.h"
#include "common/run_directory/tokens.h"
#include "runtime/core/process.h"
#include "runtime/findings/channel.h"

enum { MAX_NAME_TRIES = 1000 };

static const struct options *const options = &process.options;

// Returns false if another process of this run took the name first, on any host and in any of its jobs.
static bool take_name(const char *name)
{
    return !options->out_dir || token_take(options_top_directory(options), name);
}

static bool has_field(const struct channel *channel, const char *fields)
{
    for (; channel->pattern && *fields; fields++)
        if (log_pattern_has(channel->pattern, *fields))
            return true;
    return false;
}

char *channel_expand_pattern(const char *pattern, long file_number)
{
    struct host_name host = host_name();
    struct log_fields fields = {channel_family.owner_pid, options->rank, file_number, host.text};
    char *name = log_pattern_expand(pattern, &fields);
    char *path = *name == '/' ? xstrdup(name) : xasprintf("%s/%s", channel_family.start_folder, name);
    free(name);
    return path;
}

static char *expand_pattern(const struct channel *channel)
{
    return channel_expand_pattern(channel->pattern, channel - channels + 1);
}

static char *usual_name(const struct channel *channel)
{
    return xasprintf("%s/%s" RANK_PREFIX "%ld.%s", options->out_dir, channel->subfolder, options->rank,
                     channel->extension);
}

char *channel_first_name(const struct channel *channel)
{
    if (!channel->pattern)
        return usual_name(channel);
    char *path = expand_pattern(channel);
    if (is_stream(path) || ((has_field(channel, "prhq") || options->world_size <= 1) && take_name(path)))
        return path;
    char *name = xasprintf("%s.%ld", path, options->rank);
    for (int try = 2; try < MAX_NAME_TRIES && !take_name(name); try++) {
        free(name);
        name = xasprintf("%s.%ld.%d", path, options->rank, try);
    }
    free(path);
    return name;
}

char *channel_rank_name(const struct channel *channel)
{
    if (!channel->pattern)
        return usual_name(channel);
    if (is_stream(channel->rank_path) || (has_field(channel, "phq") && !has_field(channel, "r")))
        return NULL;
    char *path = expand_pattern(channel);
    if (has_field(channel, "r"))
        return path;
    char *name = xasprintf("%s.%ld", path, options->rank);
    free(path);
    return name;
}

char *channel_side_name(const struct channel *channel, long pid)
{
    if (channel->pattern)
        return xasprintf("%s.%ld", channel->rank_path, pid);
    return xasprintf("%s/%s" RANK_PREFIX "%ld.%ld.%s", options->out_dir, channel->subfolder, options->rank, pid,
                     channel->extension);
}

char *channel_own_name(const struct channel *channel)
{
    if (is_stream(channel->rank_path))
        return xstrdup(channel->rank_path);
    return has_field(channel, "p") ? channel_first_name(channel) : channel_side_name(channel, channel_family.owner_pid);
}

bool channel_is_never_renamed(const struct channel *channel)
{
    return has_field(channel, "p") || is_stream(channel->rank_path);
}
