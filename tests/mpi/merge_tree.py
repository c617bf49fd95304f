"""The ranks of a job merge it in groups, and whatever befalls them, the result is that of a serial merge."""
from harness import MPIGRIND, QUICK_MPI, Case, build, job_program
from harness.results import assert_is_serial_merge

# Strikes when the second group has been merged, just before its result would get its name.
MISHAP = """#define _GNU_SOURCE
    #include <signal.h>
    #include <stdlib.h>
    #include <string.h>
    #include <unistd.h>
    static int is_victim;
    __attribute__((constructor)) static void look(int argc, char **argv) {
        is_victim = argc > 5 && !strcmp(argv[1], "merge-group") && atoi(argv[5]) >= 2;
    }
    int fsync(int descriptor) {
        if (is_victim) {
            kill(getenv("SIGNAL_TO_RANK") ? getppid() : getpid(), atoi(getenv("SIGNAL_TO_RANK") ?: "9"));
            pause();
        }
        return 0;
    }"""


class Ranks(Case):
    def run_job(self, *launch, status=1, **how):
        job = self.run_command(*launch, "-v", "--out-dir=run", "--merge-group=2", job_program("mpich"), "bug", "all",
                               status=status, **QUICK_MPI, **how)
        self.assertRegex(job.err, "1 error and 0 warnings on 3 ranks")
        assert_is_serial_merge(self, "run/run.h5", "run")
        self.assertEqual(list(self.folder.glob("run/records/groups")) + list(self.folder.glob("run/.*draft*")), [])
        return job.err

    def mishap(self):
        return build(self.write("mishap.c", MISHAP), "-shared", "-fPIC")

    def test_below_mpigrind(self):
        self.assertIn("2 of 2 groups, of which the job's ranks had merged 2",
                      self.run_job(MPIGRIND, "-np", 3, "--timeline=yes"))

    def test_below_the_sites_launcher_with_a_merge_that_is_killed(self):
        self.assertIn("2 of 2 groups, of which the job's ranks had merged 1",
                      self.run_job("mpiexec.mpich", "-n", 3, MPIGRIND, LD_PRELOAD=self.mishap()))

    def test_a_rank_that_is_told_to_end_while_it_merges(self):
        self.assertIn("2 of 2 groups", self.run_job("mpiexec.mpich", "-n", 3, MPIGRIND, LD_PRELOAD=self.mishap(),
                                                    SIGNAL_TO_RANK=15))

    def test_a_rank_that_is_killed_while_it_merges(self):
        self.assertIn("2 of 2 groups", self.run_job(MPIGRIND, "-np", 3, status=None, LD_PRELOAD=self.mishap(),
                                                    SIGNAL_TO_RANK=9))
