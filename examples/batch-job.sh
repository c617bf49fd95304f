#!/bin/sh
# A Slurm job that checks a program on two nodes:  sbatch examples/batch-job.sh ./app [args]
# The results are in mpigrind.out.<job id>, and the summary is in the job's output.
#SBATCH --job-name=mpigrind
#SBATCH --nodes=2
#SBATCH --ntasks=4
#SBATCH --time=00:30:00

# Inside an allocation mpigrind needs no -np. With exec, it gets the job's signals itself, so it still merges the
# ranks after scancel or the time limit. Where ranks are started with srun, write instead:
#     srun --mpi=pmix mpigrind "$@"
exec mpigrind "$@"
