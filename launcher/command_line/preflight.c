// The checks before a launch.
#include "launcher/command_line/preflight.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/formats/ioctl_file.h"
#include "common/formats/log_pattern.h"
#include "common/formats/rank_set.h"
#include "launcher/results/results.h"
#include "launcher/site/program.h"
#include "launcher/site/sanitized.h"
#include "launcher/site/topology.h"
#include "launcher/support/child.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"
#include "suppressions/suppressions.h"

static void check_part(const char *name)
{
    if (!is_executable_file(own_part(name)))
        refuse(EXIT_OWN_FAILURE, "the installation is incomplete: %s is missing", own_part(name));
}

static void check_pattern(const char *option, const char *pattern, const char *out_dir)
{
    if (!pattern)
        return;
    const char *error = log_pattern_check(pattern);
    if (error)
        refuse(EXIT_OWN_FAILURE, "%s: %s", option, error);
    if (access(pattern, W_OK) == 0 && access(text_of("%s/.", pattern), F_OK) != 0)
        return; // such as /dev/stderr, whose folder need not be writable
    // A folder whose name depends on the rank can only be tried there.
    const char *folder = path_folder(pattern);
    for (const char *field = "prhqn"; *field; field++)
        if (log_pattern_has(folder, *field))
            return;
    char *expanded = log_pattern_expand(folder, &(struct log_fields){.host = ""});
    bool is_made_later = out_dir && has_prefix(text_of("%s/", path_absolute(out_dir)), text_of("%s/", expanded));
    if (!is_made_later && access(text_of("%s/.", expanded), W_OK) != 0)
        refuse(EXIT_OWN_FAILURE, "%s: cannot write to %s: %s", option, expanded, strerror(errno));
    free(expanded);
}

static void check_descriptor(const char *option, long descriptor)
{
    int flags = descriptor ? fcntl((int)descriptor, F_GETFL) : O_WRONLY;
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
        refuse(EXIT_OWN_FAILURE, "%s=%ld: that descriptor is not open for writing", option, descriptor);
}

static void check_outputs(const struct options *options)
{
    check_pattern("--log-file", options->log_file, options->out_dir);
    check_pattern("--xml-file", options->xml_file, options->out_dir);
    check_pattern("--callgrind-out-file", options->callgrind_file, options->out_dir);
    check_pattern("--cachegrind-out-file", options->cachegrind_file, options->out_dir);
    check_descriptor("--log-fd", options->log_fd);
    check_descriptor("--xml-fd", options->xml_fd);
    if ((options->callgrind_file || options->cachegrind_file) && !options_count_calls(options))
        refuse(EXIT_OWN_FAILURE, "--tool=none makes no profile for --callgrind-out-file or --cachegrind-out-file");
    if (options->exits_on_first_error && !options->error_exitcode)
        refuse(EXIT_OWN_FAILURE, "--exit-on-first-error=yes needs an --error-exitcode other than 0");
}

static void check_program(const struct job_part *part)
{
    struct program program = program_require(part->command.items[0], part->directory);
    if (equal(path_real(program.path), own_command()))
        refuse(EXIT_OWN_FAILURE, "mpigrind cannot run under itself; name it only once");
    const char *problem = sanitized_problem(program.binary);
    if (problem)
        refuse(EXIT_OWN_FAILURE, "%s", problem);
}

static void check_suppressions(const string_list *paths)
{
    struct suppressions set = {0};
    for (size_t i = 0; i < paths->count; i++) {
        const char *error = suppressions_load(&set, paths->items[i]);
        if (error)
            refuse(EXIT_OWN_FAILURE, "%s", error);
    }
    for (size_t i = 0; i < set.warnings.count; i++)
        remark("%s", set.warnings.items[i]);
    suppressions_clear(&set);
}

// The results program has said what is wrong.
static void check_baseline(const struct options *options)
{
    if (!options->baseline)
        return;
    if (options->exits_on_first_error)
        refuse(EXIT_OWN_FAILURE, "--exit-on-first-error=yes would stop at the errors that --baseline knows; use one");
    if (is_stream(options->baseline))
        refuse(EXIT_OWN_FAILURE, "the baseline %s is read again when the job ends, so it must be a file",
               options->baseline);
    const char *command[] = {own_part(RESULTS_PROGRAM), CHECK_BASELINE, options->baseline, NULL};
    if (child_run((char *const *)command, false))
        exit(EXIT_OWN_FAILURE);
}

static void check_ioctl_files(const string_list *paths)
{
    struct ioctl_descriptions set = {0};
    for (size_t i = 0; i < paths->count; i++) {
        const char *error = ioctl_file_load(&set, paths->items[i]);
        if (error)
            refuse(EXIT_OWN_FAILURE, "%s", error);
    }
    ioctl_descriptions_clear(&set);
}

static void check_line_sizes(const char *option, const struct options *options, const char *name, long line_size)
{
    if (options->i1.line_size != line_size || options->d1.line_size != line_size)
        refuse(EXIT_OWN_FAILURE, "%s needs one line size, but I1 has %ld, D1 %ld and %s %ld bytes", option,
               options->i1.line_size, options->d1.line_size, name, line_size);
}

static void check_caches(struct options options)
{
    bool is_exclusive = options.l2_exclusive && options.l2.size;
    if (!options_simulate_cache(&options) || (!options.cacheuse && !is_exclusive))
        return;
    topology_fill_caches(&options, 1);
    if (options.cacheuse)
        check_line_sizes("--cacheuse=yes", &options, "LL", options.ll.line_size);
    if (is_exclusive)
        check_line_sizes("--L2-policy=exclusive", &options, "L2", options.l2.line_size);
}

static void check_rank_set(const struct command_line *line)
{
    long size = command_line_rank_count(line);
    if (!line->options.ranks || !size)
        return;
    for (long rank = 0; rank < size; rank++)
        if (rank_set_contains(line->options.ranks, rank))
            return;
    refuse(EXIT_OWN_FAILURE, "--ranks=%s: the job's ranks are 0 to %ld", line->options.ranks, size - 1);
}

void preflight_check(const struct command_line *line)
{
    program_choose_runtime(&line->options);
    for (const struct job_part *part = line->parts.items; part < line->parts.items + line->parts.count; part++)
        check_program(part);
    check_outputs(&line->options);
    check_suppressions(&line->options.suppressions);
    check_ioctl_files(&line->options.ioctl_files);
    check_caches(line->options);
    check_rank_set(line);
    check_part("runtime");
    check_part(RESULTS_PROGRAM);
    check_baseline(&line->options);
}
