"""Jobs that do not end by themselves keep their findings, and leave no process behind."""
import os
import random
import signal
import time
from pathlib import Path

from harness import MPIGRIND, QUICK_MPI, Case, job_program, wait_until


class EitherMpi:
    def setUp(self):
        super().setUp()
        self.environment.update(QUICK_MPI)
        self.job = job_program(self.mpi)
        self.under_mpiexec = [f"mpiexec.{self.mpi}", *(["--oversubscribe"] if self.mpi == "openmpi" else []), "-np", 2,
                              MPIGRIND]

    def assert_cut_short_with_finding(self, run):
        report = self.report(run)
        self.assertIn(("InvalidRead", [0, 1]), [(finding["kind"], finding["ranks"]) for finding in report["findings"]])
        self.assertFalse(report["ranks"][0]["complete"])

    def check_signal(self, send):
        job = self.start(MPIGRIND, "-np", 2, self.job, "bug", "all", "ready", "spin")
        ranks = self.await_ranks(2)
        send(job.process.pid)
        self.assertGreater(job.wait().status, 0)
        self.assertIn("Invalid read of size 4", job.err)
        self.assert_cut_short_with_finding(self.only_run() / "run.h5")
        self.assert_ended(ranks)

    def test_sigterm_to_mpigrind(self):
        self.check_signal(lambda pid: os.kill(pid, signal.SIGTERM))

    def test_sigint_to_its_process_group(self):
        self.check_signal(lambda pid: os.killpg(pid, signal.SIGINT))

    def test_sigkill_to_mpigrind_ends_the_ranks(self):
        job = self.start(MPIGRIND, "-np", 2, self.job, "bug", "all", "ready", "spin")
        ranks = self.await_ranks(2)
        job.process.kill()
        self.assert_ended(ranks)
        self.assert_cut_short_with_finding(self.only_run())

    def test_sigusr1_reaches_each_rank_once(self):
        for launch in ([MPIGRIND, "-np", 2], self.under_mpiexec):
            job = self.start(*launch, "--tool=none", self.job, "ready", "usr1")
            self.await_ranks(2)
            job.process.send_signal(signal.SIGUSR1)
            self.assertEqual((job.wait().status, job.lines), (0, ["signals 1"] * 2), job.err)
            for file in self.folder.glob("ready.*"):
                file.unlink()

    def test_under_nohup_a_hangup_changes_nothing(self):
        job = self.start("nohup", MPIGRIND, "--tool=none", "-np", 1, self.job, "ready", "usr1")
        rank, = self.await_ranks(1)
        job.process.send_signal(signal.SIGHUP)
        os.kill(rank, signal.SIGUSR1)
        self.assertEqual((job.wait().status, job.lines), (0, ["signals 1"]), job.err)

    def check_failure(self, launch, *failure, status=None):
        (self.folder / "tmp").mkdir()
        job = self.run_command(*launch, self.job, "bug", "all", "ready", *failure, status=status,
                               TMPDIR=self.folder / "tmp")
        self.assertEqual([*self.folder.glob("tmp/**/mpigrind*"), *self.only_run().glob("**/*.new")], [])
        self.assert_ended(self.await_ranks(2))
        self.assert_cut_short_with_finding(self.only_run() / "run.h5")
        return job

    def test_abort(self):
        job = self.check_failure([MPIGRIND, "-np", 2], "abort", 1, status=7)
        self.assertRegex(job.err, r"(?si)rank 1 .*MPI_Abort with code 7.*job\.c:\d+.*Invalid read of size 4")

    def test_abort_under_mpiexec(self):
        job = self.check_failure(self.under_mpiexec, "abort", 1, status=7)
        self.assertRegex(job.err, r"(?s)MPI_Abort with code 7.*job\.c:\d+.*Invalid read of size 4")
        self.assertEqual(job.err.count("Invalid read of size 4"), 1)

    def test_crash(self):
        self.assertRegex(self.check_failure([MPIGRIND, "-np", 2], "crash", 1).err, r"crash.*job\.c:\d+")

    def test_crash_under_mpiexec(self):
        self.assertRegex(self.check_failure(self.under_mpiexec, "crash", 1).err, r"crash.*job\.c:\d+")
        self.assertEqual(sorted(os.listdir(self.only_run())), ["rank-0.log", "rank-1.log", "records", "run.h5"])

    def test_deadlock_exits_124(self):
        for launch in ([MPIGRIND, "-np", 2], self.under_mpiexec):
            job = self.run_command(*launch, "--deadlock-timeout=1", self.job, "deadlock", status=124)
            self.assertIn("MpiDeadlock", job.err)


class OpenMpi(EitherMpi, Case):
    mostly_waits = True
    mpi = "openmpi"

    def test_the_merge_waits_for_ranks_that_outlive_mpiexec(self):
        job = self.start(MPIGRIND, "-np", 2, self.job, "bug", "all", "ready", "spin", TMPDIR=self.folder)
        ranks = self.await_ranks(2)
        [mpiexec] = Path(f"/proc/{job.process.pid}/task/{job.process.pid}/children").read_text().split()
        os.kill(int(mpiexec), signal.SIGKILL)
        time.sleep(0.3)
        for rank in ranks:
            os.kill(rank, signal.SIGTERM)
        job.wait()
        functions = self.report(self.only_run() / "run.h5")["functions"]
        self.assertIn([1, 1], [row["calls"] for row in functions if row["name"] == "read_past_block"])

    def test_sigkill_at_random_moments_leaves_a_readable_result(self):
        moments = random.Random(20261)
        for attempt in range(6):
            run = self.folder / f"run{attempt}"
            job = self.start(MPIGRIND, f"--out-dir={run}", "-np", 2, self.job, "bug", "all", TMPDIR=self.folder)
            wait_until(lambda: len(list(run.glob("records/rank-?.rec"))) == 2, "both ranks have started")
            time.sleep(moments.uniform(0, 1))
            for pid in session_members(job.process.pid):
                try:
                    os.kill(pid, signal.SIGKILL)
                except ProcessLookupError:
                    pass
            job.wait()
            report = self.report(run)
            self.assertEqual(len(report["ranks"]), 2)
            logged = [rank for rank in (0, 1) if "read_past_block" in (run / f"rank-{rank}.log").read_text()]
            reported = [rank for finding in report["findings"] for rank in finding["ranks"]]
            self.assertLessEqual(set(logged), set(reported))


class Mpich(EitherMpi, Case):
    mostly_waits = True
    mpi = "mpich"


def session_members(leader):
    """The processes of a job that this test started, which has a session of its own."""
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            if os.getsid(int(name)) == leader:
                yield int(name)
        except ProcessLookupError:
            pass
