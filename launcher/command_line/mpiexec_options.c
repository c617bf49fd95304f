// The tables of mpiexec's and srun's options.
#include "launcher/command_line/mpiexec_options.h"

#include "common/launchers.h"
#include "launcher/support/files.h"

static const struct mpiexec_option mpiexec_rows[] = {
    {"np n c", 1, MEANS_RANK_COUNT},
    {"H host hosts hostfile machinefile default-hostfile f rankfile rf", 1, MEANS_HOSTS},
    {"wd wdir", 1, MEANS_DIRECTORY},
    {"app configfile", 1, MEANS_PROGRAM_FILE},
    {"oversubscribe", 0, MEANS_OVERSUBSCRIBE},
    {"nooversubscribe", 0, MEANS_NO_OVERSUBSCRIBE},
    {"allow-run-as-root", 0, MEANS_ALLOW_ROOT},
    {"mca gmca prtemca pmixmca omca", 2, MEANS_NOTHING_SPECIAL},
    {"env genv", 2, MEANS_VARIABLE},
    {"N npernode npersocket ppn ppr map-by rank-by bind-to membind cpu-set cpu-list cpus-per-proc cpus-per-rank "
     "x envlist genvlist prefix stdin timeout tune am output output-filename display launcher launcher-exec "
     "launch-agent iface rmk usize outfile-pattern errfile-pattern prepend-pattern gpus-per-proc",
     1, MEANS_NOTHING_SPECIAL},
    {"use-hwthread-cpus pernode nolocal noprefix bynode bycore byslot bind-to-core bind-to-socket report-bindings "
     "display-map display-allocation tag-output timestamp-output merge-stderr-to-stdout l prepend-rank "
     "print-all-exitcodes disable-auto-cleanup envall envnone genvall genvnone",
     0, MEANS_NOTHING_SPECIAL},
};

// srun's other options are one word each, and pass through unread.
static const struct mpiexec_option srun_rows[] = {
    {"n np ntasks", 1, MEANS_RANK_COUNT},
    {"D chdir", 1, MEANS_DIRECTORY},
    {"multi-prog", 0, MEANS_PROGRAM_FILE},
    {"A account C constraint c cpus-per-task cpu-bind d dependency m distribution e error x exclude export G gpus "
     "gpus-per-node gpus-per-task gres hint i input J job-name jobid mem mem-per-cpu mpi w nodelist N nodes "
     "ntasks-per-core ntasks-per-node ntasks-per-socket o output p partition q qos r relative reservation t time "
     "threads-per-core",
     1, MEANS_NOTHING_SPECIAL},
};

const struct mpiexec_option *mpiexec_option_find(const char *word, bool for_srun)
{
    const char *name = word + (has_prefix(word, "--") ? 2 : 1);
    const char *wanted = text_of(" %.*s ", (int)strcspn(name, "="), name);
    const struct mpiexec_option *rows = for_srun ? srun_rows : mpiexec_rows;
    size_t count = for_srun ? COUNT_OF(srun_rows) : COUNT_OF(mpiexec_rows);
    for (size_t i = 0; i < count && !strchr(name, ' '); i++)
        if (strstr(text_of(" %s ", rows[i].names), wanted))
            return &rows[i];
    return NULL;
}

int mpiexec_option_value_count(const struct mpiexec_option *option, const char *first_value)
{
    return option->meaning == MEANS_VARIABLE && first_value && strchr(first_value, '=') ? 1 : option->value_count;
}

bool is_srun_name(const char *program)
{
    return equal(base_name(program), "srun");
}

bool is_mpiexec_or_srun_name(const char *program)
{
    const char *name = base_name(program);
    return is_launcher_name(name) && !equal(name, "aprun") && !equal(name, "jsrun") && !equal(name, "mpirun_rsh");
}
