"""Jobs that a script, make or another program launches below mpigrind, and ranks whose variables mislead."""
import os

from harness import MPIGRIND, QUICK_MPI, Case, hello_lines, job_program


class NestingCase(Case):
    mostly_waits = True

    def setUp(self):
        super().setUp()
        self.environment.update(QUICK_MPI)

    def job_findings(self):
        return sorted((finding["job"], finding["kind"], finding["ranks"])
                      for finding in self.report(self.only_run())["findings"])


class Below(NestingCase):
    def check(self, *command, **variables):
        job = self.mpigrind(*command, status=1, **variables)
        self.assertEqual([line for line in job.lines if line.startswith("rank ")], hello_lines(2))
        self.assertEqual(self.job_findings(), [(1, "InvalidRead", [1])])
        self.assertEqual(self.report(self.only_run())["losses"], [])
        self.assertIn("InvalidRead on rank 1 of job 1", job.err)

    def test_timeout_and_env(self):
        self.check("timeout", 170, "env", "A=1", "mpiexec.openmpi", "-x", "A", "--mca", "a", "b", "-np", 2,
                   job_program("openmpi"), "hello", "bug", 1)

    def test_make(self):
        self.write("Makefile", f"check:\n\tmpiexec.mpich -genv A=1 -n 2 {job_program('mpich')} hello bug 1\n")
        self.check("make")

    def test_ctest(self):
        self.write("CTestTestfile.cmake", f"add_test(one mpiexec.mpich -n 2 {job_program('mpich')} bug 1)\n")
        self.assertIn("100% tests passed", self.mpigrind("ctest", status=1).out)
        self.assertEqual(self.job_findings(), [(1, "InvalidRead", [1])])

    def test_a_link_to_the_launcher_with_an_option_that_is_not_known(self):
        (self.folder / "launch").symlink_to("/usr/bin/mpiexec.hydra")
        (self.folder / "hydra_pmi_proxy").symlink_to("/usr/bin/hydra_pmi_proxy")
        self.check("./launch", "-demux", "poll", "-n", 2, job_program("mpich"), "hello", "bug", 1)

    def test_several_programs(self):
        job = job_program("mpich")
        self.check("--", "mpiexec.mpich", "-n", 1, job, "hello", ":", "-n", 1, job, "hello", "bug", "all")

    def test_a_file_of_programs(self):
        job = job_program("openmpi")
        self.write("parts", f"# two parts\n-np 1 {job} hello\n\n-np 1  {job} hello bug all\n")
        self.check("env", "mpiexec.openmpi", "--app", "parts")

    def test_a_script_in_an_allocation_runs_once(self):
        script = self.write("job.sh", f"#!/bin/sh\nmpiexec.mpich -launcher fork -rmk user -n 2 {job_program('mpich')} "
                                      "hello bug 1\n", 0o755)
        self.check(script, PE_HOSTFILE=self.write("hosts", "localhost 2\n"), SLURM_NTASKS=2)

    def test_jobs_in_turn_and_at_once_stay_apart(self):
        launch = f"mpiexec.mpich -n %d {job_program('mpich')} bug %d"
        job = self.mpigrind("sh", "-c", f"{launch % (2, 0)} && {{ {launch % (3, 2)} & {launch % (3, 2)}; wait; }}",
                            status=1)
        self.assertEqual(self.job_findings(), [(1, "InvalidRead", [0]), (2, "InvalidRead", [2]),
                                               (3, "InvalidRead", [2])])
        self.assertIn("1 error and 0 warnings on 3 ranks in 3 jobs", job.err)
        self.assertEqual(self.findings(self.only_run() / "job-1"), [("InvalidRead", [0])])
        calls = [row["calls"] for row in self.report(self.only_run())["functions"] if row["name"] == "read_past_block"]
        self.assertEqual(calls, [[1, 0, 2]])

    def test_ranks_chooses_among_the_jobs_ranks(self):
        self.mpigrind("--ranks=1", "env", "mpiexec.mpich", "-n", 2, job_program("mpich"), "bug", "all", status=1)
        self.assertEqual(self.job_findings(), [(1, "InvalidRead", [1])])

    def test_a_job_that_is_expected_to_fail_is_no_loss(self):
        job = self.mpigrind("sh", "-c", f"! mpiexec.mpich -n 2 {job_program('mpich')} ready abort 1")
        self.assertIn("MPI_Abort with code 7", job.err)

    def test_a_question_to_the_launcher_is_no_job(self):
        self.assertIn("HYDRA", self.mpigrind("env", "mpiexec.mpich", "--version").out)
        self.assertEqual(self.report(self.only_run())["jobs"], [])

    def test_a_deadlock_ends_only_its_own_job(self):
        launch = f"mpiexec.mpich -n 2 {job_program('mpich')}"
        job = self.mpigrind("--deadlock-timeout=1", "sh", "-c",
                            f"{launch} await go hello & {launch} deadlock; touch go; wait", status=124)
        self.assertEqual([line for line in job.lines if line.startswith("rank ")], hello_lines(2))
        self.assertEqual([kind for _, kind, _ in self.job_findings()], ["MpiDeadlock"])
        self.assertEqual(self.report(self.only_run())["losses"], [])


class Numbering(NestingCase):
    def check(self, *command, **variables):
        job = self.run_command(*command, job_program("mpich"), "bug", 1, status=1, **variables)
        self.assertEqual(job.err.count("Invalid read of size 4"), 1, job.err)
        self.assertEqual(self.findings(self.only_run()), [("InvalidRead", [1])])
        self.assert_complete(self.only_run(), 2)
        self.assertIn("Invalid read", (self.only_run() / "rank-1.log").read_text())

    def test_an_outer_launchers_variables(self):
        self.check("mpiexec.mpich", "-n", 2, MPIGRIND, PMIX_RANK=0, OMPI_COMM_WORLD_RANK=0, OMPI_COMM_WORLD_SIZE=1)

    def test_the_shell_of_srun_pty(self):
        self.check(MPIGRIND, "-np", 2, PMIX_RANK=0, SLURM_STEP_ID=0, SLURM_PROCID=0, SLURM_STEP_NUM_TASKS=2,
                   SLURM_PTY_PORT=1)

    def test_pmi_port(self):
        self.check("mpiexec.mpich", "-pmi-port", "-n", 2, MPIGRIND)

    def test_mpi_corrects_a_wrong_number(self):
        swap = 'true=$PMI_RANK; PMI_RANK=$((1 - true)) exec "$0" env PMI_RANK=$true "$@"'
        self.check("mpiexec.mpich", "-n", 2, "sh", "-c", swap, MPIGRIND)

    def test_the_variables_of_pals_and_flux(self):
        for name, variables in [("pals", {"PALS_RANKID": 2, "PALS_APID": "a"}),
                                ("flux", {"FLUX_TASK_RANK": 2, "FLUX_JOB_SIZE": 3, "FLUX_JOB_ID": "f"})]:
            self.mpigrind("--tool=none", f"--out-dir={name}", "true", **variables)
            self.assertEqual([log for log in os.listdir(self.folder / name) if log.endswith(".log")], ["rank-2.log"])
