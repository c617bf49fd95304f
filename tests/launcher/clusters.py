"""Jobs on a real Slurm cluster and on two hosts, both made from this machine by the scripts in tests/testbeds."""
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from harness import MPIGRIND, SOURCE, Case, build, hello_lines, job_program, require, require_namespaces, wait_until
from harness.results import assert_is_serial_merge

SLURM = SOURCE / "tests/testbeds/slurm-local.sh"
TWO_HOSTS = SOURCE / "tests/testbeds/two-hosts.sh"


class ClusterCase(Case):
    def assert_one_result(self, job, run, hosts):
        self.assertEqual([line for line in job.lines if line.startswith("rank ")], hello_lines(len(hosts)))
        report = self.report(run / "run.h5")
        self.assertEqual([(rank["host"], rank["complete"]) for rank in report["ranks"]],
                         [(host, True) for host in hosts])
        self.assertEqual(self.findings(run), [("InvalidRead", [1])])

    def check_live_control(self, run):
        """Of two ranks that spin after a bug, from a machine that shares only the folder with them."""
        self.assertRegex(self.mpigrind("status", run, "--timeout=120").out,
                         r"^ranks 0-1: in the program, at spin \(job\.c:\d+\); 1 error")
        self.assertIn("ranks 0-1: the counts so far", self.mpigrind("control", run, "--timeout=120", "dump").out)
        said = self.mpigrind("gdb", run, "--rank=1", "--timeout=120", "-nx", "-batch", "-ex", "backtrace", "-ex",
                             "print 'job.c'::rank", DEBUGINFOD_URLS=None).out
        self.assertRegex(said, r"(?s) spin \(\) at .*\$1 = 1")

    def assert_cut_short(self, run):
        report = self.report(run / "run.h5")
        self.assertEqual([(finding["kind"], finding["ranks"]) for finding in report["findings"]],
                         [("InvalidRead", [0, 1])])
        self.assertEqual([rank["complete"] for rank in report["ranks"]], [False, False])
        self.assertIn([1, 1], [row["calls"] for row in report["functions"] if row["name"] == "read_past_block"])


class Slurm(ClusterCase):
    ctest = {"COST": 200, "LABELS": "extra"}  # the longest, and it mostly waits for the scheduler, so it starts first

    @classmethod
    def setUpClass(cls):
        require("slurmctld", "slurmd", "munged", "ip", "gdb")
        require_namespaces()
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

    def await_empty_queue(self):
        wait_until(lambda: not self.run_command(*self.cluster, "squeue", "--noheader").out, "the jobs have ended", 0.5)

    def test_the_example_script(self):
        job_id = self.submit("--ntasks-per-node=2", SOURCE / "examples/batch-job.sh", job_program("openmpi"), "bug", 1)
        self.await_empty_queue()
        self.assertIn("Invalid read of size 4", (self.folder / f"batch.{job_id}.txt").read_text())
        report = self.report(self.folder / f"mpigrind.out.{job_id}/run.h5")
        self.assertEqual([(rank["host"], rank["complete"]) for rank in report["ranks"]],
                         [("n1", True), ("n1", True), ("n2", True), ("n2", True)])

    def test_only_a_default_daemon_has_slurms_signals_blocked_and_its_ranks_never_do(self):
        script = self.write("masks", "#!/bin/bash\n[ $OMPI_COMM_WORLD_RANK = 0 ] || exec grep -h SigBlk "
                                     "/proc/$PPID/status /proc/self/status\n", 0o755)
        jobs = {self.submit("-N2", "-n2", f"--wrap={agent} mpigrind --mpiexec=mpiexec.openmpi --tool=none {script}"):
                blocked for agent, blocked in [("", [1, 0]), ("OMPI_MCA_orte_launch_agent='env orted'", [0, 0])]}
        self.await_empty_queue()
        for job_id, blocked in jobs.items():
            masks = re.findall(r"SigBlk:\s*(\w+)", (self.folder / f"batch.{job_id}.txt").read_text())
            for number in (signal.SIGCONT, signal.SIGTERM):
                self.assertEqual([int(mask, 16) >> number - 1 & 1 for mask in masks], blocked)

    def test_signals_to_a_daemon_never_cut_its_ranks_time_short(self):
        job_id = self.submit("-N2", "-n2", f"--wrap=exec mpigrind --out-dir=run {job_program('openmpi')} bug all "
                                           "ready spin")
        ranks = self.await_ranks(2)
        [parent] = re.findall(r"PPid:\s*(\d+)", Path(f"/proc/{ranks[1]}/status").read_text())
        daemon = os.pidfd_open(int(parent))
        self.addCleanup(os.close, daemon)

        def signal_finds_it_gone():
            try:
                signal.pidfd_send_signal(daemon, signal.SIGTERM)
            except ProcessLookupError:
                return True
            return False

        cancelling = self.start(*self.cluster, "scancel", job_id)
        wait_until(signal_finds_it_gone, "the daemon has ended", 0.0001)
        self.assertEqual(cancelling.wait().status, 0)
        self.await_empty_queue()
        self.assert_ended(ranks)
        self.assert_cut_short(self.folder / "run")

    def test_srun_first_with_either_mpi(self):
        for mpi, interface in [("openmpi", "pmix"), ("mpich", "pmi2")]:
            job = self.run_command(*self.cluster, "srun", f"--mpi={interface}", "-N2", "-n2", MPIGRIND,
                                   f"--out-dir={mpi}", job_program(mpi), "hello", "bug", 1, status=1)
            self.assert_one_result(job, self.folder / mpi, ["n1", "n2"])
            self.assertEqual(job.err.count("Invalid read of size 4"), 1)

    def test_the_ranks_of_srun_merge_their_groups(self):
        job = self.run_command(*self.cluster, "srun", "--mpi=pmix", "-N2", "-n2", MPIGRIND, "-v", "--merge-group=1",
                               "--out-dir=run", job_program("openmpi"), "bug", 1, status=1)
        self.assertIn("2 of 2 groups, of which the job's ranks had merged 2", job.err)
        assert_is_serial_merge(self, "run/run.h5", "run")

    def test_srun_after_mpigrind_is_understood(self):
        job = self.run_command(*self.cluster, MPIGRIND, "srun", "--mpi=pmix", "-N", 2, "-n2", job_program("openmpi"),
                               "hello", "bug", 1, status=1)
        self.assert_one_result(job, self.only_run(), ["n1", "n2"])

    def test_a_job_script_under_mpigrind_runs_once_and_each_of_its_steps_is_checked(self):
        job = job_program("mpich")
        self.write("parts", f"0 {job}\n1 {job} bug all\n")
        script = self.write("steps.sh", f"#!/bin/sh\nsrun --mpi=pmi2 -l {job} bug 0\n"
                                        f"srun --mpi pmi2 --multi-prog parts\nmpiexec.mpich {job} bug 1\n", 0o755)
        job_id = self.submit("-N2", "-n2", f"--wrap=PMIX_RANK=0 mpigrind --out-dir=run {script}; echo status $?")
        self.await_empty_queue()
        self.assertIn("status 1\n", (self.folder / f"batch.{job_id}.txt").read_text())
        report = self.report(self.folder / "run")
        self.assertEqual(sorted((finding["job"], finding["ranks"]) for finding in report["findings"]),
                         [(1, [0]), (2, [1]), (3, [1])])
        self.assertEqual(report["losses"], [])

    def test_steps_and_array_tasks_never_collide(self):
        step = "srun --overlap mpigrind --tool=none true"
        self.submit("--array=0-1", "-N2", "-n2", f"--wrap={step} & {step} & wait")
        self.await_empty_queue()
        self.assertEqual(len(self.runs()), 4)
        for run in self.runs():
            self.assert_complete(run, 2)

    def start_spinning_jobs(self):
        """One for each way of launching and each MPI, all at once. Returns their ids, folders and ranks' pids."""
        jobs = []
        for launch, mpi in [("exec mpigrind", "openmpi"), ("srun --mpi=pmix mpigrind", "openmpi"),
                            ("exec mpigrind", "mpich"), ("srun --mpi=pmi2 mpigrind", "mpich")]:
            folder = self.folder / f"job{len(jobs)}"
            folder.mkdir()
            jobs.append((self.submit("-N2", "-n2", "--time=10", f"--chdir={folder}",
                                     f"--wrap={launch} --out-dir=run {job_program(mpi)} bug all ready spin"), folder))
        return [(job_id, folder, self.await_ranks(2, folder)) for job_id, folder in jobs]

    def assert_all_cut_short(self, jobs, cause):
        self.await_empty_queue()
        for job_id, folder, ranks in jobs:
            with self.subTest(folder.name):
                self.assert_ended(ranks)
                output = (folder / f"batch.{job_id}.txt").read_text()
                self.assertIn(cause, output)
                self.assertEqual(output.count("Invalid read of size 4"), 1, output)
                self.assert_cut_short(folder / "run")

    def test_scancel_keeps_findings_and_counts(self):
        jobs = self.start_spinning_jobs()
        self.run_command(*self.cluster, "scancel", *(job_id for job_id, _, _ in jobs))
        self.assert_all_cut_short(jobs, "CANCELLED")

    def test_live_control_and_the_time_limit(self):
        jobs = self.start_spinning_jobs()
        self.check_live_control(jobs[1][1] / "run")
        for job_id, _, _ in jobs:
            self.run_command(*self.cluster, "scontrol", "update", f"JobId={job_id}", "EndTime=now+1")
        self.assert_all_cut_short(jobs, "DUE TO TIME LIMIT")

    def test_abort_with_srun_first(self):
        for mpi, interface in [("openmpi", "pmix"), ("mpich", "pmi2")]:
            job = self.run_command(*self.cluster, "srun", f"--mpi={interface}", "-N2", "-n2", MPIGRIND,
                                   f"--out-dir={mpi}", job_program(mpi), "bug", "all", "ready", "abort", 1, status=None)
            self.assertIn("MPI_Abort with code 7", job.err)
            self.assert_cut_short(self.folder / mpi)


class TwoHosts(ClusterCase):
    ctest = {"LABELS": "extra"}
    mostly_waits = True

    def setUp(self):
        require("ip", "gdb")
        require_namespaces()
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

    def test_each_host_merges_its_own_group(self):
        program = shutil.copy(job_program("openmpi"), self.folder)
        job = self.run_command(*self.hosts, self.command, "-v", "--merge-group=2", "--out-dir=run", "-np", 3, "--host",
                               "hosta:2,hostb:1", program, "bug", "all", status=1)
        self.assertIn("2 of 2 groups, of which the job's ranks had merged 2", job.err)
        assert_is_serial_merge(self, "run/run.h5", "run")

    def test_undefined_bits_travel_between_hosts(self):
        program = shutil.copy(build(SOURCE / "tests/mpi/random_traffic.c", compiler="mpicc.openmpi"), self.folder)
        job = self.run_command(*self.hosts, self.command, "-q", "-np", 3, "--host", "hosta:1,hostb:2", "--mca", "osc",
                               "pt2pt", "--mca", "mpi_yield_when_idle", 1, program, 1, 30, "far")
        self.assertEqual(len(re.findall(r"^[1-9]\d* undefined ints arrived", job.out, re.M)), 3, job.out)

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

    def test_with_no_shared_folder_another_hosts_error_is_printed_and_its_absence_never_passes(self):
        program = shutil.copy(job_program("openmpi"), self.folder)
        launch = [*self.hosts, self.command, "-q", "-np", 2, "--host", "hosta,hostb"]
        job = self.run_command(*launch, "--out-dir=/dev/shm/faulty", program, "bug", 1, status=1)
        self.assertIn("Invalid read of size 4", job.err)
        job = self.run_command(*launch, "--out-dir=/dev/shm/clean", program, status=125)
        self.assertIn("not fully checked: rank 1 left no record", job.err)

    def test_live_control_and_ctrl_c(self):
        program = shutil.copy(job_program("mpich"), self.folder)
        job = self.start(*self.hosts, "sh", "-c", 'echo $$ >pid; exec "$@"', "sh", self.command, "-np", 2, "-hosts",
                         "hosta,hostb", program, "bug", "all", "ready", "spin")
        ranks = self.await_ranks(2)
        self.check_live_control(self.only_run())
        os.kill(int((self.folder / "pid").read_text()), signal.SIGINT)
        self.assertIn("Invalid read of size 4", job.wait().err)
        self.assert_cut_short(self.only_run())
        self.assert_ended(ranks)

    def test_open_mpis_mpiexec_first(self):
        self.check("openmpi", "mpiexec.openmpi", "--host", "hosta,hostb", self.command)

    def test_mpichs_mpiexec_first(self):
        self.check("mpich", "mpiexec.mpich", "-hosts", "hosta,hostb", "-n", 2, self.command)
