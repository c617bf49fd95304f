// Reads the variables that launchers and batch systems set.
#include "launcher/site/placement.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/host.h"
#include "launcher/site/processes.h"
#include "launcher/support/files.h"

#define SLURM_RANK "SLURM_PROCID"

// Launchers run inside one another, as mpiexec does in a Slurm step, and a rank inherits the outer ones' variables. So
// the nearest daemon among this process's ancestors decides which rows count. Where none can be seen, as in a
// container, they count in this order: the innermost launchers first.
static const struct launcher_row {
    const char *daemons; // between spaces
    const char *rank, *size, *local_size;
} launcher_rows[] = {
    {" orted orterun prted prte prterun ", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {" hydra_pmi_proxy ", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
    {" hydra_pmi_proxy ", "PMI_ID", "", "MPI_LOCALNRANKS"}, // with -pmi-port
    {" palsd ", "PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_SIZE"},
    {" flux-shell ", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", ""},
    {" slurmstepd ", SLURM_RANK, "SLURM_STEP_NUM_TASKS", ""},
    {" prted prte prterun ", "PMIX_RANK", "", ""},
};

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

static bool is_daemon_of(const struct launcher_row *row, const char *program)
{
    return strstr(row->daemons, text_of(" %s ", base_name(program)));
}

// Returns its program, or NULL.
static const char *find_daemon(pid_t *pid)
{
    for (struct host_process above = process_find(getppid()); above.pid; above = process_find(above.parent)) {
        const char *program = process_program(&above);
        *pid = above.pid;
        for (size_t i = 0; i < COUNT_OF(launcher_rows); i++)
            if (is_daemon_of(&launcher_rows[i], program))
                return program;
    }
    *pid = 0;
    return NULL;
}

// A batch script has no step, and salloc's shell has one beyond INT_MAX. A command typed in the shell of srun --pty is
// no rank either. The tasks of an srun that is typed there inherit the shell's variable, but not its terminal.
static bool is_slurm_task(pid_t daemon)
{
    bool is_typed = getenv("SLURM_PTY_PORT") && (!daemon || (daemon != getppid() && has_terminal()));
    return number_in(getenv("SLURM_STEP_ID")) >= 0 && !is_typed;
}

static long count_local_ranks(const struct launcher_row *row, long size)
{
    long told = number_in(getenv(row->local_size));
    long hosts = number_in(getenv(has_prefix(row->rank, "FLUX") ? "FLUX_JOB_NNODES" : "SLURM_STEP_NUM_NODES"));
    return told > 0 ? told : size > 0 && hosts > 0 ? (size + hosts - 1) / hosts : 1;
}

struct placement placement_find(void)
{
    pid_t daemon = 0;
    const char *program = find_daemon(&daemon);
    for (const struct launcher_row *row = launcher_rows; row < launcher_rows + COUNT_OF(launcher_rows); row++) {
        long rank = number_in(getenv(row->rank)), size = number_in(getenv(row->size));
        if (rank >= 0 && (!program || is_daemon_of(row, program)) &&
            (!equal(row->rank, SLURM_RANK) || is_slurm_task(daemon)))
            return (struct placement){
                true, rank, size > rank ? size : 0, count_local_ranks(row, size), row->rank, .daemon = daemon};
    }
    return (struct placement){.size = 1, .local_ranks = 1};
}

static const char *launch_id(const struct placement *placement)
{
    // MPICH's mpiexec exports no job id, but it tells each host's proxy the same "HOST:PORT" to call back, and a number
    // that tells spawned groups apart.
    const char *port = placement->daemon ? process_option(placement->daemon, "--control-port") : NULL;
    const char *group = port ? process_option(placement->daemon, "--pgid") : NULL;
    if (port)
        return text_of("%s %s", group ? group : "", port);
    const char *id = first_set(launch_variables);
    if (equal(placement->rank_variable, SLURM_RANK) || (!id && is_slurm_task(0)))
        return text_of("%s step %s", id ? id : "", value_or_empty("SLURM_STEP_ID"));
    return id ? id : text_of("%d", placement->daemon ? placement->daemon : getppid());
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
        return (struct launch_identity){job ? name_from(job, false) : text_of("%d", getpid()), unique_token()};
    }
    // Only Slurm's id is sure to reach the other hosts. Open MPI's own ids repeat, so its random key is added.
    const char *job = value_or_empty("SLURM_JOB_ID"), *id = launch_id(placement);
    return (struct launch_identity){
        *job ? name_from(job, false) : name_from(id, true),
        text_of("%s %s %s %s\n", job, value_or_empty("SLURM_RESTART_COUNT"), id,
                value_or_empty("OMPI_MCA_orte_precondition_transports")),
    };
}

const char *unique_token(void)
{
    return text_of("%s.%d.%lx", host_name().text, getpid(), epoch_ns());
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
