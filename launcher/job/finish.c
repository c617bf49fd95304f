// Has the results program merge a run, and works out the exit status.
#include "launcher/job/finish.h"

#include <stdlib.h>

#include "common/formats/log_pattern.h"
#include "common/run_directory/claim.h"
#include "launcher/results/results.h"
#include "launcher/support/child.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

// A pattern that gives all processes one name asks for one file with all their findings. A terminal, a pipe or the like
// has them already.
static void add_shared_file(string_list *command, const char *word, const char *pattern, long file_number)
{
    for (const char *field = "prhq"; *field; field++)
        if (!pattern || log_pattern_has(pattern, *field))
            return;
    const char *path = text_keep(log_pattern_expand(pattern, &(struct log_fields){.file_number = file_number}));
    if (!is_stream(path))
        words_add(command, text_of("%s%s", word, path));
}

static void add_named_files(string_list *command, const struct options *options)
{
    add_shared_file(command, FINISH_LOG_FILE, options->log_file, 1);
    if (options->log_fd && !options->log_file)
        words_add(command, text_of(FINISH_LOG_FD "%ld", options->log_fd));
    if (options->xml)
        add_shared_file(command, FINISH_XML_FILE, options->xml_file, 2);
    if (options->xml && options->xml_fd)
        words_add(command, text_of(FINISH_XML_FD "%ld", options->xml_fd));
    if (options->baseline)
        words_add(command, text_of(FINISH_BASELINE "%s", options->baseline));
    if (options->extra_debug_folder)
        words_add(command, text_of(FINISH_DEBUG_FOLDER "%s", options->extra_debug_folder));
}

static int run_results_program(const struct options *options, struct job_end end)
{
    string_list command = {0};
    words_add(&command, own_part(RESULTS_PROGRAM));
    words_add(&command, "finish");
    words_add(&command, options->out_dir);
    words_add(&command, options->spare);
    words_add(&command, text_of("%ld", end.world_size));
    if (options->quiet)
        words_add(&command, FINISH_QUIET);
    if (options->verbose)
        words_add(&command, FINISH_VERBOSE);
    if (options->merge_group >= 0)
        words_add(&command, text_of(FINISH_GROUP_SIZE "%ld", options->merge_group));
    if (end.is_summarised)
        words_add(&command, FINISH_NEWS_ONLY);
    if (end.is_spare_only || run_directory_has_changed_hands(options->out_dir, options->token))
        words_add(&command, FINISH_SPARE_ONLY);
    add_named_files(&command, options);
    int outcome = child_run(words_argv(&command), end.awaits_sigkill);
    free((void *)command.items);
    return outcome;
}

int finish_job(const struct options *options, struct job_end end)
{
    int outcome = run_results_program(options, end);
    if (outcome & ~(FINISH_ERRORS | FINISH_DEADLOCK | FINISH_LOSS)) {
        if (outcome != EXIT_OWN_FAILURE)
            say("the merge ended with status %d; the logs are in %s, and mpigrind report can merge it again", outcome,
                options->out_dir);
        outcome = FINISH_LOSS;
    }
    // The job's own status then only tells how mpigrind ended it.
    if (outcome & FINISH_DEADLOCK)
        return EXIT_DEADLOCK;
    if (end.status)
        return end.status;
    if ((outcome & FINISH_ERRORS) && options->error_exitcode)
        return (int)options->error_exitcode;
    return outcome & FINISH_LOSS ? EXIT_OWN_FAILURE : EXIT_SUCCESS;
}
