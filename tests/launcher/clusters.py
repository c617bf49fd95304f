"""Jobs on a real Slurm cluster and on two hosts, both made from this machine by the scripts in tests/testbeds."""
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import MPIGRIND, SOURCE, Case, hello_lines, job_program, main, wait_until

SLURM = SOURCE / "tests/testbeds/slurm-local.sh"
TWO_HOSTS = SOURCE / "tests/testbeds/two-hosts.sh"


def require(*commands):
    missing = [command for command in commands if not shutil.which(command)]
    if missing:
        raise unittest.SkipTest(f"{', '.join(missing)} not installed; scripts/test --all installs them")
    if subprocess.run(["unshare", "--net", "--uts", "--mount", "true"], capture_output=True).returncode:
        raise unittest.SkipTest("making namespaces needs root")


class ClusterCase(Case):
    def assert_one_result(self, job, run, hosts):
        self.assertEqual([line for line in job.lines if line.startswith("rank ")], hello_lines(len(hosts)))
        report = self.report(run / "run.h5")
        self.assertEqual([(rank["host"], rank["complete"]) for rank in report["ranks"]],
                         [(host, True) for host in hosts])
        self.assertEqual(self.findings(run), [("InvalidRead", [1])])


class Slurm(ClusterCase):
    @classmethod
    def setUpClass(cls):
        require("slurmctld", "slurmd", "munged", "ip")
        state = tempfile.TemporaryDirectory(prefix="slurm", dir="/tmp")
        cls.addClassCleanup(state.cleanup)
        cls.addClassCleanup(subprocess.run, [SLURM, "stop", state.name], check=True)
        subprocess.run([SLURM, "start", state.name], check=True)
        cls.cluster = [SLURM, "run", state.name]

    def setUp(self):
        super().setUp()
        self.environment["PATH"] = f"{Path(MPIGRIND).parent}:{os.environ['PATH']}"

    def submit(self, *arguments):
        job = self.run_command(*self.cluster, "sbatch", "--parsable", "--output=batch.%j.txt", *arguments)
        return job.out.strip()

    def await_end(self, job_id):
        wait_until(lambda: not self.run_command(*self.cluster, "squeue", "--noheader").out, "the job has ended")
        return (self.folder / f"batch.{job_id}.txt").read_text()

    def test_the_example_script(self):
        job_id = self.submit("--ntasks-per-node=2", SOURCE / "examples/batch-job.sh", job_program("openmpi"), "bug", 1)
        self.assertIn("Invalid read of size 4", self.await_end(job_id))
        report = self.report(self.folder / f"mpigrind.out.{job_id}/run.h5")
        self.assertEqual([(rank["host"], rank["complete"]) for rank in report["ranks"]],
                         [("n1", True), ("n1", True), ("n2", True), ("n2", True)])

    def test_srun_first_with_either_mpi(self):
        for mpi, interface in [("openmpi", "pmix"), ("mpich", "pmi2")]:
            job = self.run_command(*self.cluster, "srun", f"--mpi={interface}", "-N2", "-n2", MPIGRIND,
                                   f"--out-dir={mpi}", job_program(mpi), "hello", "bug", 1, status=1)
            self.assert_one_result(job, self.folder / mpi, ["n1", "n2"])
            self.assertEqual(job.err.count("Invalid read of size 4"), 1)

    def test_srun_after_mpigrind_is_understood(self):
        job = self.run_command(*self.cluster, MPIGRIND, "srun", "--mpi=pmix", "-N", 2, "-n2", job_program("openmpi"),
                               "hello", "bug", 1, status=1)
        self.assert_one_result(job, self.only_run(), ["n1", "n2"])

    def test_steps_and_array_tasks_never_collide(self):
        step = "srun --overlap mpigrind --tool=none true"
        self.submit("--array=0-1", "-N2", "-n2", f"--wrap={step} & {step} & wait")
        wait_until(lambda: not self.run_command(*self.cluster, "squeue", "--noheader").out, "the jobs have ended")
        self.assertEqual(len(self.runs()), 4)
        for run in self.runs():
            self.assert_complete(run, 2)

    def test_scancel_keeps_the_findings(self):
        for launch in ("exec mpigrind", "srun --mpi=pmix mpigrind"):
            job_id = self.submit("-N2", "-n2", f"--wrap={launch} {job_program('openmpi')} bug all ready spin")
            ranks = self.await_ranks(2)
            self.run_command(*self.cluster, "scancel", job_id)
            self.await_end(job_id)
            report = self.report(self.folder / f"mpigrind.out.{job_id}/run.h5")
            self.assertEqual([(finding["kind"], finding["ranks"]) for finding in report["findings"]],
                             [("InvalidRead", [0, 1])])
            self.assertEqual([rank["complete"] for rank in report["ranks"]], [False, False])
            self.assert_ended(ranks)
            for file in self.folder.glob("ready.*"):
                file.unlink()


class TwoHosts(ClusterCase):
    def setUp(self):
        require("ip")
        super().setUp()
        # Each host has a /tmp of its own, which would hide a build tree there.
        for part in ("bin", "lib"):
            shutil.copytree(Path(MPIGRIND).parents[1] / part, self.folder / part)
        self.hosts = [TWO_HOSTS, self.folder]
        self.command = self.folder / "bin/mpigrind"

    def check(self, mpi, *launch):
        program = shutil.copy(job_program(mpi), self.folder)
        job = self.run_command(*self.hosts, *launch, program, "hello", "bug", 1, status=1)
        self.assert_one_result(job, self.only_run(), ["hosta", "hostb"])
        self.assertEqual(job.err.count("Invalid read of size 4"), 1)

    def test_host_file(self):
        self.write("machines", "hosta slots=1\nhostb slots=1\n")
        self.check("openmpi", self.command, "-np", 2, "--hostfile", "machines")

    def test_host_list_with_mpich(self):
        self.check("mpich", self.command, "-np", 2, "-hosts", "hosta,hostb")

    def test_with_no_shared_folder_the_hosts_directories_merge_later(self):
        program = shutil.copy(job_program("openmpi"), self.folder)
        self.run_command(*self.hosts, self.command, "--out-dir=/dev/shm/run", "-np", 2, "--host", "hosta,hostb",
                         program, "bug", "all", status=1)
        self.assertEqual(self.findings("hosta/shm/run"), [("InvalidRead", [0])])
        self.mpigrind("merge", "hosta/shm/run", "hostb/shm/run", "-o", "run.h5")
        self.assertEqual(self.findings("run.h5"), [("InvalidRead", [0, 1])])
        self.assert_complete(self.folder, 2)

    def test_open_mpis_mpiexec_first(self):
        self.check("openmpi", "mpiexec.openmpi", "--host", "hosta,hostb", self.command)

    def test_mpichs_mpiexec_first(self):
        self.check("mpich", "mpiexec.mpich", "-hosts", "hosta,hostb", "-n", 2, self.command)


if __name__ == "__main__":
    main()
