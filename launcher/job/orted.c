// See orted.h.
#include "launcher/job/orted.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "launcher/support/child.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

#define AGENT "orte_launch_agent"

static bool has_default_agent(struct mpi_file mpiexec)
{
    const char *info = text_of("%s/ompi_info", path_folder(path_real(mpiexec.path)));
    const char *command[] = {info, "--parsable", "--level", "9", "--param", "orte", "all", NULL};
    return strstr(child_output((char *const *)command, NULL), ":" AGENT ":value:orted\n");
}

void orted_interpose(struct mpi_file mpiexec)
{
    const char *nodes = getenv("SLURM_JOB_NUM_NODES");
    // Open MPI splits the agent's command at spaces.
    if (mpiexec.family == MPI_OPEN_MPI && nodes && !equal(nodes, "1") && !strchr(own_command(), ' ') &&
        has_default_agent(mpiexec))
        setenv("OMPI_MCA_" AGENT, text_of("%s " AS_ORTED_OPTION " orted", own_command()), 1);
}

void orted_exec(char *const *command)
{
    if (!command[0])
        refuse(EXIT_OWN_FAILURE, AS_ORTED_OPTION " needs a command");
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGCONT);
    sigaddset(&held, SIGTERM);
    sigprocmask(SIG_BLOCK, &held, NULL);
    execvp(command[0], command);
    refuse(EXIT_NOT_FOUND, "cannot run %s: %s", command[0], strerror(errno));
}
