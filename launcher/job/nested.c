// Puts mpigrind before each program of a launcher's command.
#include "launcher/job/nested.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/run_directory/claim.h"
#include "common/run_directory/others.h"
#include "common/run_directory/spare.h"
#include "launcher/command_line/launcher_command.h"
#include "launcher/job/orted.h"
#include "launcher/rank/rank.h"
#include "launcher/site/program.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

// The caller may well ignore this process's status, so the loss is left for the verdict too.
static _Noreturn void refuse_job(const struct options *options, const char *description)
{
    const char *line = text_of("cannot write to %s (%s), so this job was not run: %s", options_top_directory(options),
                               strerror(errno), description);
    const char *spare = options->spare ? text_keep(spare_make(options->spare, 0)) : NULL;
    if (spare)
        others_add(spare, 0, OTHER_LOST, line);
    refuse(EXIT_OWN_FAILURE, "%s", line);
}

static bool runs_mpigrind(const string_list *words, const struct launcher_command *command)
{
    for (size_t i = 0; i < command->programs.count; i++)
        if (equal(path_real(program_find(words->items[command->programs.items[i]], NULL).path), own_command()))
            return true;
    return false;
}

// A file that cannot be read is left for the launcher to complain of.
static void wrap_program_file(const struct options *options, const char **word, size_t path_start,
                              enum launcher_syntax syntax, const string_list *prefix)
{
    const char *text = file_text(*word + path_start, NULL);
    if (!text)
        return;
    const char *copy =
        text_keep(run_directory_keep_program_file(options->out_dir, launcher_file_wrap(text, syntax, prefix)));
    if (!copy)
        refuse_job(options, *word);
    *word = text_of("%.*s%s", (int)path_start, *word, copy);
}

static string_list wrap(struct command_line line, string_list words, const struct launcher_command *command,
                        enum launcher_syntax syntax)
{
    struct options *options = &line.options;
    const char *description = words_joined(&words);
    options->member = NULL;
    options->token = unique_token();
    options->top_dir = options->out_dir;
    if (!(options->job = run_directory_add_job(options->top_dir, options->token, description)))
        refuse_job(options, description);
    options->out_dir = text_of("%s", job_path(options->top_dir, options->job).text);
    string_list prefix = {0};
    rank_add_prefix(&prefix, &line);
    if (command->program_file)
        wrap_program_file(options, &words.items[command->program_file], command->path_start, syntax, &prefix);
    string_list wrapped = launcher_command_wrap(&words, command, &prefix);
    free((void *)prefix.items);
    free((void *)words.items);
    if (options->verbose)
        say("running %s", words_joined(&wrapped));
    return wrapped;
}

void nested_job_exec(const struct command_line *line, const char *path, char *const *arguments)
{
    string_list words = {0};
    words_add(&words, *arguments ? *arguments++ : path);
    for (; *arguments; arguments++)
        words_add(&words, *arguments);
    enum launcher_syntax syntax = launcher_syntax_of(path);
    struct launcher_command command = launcher_command_parse(&words, equal(base_name(path), "flux") ? 2 : 1, syntax);
    if (runs_mpigrind(&words, &command)) {
        others_add(line->options.out_dir, 0, OTHER_UNWATCHED,
                   text_of("%s ran outside mpigrind, with results and a status of its own", words_joined(&words)));
    } else if (command.programs.count || command.program_file) { // and not just mpiexec --version
        words = wrap(*line, words, &command, syntax);
        orted_interpose(mpiexec_named(path));
    }
    execv(path, words_argv(&words));
    refuse(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %s", path, strerror(errno));
}
