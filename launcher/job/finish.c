// Has the results program merge a run, and works out the exit status.
#include "launcher/job/finish.h"

#include "launcher/results/results.h"
#include "launcher/support/child.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

int finish_job(const struct options *options, struct job_end end)
{
    const char *summary = end.is_summarised ? "none" : options->quiet ? "findings" : "full";
    const char *command[] = {own_part(RESULTS_PROGRAM),      "finish", end.directory,
                             text_of("%ld", end.world_size), summary,  NULL};
    int outcome = child_run((char *const *)command, end.awaits_sigkill);
    if (outcome == EXIT_DEADLOCK)
        return EXIT_DEADLOCK;
    bool is_merged = outcome == 0 || outcome == FINISH_FOUND_ERRORS;
    if (!is_merged && outcome != EXIT_OWN_FAILURE)
        say("the merge ended with status %d; the logs are in %s, and mpigrind report can merge it again", outcome,
            end.directory);
    if (end.status)
        return end.status;
    return !is_merged ? EXIT_OWN_FAILURE : outcome ? (int)options->error_exitcode : 0;
}
