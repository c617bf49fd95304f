// `mpigrind merge`: run directories, rank records or Valgrind's files into one HDF5 file.
#include "aggregate/commands/command.h"

#include <sys/stat.h>

#include "aggregate/merge/join.h"
#include "aggregate/merge/update.h"
#include "aggregate/store/store.h"
#include "common/formats/number.h"
#include "common/run_directory/names.h"

static bool merge_operands(struct inputs *inputs, int count, char **paths, const char *output, bool quiet, char **error)
{
    struct stat status;
    if (inputs->sysroot && (stat(inputs->sysroot, &status) != 0 || !S_ISDIR(status.st_mode)))
        return fail(error, "--sysroot: %s is not a folder", inputs->sysroot);
    bool omits = inputs->omitted.source || inputs->omitted.arguments;
    bool is_in_place = !output && !omits && count == 1 && stat(paths[0], &status) == 0 && S_ISDIR(status.st_mode);
    if (is_in_place)
        output = intern_format(&inputs->texts, "%s%s" RUN_FILE_NAME, paths[0], has_suffix(paths[0], "/") ? "" : "/");
    int result_count = 0;
    for (int i = 0; i < count; i++)
        result_count += stat(paths[i], &status) == 0 && S_ISREG(status.st_mode) && is_hdf5_file(paths[i]);
    if (result_count && result_count < count)
        return fail(error, "HDF5 results merge only with each other; merge the other inputs into one first");
    for (int i = 0; i < count && !result_count; i++)
        if (!inputs_add(inputs, paths[i], error))
            return false;
    if (!result_count && !inputs_have_ranks(inputs))
        return fail(error, "found no rank record, and no Callgrind, Cachegrind or Memcheck XML file, in %s", paths[0]);
    if (!output)
        return fail(error, "say where the result goes, with -o FILE.h5");
    // Guards against `merge -o callgrind.out.*`.
    if (!has_suffix(output, ".h5") && stat(output, &status) == 0 && S_ISREG(status.st_mode) && status.st_size &&
        !is_hdf5_file(output))
        return fail(error, "%s exists and is not an HDF5 file, so it was left alone", output);
    bool is_written = result_count;
    if (!(result_count  ? join_results(paths, count, output, inputs->omitted, &inputs->rank_count, error)
          : is_in_place ? update_run_file(inputs, paths[0], !quiet, &is_written, error)
                        : merge_to_named_file(inputs, paths[0], output, !quiet, &is_written, error)))
        return false;
    if (is_written && !quiet)
        complain("merged %zu rank%s into %s", inputs->rank_count, plural(inputs->rank_count), output);
    return true;
}

int merge_main(int argc, char **argv)
{
    struct inputs inputs = {.group_size = GROUP_SIZE_BY_DEFAULT};
    const char *group = NULL;
    const char *verbose = NULL;
    const char *output = NULL;
    const char *quiet = NULL;
    const char *omit = NULL;
    const struct flag flags[] = {
        {"--output", "=FILE", &output, "the HDF5 file to write (default DIR/" RUN_FILE_NAME ")"},
        {"--sysroot", "=DIR", &inputs.sysroot, "look for the binaries under DIR first, as copied from another machine"},
        {"--omit", "=LIST", &omit, OMIT_HELP},
        {"--merge-group", "=N", &group, "merge N ranks at a time on other cores, and then join them; 0 is off"},
        {"-v", "", &verbose, "say how many groups were joined"},
        {"-q", "", &quiet, "print only problems"},
        {0},
    };
    const struct command command = {
        "merge DIR_OR_FILES... [-o FILE.h5]",
        "Merges a run directory, or several gathered from hosts that share no file system.\n"
        "Results that hold different ranks of one job merge again in the same way.\n"
        "It also merges Callgrind, Cachegrind and Memcheck XML files that Valgrind wrote;\n"
        "their processes become ranks in the order of the files' names.",
        1, SIZE_MAX, flags};
    int status = command_parse(&command, &argc, argv);
    if (status != KEEP_GOING)
        return status;
    char *error = NULL;
    inputs.is_verbose = verbose;
    if (group && (!take_number(&group, &inputs.group_size) || *group))
        fail(&error, "--merge-group takes a number of ranks");
    else if (omissions_parse(&inputs.omitted, omit, &error))
        merge_operands(&inputs, argc, argv, output, quiet, &error);
    inputs_free(&inputs);
    return command_status(error);
}
