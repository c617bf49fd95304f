// Reads the variables that launchers and batch systems set.
#include "launcher/site/placement.h"

#include <stdlib.h>
#include <unistd.h>

#include "launcher/support/files.h"

// Each list is in order of trust: under mpiexec, Slurm's variables describe its daemons and not the ranks.
static const char *const rank_variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", NULL};
static const char *const size_variables[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", NULL};
static const char *const local_size_variables[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "PMI_LOCAL_SIZE",
                                                   NULL};
static const char *const launch_variables[] = {"PMIX_NAMESPACE", "PMI_JOBID",   "I_MPI_HYDRA_UUID",
                                               "PALS_APID",      "FLUX_JOB_ID", NULL};
static const char *const job_variables[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", NULL};
static const char *const host_list_variables[] = {"SLURM_JOB_NODELIST", "PBS_NODEFILE", "LSB_MCPU_HOSTS", "PE_HOSTFILE",
                                                  NULL};

static const char *first_set(const char *const *names)
{
    for (; *names; names++) {
        const char *value = getenv(*names);
        if (value && *value)
            return value;
    }
    return NULL;
}

static const char *value_or_empty(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

// A batch script has no step, salloc's shell has one beyond INT_MAX, and a shell from srun --pty is no rank.
static bool in_slurm_step(void)
{
    return number_in(getenv("SLURM_STEP_ID")) >= 0 && !getenv("SLURM_PTY_PORT");
}

struct placement placement_find(void)
{
    long rank = number_in(first_set(rank_variables));
    if (rank < 0 && in_slurm_step())
        rank = number_in(getenv("SLURM_PROCID"));
    if (rank < 0)
        return (struct placement){.size = 1, .local_ranks = 1};

    long size = number_in(first_set(size_variables)), local_ranks = number_in(first_set(local_size_variables));
    long hosts = number_in(getenv("SLURM_STEP_NUM_NODES"));
    if (local_ranks < 1)
        local_ranks = size > 0 && hosts > 0 ? (size + hosts - 1) / hosts : 1;
    return (struct placement){true, rank, size > rank ? size : 0, local_ranks};
}

static pid_t parent_of(pid_t pid)
{
    const char *status = file_text(text_of("/proc/%d/status", pid), NULL);
    const char *field = status ? strstr(status, "\nPPid:") : NULL;
    return field ? (pid_t)strtol(field + strlen("\nPPid:"), NULL, 10) : 0;
}

static const char *word_after(const char *words, size_t size, const char *option)
{
    const char *found = words ? memmem(words, size, option, strlen(option) + 1) : NULL;
    return found ? found + strlen(option) + 1 : NULL;
}

// MPICH's mpiexec exports no job id, but it tells each host's proxy the same "HOST:PORT" to call back, and a number
// that tells spawned groups apart.
static const char *hydra_launch_id(void)
{
    for (pid_t pid = getppid(); pid > 1; pid = parent_of(pid)) {
        size_t size = 0;
        const char *words = file_text(text_of("/proc/%d/cmdline", pid), &size);
        const char *port = word_after(words, size, "--control-port"), *group = word_after(words, size, "--pgid");
        if (port)
            return text_of("%s %s", group ? group : "", port);
    }
    return NULL;
}

static const char *launch_id(void)
{
    const char *id = getenv("MPI_LOCALNRANKS") ? hydra_launch_id() : NULL;
    if (id)
        return id;
    if ((id = first_set(launch_variables)))
        return id;
    return in_slurm_step() ? text_of("step %s", value_or_empty("SLURM_STEP_ID")) : text_of("%d", getppid());
}

// The digits and letters at the end of an id, or at the start of a batch job's, which are safe in a file name.
static const char *name_from(const char *id, bool from_end)
{
    static const char plain[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_-";
    while (from_end && id[strspn(id, plain)])
        id += strspn(id, plain) + 1;
    return text_of("%.*s", (int)strspn(id, plain), id);
}

struct launch_identity placement_identity(const struct placement *placement)
{
    if (placement->size == 1) {
        const char *job = first_set(job_variables);
        return (struct launch_identity){job ? name_from(job, false) : text_of("%d", getpid()), NULL};
    }
    // Only Slurm's id is sure to reach the other hosts. Open MPI's own ids repeat, so its random key is added.
    const char *job = value_or_empty("SLURM_JOB_ID"), *id = launch_id();
    return (struct launch_identity){
        *job ? name_from(job, false) : name_from(id, true),
        text_of("%s %s %s %s\n", job, value_or_empty("SLURM_RESTART_COUNT"), id,
                value_or_empty("OMPI_MCA_orte_precondition_transports")),
    };
}

bool in_allocation(void)
{
    return first_set(host_list_variables);
}

long allocation_ranks(void)
{
    long ranks = number_in(getenv("SLURM_NTASKS"));
    return ranks > 0 ? ranks : 0;
}
