// Tries the names that a run directory may have.
#include "launcher/job/directory.h"

#include <errno.h>

#include "common/run_directory/claim.h"
#include "common/run_directory/members.h"
#include "common/run_directory/spare.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

static enum claim_result claim(struct options *options, const char *path, long rank)
{
    char *real = NULL;
    enum claim_result result = run_directory_claim(path, options->token, &real);
    if (result == CLAIM_FAILED)
        refuse(EXIT_OWN_FAILURE, "cannot write to %s: %s; choose another folder with --out-dir", path, strerror(errno));
    options->out_dir = text_keep(real);
    // A rank's script may run mpigrind more than once in the same launch.
    return result == CLAIM_OURS && members_has_ended(options->out_dir, rank) ? CLAIM_EARLIER_RUN : result;
}

static bool claim_first_free(struct options *options, const char *name, bool is_chosen, long rank)
{
    options->spare = text_keep(spare_choose());
    for (int attempt = 0;; attempt++) {
        const char *path = attempt ? text_of("%s.%d", name, attempt) : name;
        bool is_new = !file_exists(path);
        enum claim_result result = claim(options, path, rank);
        if (result == CLAIM_OURS)
            return is_new;
        if (is_chosen && result == CLAIM_FOREIGN)
            refuse(EXIT_OWN_FAILURE, "%s belongs to another user; give --out-dir a folder of your own, or a new one",
                   name);
        if (is_chosen)
            refuse(EXIT_OWN_FAILURE, "%s holds an earlier run; remove it, or choose another --out-dir", name);
    }
}

bool directory_claim(struct options *options, struct launch_identity identity, long rank)
{
    const char *chosen = options->out_dir;
    options->token = identity.token;
    return claim_first_free(options, chosen ? chosen : text_of("mpigrind.out.%s", identity.name), chosen, rank);
}

void directory_claim_on_this_host(struct options *options, long rank)
{
    // With the launcher's own token there, this host's other ranks would take the directory for the shared one.
    options->token = text_of("%s.unshared", options->token);
    options->top_dir = NULL;
    options->job = 0;
    claim_first_free(options, options->out_dir, false, rank);
}
