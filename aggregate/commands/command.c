// The steps that every command takes.
#include "aggregate/commands/command.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "aggregate/aggregate.h"
#include "aggregate/causes/baseline.h"
#include "aggregate/support/new_file.h"

enum { HELP_COLUMN = 25 };

int command_parse(const struct command *command, int *argc, char **argv)
{
    char *error = NULL;
    if (flags_parse(command->flags, REFUSE_UNKNOWN_FLAGS, argc, argv, &error) == FLAGS_WANT_HELP) {
        printf("usage: mpigrind %s\n\n%s\n\n", command->usage, command->description);
        flags_print(command->flags, HELP_COLUMN);
        return 0;
    }
    if (!error && ((size_t)*argc < command->min_operands || (size_t)*argc > command->max_operands))
        fail(&error, "usage: mpigrind %s", command->usage);
    return error ? command_status(error) : KEEP_GOING;
}

int command_status(char *error)
{
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        fail(&error, "cannot write the output: %s", strerror(errno));
    if (!error)
        return 0;
    complain("%s", error);
    free(error);
    return EXIT_OWN_FAILURE;
}

bool command_open_run(struct run *run, const char *path, const char *ranks, char **error)
{
    if (!run_open_or_merge(run, path, error))
        return false;
    if (!ranks || run_choose_ranks(run, ranks, error))
        return true;
    command_close_run(run, error);
    return false;
}

void command_close_run(struct run *run, char **error)
{
    char *damage = NULL;
    if (!run_close(run, &damage)) {
        free(*error);
        *error = damage;
    }
}

int command_answer(const char *path, const struct run_choice *choice, run_answerer *answer, const void *request)
{
    char *error = NULL;
    struct run run;
    struct baseline baseline = {0};
    struct omissions omitted = {0};
    if (finding_filter_check(&choice->filter, &error) && omissions_parse(&omitted, choice->omit, &error) &&
        (!choice->baseline || baseline_load(&baseline, choice->baseline, &error)) &&
        command_open_run(&run, path, choice->ranks, &error)) {
        if (choice->baseline)
            baseline_apply(&baseline, &run);
        run_omit(&run, omitted);
        run.filter = choice->filter;
        run.source_folder = choice->source_folder;
        answer(&run, request, &error);
        command_close_run(&run, &error);
    }
    baseline_free(&baseline);
    return command_status(error);
}

int check_baseline_main(int argc, char **argv)
{
    char *error = NULL;
    struct baseline baseline = {0};
    baseline_load(&baseline, argc > 1 ? argv[1] : "", &error);
    baseline_free(&baseline);
    return command_status(error);
}

bool command_find_event(const struct run *run, const char *name, size_t *event, char **error)
{
    if (!run->event_count)
        return fail(error, "%s holds no profile", run->path);
    *event = name ? run_event(run, name) : 0;
    if (*event != (size_t)NO_ROW)
        return true;
    struct text known;
    text_open(&known);
    for (size_t i = 0; i < run->event_count; i++)
        fprintf(known.stream, " %s", run->events[i]);
    fail(error, "the run did not count '%s'; its events are%s", name, text_close(&known));
    free(known.bytes);
    return false;
}

bool command_number(const char *option, const char *text, double *number, char **error)
{
    if (!text)
        return true;
    char *end = NULL;
    *number = strtod(text, &end);
    return (end != text && (!*end || equal(end, "%")) && isfinite(*number) && *number >= 0) ||
           fail(error, "%s needs a number from 0 up, not '%s'", option, text);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool command_write(struct run *run, format_writer *write, size_t event, const char *path, char **error)
{
    if (path && is_same_file(path, run->path))
        return fail(error, "%s is the run itself; name another file to write", path);
    struct new_file file;
    if (!new_file_open(&file, path, error))
        return false;
    write(run, event, file.stream);
    if (!run->store.failed)
        return new_file_commit(&file, error);
    new_file_discard(&file);
    return fail(error, "%s is damaged", run->path);
}
