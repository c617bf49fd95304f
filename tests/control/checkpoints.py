"""Counts survive the ways in which a job is killed."""
import json
import signal
from pathlib import Path

from harness import MPIGRIND, QUICK_MPI, Case, build, require, wait_until

GUESTS = Path(__file__).resolve().parent / "guests"


class CountingCase(Case):
    def step(self):
        [step] = [function for function in self.report("run")["functions"] if function["name"] == "step"]
        return step


class OneProcess(CountingCase):
    def run_alone(self, *arguments, status):
        self.mpigrind("--out-dir=run", "--tool=cachegrind", "--checkpoint-interval=1", build(GUESTS / "alone.c"),
                      *arguments, status=status)

    def test_a_killed_process_leaves_its_last_checkpoint(self):
        self.run_alone("kill", status=None)
        self.assertEqual(self.step()["calls"], [1000])
        self.assertFalse(self.report("run")["ranks"][0]["complete"])

    def test_a_checkpoint_changes_no_count_and_is_removed_at_the_end(self):
        self.run_alone(status=0)
        step = self.step()
        self.assertEqual(step["calls"], [2000])
        self.assertEqual([count % 2000 for count in step["self"]["Ir"] + step["self"]["Dw"]], [0, 0])
        self.assertEqual(list(self.folder.glob("run/records/*.checkpoint*")), [])

    def test_a_full_disk_keeps_the_findings_and_the_last_checkpoint(self):
        (self.folder / "run").mkdir()
        mounted = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=2m none run && exec "$@"', "sh"]
        if self.start(*mounted, "true").wait().status:
            self.skipTest("mounting a small disk needs root")
        script = '"$0" "$@"; echo "status $?" >&2; "$0" report run --json'
        job = self.run_command(*mounted, "sh", "-c", script, MPIGRIND, "--out-dir=run", "--checkpoint-interval=1",
                               "--leak-check=no", build(GUESTS / "alone.c"), "fill")
        self.assertRegex(job.err, r"(?s)Invalid read of size 1.*could not be stored .*No space left.*\nstatus 1\n")
        report = json.loads(job.out)
        self.assertEqual([finding["kind"] for finding in report["findings"]], ["InvalidRead"])
        self.assertEqual([row["calls"] for row in report["functions"] if row["name"] == "step"], [[1000]])


class Failures(CountingCase):
    def launch(self, mpi, mpiexec_first, *options):
        require(f"mpicc.{mpi}")
        self.environment.update(QUICK_MPI)
        ours = [MPIGRIND, "--out-dir=run", "--tool=callgrind", "--checkpoint-interval=0", *options]
        return [*([f"mpiexec.{mpi}", "-np", 2, *ours] if mpiexec_first else [*ours, "-np", 2]),
                build(GUESTS / "worker.c", compiler=f"mpicc.{mpi}")]

    def check(self, mpi, ending):
        self.run_command(*self.launch(mpi, False), ending, status=None)
        self.assertEqual(self.step()["calls"], [1000, 1000])
        self.assertEqual([row["count"] for row in self.report("run")["messages"]], [1, 1])

    def test_abort_under_mpich(self):
        self.check("mpich", "abort")

    def test_crash_under_mpich(self):
        self.check("mpich", "crash")

    def test_exit_without_finalize_under_mpich(self):
        self.check("mpich", "exit")

    def test_abort_under_open_mpi(self):
        self.check("openmpi", "abort")

    def check_unchecked(self, mpi, mpiexec_first, ending, summary, status=None):
        job = self.run_command(*self.launch(mpi, mpiexec_first, "--ranks=0"), ending, status=status)
        self.assertRegex(job.err, "Rank 1 failed first: " + summary)
        self.assertEqual(self.step()["calls"][0], 1000)

    def test_abort_of_an_unchecked_rank_under_mpich(self):
        self.check_unchecked("mpich", False, "abort", r"MPI_Abort with code 3.*\n.*main.*worker\.c:\d+", status=3)

    def test_abort_of_an_unchecked_rank_with_mpiexec_first(self):
        self.check_unchecked("openmpi", True, "abort", r"MPI_Abort with code 3.*\n.*main.*worker\.c:\d+", status=3)

    def test_crash_of_an_unchecked_rank_under_mpich(self):
        self.check_unchecked("mpich", False, "crash", "ended by signal 11")

    def test_exit_of_an_unchecked_rank_with_mpiexec_first(self):
        self.check_unchecked("mpich", True, "exit", "exit status 5")

    def check_ctrl_c(self, ending):
        job = self.start(*self.launch("openmpi", True), ending)
        wait_until((self.folder / "ready").exists, "the ranks have done their work")
        job.process.send_signal(signal.SIGINT)
        wait_until(lambda: "Incomplete on ranks 0" in job.wait().err, "the summary is printed")
        self.assertEqual(job.err.count("Incomplete on"), 1, job.err)
        self.assertEqual(self.step()["calls"], [1000, 1000])

    def test_ctrl_c_with_open_mpis_mpiexec_first(self):
        self.check_ctrl_c("wait")

    def test_ctrl_c_when_the_ranks_handle_sigterm_and_are_killed(self):
        self.check_ctrl_c("persist")
