// Chooses the names of a process's log, XML file and record.
#include <stdlib.h>

#include "common/formats/log_pattern.h"
#include "common/host.h"
#include "common/run_directory/tokens.h"
#include "runtime/core/process.h"
#include "runtime/findings/outfile.h"

enum { MAX_NAME_TRIES = 1000 };

static const struct options *const options = &process.options;

// Returns false if another process of this run took the name first, on any host and in any of its jobs.
static bool take_name(const char *name)
{
    return !options->out_dir || token_take(options_top_directory(options), name);
}

static bool has_field(const struct outfile *outfile, const char *fields)
{
    for (; outfile->pattern && *fields; fields++)
        if (log_pattern_has(outfile->pattern, *fields))
            return true;
    return false;
}

char *outfile_expand_pattern(const char *pattern, long file_number)
{
    struct host_name host = host_name();
    struct log_fields fields = {outfile_family.owner_pid, options->rank, file_number, host.text};
    char *name = log_pattern_expand(pattern, &fields);
    char *path = *name == '/' ? xstrdup(name) : xasprintf("%s/%s", outfile_family.start_folder, name);
    free(name);
    return path;
}

static char *expand_pattern(const struct outfile *outfile)
{
    return outfile_expand_pattern(outfile->pattern, outfile - outfiles + 1);
}

static char *usual_name(const struct outfile *outfile)
{
    return xasprintf("%s/%s" RANK_PREFIX "%ld.%s", options->out_dir, outfile->subfolder, options->rank,
                     outfile->extension);
}

char *outfile_first_name(const struct outfile *outfile)
{
    if (!outfile->pattern)
        return usual_name(outfile);
    char *path = expand_pattern(outfile);
    if (is_stream(path) || ((has_field(outfile, "prhq") || options->world_size <= 1) && take_name(path)))
        return path;
    char *name = xasprintf("%s.%ld", path, options->rank);
    for (int try = 2; try < MAX_NAME_TRIES && !take_name(name); try++) {
        free(name);
        name = xasprintf("%s.%ld.%d", path, options->rank, try);
    }
    free(path);
    return name;
}

char *outfile_rank_name(const struct outfile *outfile)
{
    if (!outfile->pattern)
        return usual_name(outfile);
    if (is_stream(outfile->rank_path) || (has_field(outfile, "phq") && !has_field(outfile, "r")))
        return NULL;
    char *path = expand_pattern(outfile);
    if (has_field(outfile, "r"))
        return path;
    char *name = xasprintf("%s.%ld", path, options->rank);
    free(path);
    return name;
}

char *outfile_side_name(const struct outfile *outfile, long pid)
{
    if (outfile->pattern)
        return xasprintf("%s.%ld", outfile->rank_path, pid);
    return xasprintf("%s/%s" RANK_PREFIX "%ld.%ld.%s", options->out_dir, outfile->subfolder, options->rank, pid,
                     outfile->extension);
}

char *outfile_own_name(const struct outfile *outfile)
{
    if (is_stream(outfile->rank_path))
        return xstrdup(outfile->rank_path);
    return has_field(outfile, "p") ? outfile_first_name(outfile) : outfile_side_name(outfile, outfile_family.owner_pid);
}

bool outfile_is_never_renamed(const struct outfile *outfile)
{
    return has_field(outfile, "p") || is_stream(outfile->rank_path);
}
