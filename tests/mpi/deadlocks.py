"""Real jobs that wait for long: a deadlock is ended with its findings, and anything else is described and runs on."""
import os
import signal
from pathlib import Path

from harness import BUILD, MPIGRIND, QUICK_MPI, Case, wait_until

PROGRAM = BUILD / "tests/mpi/stalls"
ENVIRONMENT = {**QUICK_MPI, "OMPI_MCA_mpi_yield_when_idle": 1}
OPTIONS = ["--tool=callgrind", "--deadlock-timeout=1", "--out-dir=run"]
HEADING = "mpigrind: MPI calls have been waiting for 1 s or more"


class StallCase(Case):
    mostly_waits = True

    def setUp(self):
        super().setUp()
        if not PROGRAM.exists():
            self.skipTest("openmpi is not installed")

    def job(self, name, ranks, *options, status):
        return self.mpigrind(*OPTIONS, *options, "-np", ranks, PROGRAM, name, status=status, **ENVIRONMENT)

    def log(self, rank):
        return (self.folder / f"run/rank-{rank}.log").read_text()

    def assert_deadlock(self, name, ranks, *options):
        job = self.job(name, ranks, *options, status=124)
        found = [rank for kind, blocked in self.findings("run") if kind == "MpiDeadlock" for rank in blocked]
        self.assertEqual(sorted(found), list(range(ranks)))
        return job

    def await_text(self, job, text):
        """Returns the stderr of a job that is still running."""
        stderr = Path(f"/proc/self/fd/{job.files[2].fileno()}")
        wait_until(lambda: text in stderr.read_text() or job.process.poll() is not None, f"it says {text}")
        self.assertIsNone(job.process.poll(), stderr.read_text())
        return stderr.read_text()


class CorrectJobs(StallCase):
    def test_requests_of_every_kind_that_have_partners_may_take_any_time(self):
        self.assertIn("rank 1: a matching call has been made", self.job("slow_network", 2, status=0).err)

    def test_a_thread_that_a_helper_process_can_wake_may_still_send(self):
        self.assertIn("rank 0: another thread may still call MPI", self.job("slow_helper", 2, status=0).err)

    def test_a_rank_in_a_signal_handler_is_not_blocked(self):
        self.job("slow_handler", 2, status=0)
        self.assertEqual(self.findings("run"), [])

    def test_a_wait_for_a_busy_rank_is_told_once_however_often_it_recurs(self):
        job = self.job("slow_steps", 2, "-q", status=0)
        self.assertEqual(job.err.count(HEADING), 1, job.err)
        for text in (job.err, self.log(1)):
            self.assertRegex(text, r"rank 1 waits for rank 0 in MPI_Recv from rank 0, tag 0, at receive \(stalls.c:")

    def test_the_waiting_ranks_of_two_jobs_under_one_mpigrind_are_no_deadlock(self):
        launch = "mpiexec.openmpi -np 2 $0 slow_steps"
        job = self.mpigrind(*OPTIONS, "sh", "-c", f"WAITER=0 {launch} & WAITER=1 {launch} && wait $!", PROGRAM,
                            **ENVIRONMENT)
        for waiter in (0, 1):
            self.assertIn(f"rank {waiter} waits for rank {1 - waiter} in MPI_Recv", job.err)


class Deadlocks(StallCase):
    def test_a_wait_for_any_of_many_kinds_of_request_against_a_large_send(self):
        self.assert_deadlock("any_of_many", 2)
        self.assertIn("Deadlock in MPI_Send to rank 1, tag 3", self.log(0))

    def test_window_synchronisation_probes_and_making_a_communicator(self):
        self.assert_deadlock("windows_and_probes", 4)
        self.assertIn("rank 1 waits for rank 0 in MPI_Win_wait from rank 0", self.log(3))

    def test_a_gather_with_unequal_blocks(self):
        self.assertIn("bytes, but rank", self.assert_deadlock("unequal_gather", 3).err)

    def test_a_lone_rank_needs_no_files_and_no_suppression_hides_its_finding(self):
        self.write("all.supp", "{\n all\n mpigrind:MpiDeadlock\n ...\n fun:main\n}\n")
        self.assertIn("MpiDeadlock", self.assert_deadlock("each_receives", 1, "-q", "--suppressions=all.supp").err)
        self.assertEqual(list(self.folder.glob("run/records/deadlock*")), [])

    def test_the_second_look_waits_for_a_rank_that_was_stopped_after_it_had_stated_its_wait(self):
        job = self.start(MPIGRIND, *OPTIONS, "-np", 3, PROGRAM, "late_receive", **ENVIRONMENT)
        board = self.folder / "run/records/deadlock-0"
        wait_until(lambda: all((board / f"statement-{rank}").exists() for rank in (0, 1)), "two ranks wait")
        rank = int((board / "chair").read_text() == (board / "seat-0").read_text())
        pid = int((board / f"seat-{rank}").read_text().split()[0])
        os.kill(pid, signal.SIGSTOP)
        try:
            self.write("go", "")
            self.await_text(job, f"rank {rank}: does not answer, so it may be stopped")
        finally:
            os.kill(pid, signal.SIGCONT)
        self.assertEqual(job.wait().status, 124, job.err)
        self.assertEqual(self.findings("run"), [("MpiDeadlock", [0, 1, 2])])

    def test_a_wait_for_an_unchecked_rank_is_told_and_left_running(self):
        job = self.start(MPIGRIND, *OPTIONS, "--ranks=1", "-np", 2, PROGRAM, "each_receives", **ENVIRONMENT)
        self.assertIn("rank 1 waits for rank 0 in MPI_Recv", self.await_text(job, "rank 0: not known to be waiting"))
